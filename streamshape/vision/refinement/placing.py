"""The exact pose of rigid parts, many at once: the simplest one that explains their edges."""

import numpy as np

from streamshape.arrays import Array, Image, Points
from streamshape.geometry.affine import compose_each, invert, scale_of, transform
from streamshape.geometry.polygons import SIMPLIFY_PX, clipped, simplified, split_rings
from streamshape.model.types import EdgeModels, Model
from streamshape.vision.alignment.edge_fit import SIMILARITY, fit_edges, place_edges, within_sizes
from streamshape.vision.candidate import Candidate
from streamshape.vision.features.profiles import edge_support
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.refinement.tracing import Traced, hide_landmarks, landmark_support

SUPPORTED = 0.3
WELL_PLACED = 0.85  # share of the border that lies exactly on edges, above which no tilt is tried
TILT_GAIN = 0.15  # more of it that a tilt, or a size beyond the limits, must place to be believed
TURN_GAIN = 0.003
SOLID_STEPS = 24  # a part this thick can tell its own edge from a close neighbour's
EXACT_STEPS = 0.5  # the deviation of an edge that lies exactly on the border


def place(model: Model, pyramid: Pyramid, candidates: list[Candidate], spacing: float) -> list[Traced]:
    """The candidates are alignments of one shape, to be read every `spacing` pixels."""
    assert model.voting
    models, number = model.voting.edge_models, candidates[0].shape
    shape = model.shapes[number]
    image, to_image = pyramid.sampled_at(spacing)
    reader = _Reader(
        image,
        spacing * scale_of(to_image),
        pyramid.faint,
        models.exact[number][None],
        shape.thickness * scale_of(candidates[0].pose) > SOLID_STEPS * spacing,
    )
    rough = compose_each(
        to_image, compose_each(np.array([c.pose for c in candidates]), models.to_crop[number])
    )
    limits = np.tile(models.size_limits[number] * scale_of(to_image), (len(rough), 1))
    poses = within_sizes(reader.fitted(rough, SIMILARITY), limits)
    figures = reader.figures(poses)

    def try_instead(chosen: Array, others: Array, gain: float) -> None:
        better = reader.figures(others)
        wins = better[:, 0] > figures[chosen, 0] + gain
        poses[chosen[wins]], figures[chosen[wins]] = others[wins], better[wins]

    if len(models.near_symmetries[number]):
        turned = reader.fitted(_likeliest_turns(models, number, reader, poses), SIMILARITY)
        try_instead(np.arange(len(poses)), within_sizes(turned, limits), TURN_GAIN)
    if len(doubtful := np.flatnonzero(figures[:, 0] < WELL_PLACED)):
        try_instead(doubtful, reader.fitted(rough[doubtful], 0.0), TILT_GAIN)
    poses = compose_each(invert(to_image), compose_each(poses, models.from_crop[number]))
    landmarks = _moved(shape.landmarks, poses)
    hide_landmarks(landmarks, landmark_support(shape, pyramid, poses, 2 * spacing), pyramid.size_wh)
    corners = simplified(split_rings(shape.taught_contour, shape.ring_ends), SIMPLIFY_PX / scale_of(poses[0]))
    points, ends = _moved(np.concatenate(corners), poses), np.cumsum(list(map(len, corners)))
    is_within = (
        ((points >= -0.5) & (points <= np.array(pyramid.size_wh) - 0.5))
        .reshape(len(poses), -1)
        .all(1)
        .tolist()
    )
    placed = []
    for n, (_, coverage, miss) in enumerate(figures.tolist()):
        rings = outline = split_rings(points[n], ends)
        if not is_within[n]:
            outline = clipped(
                split_rings(transform(poses[n], shape.taught_contour), shape.ring_ends), pyramid.size_wh
            )
        placed.append(Traced(poses[n], rings, outline, None, landmarks[n], coverage, miss * spacing))
    return placed


def _moved(points: Points, poses: Array) -> Array:
    """(poses, points, 2)."""
    return points @ poses[..., :2].swapaxes(1, 2) + poses[:, None, :, 2]


class _Reader:
    """One shape's exact border, against one image."""

    def __init__(self, image: Image, step: float, faint: float, edges: Array, is_solid: bool) -> None:
        self._is_solid = is_solid
        self._image, self._step, self._faint, self._edges = image, step, faint, edges
        self._sparse = edges[:, :: 1 + edges.shape[1] // 100].copy()

    def fitted(self, poses: Array, stiffness: float) -> Array:
        shapes = np.zeros(len(poses), np.int64)
        for edges, reach in (self._sparse, 3 + 2 * self._is_solid), (self._edges, 2):
            poses = fit_edges(
                self._image,
                edges,
                shapes,
                poses,
                reach=reach,
                step=self._step,
                stiffness=stiffness,
                is_solid=self._is_solid and edges is self._sparse,
            )
        return poses

    def support(self, edges: Array, poses: Array, step: float = 1.0) -> tuple[Array, Array]:
        """(poses, edges) each: support, and the offset in steps."""
        points, normals = place_edges(edges, np.zeros(len(poses), np.int64), poses)
        support, offsets, _, _ = edge_support(self._image, points, normals, step * self._step, self._faint)
        return support.reshape(len(poses), -1), offsets.reshape(len(poses), -1)

    def figures(self, poses: Array) -> Array:
        """(poses, 3): the border's share exactly on edges, its share on any, and the RMS miss in steps."""
        (support, offsets), weights = (
            self.support(self._edges, poses),
            self._edges[0, :, 4] + np.float32(1e-9),
        )
        seen, squares = np.minimum(support / SUPPORTED, 1) * (weights / weights.sum()), offsets**2
        exact, coverage = (seen / (1 + squares / (2 * EXACT_STEPS**2))).sum(1), seen.sum(1)
        return np.column_stack([exact, coverage, np.sqrt((seen * squares).sum(1) / (coverage + 1e-9))])


def _likeliest_turns(models: EdgeModels, number: int, reader: _Reader, poses: Array) -> Array:
    """Of the turns after which the shape is nearly the same, the one that its distinctive edges favour."""
    turned = compose_each(poses[:, None], models.near_symmetries[number])
    support, _ = reader.support(models.distinctive[number][None], turned.reshape(-1, 2, 3))
    return turned[np.arange(len(poses)), support.mean(1).reshape(len(poses), -1).argmax(1)]
