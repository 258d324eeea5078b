"""Choosing landmarks, their pairs and their arms, and estimating how much each may vary."""

import numpy as np
from scipy.spatial import distance

from streamshape.arrays import Array, Points
from streamshape.learning.shape.evidence import contour_edges, contour_normals

LANDMARK_NATS = 6.0  # description length of one landmark
CONTOUR_NOISE_PX = 1.0  # deviation of a contour about the polygon of its landmarks
LONGEST_GAP = 16  # contour points between neighbours, so that a straight side can still bend
LEAST_SEPARATION_PX = 6.5
COVER_PX = 13.0  # an edge further than this from every landmark gets one of its own
MOST_LANDMARKS = 64
ARM_STEPS = np.arange(-10, 11, 2)  # contour points either side of the landmark
NEARBY_EDGES = 7  # of other rings and of the inside, which join the arms
NEARBY_PX = 10.0
FLANK_STEPS = np.array([-4, 0, 4])
FLANK_DEPTHS = np.array([1.5, 4.0])


def posterior_variance(samples: Array, prior_deviation: Array | float) -> Array:
    """Variance over the first axis, under a Normal-Wishart prior worth one imaginary example."""
    scatter = ((samples - samples.mean(0)) ** 2).sum(0)
    return ((scatter + np.square(prior_deviation)) / len(samples)).astype(np.float32)


def prune_by_description_length(contours: Array) -> Array:
    """Indices of the points worth keeping on corresponding closed `contours` (examples, points, 2)."""
    count = contours.shape[1]
    kept = list(range(0, count, 2))

    def misfit(start: int, end: int) -> float:
        span = contours[:, (start + np.arange((end - start) % count + 1)) % count]
        chord = span[:, -1:] - span[:, :1]
        offsets = span - span[:, :1]
        across = chord[..., 0] * offsets[..., 1] - chord[..., 1] * offsets[..., 0]
        return float((across**2 / np.maximum((chord**2).sum(2), 1)).sum(1).mean()) / (2 * CONTOUR_NOISE_PX**2)

    def loss(place: int) -> float:
        before, point, after = kept[place - 1], kept[place], kept[(place + 1) % len(kept)]
        if (after - before) % count > LONGEST_GAP:
            return np.inf
        return misfit(before, after) - misfit(before, point) - misfit(point, after)

    losses = [loss(place) for place in range(len(kept))]
    while len(kept) > 3 and min(losses) < LANDMARK_NATS:
        place = int(np.argmin(losses))
        del kept[place], losses[place]
        for changed in (place - 1, place % len(kept)):
            losses[changed] = loss(changed)
    return np.array(kept)


def spaced_out(points: Points, most: int) -> list[int]:
    """Indices of at most `most` points, none close to an earlier one."""
    apart, separation = distance.cdist(points, points), LEAST_SEPARATION_PX
    while True:
        kept: list[int] = []
        for index in range(len(points)):
            if not kept or apart[index, kept].min() >= separation:
                kept.append(index)
        if len(kept) <= most:
            return kept
        separation *= 1.1


def uncovered(points: Points, landmarks: Points, most: int) -> list[int]:
    """Indices of the `points` to add, farthest first, until all are near a landmark."""
    added: list[int] = []
    gaps = distance.cdist(points, landmarks).min(1) if len(points) else np.zeros(1)
    while gaps.max() > COVER_PX and len(added) < most:
        added.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.linalg.norm(points - points[added[-1]], axis=1))
    return added


def choose_pairs(landmarks: Points, on_outline: int) -> tuple[Array, Array]:
    """Pairs, and which are opposite ones. The first `on_outline` landmarks run round the outer ring."""
    neighbours = [(n, (n + 1) % on_outline) for n in range(on_outline)]
    apart = distance.cdist(landmarks, landmarks)
    for n in range(on_outline, len(landmarks)):
        neighbours += [(int(earlier), n) for earlier in np.argsort(apart[n, :n], kind="stable")[:3]]
    opposites = [(n, n + on_outline // 2) for n in range(on_outline // 2)]
    kinds = {
        frozenset(pair): (pair, pair not in neighbours)
        for pair in neighbours + opposites
        if pair[0] != pair[1]
    }
    pairs = np.array([pair for pair, _ in kinds.values()], np.int64).reshape(-1, 2)
    return pairs, np.array([is_opposite for _, is_opposite in kinds.values()], np.uint8)


def arms_and_flanks(landmarks: Points, rings: list[Points], inner: Array) -> tuple[Array, Array]:
    """Each landmark's edges, not yet weighted by their spread; and the points just inside and outside it."""
    contour, normals = contour_edges(rings), contour_normals(rings)
    lengths = np.array([len(ring) for ring in rings])
    starts = np.repeat(np.cumsum(lengths) - lengths, lengths)
    others = np.concatenate([contour[::3], inner])
    arms = np.zeros((len(landmarks), len(ARM_STEPS) + NEARBY_EDGES, 4), np.float32)
    flanks = np.zeros((len(landmarks), 2, len(FLANK_STEPS) * len(FLANK_DEPTHS), 2), np.float32)
    for n, gaps in enumerate(distance.cdist(landmarks, contour[:, :2])):
        nearest = int(gaps.argmin())
        start, length = starts[nearest], np.repeat(lengths, lengths)[nearest]
        arms[n, :, :2] = flanks[n] = landmarks[n]
        near = others[np.linalg.norm(others[:, :2] - landmarks[n], axis=1) < NEARBY_PX]
        room = arms.shape[1]
        if gaps[nearest] < NEARBY_PX / 2:
            room = NEARBY_EDGES
            arms[n, room:] = contour[start + (nearest - start + ARM_STEPS) % length]
            near = near[distance.cdist(near[:, :2], arms[n, room:, :2]).min(1) > 2]
            beside = start + (nearest - start + FLANK_STEPS) % length
            outward = normals[beside, None] * FLANK_DEPTHS[:, None]
            flanks[n] = [(contour[beside, None, :2] + sign * outward).reshape(-1, 2) for sign in (-1, 1)]
        near = near[np.linspace(0, len(near), min(room, len(near)), endpoint=False).astype(int)]
        arms[n, : len(near)] = near
    return arms, flanks
