"""Colours as vertices hold them: triangles are halved until their corners tell their paint."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from streamshape.arrays import Array
from streamshape.learning.meshes.surface import Surface, areas, blend, distinct_rows, scatter

FAITHFUL_LEVELS = 12  # a triangle whose colours are out by less is left whole
SHORTEST_SIDE = 0.005  # of the mesh's size
LARGEST_AREA = 0.001  # of the size squared: a larger triangle could hide a mark between its trials
_TRIALS = np.random.default_rng(0).dirichlet((1, 1, 1), 12)  # where in a triangle its colours are compared

Paint = Callable[[Array], Array]  # from points, (n, k), to BGR


def painted(surface: Surface, most: int) -> tuple[Array, Array]:
    """The corners, (n, 3, 3), and their colours, of the surface's own triangles, cut into at most `most`."""
    count = len(surface.triangles)
    # After its position, a corner carries its triangle's number and its weights in that.
    numbers = np.broadcast_to(np.arange(count)[:, None, None], (count, 3, 1))
    corners = np.dstack(
        [surface.vertices[surface.triangles], numbers, np.broadcast_to(np.eye(3), (count, 3, 3))]
    )
    largest = LARGEST_AREA if surface.textures else np.inf
    return _refined(
        corners, lambda at: surface.colours_at(np.rint(at[:, 3]).astype(int), at[:, 4:]), most, largest
    )


def painted_like(surface: Surface, corners: Array, most: int) -> tuple[Array, Array]:
    """The same for other triangles, which lie close to the surface."""
    chosen, weights, _ = scatter(surface.vertices, surface.triangles, 400_000, 1_000_000)
    colours = surface.colours_at(chosen, weights)
    tree = KDTree(blend(surface.vertices[surface.triangles[chosen]], weights), balanced_tree=False)
    return _refined(corners, lambda at: colours[tree.query(at)[1]], most, LARGEST_AREA)


def _refined(corners: Array, paint: Paint, most: int, largest: float) -> tuple[Array, Array]:
    colours, errors = _judged(corners, paint, largest)
    while errors.any() and (room := most - len(corners)) > most // 100:
        # Halving a side halves each triangle on it, so that no crack opens.
        ends = corners[..., :3], np.roll(corners[..., :3], -1, axis=1)
        sides = distinct_rows((ends[0] + ends[1]).reshape(-1, 3))[1].reshape(-1, 3)
        lengths = np.linalg.norm(ends[0] - ends[1], axis=2)
        worst = np.argsort(-errors)[: min(np.count_nonzero(errors >= errors.max() / 8), max(room // 4, 1))]
        is_marked = np.isin(sides, sides[worst, lengths[worst].argmax(axis=1)])
        if is_marked.sum() > room:
            break
        is_cut = is_marked.any(axis=1)
        halves = _halved(corners[is_cut], is_marked[is_cut])
        fresh = halves, *_judged(halves, paint, largest)
        corners, colours, errors = (
            np.concatenate([old[~is_cut], new])
            for old, new in zip((corners, colours, errors), fresh, strict=True)
        )
    return corners[..., :3], np.rint(colours).clip(0, 255).astype(np.uint8)


def _halved(corners: Array, is_marked: Array) -> Array:
    """With each marked side cut at its middle. Side k runs from corner k to the next."""
    whole = corners[~is_marked.any(axis=1)]
    corners, is_marked = corners[is_marked.any(axis=1)], is_marked[is_marked.any(axis=1)]
    if not len(corners):
        return whole
    lengths = np.linalg.norm(corners[..., :3] - np.roll(corners[..., :3], -1, axis=1), axis=2)
    order = (np.where(is_marked, lengths, -1).argmax(axis=1)[:, None] + np.arange(3)) % 3
    rows = np.arange(len(corners))[:, None]
    (a, b, c), (_, on_bc, on_ca) = corners[rows, order].swapaxes(0, 1), is_marked[rows, order].T
    middle, no = (a + b) / 2, np.zeros(len(a), bool)
    halves = np.concatenate([np.stack([a, middle, c], axis=1), np.stack([middle, b, c], axis=1)])
    marks = np.concatenate([np.column_stack([no, no, on_ca]), np.column_stack([no, on_bc, no])])
    return np.concatenate([whole, _halved(halves, marks)])


def _judged(corners: Array, paint: Paint, largest: float) -> tuple[Array, Array]:
    """The corners' colours, and how much halving each triangle could gain."""
    count, _, depth = corners.shape
    colours = paint(corners.reshape(-1, depth)).reshape(count, 3, 3)
    true = paint((_TRIALS @ corners).reshape(-1, depth)).reshape(count, -1, 3)
    misses = np.abs(true - _TRIALS @ colours).max(axis=2)
    places = corners[..., :3]
    longest = np.linalg.norm(places - np.roll(places, 1, axis=1), axis=2).max(axis=1)
    size = areas(places.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3))
    is_open = (misses.max(axis=1) > FAITHFUL_LEVELS) & (longest > SHORTEST_SIDE)
    return colours, size * np.maximum(is_open * misses.mean(axis=1), FAITHFUL_LEVELS * (size > largest))
