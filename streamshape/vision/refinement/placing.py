"""The exact pose of rigid parts, many at once: the simplest one that explains their edges."""

import cv2
import numpy as np

from streamshape.arrays import Array, Points
from streamshape.geometry.affine import compose, compose_each, invert, scale_of, transform
from streamshape.geometry.polygons import SIMPLIFY_PX, clipped, simplified, split_rings
from streamshape.model.landmarks import Gauge
from streamshape.model.types import EdgeModels, Model
from streamshape.vision.alignment.edge_fit import place_edges, within_sizes
from streamshape.vision.candidate import Candidate
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.inspection.measuring import area_within, measure
from streamshape.vision.refinement.border_reader import FREEDOM_GAIN, SIZE_ERROR, BorderReader
from streamshape.vision.refinement.tracing import hide_landmarks, landmark_support
from streamshape.vision.traced import Traced

WELL_PLACED = 0.85  # share of the border that lies exactly on edges, above which no tilt is tried
MOST_TURNS = 24
SIZE_GAIN = 0.03  # share of it more that another size than the taught one must place
TURN_GAIN = 0.003
SOLID_STEPS = 24  # a part this thick can tell its own edge from a close neighbour's
SMOOTHED_POINTS = 5


def exact_poses(
    models: EdgeModels, number: int, thickness: float, pyramid: Pyramid, poses: Array, spacing: float
) -> tuple[Array, Array]:
    """Better poses from one shape's crop, by reading every `spacing` pixels; and the reader's figures."""
    is_solid = thickness * scale_of(poses[0]) > SOLID_STEPS * spacing
    reader = BorderReader(pyramid, spacing, models.exact[number][None], is_solid, (3 + 2 * is_solid,))
    to_image = reader.to_image
    rough = compose_each(to_image, compose_each(poses, models.to_crop[number]))
    limits = np.tile(models.size_limits[number] * scale_of(to_image), (len(rough), 1))
    if models.is_round[number]:
        rough = _unturned(rough)
    poses = within_sizes(reader.fitted(rough), limits)
    figures = reader.figures(poses)

    def try_instead(chosen: Array, others: Array, better: Array, gain: float) -> None:
        wins = better[:, 0] > figures[chosen, 0] + gain
        poses[chosen[wins]], figures[chosen[wins]] = others[wins], better[wins]

    if len(models.near_symmetries[number]):
        turned = _likeliest_turns(models, number, reader, poses)
        others, better = reader.best_of(turned[:, :1])
        try_instead(np.arange(len(poses)), within_sizes(others, limits), better, TURN_GAIN)
        if turned.shape[1] > 1 and len(doubtful := np.flatnonzero(figures[:, 0] < WELL_PLACED)):
            others, better = reader.best_of(turned[doubtful, 1:MOST_TURNS])
            try_instead(doubtful, within_sizes(others, limits), better, TURN_GAIN)
    taught = models.taught_sizes[number] * scale_of(to_image)
    growths = _sizes(poses) / taught
    may_be_taught = (np.abs(np.log(growths)) < SIZE_ERROR) & (limits[0, 0] <= taught <= limits[0, 1])
    if len(doubtful := np.flatnonzero((figures[:, 0] < WELL_PLACED) & may_be_taught)):
        try_instead(doubtful, *reader.at_size(poses[doubtful], growths[doubtful]), -SIZE_GAIN)
    # A known size means a fixed camera, under which nothing tilts.
    if not limits[0, 0] and len(doubtful := np.flatnonzero(figures[:, 0] < WELL_PLACED)):
        tilted = reader.fitted(rough[doubtful], 0.0)
        try_instead(doubtful, tilted, reader.figures(tilted), FREEDOM_GAIN)
    if models.is_round[number]:
        poses = _unturned(poses)
    return compose_each(invert(to_image), compose_each(poses, models.from_crop[number])), figures


def steady_poses(gauge: Gauge, pyramid: Pyramid, poses: Array) -> Array:
    """Better poses from the gauge, by those stretches of the outline on which good examples agree."""
    reader = BorderReader(pyramid, max(scale_of(poses[0]), 1), gauge.steady_edges[None], False, (6, 3))
    growths, poses = _sizes(poses) / scale_of(gauge.to_view), compose_each(reader.to_image, poses)
    (free, figures), (taught, better) = reader.best_of(poses[:, None]), reader.at_size(poses, growths)
    is_taught = (np.abs(np.log(growths)) < SIZE_ERROR) & (better[:, 0] > figures[:, 0] - FREEDOM_GAIN)
    return compose_each(invert(reader.to_image), np.where(is_taught[:, None, None], taught, free))


def _sizes(poses: Array) -> Array:
    return np.sqrt(np.abs(poses[:, 0, 0] * poses[:, 1, 1] - poses[:, 0, 1] * poses[:, 1, 0]))


def place(model: Model, pyramid: Pyramid, candidates: list[Candidate], spacing: float) -> list[Traced]:
    """The candidates are alignments of one shape, to be read every `spacing` pixels."""
    assert model.voting
    models, number = model.voting.edge_models, candidates[0].shape
    shape, rough = model.shapes[number], np.array([candidate.pose for candidate in candidates])
    poses, figures = exact_poses(models, number, shape.thickness, pyramid, rough, spacing)
    seen, normals = place_edges(
        models.exact[number][None],
        np.zeros(len(poses), np.int64),
        compose_each(poses, models.to_crop[number]),
    )
    # One point's noise would widen the box round them all.
    offsets = cv2.blur(figures[:, 3:].astype(np.float32), (SMOOTHED_POINTS, 1)).reshape(-1, 1)
    seen = (seen + normals * offsets * np.float32(spacing)).reshape(len(poses), -1, 2)
    if (gauge := model.views[shape.view].gauge) and len(gauge.steady_edges):
        to_crop = compose(shape.from_view, gauge.to_view)
        poses = compose_each(steady_poses(gauge, pyramid, compose_each(poses, to_crop)), invert(to_crop))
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
    for n, (_, coverage, miss) in enumerate(figures[:, :3].tolist()):
        rings = outline = split_rings(points[n], ends)
        if not is_within[n]:
            outline = clipped(
                split_rings(transform(poses[n], shape.taught_contour), shape.ring_ends), pyramid.size_wh
            )
        area = area_within(seen[n], models.exact_ends[number])
        found = coverage, miss * spacing, measure(seen[n], area, miss * spacing), seen[n]
        placed.append(Traced(poses[n], rings, outline, None, landmarks[n], *found))
    return placed


def _moved(points: Points, poses: Array) -> Array:
    """(poses, points, 2)."""
    return points @ poses[..., :2].swapaxes(1, 2) + poses[:, None, :, 2]


def _likeliest_turns(models: EdgeModels, number: int, reader: BorderReader, poses: Array) -> Array:
    """(poses, turns, 2, 3): those that leave the shape nearly the same, ranked by its distinctive edges."""
    turned = compose_each(poses[:, None], models.near_symmetries[number])
    support, _ = reader.support(models.distinctive[number][None], turned.reshape(-1, 2, 3))
    return turned[np.arange(len(poses))[:, None], np.argsort(-support.mean(1).reshape(len(poses), -1))]


def _unturned(poses: Array) -> Array:
    """For a round part, whose turn would otherwise be noise. Any tilt stays."""
    left, lengths, _ = np.linalg.svd(poses[..., :2])
    return np.dstack([left * lengths[:, None] @ left.swapaxes(1, 2), poses[..., 2]])
