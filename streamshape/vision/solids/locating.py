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
from streamshape.vision.solids.contour_lines import fit_poses, nearest_view, seen
from streamshape.vision.solids.cues import measure_pose
from streamshape.vision.solids.peaks import Peak, find_peaks, ring_points
from streamshape.vision.solids.view_search import RADIUS_PX, SIDE_PX, likeliest_views, view_templates

ROUGH_FITS = 14, 6, 4  # rival views: at first, and after each round of steps
ROUGH_STEPS = np.array([(1.8, 1.4), (1.0, 1.0)])  # pixels of the close-up
FOLLOWING_STEPS = np.array([2.2, 1.6, 1.2, 1.0])
FINE_STEPS = np.array([2.0, 1.5, 1.0, 1.0, 1.0])
FINE_RADII = (40.0, 90.0)  # pixels: the frame's own resolution, within these
REGROWTH = 1.15  # a first fit is more often to part of the object than to more than it
FINE_REACH = 1.3
_FLANKS = np.array([1.5, 3.0, 5.0], f32)[:, None, None]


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
        cues, _ = measure_pose(
            look.close_up, look.odds, look.taught, self.pyramid.faint, self.views, poses[0], 1.0
        )
        return look.close_up.turn.T @ poses, self._with_context(
            cues, merits[0], look.close_up.turn.T @ poses[0], peak.votes
        )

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
        poses = likeliest_views(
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
        look, found, turn = self._look(close_up, *self._sides(close_up, poses)), [], np.zeros((6, 6))
        turn[:3, :3] = turn[3:, 3:] = close_up.turn
        for pose, merit, information in zip(*self._fitted(look, poses, FINE_STEPS * step, 1), strict=True):
            cues, contour = measure_pose(
                close_up, look.odds, look.taught, self.pyramid.faint, self.views, pose, step
            )
            border = np.column_stack([close_up.to_frame(contour[:, :2]), contour[:, 2:4], contour[:, 7]])
            pose, error = (
                close_up.turn.T @ pose,
                float(np.sqrt(-cues[2] / (cues[1] + 1e-6))) * step * own_px / radius,
            )
            cues = self._with_context(cues, merit, pose, votes)
            found.append(
                Located(
                    pose,
                    cues,
                    border.astype(f32),
                    turn.T @ information @ turn,
                    self.camera,
                    float(cues[1]),
                    error,
                )
            )
        return found

    def _with_context(self, cues: Array, merit: float, pose: Array, votes: float) -> Array:
        radius_px = min(self.camera.focal[0] / float(np.linalg.norm(pose[:, 3])), FINE_RADII[1])
        return np.append(cues, (merit, math.log(radius_px), math.log(votes)))

    def _look(self, close_up: CloseUp, inside: Points, outside: Points) -> _Look:
        bins, taught = colour_bins(close_up.picture, self.colours)
        return _Look(close_up, colour_odds(bins, taught, inside, outside), taught)

    def _sides(self, close_up: CloseUp, poses: Array) -> tuple[Points, Points]:
        """Points on the object at any of the poses, and just off it."""
        inside, outside, side = [], [], len(close_up.picture)
        for pose in poses:
            view = nearest_view(self.views.rotations, pose)
            contour, surface = (
                seen(own[view], pose, close_up.focal, side)
                for own in (self.views.contours, self.views.surfaces)
            )
            places, normals = contour[:, :2], contour[:, 2:4] * f32(side / 100)
            inside += [surface[:, :2], places - 1.5 * normals]
            outside += [*(places + (2 * _FLANKS) * normals)]
        return np.concatenate(inside), np.concatenate(outside)

    def _fitted(self, look: _Look, poses: Array, steps: Array, stride: int) -> tuple[Array, Array, Array]:
        close_up, views = look.close_up, self.views
        seen_there = close_up.picture, close_up.in_frame, look.odds, close_up.focal, self.pyramid.faint
        return fit_poses(
            *seen_there,
            views.rotations,
            views.contours,
            views.creases,
            np.ascontiguousarray(poses),
            steps,
            stride,
        )
