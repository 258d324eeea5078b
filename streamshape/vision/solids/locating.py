"""From a place in a frame, or a rough pose, to the solid's exact pose and its cues.

A pose here is (3, 4): from the mesh, about its centre and in units of its radius, to a camera.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamshape.arrays import Array, Points
from streamshape.geometry.camera import Camera
from streamshape.geometry.projection import rays
from streamshape.model.solid import Viewpoints
from streamshape.model.types import Model
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.kernel import f32
from streamshape.vision.solids.close_up import CloseUp
from streamshape.vision.solids.colour_odds import NO_COLOURS, colour_bins, colour_odds
from streamshape.vision.solids.contour_lines import fields_of, fit_poses, nearest_view, seen
from streamshape.vision.solids.cues import measure_poses
from streamshape.vision.solids.peaks import Peak, find_peaks, ring_points
from streamshape.vision.solids.view_search import RADIUS_PX, SIDE_PX, likeliest_views, view_templates

ROUGH_FITS = 10, 4, 3  # rival views: at first, and after each round of steps
ROUGH_STEPS = np.array([(1.8, 1.4), (1.0, 1.0)])  # pixels of the close-up
FOLLOWING_STEPS = np.array([2.2, 1.6, 1.2, 1.0])
FINE_STEPS = np.array([2.0, 1.5, 1.0, 1.0, 1.0])
FINE_RADII = (40.0, 90.0)  # pixels: the frame's own resolution, within these
REGROWTH = 1.15  # a first fit is more often to part of the object than to more than it
FINE_REACH = 1.3
_FLANKS = np.array([-0.015, 0.03, 0.06, 0.1], f32)[:, None, None]  # of a close-up's side, out from a contour


_MIDDLE, _SURROUND = (
    ring_points(*ring) * f32(RADIUS_PX) + f32((SIDE_PX - 1) / 2)
    for ring in ((0, 0.42, 200), (1.05, 1.9, 600))
)


class Located(NamedTuple):
    pose: Array  # to the frame's camera
    cues: Array
    contour: Array  # float32 (n, 5): place in the frame, normal, and support
    information: Array  # (6, 6), in the camera's axes
    camera: Camera
    coverage: float
    fit_error: float  # frame pixels


class _Look(NamedTuple):
    close_up: CloseUp
    odds: Array
    taught: Array
    fields: Array


@dataclass(frozen=True)
class Locator:
    model: Model
    views: Viewpoints
    pyramid: Pyramid
    camera: Camera

    @property
    def colours(self) -> Array:
        return NO_COLOURS if self.model.colours is None or self.pyramid.is_grey else self.model.colours

    def peaks(self, pixels: dict[int, Array]) -> list[Peak]:
        return find_peaks(self.views, self.colours, self.pyramid, pixels)

    def glance(self, peak: Peak) -> tuple[Array, Array]:
        """Rough poses at the peak, the best first; and that one's cues."""
        sight = rays(self.camera, peak.pixel[None])[0]
        length = float(np.linalg.norm(sight))
        look = self._rough_look(
            sight / length * max(self.camera.focal[0] * length**1.5 / peak.radius_px, 2.0)
        )
        poses, merits = self._best_views(look)
        return look.close_up.turn.T @ poses, self._measured(look, poses[:1], merits[:1], 1.0, peak.votes)[0][
            0
        ]

    def rivals(self, rough: Array, votes: float) -> list[Located]:
        """Exact fits of several views, of the object that a glance has found."""
        # The best says where its middle is, and what colours it has, better than the votes did.
        contour = self.views.contours[nearest_view(self.views.rotations, rough[0]), :, :3]
        look = self._rough_look(rough[0] @ np.append(contour.mean(0), 1) / REGROWTH, rough[:1])
        again = look.close_up.turn.T @ self._best_views(look)[0]
        return self._exactly(np.concatenate([again, rough[:2]]), votes)

    def follow(self, pose: Array) -> Located:
        """The exact fit nearest a pose from which the object has moved."""
        look = self._rough_look(pose[:, 3], pose[None])
        poses = self._fitted(look, look.close_up.turn @ pose[None], FOLLOWING_STEPS, 1)[0]
        return self._exactly(look.close_up.turn.T @ poses, self.views.usual_votes)[0]

    def _rough_look(self, place: Array, poses: Array | None = None) -> _Look:
        close_up = CloseUp.at(self.pyramid, self.camera, place, RADIUS_PX, SIDE_PX / 2 / RADIUS_PX)
        inside = _MIDDLE if poses is None else self._sides(close_up, close_up.turn @ poses)[0]
        return self._look(close_up, inside, _SURROUND)

    def _best_views(self, look: _Look) -> tuple[Array, Array]:
        templates, distance = (
            view_templates(self.views, self.model.options.rotation),
            look.close_up.focal / RADIUS_PX,
        )
        poses, _ = likeliest_views(
            templates, look.close_up.picture, look.odds, self.pyramid.faint, distance, ROUGH_FITS[0]
        )
        for steps, kept in zip(ROUGH_STEPS, ROUGH_FITS[1:], strict=True):
            poses, merits, _ = self._fitted(look, poses, steps, 2)
            best = np.argsort(-merits)[:kept]
            poses, merits = poses[best], merits[best]
        return poses, merits

    def _exactly(self, poses: Array, votes: float) -> list[Located]:
        """Each of the rival poses of one object, fitted on the frame's own pixels."""
        own_px = self.camera.focal[0] / float(np.linalg.norm(poses[0, :, 3]))
        radius = min(max(own_px, FINE_RADII[0]), FINE_RADII[1])
        close_up = CloseUp.at(self.pyramid, self.camera, poses[0, :, 3], radius, FINE_REACH)
        poses, step = close_up.turn @ poses, max(radius / own_px, 1.0)
        look, turn = self._look(close_up, *self._sides(close_up, poses)), np.zeros((6, 6))
        turn[:3, :3] = turn[3:, 3:] = close_up.turn
        poses, merits, informations = self._fitted(look, poses, FINE_STEPS * step, 1)
        cues, contours = self._measured(look, poses, merits, step, votes)
        contours[..., :2] = close_up.to_frame(contours[..., :2].reshape(-1, 2)).reshape(len(poses), -1, 2)
        errors = np.sqrt(-cues[:, 2] / (cues[:, 1] + 1e-6)) * step * own_px / radius
        columns = (
            close_up.turn.T @ poses,
            cues,
            contours,
            turn.T @ informations @ turn,
            [self.camera] * len(cues),
        )
        return list(map(Located, *columns, cues[:, 1].tolist(), errors.tolist()))

    def _measured(
        self, look: _Look, poses: Array, merits: Array, step: float, votes: float
    ) -> tuple[Array, Array]:
        cues, contours = measure_poses(
            look.close_up, look.odds, look.taught, self.pyramid.faint, self.views, poses, step
        )
        radii = np.minimum(self.camera.focal[0] / poses[:, 2, 3], FINE_RADII[1])
        return np.column_stack([cues, merits, np.log(radii), np.full(len(cues), math.log(votes))]), contours

    def _look(self, close_up: CloseUp, inside: Points, outside: Points) -> _Look:
        bins, taught = colour_bins(close_up.picture, self.colours)
        odds = colour_odds(bins, taught, inside, outside)
        return _Look(close_up, odds, taught, fields_of(close_up.picture, odds))

    def _sides(self, close_up: CloseUp, poses: Array) -> tuple[Points, Points]:
        """Points on the object at any of the poses, and just off it."""
        side = len(close_up.picture)
        contour, surface = (
            seen(points, self.views.rotations, poses, close_up.focal, side).reshape(-1, 5)
            for points in (self.views.contours, self.views.surfaces)
        )
        flanks = contour[:, :2] + contour[:, 2:4] * (_FLANKS * f32(side))
        return np.concatenate([surface[:, :2], flanks[0]]), flanks[1:].reshape(-1, 2)

    def _fitted(self, look: _Look, poses: Array, steps: Array, stride: int) -> tuple[Array, Array, Array]:
        close_up, views = look.close_up, self.views
        seen_there = look.fields, close_up.in_frame, close_up.focal, self.pyramid.faint
        return fit_poses(*seen_there, views.rotations, views.contours, views.creases, poses, steps, stride)
