"""From a place in a frame, or a rough pose, to the solid's exact pose and its cues.

A pose here is (3, 4): from the mesh, about its centre and in units of its radius, to a camera.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamshape.arrays import Array, Points
from streamshape.geometry.camera import Camera
from streamshape.geometry.projection import rays
from streamshape.model.solid import SOLID_CUES, Viewpoints
from streamshape.model.types import Model
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.kernel import f32
from streamshape.vision.solids.close_up import CloseUp
from streamshape.vision.solids.colour_odds import NO_COLOURS, colour_bins, colour_odds
from streamshape.vision.solids.contour_lines import fields_of, fit_poses, nearest_view, seen
from streamshape.vision.solids.cues import measure_poses
from streamshape.vision.solids.peaks import RESOLVED_PX, Peak, find_peaks, resolution, ring_points
from streamshape.vision.solids.view_search import RADIUS_PX, SIDE_PX, likeliest_views, view_templates

ROUGH_FITS = 12, 5, 3  # rival views: at first, and after each round of steps
ROUGH_STEPS = np.array([(1.8, 1.4), (1.0, 1.0)])  # pixels of the close-up
FOLLOWING_STEPS = np.array([0.08, 0.057, 0.043, 0.036])  # radii
FINE_STEPS = np.array([2.0, 1.5, 1.0, 1.0, 1.0])  # pixels of the frame
FINE_RADII = (40.0, RESOLVED_PX)  # pixels: the frame's own resolution, within these
FINE_REACH = 1.3  # radii
REGROWTH = 1.15  # a first fit is more often to part of the object than to more than it
_FLANKS = np.array([-0.015, 0.03, 0.06, 0.1], f32)[:, None, None]  # of a close-up's side, out from a contour
_MIDDLE, _SURROUND = (
    ring_points(*ring) * f32(RADIUS_PX) + f32((SIDE_PX - 1) / 2)
    for ring in ((0, 0.42, 200), (1.05, 1.9, 600))
)
_PRESENCE, _TIGHTNESS = map(SOLID_CUES.index, ("presence", "tightness"))
_Bins = tuple[Array, Array]  # as `colour_bins` gives them


@dataclass(frozen=True, eq=False)
class Located:
    pose: Array  # to the frame's camera
    cues: Array
    information: Array  # (6, 6), in the camera's axes
    close_up: CloseUp  # in which it was fitted
    rim: Array  # float32 (n, 5): its contour's place there, normal, and support
    step_px: float  # of the frame, in which its edges were read

    @cached_property
    def contour(self) -> Array:
        """The rim, at its places in the frame. Most rivals never need it."""
        return np.column_stack([self.close_up.to_frame(self.rim[:, :2]), self.rim[:, 2:]]).astype(f32)

    @property
    def coverage(self) -> float:
        return float(self.cues[_PRESENCE])

    @property
    def fit_error(self) -> float:
        """In the frame's pixels."""
        return float(np.sqrt(-self.cues[_TIGHTNESS] / (self.coverage + 1e-6))) * self.step_px


class _Look(NamedTuple):
    close_up: CloseUp
    bins: _Bins
    odds: Array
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
        """Rough poses at the peak, the best first; and their cues."""
        sight = rays(self.camera, peak.pixel[None])[0]
        length = float(np.linalg.norm(sight))
        distance = max(self.camera.focal[0] * length**1.5 / peak.radius_px, 2.0)
        look = self._look(self._rough_close_up(sight / length * distance), _MIDDLE, _SURROUND)
        poses, merits = self._best_views(look)
        cues = self._measured(look, poses, merits, 1.0, peak.odds)[0]
        order = np.argsort(-self.views.rivalry.odds(cues, SOLID_CUES), kind="stable")
        return look.close_up.turn.T @ poses[order], cues[order]

    def rivals(self, rough: Array, promise: float) -> list[Located]:
        """Exact fits of several views, of the object that a glance has found."""
        # The best says where its middle is, and what colours it has, better than the votes did.
        contour = self.views.contours[nearest_view(self.views.rotations, rough[0]), :, :3]
        close_up = self._rough_close_up(rough[0] @ np.append(contour.mean(0), 1) / REGROWTH)
        again = self._best_views(self._look_along(close_up, close_up.turn @ rough[:1]))[0]
        poses = np.concatenate([close_up.turn.T @ again, rough[:2]])
        close_up, zoom = self._fine_close_up(poses[0, :, 3])
        poses = close_up.turn @ poses
        return self._exactly(self._look_along(close_up, poses), poses, zoom, promise)

    def follow(self, pose: Array) -> Located:
        """The exact fit nearest a pose from which the object has moved."""
        close_up, zoom = self._fine_close_up(pose[:, 3])
        look = self._look_along(close_up, poses := close_up.turn @ pose[None])
        radius = close_up.focal / float(poses[0, 2, 3])
        poses = self._fitted(look, poses, FOLLOWING_STEPS * radius, 1)[0]
        return self._exactly(
            self._look_along(close_up, poses, look.bins), poses, zoom, self.views.usual_promise
        )[0]

    def _rough_close_up(self, place: Array) -> CloseUp:
        return CloseUp.at(self.pyramid, self.camera, place, RADIUS_PX, SIDE_PX / 2 / RADIUS_PX)

    def _fine_close_up(self, place: Array) -> tuple[CloseUp, float]:
        """And the size in it of one of the frame's pixels."""
        own_px = self.camera.focal[0] / math.hypot(*place)
        radius = min(max(own_px, FINE_RADII[0]), FINE_RADII[1])
        return CloseUp.at(self.pyramid, self.camera, place, radius, FINE_REACH), radius / own_px

    def _best_views(self, look: _Look) -> tuple[Array, Array]:
        templates, distance = (
            view_templates(self.views, self.model.options.rotation),
            look.close_up.focal / RADIUS_PX,
        )
        poses = likeliest_views(
            templates, look.close_up.picture, look.odds, self.pyramid.faint, distance, ROUGH_FITS[0]
        )
        for steps, kept in zip(ROUGH_STEPS, ROUGH_FITS[1:], strict=True):
            poses, merits, _ = self._fitted(look, poses, steps, 2)
            best = np.argsort(-merits)[:kept]
            poses, merits = poses[best], merits[best]
        return poses, merits

    def _exactly(self, look: _Look, poses: Array, zoom: float, promise: float) -> list[Located]:
        """Each of the rival poses of one object, in a fine close-up, fitted on the frame's own pixels."""
        close_up, step, turn = look.close_up, max(zoom, 1.0), np.zeros((6, 6))
        turn[:3, :3] = turn[3:, 3:] = close_up.turn
        poses, merits, informations = self._fitted(look, poses, FINE_STEPS * step, 1)
        cues, rims = self._measured(look, poses, merits, step, promise)
        columns = close_up.turn.T @ poses, cues, turn.T @ informations @ turn, rims
        return [
            Located(pose, own, information, close_up, rim, step / zoom)
            for pose, own, information, rim in zip(*columns, strict=True)
        ]

    def _measured(
        self, look: _Look, poses: Array, merits: Array, step: float, promise: float
    ) -> tuple[Array, Array]:
        cues, contours = measure_poses(look.close_up, look.odds, self.pyramid.faint, self.views, poses, step)
        radii = self.camera.focal[0] / poses[:, 2, 3]
        return np.column_stack([cues, merits, resolution(radii), np.full(len(cues), promise)]), contours

    def _look(self, close_up: CloseUp, inside: Points, outside: Points, bins: _Bins | None = None) -> _Look:
        bins = bins or colour_bins(close_up.picture, self.colours)
        odds = colour_odds(*bins, inside, outside)
        return _Look(close_up, bins, odds, fields_of(close_up.picture, odds))

    def _look_along(self, close_up: CloseUp, poses: Array, bins: _Bins | None = None) -> _Look:
        """By the colours on the object at any of the poses, and just off it."""
        side = len(close_up.picture)
        contour, surface = (
            seen(points, self.views.rotations, poses, close_up.focal, side).reshape(-1, 5)
            for points in (self.views.contours, self.views.surfaces)
        )
        flanks = contour[:, :2] + contour[:, 2:4] * (_FLANKS * f32(side))
        return self._look(
            close_up, np.concatenate([surface[:, :2], flanks[0]]), flanks[1:].reshape(-1, 2), bins
        )

    def _fitted(self, look: _Look, poses: Array, steps: Array, stride: int) -> tuple[Array, Array, Array]:
        close_up, views = look.close_up, self.views
        seen_there = look.fields, close_up.in_frame, close_up.focal, self.pyramid.faint
        return fit_poses(*seen_there, views.rotations, views.contours, views.creases, poses, steps, stride)
