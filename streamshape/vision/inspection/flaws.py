"""A placed part's flaws, and its outline and measurements as those change them."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from streamshape.arrays import Affine, Array, Image, Points
from streamshape.geometry.affine import compose, compose_each, invert, scale_of, transform
from streamshape.geometry.polygons import clipped, fill_rings, trace_rings
from streamshape.model.landmarks import Gauge
from streamshape.model.types import Model
from streamshape.outline import Flaw
from streamshape.vision.alignment.edge_fit import place_edges
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.inspection.differences import (
    EXTRA,
    HIDDEN,
    MISSING,
    differences,
    material_in,
    read_grounds,
)
from streamshape.vision.inspection.measuring import measure
from streamshape.vision.traced import Traced

LEAST_DEPTH_PX = 2.5  # of the picture that is read: a shallower difference may be its noise, or the pose's
PLAIN_GROUND = 0.7  # share of the border: with less, the part lies on clutter, where no flaw can be told
SPECK_POINTS = 16
_RIM = np.ones((5, 5), np.uint8)  # round a neighbour, where its blur lies
_STRIP = np.ones((9, 9), np.uint8)


class Neighbours:
    """The accepted outlines of a frame, under which other parts are hidden."""

    def __init__(self, outlines: Sequence[Traced], boxes: Array) -> None:
        self._outlines, self._boxes = outlines, boxes.reshape(-1, 4)

    def near(self, box: Array, own: int) -> list[int]:
        """Those whose boxes meet this one, but for the part's `own`."""
        meets = ((box[:2] < self._boxes[:, 2:]) & (self._boxes[:, :2] < box[2:])).all(1)
        return [other for other in np.flatnonzero(meets).tolist() if other != own]

    def hidden(self, chosen: list[int], to_window: Affine, shape: tuple[int, ...]) -> Array:
        states = np.zeros(shape, np.uint8)
        for number in chosen:
            rings = [
                (transform(to_window, ring) + 0.5).astype(np.int32) for ring in self._outlines[number].rings
            ]
            cv2.fillPoly(states, rings, (HIDDEN,))
        return cv2.dilate(states, _RIM)


def grounds_of(image: Image, gauge: Gauge, poses: Array) -> Array:
    """As `read_grounds` gives them, for each of the poses from the gauge to the image."""
    points, normals = place_edges(gauge.border[None], np.zeros(len(poses), np.int64), poses)
    return read_grounds(image, points.reshape(len(poses), -1, 2), normals.reshape(len(poses), -1, 2))


def inspect_parts(
    model: Model,
    number: int,
    pyramid: Pyramid,
    parts: list[Traced],
    places: list[int],
    neighbours: Neighbours,
) -> None:
    """For parts of one shape and about one size. `places` says which of the neighbours each one is."""
    shape = model.shapes[number]
    if not (gauge := model.views[shape.view].gauge):
        return
    poses = compose_each(np.array([part.pose for part in parts]), compose(shape.from_view, gauge.to_view))
    image, to_image = pyramid.sampled_at(max(scale_of(poses[0]), 1))
    corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * gauge.depths.shape[::-1]
    corners = corners @ poses[..., :2].swapaxes(1, 2) + poses[:, None, :, 2]
    boxes = np.hstack([corners.min(1), corners.max(1)])
    windows = np.clip(boxes * scale_of(to_image), 0, image.shape[1::-1] * 2).astype(int)
    poses = compose_each(to_image, poses)
    grounds = grounds_of(image, gauge, poses)
    poses[..., 2] -= windows[:, :2]
    tolerance = (model.options.tolerance or gauge.tolerance) / scale_of(gauge.to_view)

    for n, (part, (left, top, right, bottom)) in enumerate(zip(parts, windows.tolist(), strict=True)):
        part.flaws, part.bare = [], float(grounds[n, 8])
        if grounds[n, 7] < PLAIN_GROUND:
            continue
        cell, window = scale_of(poses[n]), np.ascontiguousarray(image[top:bottom, left:right])
        # A shallower difference than a flaw still changes the outline.
        least = min(tolerance * cell, LEAST_DEPTH_PX) if model.options.tolerance else LEAST_DEPTH_PX
        compare = partial(
            differences, window, gauge.depths, invert(poses[n]), grounds[n], least, gauge.glint * cell
        )
        found = compare(states := np.zeros(window.shape[:2], np.uint8))
        if len(found):
            to_window = to_image - ((0, 0, left), (0, 0, top))
            if others := neighbours.near(boxes[n], places[n]):
                found = compare(states := neighbours.hidden(others, to_window, states.shape))
        if len(found):
            part.flaws = _listed(found[found[:, 3] >= tolerance * cell], invert(to_window))
            _redraw(part, states, material_in(window, grounds[n]), to_window, pyramid.size_wh)


def _listed(found: Array, to_frame: Affine) -> list[Flaw]:
    """The deepest first."""
    places, depths = transform(to_frame, found[:, 1:3]).tolist(), (found[:, 3] * scale_of(to_frame)).tolist()
    kinds = ["missing" if kind == MISSING else "extra" for kind in found[:, 0]]
    return sorted(map(Flaw, kinds, map(tuple, places), depths), key=lambda flaw: -flaw.depth)


def _redraw(
    part: Traced, states: Array, material: Array, to_window: Affine, frame_wh: tuple[int, int]
) -> None:
    """Takes the missing material from its outline and measurements, and adds the extra."""
    assert part.edge_points is not None
    flawed = ((states == MISSING) | (states == EXTRA)).view(np.uint8)
    to_frame = invert(to_window)
    taught = fill_rings([transform(to_window, ring) for ring in part.rings], states.shape[::-1])
    # The strip in which good parts vary goes with the flaw beside it.
    near = cv2.dilate(flawed, _STRIP).view(bool)
    # Glints and grain make many specks, each of which would be traced only to be dropped.
    solid = np.where(near & (states != HIDDEN), cv2.medianBlur(material.view(np.uint8), 3), taught)
    if not (traced := [ring for ring in trace_rings(solid) if len(ring) > SPECK_POINTS]):
        return
    rings = [transform(to_frame, ring) for ring in traced]
    new = np.concatenate(rings)[_lies_on(near, np.concatenate(traced))]
    kept = part.edge_points[~_lies_on(near, transform(to_window, part.edge_points))]
    change = (np.count_nonzero(solid) - np.count_nonzero(taught)) * scale_of(to_frame) ** 2
    part.rings = rings
    part.measured = measure(np.concatenate([kept, new]), part.measured.area + change)
    part.outline = clipped(rings, frame_wh)


def _lies_on(mask: Array, points: Points) -> Array:
    columns, rows = np.clip(points + 0.5, 0, np.array(mask.shape[::-1]) - 1).astype(int).T
    return mask[rows, columns] > 0
