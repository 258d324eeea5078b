"""The closed loops among a technical drawing's curves, and which lie in which."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from streamshape.arrays import Array, Mask, Points
from streamshape.errors import InputError

JOINING_GAP = 0.001  # curves this close meet, as a share of the drawing's size
MAX_OVERLAPS = 200_000  # pairs of curves whose boxes overlap; each pair may have to be cut where it crosses
NEARLY_CLOSED = 0.25  # the gap in an outline that was meant to be closed, as a share of its length
_QUERY_BATCH = 64  # curves; bounds the pairs found before the limit is checked


@dataclass(frozen=True, eq=False)
class Loop:
    polygon: shapely.Polygon
    inner: list["Loop"] = field(default_factory=list)  # largest first

    def rings(self) -> list[Points]:
        """This loop and all within it, filled even-odd, with the object on their right if y is down."""
        rings, level, is_solid = [], [self], True
        while level:
            for loop in level:
                ring = shapely.get_coordinates(loop.polygon)[:-1]
                rings.append(ring if loop.polygon.exterior.is_ccw == is_solid else ring[::-1])
            level, is_solid = [inner for loop in level for inner in loop.inner], not is_solid
        return rings


class Linework:
    """Curves as a draughtsman leaves them: with small gaps, doubled lines and lines that bound nothing."""

    def __init__(self, curves: Sequence[Points]) -> None:
        lines = np.array([shapely.LineString(curve) for curve in curves], object)
        self._gap = JOINING_GAP * _drawing_size(lines)
        self.loops: list[Loop] = []  # the outermost, largest first
        self._loose = lines[:0]
        if not self._gap:
            return
        # Ends must be equal to merge, and a doubled line would seem to hold its twin's ends.
        step = self._gap / 1000
        lines = shapely.normalize(
            shapely.transform(lines, lambda points: (points / step).round() * step + 0.0)
        )
        distinct = list(dict(zip(shapely.to_wkb(lines), lines, strict=True)).values())
        lines = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(distinct)))
        borders, self._loose, inside = self._peel(lines)
        while len(inside):
            more, _, inside = self._peel(inside)
            borders += more
        self.loops = _nested(borders)

    def gap_round(self, loop: Loop) -> Points | None:
        """The two ends of a curve that would enclose the loop if it were closed."""
        for line in self._loose[shapely.contains(shapely.convex_hull(self._loose), loop.polygon)]:
            ends = shapely.get_coordinates(line)[[0, -1]]
            if np.hypot(*(ends[1] - ends[0])) < NEARLY_CLOSED * line.length and line.is_simple:
                return ends
        return None

    def loose_lines_extend(self, loop: Loop) -> bool:
        """Whether the lines that were left out for their free ends enclose an area next to the loop."""
        outside = self._loose[~shapely.contains(loop.polygon, self._loose)]
        return any(
            whole.intersects(loop.polygon.representative_point()) and whole.area > 1.01 * loop.polygon.area
            for whole in self._borders(np.append(outside, loop.polygon.exterior))
        )

    def _peel(self, lines: Array) -> tuple[list[shapely.Polygon], Array, Array]:
        """The borders of each connected set of lines, the lines with a free end, and those left inside."""
        pairs = self._touching(lines)
        tied = self._tied(lines, pairs)
        # A line with a free end marks the outline that it touches, as a dimension or a centre line does.
        # Those that touch none may be an outline themselves, with untrimmed corners.
        used = np.ones(len(lines), bool)
        used[pairs[:, tied[pairs].any(0)]] = False
        used |= tied
        pairs = pairs[:, used[pairs].all(0)]
        graph = coo_array((np.ones(pairs.shape[1]), pairs.astype(np.int32)), (len(lines), len(lines)))
        networks = defaultdict(list)
        for index, network in enumerate(connected_components(graph, directed=False)[1]):
            if used[index]:
                networks[network].append(index)
        borders, inside = [], []
        for members in networks.values():
            found = self._borders(lines[members])
            borders += found
            if found and len(members) > 1:
                # What ends on the border, such as a bend line, goes with it, and frees the holes it crosses.
                rim = shapely.multilinestrings(shapely.get_exterior_ring(found))
                shapely.prepare(rim)
                apart = ~shapely.dwithin(rim, lines[members], self._gap)
                inside += [] if apart.all() else list(lines[members][apart])
        return borders, lines[~tied], np.array(inside, object)

    def _touching(self, lines: Array) -> Array:
        """The (2, n) indices of lines that meet, each pair once."""
        tree, rank = shapely.STRtree(lines), _sizes(lines).argsort().argsort()
        reaches = shapely.box(*(shapely.bounds(lines) + self._gap * np.array([-1, -1, 1, 1])).T)
        batches, count = [np.zeros((2, 0), int)], 0
        for start in range(0, len(lines), _QUERY_BATCH):
            near = tree.query(reaches[start : start + _QUERY_BATCH]) + np.array([[start], [0]])
            batches.append(near[:, rank[near[0]] > rank[near[1]]])
            if (count := count + batches[-1].shape[1]) > MAX_OVERLAPS:
                raise InputError(
                    f"past the limit of {MAX_OVERLAPS:,} overlaps between curves; export it without hatching"
                )
        pairs = np.hstack(batches)
        shapely.prepare(lines)  # which indexes the first of each pair, the larger
        return pairs[:, shapely.dwithin(*lines[pairs], self._gap)]

    def _tied(self, lines: Array, pairs: Array) -> Mask:
        """The lines that remain when those with a free end are taken away, again and again."""
        ends = np.column_stack([shapely.get_point(lines, 0), shapely.get_point(lines, -1)])
        holders, held = np.hstack([pairs, pairs[::-1]])
        holds = shapely.dwithin(lines[holders, None], ends[held], self._gap)
        support = np.zeros(ends.shape, int) + shapely.dwithin(*ends.T, self._gap)[:, None]
        np.add.at(support, held, holds)
        burdens = defaultdict(list)
        for pair, end in np.argwhere(holds).tolist():
            burdens[holders[pair]].append((held[pair], end))
        tied = support.all(1)
        fallen = np.flatnonzero(~tied).tolist()
        while fallen:
            for line, end in burdens[fallen.pop()]:
                support[line, end] -= 1
                if tied[line] and not support[line, end]:
                    tied[line] = False
                    fallen.append(line)
        return tied

    def _borders(self, lines: Array) -> list[shapely.Polygon]:
        """What the lines enclose, without holes."""
        if len(lines) == 1 and lines[0].is_ring:
            shapes = shapely.polygons([shapely.get_coordinates(lines)])
        else:
            # Drawn with a pen that bridges the gaps. Shrinking by its whole width removes bare lines.
            reach = 0.6 * self._gap
            inked = shapely.get_parts(shapely.union_all(shapely.buffer(lines, reach, quad_segs=2)))
            cores = shapely.buffer(_filled(inked), -2 * reach, join_style="mitre")
            shapes = _filled(shapely.get_parts(shapely.buffer(cores, reach, join_style="mitre")))
        return [shape for shape in shapes if shape.area > self._gap**2]


def _filled(polygons: Array) -> Array:
    return shapely.polygons(shapely.get_exterior_ring(polygons[~shapely.is_empty(polygons)]))


def _sizes(geometries: Array) -> Array:
    boxes = shapely.bounds(geometries).reshape(-1, 4)
    return (boxes[:, 2:] - boxes[:, :2]).max(1)


def _drawing_size(lines: Array) -> float:
    """Without the few strays that may lie far from the rest."""
    if not len(lines):
        return 0
    low, high = np.percentile(shapely.get_coordinates(lines), (10, 90), axis=0, method="nearest")
    return float(max(*(high - low), _sizes(lines).max()))


def _nested(borders: list[shapely.Polygon]) -> list[Loop]:
    polygons = np.array(sorted(borders, key=lambda border: -border.area), object)
    corners = shapely.get_point(shapely.get_exterior_ring(polygons), 0)
    outer, inner = shapely.STRtree(corners).query(polygons, "contains")
    parents = np.full(len(polygons), -1)
    np.maximum.at(parents, inner[outer < inner], outer[outer < inner])  # the smallest round each
    loops, outermost = [Loop(polygon) for polygon in polygons], list[Loop]()
    for loop, parent in zip(loops, parents, strict=True):
        (outermost if parent < 0 else loops[parent].inner).append(loop)
    return outermost
