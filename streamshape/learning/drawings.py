"""The contour of the object in a drawing."""

import cv2
import numpy as np

from streamshape.arrays import Array, Image, Mask, Points
from streamshape.errors import InputError
from streamshape.learning.ink import find_ink
from streamshape.learning.morphology import (
    bounds,
    distance_to,
    grown,
    longer_side,
    pieces,
    shrunk,
    thicker_than,
    without_holes,
)
from streamshape.learning.snake import gradient_vector_flow, settle
from streamshape.learning.strokes import centre_lines, close_gaps
from streamshape.polygons import trace_rings

WORKING_SIDES = 400, 900  # pixels: a drawing's longer side is brought within these
MARGIN = 12  # pixels of paper added round the ink
LEAST_SIDE = 16  # working pixels: anything shorter is a speck
# Lengths below are shares of the drawing's longer side.
WIDEST_STROKE = 0.06  # anything wider is a filled part
PEN_GAPS = 0.12, 0.45  # closed always, and closed if the line encloses little otherwise
PIECE_GAP = 0.045  # between the pieces of one object
SLIT = 0.02  # a narrower hole is a drawn detail


def drawing_rings(picture: Image, alpha: Array | None = None) -> list[Points]:
    """The object's rings in the picture's pixels. An `InputError` says why there are none."""
    size_wh = np.array(picture.shape[1::-1])
    zoom = np.clip(size_wh.max(), *WORKING_SIDES) / size_wh.max()
    working_wh = np.maximum(np.round(size_wh * zoom), 1).astype(int)
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    picture = cv2.resize(picture, working_wh.tolist(), interpolation=method)
    alpha = None if alpha is None else cv2.resize(alpha, working_wh.tolist(), interpolation=method)
    cover = find_ink(picture, alpha)
    ink = cover > 0.5
    if longer_side(ink) < LEAST_SIDE:
        raise InputError("it is blank, or too faint; draw the object larger and darker")
    rows, columns = bounds(ink)
    ink, cover = np.pad(ink[rows, columns], MARGIN), np.pad(cover[rows, columns], MARGIN)
    shape = _filled_line_drawing(ink)
    if shape is None:
        shape = _without_slits(_whole_object(ink))
        soft = cv2.GaussianBlur(np.where(grown(shape, 1), np.maximum(cover, shrunk(shape, 1.5)), 0), (0, 0), 0.7)
        edges = np.hypot(*np.gradient(np.maximum(soft, cv2.GaussianBlur((shape & ~ink).astype(np.float32), (0, 0), 0.7))))
    else:
        edges = cv2.GaussianBlur(cover, (0, 0), 1.5)
    flow = gradient_vector_flow(edges / edges.max())
    origin = np.array([columns.start, rows.start]) - MARGIN
    return [(settle(ring, flow) + origin + 0.5) * size_wh / working_wh - 0.5 for ring in trace_rings(shape)]


def _filled_line_drawing(ink: Mask) -> Mask | None:
    size = longer_side(ink)
    solid = thicker_than(ink, WIDEST_STROKE * size)
    if solid.sum() > 0.5 * ink.sum():
        return None
    lines = centre_lines(ink & ~shrunk(solid, 3)) | solid
    shape = _whole_object(without_holes(close_gaps(lines, PEN_GAPS[0] * size)))
    return grown(without_holes(shape), 1)


def _whole_object(shape: Mask) -> Mask:
    """The largest piece, joined to those that only a thin gap parts from it."""
    labels, stats = pieces(shape)
    whole = labels == 1 + stats[1:, 4].argmax()
    reach = PIECE_GAP * longer_side(whole)
    while True:
        distance = distance_to(whole)
        near = np.unique(labels[shape & ~whole & (distance <= reach)])
        near = near[stats[near, 4] >= (reach / 3) ** 2]
        if not len(near):
            return whole
        for label in near:
            piece = labels == label
            window = bounds(piece, round(2 * reach))
            gap = distance[window][piece[window]].min()
            both = whole[window] | piece[window]
            width = 1.5 * gap + 3
            between = distance[window] + distance_to(piece[window]) <= width
            whole[window] = both | (between & shrunk(grown(both, 2 * width), 2 * width))


def _without_slits(shape: Mask) -> Mask:
    holes = without_holes(shape) & ~shape
    labels, _ = pieces(holes, connectivity=4)
    return shape | (holes & ~np.isin(labels, labels[shrunk(holes, SLIT * longer_side(shape) / 2)]))
