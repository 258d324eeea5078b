"""The contour of the object in a drawing."""

from typing import NamedTuple

import cv2
import numpy as np

from streamshape.arrays import Array, Image, Mask, Points
from streamshape.errors import InputError
from streamshape.geometry.morphology import (
    bounds,
    convex_hull,
    distance_to,
    grown,
    longer_side,
    pieces,
    shrunk,
    thicker_than,
    without_holes,
)
from streamshape.geometry.polygons import fill_rings, trace_rings
from streamshape.learning.drawings.ink import ink_cover, marks_the_object, object_ink
from streamshape.learning.drawings.photographs import is_photograph
from streamshape.learning.drawings.snake import gradient_vector_flow, settle
from streamshape.learning.drawings.strokes import centre_lines, close_gaps, seal, without_grain

WORKING_SIDES = 400, 800  # pixels: a picture's longer side is brought within these
MARGIN = 12  # pixels of paper added round the ink
LEAST_SIDE = 24  # working pixels
# Lengths below are shares of the drawing's longer side.
PEN_WIDTH = 0.025  # up to this, strokes are a pen's
MARKER_WIDTH = 0.06  # up to this, they are a pen's if they are even, and go round the object
PEN_GAP = 0.12  # always closed
LEAK_RADII, WIDE_GAPS = (0.015, 0.035), (0.25, 0.45)  # closed only if that encloses much more
PIECE_GAP = 0.065  # between the pieces of one object
LEAST_PIECE = 0.02
SLIT = 0.02  # a narrower hole is a drawn detail
OUTLINE_WIDTH = 0.015  # paper behind no more ink than this is a white part, not a hole
REPAIR_GAIN = 1.6  # the growth in area that shows a repair to have stopped a leak


class Contour(NamedTuple):
    rings: list[Points]  # in the picture's pixels
    left_out: float  # the area of the largest shape apart from the object, as a share of the object's
    is_photo: bool  # of a part on a plain ground, so that the rings may take in its shadow


def find_contour(picture: Image, alpha: Array | None = None) -> Contour:
    """The object in a drawing whose transparent parts are white. An `InputError` says why there is none."""
    if alpha is not None and not marks_the_object(alpha, picture):
        alpha = None
    size_wh, corner = np.array(picture.shape[1::-1]), np.zeros(2)
    ink, cover = _working_ink(picture, alpha)
    if size_wh.max() > WORKING_SIDES[1] and 0 < longer_side(ink) < WORKING_SIDES[0] / 2:
        # A small drawing on a large page is looked at again, closer.
        scale = size_wh.max() / WORKING_SIDES[1]
        around = bounds(ink, longer_side(ink) // 4 + MARGIN)
        rows, columns = (slice(int(span.start * scale), int(span.stop * scale)) for span in around)
        size_wh, corner = np.array(picture[rows, columns].shape[1::-1]), np.array([columns.start, rows.start])
        ink, cover = _working_ink(picture[rows, columns], None if alpha is None else alpha[rows, columns])
    if longer_side(ink) < LEAST_SIDE:
        raise InputError("it is blank, or the drawing is tiny or faint; draw it larger and darker")
    rows, columns = bounds(ink)
    zoom = size_wh / cover.shape[::-1]
    origin = corner + (np.array([columns.start, rows.start]) - MARGIN + 0.5) * zoom - 0.5
    ink, cover = np.pad(ink[rows, columns], MARGIN), np.pad(cover[rows, columns], MARGIN)

    filled = _filled_line_drawing(ink)
    shapes = ink if filled is None else filled
    shape = _whole_object(shapes)
    if longer_side(shape) < 0.3 * longer_side(ink) and shape.sum() < 0.3 * shapes.sum():
        raise InputError("it has writing or scattered marks, but no one shape; draw one object to a picture")
    left_out = pieces(shapes & ~shape)[1][1:, 4].max(initial=0) / shape.sum()
    shape = _with_real_holes(shape, on_paper=alpha is None) if filled is None else without_holes(shape)
    rings = [ring * zoom + origin for ring in _settled_rings(shape, ink, cover)]
    return Contour(rings, left_out, alpha is None and filled is None and _is_photo(picture, rings))


def _is_photo(picture: Image, rings: list[Points]) -> bool:
    small = _resized(picture, min(max(picture.shape[:2]), WORKING_SIDES[1]))
    zoom = max(small.shape[:2]) / max(picture.shape[:2])
    return is_photograph(small, fill_rings([ring * zoom for ring in rings], (small.shape[1], small.shape[0])))


def _working_ink(picture: Image, alpha: Array | None) -> tuple[Mask, Array]:
    """The object's ink, and every pixel's ink cover, at the working size."""
    # Ink is told from paper before any enlargement, while its edges are still sharp.
    side = min(max(picture.shape[:2]), WORKING_SIDES[1])
    picture = _resized(picture, side)
    cover = ink_cover(picture, None if alpha is None else _resized(alpha, side))
    side = max(side, WORKING_SIDES[0])
    cover = _resized(cover, side).clip(0, 1)
    return object_ink(cover > 0.5, _resized(picture, side)), cover


def _settled_rings(shape: Mask, ink: Mask, cover: Array) -> list[Points]:
    # Where the shape ends with the ink, the ink's soft edge says where to a fraction of a pixel.
    at_ink_edge = grown(shape & ink, 1) & ~shrunk(shape, 1) & ~grown(shape ^ ink, 2)
    edges = np.hypot(*np.gradient(cv2.GaussianBlur(np.where(at_ink_edge, cover, shape), (0, 0), 0.7)))
    flow = gradient_vector_flow(edges / edges.max())
    return [settle(ring, flow) for ring in trace_rings(shape)]


def _resized(values: Array, side: int) -> Array:
    zoom = side / max(values.shape[:2])
    size_wh = [max(round(length * zoom), 1) for length in values.shape[1::-1]]
    return cv2.resize(values, size_wh, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)


def _filled_line_drawing(ink: Mask) -> Mask | None:
    """What the centres of the lines enclose, or None if the drawing is a filled shape."""
    size = longer_side(ink)
    if thicker_than(ink, 1.5 * MARKER_WIDTH * size).sum() > 0.6 * ink.sum():
        return None
    ink = without_grain(ink)
    lines = centre_lines(ink)
    narrow, width, wide = np.percentile(2 * distance_to(~ink)[lines] - 1, (15, 50, 85))
    is_pen = width <= PEN_WIDTH * size
    if not is_pen and (width > MARKER_WIDTH * size or wide > 1.35 * narrow):
        return None
    solid = thicker_than(ink, max(2.5 * width, PEN_WIDTH * size))
    shape = _enclosed(lines | solid, size, is_pen)
    body = thicker_than(shape, 3)
    if (body & ~ink).sum() < 0.05 * convex_hull(ink).sum() and solid.sum() < 0.2 * ink.sum() and is_pen:
        raise InputError("its lines enclose nothing; close the outline, or fill the shape in")
    if solid.sum() > 0.3 * body.sum() or not (is_pen or grown(body, width)[ink].mean() > 0.85):
        return None
    # A lone stroke, such as a leg, keeps its width. A bridge that encloses nothing goes.
    return body | (ink & grown((lines | solid) & ~grown(body, width / 2 + 1), width / 2 + 1))


def _enclosed(lines: Mask, size: int, is_pen: bool) -> Mask:
    """The inside of the lines. Bolder repairs are tried while it leaks, and kept only if they stop that."""
    joined = close_gaps(lines, PEN_GAP * size)
    shape, hull = without_holes(joined), convex_hull(lines).sum()
    repairs = [(seal, joined, radius) for radius in LEAK_RADII] + [
        (close_gaps, lines, gap) for gap in WIDE_GAPS
    ]
    for repair, start, length in repairs if is_pen else []:
        if REPAIR_GAIN * shape.sum() < hull:
            repaired = without_holes(repair(start, length * size) | shape)
            shape = repaired if repaired.sum() > REPAIR_GAIN * shape.sum() else shape
    return shape


def _whole_object(shapes: Mask) -> Mask:
    """The largest piece, joined to those that only a thin gap parts from it."""
    labels, stats = pieces(shapes)
    whole = labels == 1 + stats[1:, 4].argmax()
    while True:
        size, distance = longer_side(whole), distance_to(whole)
        near = np.unique(labels[shapes & ~whole & (distance <= PIECE_GAP * size)])
        near = near[stats[near, 4] >= (LEAST_PIECE * size) ** 2]
        if not len(near):
            return whole
        for label in near:
            piece = labels == label
            window = bounds(piece, round(4 * PIECE_GAP * size))
            to_whole, to_piece = distance_to(whole[window]), distance_to(piece[window])
            reach = 1.5 * to_whole[piece[window]].min() + 3
            both = whole[window] | piece[window]
            # The bridge stays inside the closing of the two, so that it doesn't bulge.
            bridge = (to_whole + to_piece <= reach) & shrunk(grown(both, 2 * reach), 2 * reach - 1)
            whole[window] = both | bridge


def _with_real_holes(shape: Mask, on_paper: bool) -> Mask:
    """The shape without the holes that are drawn details, or white parts inside an outline."""
    size, filled = longer_side(shape), without_holes(shape)
    holes = filled & ~shape
    labels, stats = pieces(holes, connectivity=4)
    real = np.bincount(labels[shrunk(holes, SLIT * size / 2)], minlength=len(stats)) > 0
    if on_paper:
        rims = holes & ~shrunk(holes, 1)
        outlined = np.bincount(labels[rims], grown(~filled, OUTLINE_WIDTH * size + 1)[rims], len(stats))
        real &= outlined < 0.25 * np.bincount(labels[rims], minlength=len(stats))
    return filled & ~real[labels]
