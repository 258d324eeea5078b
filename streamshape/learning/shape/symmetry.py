"""The turns after which a shape is nearly, but not quite, the same; and the edges that tell."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from streamshape.arrays import Array
from streamshape.geometry.affine import about, turn

STEP_DEGREES = 2
NEARLY = 0.7  # share of the border that lies on the border again
LOOSE = 0.03  # of the size: how near counts, for that
DIFFERENT_PX = 1.2  # an edge this far from any, after the turn, tells the two apart
MOST_DISTINCTIVE = 24
WIDESPREAD = 0.97  # the quantile of such distances that is noise: a feature has fewer edges
SLIDES = (0, -0.04, 0.04, -0.08, 0.08, -0.13, 0.13)  # of its length, along it
STAYS = 0.5  # share of the border that a slip leaves on the border


def near_symmetries(edges: Array, size_px: float, rotation: float) -> tuple[Array, Array]:
    """Maps (n, 2, 3) and edges, both empty for a shape with no near symmetry, or with exact ones only."""
    edges = _seen(edges)
    turns, gaps = _rivals(edges, size_px, rotation)
    differs = (gaps * size_px > DIFFERENT_PX).mean(0) if len(turns) else np.zeros(len(edges))
    telling = np.flatnonzero((differs > 0) & (differs >= 0.5 * differs.max()))
    if len(telling) < 2:
        return np.zeros((0, 2, 3)), edges[:0]
    return turns, edges[telling[:: 1 + len(telling) // MOST_DISTINCTIVE]]


def is_round(edges: Array, size_px: float) -> bool:
    turns, _ = _rivals(_seen(edges), size_px, 180)
    return len(turns) + 1 == 360 // STEP_DEGREES and not len(near_symmetries(edges, size_px, 180)[0])


def unevenness(edges: Array, size_px: float) -> float:
    """Pixels by which a symmetric shape, such as a gear, differs from itself when turned; else 0."""
    _, gaps = _rivals(_seen(edges), size_px, 180)
    return float(np.quantile(gaps[gaps.max(1) < LOOSE], WIDESPREAD, axis=1).max(initial=0)) * size_px


def _seen(edges: Array) -> Array:
    return edges[edges[:, 4] > 0] if edges[:, 4].any() else edges


def _rivals(edges: Array, size_px: float, rotation: float) -> tuple[Array, Array]:
    """The turns after which the shape is nearly or quite the same, and their `_gaps`."""
    angles = np.arange(STEP_DEGREES, 360, STEP_DEGREES)
    turns = np.array(
        [[about(turn(angle), centre, centre) for angle in angles.tolist()] for centre in _centres(edges)]
    )
    gaps = _gaps(edges, turns)
    likeness = np.exp(-0.5 * (gaps / max(LOOSE, 1 / size_px)) ** 2).mean(2)
    centre, each = likeness.argmax(0), np.arange(len(angles))
    turns, gaps, likeness = turns[centre, each], gaps[centre, each], likeness[centre, each]
    around = np.pad(likeness, 1, constant_values=1)
    # A round shape has no peaks, and is nearly the same after every turn.
    is_peak = (likeness >= np.maximum(around[:-2], around[2:])) | (likeness.min() > NEARLY)
    is_rival = is_peak & (likeness > NEARLY) & (np.minimum(angles, 360 - angles) <= 2 * rotation)
    return turns[is_rival], gaps[is_rival]


def slips(edges: Array, rotation: float) -> Array:
    """Maps (n, 2, 3), the identity first: the errors of pose that a fit to the nearest edges can't undo."""
    places, centre = edges[:, :2].astype(float), _centres(edges)[1]
    axis = np.linalg.eigh(np.cov(places.T))[1][:, 1]
    slides = [axis * np.ptp(places @ axis) * share for share in SLIDES]
    angles = [angle for angle in range(-165, 181, 15) if angle and abs(angle) <= rotation]
    maps = [
        about(turn(angle), centre, centre + slide)
        for angle in (0, 180)[: 1 + (rotation > 90)]
        for slide in slides
    ]
    maps += [about(turn(angle), centre, centre) for angle in angles if abs(angle) <= 45]
    kept = (_gaps(edges, np.array(maps)) < LOOSE).mean(1)
    return np.array(maps)[kept > STAYS]


def _centres(edges: Array) -> tuple[Array, Array]:
    """A hole moves the centroid, and a tab the enclosing circle."""
    return np.zeros(2), np.array(cv2.minEnclosingCircle(edges[:, :2] * 1000)[0]) / 1000


def _gaps(edges: Array, maps: Array) -> Array:
    """(..., edges): how far from the border each of the `maps` (..., 2, 3) takes each edge."""
    places = edges[:, :2] @ maps[..., :2].swapaxes(-1, -2) + maps[..., None, :, 2]
    distances, nearest = KDTree(edges[:, :2]).query(places)
    across = np.abs(((places - edges[nearest, :2]) * edges[nearest, 2:4]).sum(-1))
    return np.maximum(across, distances - edges[:, 4].max())
