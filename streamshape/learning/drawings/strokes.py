"""Pen lines: their centres, and the gaps that a hand leaves in them."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from streamshape.arrays import Array, Mask, Points
from streamshape.geometry.morphology import grown, pieces, shrunk, without_holes

CRACK = 3  # pixels
HEADING_SPAN = 9  # pixels of a line's end that give its heading
TURN_COST = 1.5  # a bridge at right angles to an end counts as this much longer again
SHORT_STOP = 0.3  # of the reach: how far a line may stop short of the side of another

_NEIGHBOUR_BITS = np.array([[128, 1, 2], [64, 0, 4], [32, 16, 8]], np.float32)  # clockwise from north


def _thinning_tables() -> list[Array]:
    """Guo and Hall's two rules for which pixels stay, by their neighbours."""
    north, north_east, east, south_east, south, south_west, west, north_west = bits = np.array(
        [np.arange(256) >> bit & 1 for bit in range(8)], bool
    )
    sides, corners = bits[::2], bits[1::2]
    crossings = (~sides & (corners | np.roll(sides, -1, axis=0))).sum(0)
    pairs = np.minimum((sides | corners).sum(0), (sides | np.roll(corners, 1, axis=0)).sum(0))
    simple = (crossings == 1) & (pairs >= 2) & (pairs <= 3)
    held = (south | south_west | ~north_west) & west, (north | north_east | ~south_east) & east
    return [(~simple | side).astype(np.uint8) for side in held]


def without_grain(ink: Mask) -> Mask:
    """Strokes without the cracks and pinholes that chalk and pencil leave."""
    ink = ink | shrunk(grown(ink, CRACK / 2), CRACK / 2)
    labels, stats = pieces(~ink, connectivity=4)
    return ink | (stats[:, 4] < (2 * CRACK) ** 2)[labels]


def centre_lines(ink: Mask) -> Mask:
    lines, tables = ink.astype(np.uint8), _thinning_tables()
    while True:
        before = cv2.countNonZero(lines)
        for table in tables:
            neighbours = cv2.filter2D(lines, -1, _NEIGHBOUR_BITS, borderType=cv2.BORDER_CONSTANT)
            cv2.bitwise_and(lines, cv2.LUT(neighbours, table), dst=lines)
        if cv2.countNonZero(lines) == before:
            return lines.view(bool)


def close_gaps(lines: Mask, reach: float) -> Mask:
    """The centre lines, with loose ends joined across gaps of up to `reach` pixels."""
    ends, headings = _loose_ends(lines)
    closed = lines.astype(np.uint8)
    if not len(ends):
        return lines
    pairs = KDTree(ends).query_pairs(reach, output_type="ndarray")
    steps = ends[pairs[:, 1]] - ends[pairs[:, 0]]
    lengths = np.hypot(*steps.T)
    facing = (steps * (headings[pairs[:, 0]] - headings[pairs[:, 1]])).sum(1) / (2 * lengths)
    costs = lengths * (1 + TURN_COST * (1 - facing))
    loose = np.ones(len(ends), bool)
    for index in np.argsort(costs, kind="stable"):
        pair = pairs[index]
        if costs[index] <= 1.2 * reach and facing[index] > -0.7 and loose[pair].all():
            loose[pair] = False
            cv2.line(closed, ends[pair[0]].tolist(), ends[pair[1]].tolist(), 1)
    drawn = np.argwhere(lines)[:, ::-1]
    tree = KDTree(drawn)
    for end, heading in zip(ends[loose], headings[loose], strict=True):
        steps = drawn[tree.query_ball_point(end, SHORT_STOP * reach)] - end
        steps = steps[steps @ heading > 0]
        if len(steps):
            cv2.line(closed, end.tolist(), (end + steps[np.hypot(*steps.T).argmin()]).tolist(), 1)
    return closed.view(bool)


def seal(lines: Mask, radius: float) -> Mask:
    """The lines, with every leak stopped that a ball of this radius can't roll through."""
    pad = round(radius) + 2
    walls = grown(np.pad(lines, pad), radius)
    outside = ~without_holes(walls)
    leaks = grown(outside, radius + 1) & grown(~outside & ~walls, radius + 1)
    return lines | leaks[pad:-pad, pad:-pad]


def _loose_ends(lines: Mask) -> tuple[Points, Points]:
    """Where lines stop, and the unit direction in which each was going."""
    around = cv2.boxFilter(lines.view(np.uint8), -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
    ends = np.argwhere(lines & (around == 2))[:, ::-1]
    padded, span = np.pad(lines, HEADING_SPAN), 2 * HEADING_SPAN + 1
    headings = np.zeros(ends.shape)
    for heading, (x, y) in zip(headings, ends, strict=True):
        labels, _ = pieces(padded[y : y + span, x : x + span])
        heading[::-1] = HEADING_SPAN - np.argwhere(labels == labels[HEADING_SPAN, HEADING_SPAN]).mean(0)
    return ends, headings / np.maximum(np.hypot(*headings.T), 1e-9)[:, None]
