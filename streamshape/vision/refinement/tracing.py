"""The last, fine step: an exact pose, and rings that lie on the frame's own edges."""

from dataclasses import dataclass

import numpy as np

from streamshape.arrays import Affine, Array, Points
from streamshape.geometry.affine import compose, invert, scale_of, transform
from streamshape.geometry.polygons import split_rings
from streamshape.model.types import Model
from streamshape.outline import Pose
from streamshape.vision.features.profiles import colour_profiles, contrast_along, locate_edges
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.kernel import f32, kernel
from streamshape.vision.refinement.segmentation import segment
from streamshape.vision.registration.deformation import fit_affine
from streamshape.vision.scoring.candidate import Sighting

SAMPLES_A_CROP_PIXEL = 3  # the frame is read this finely, or at its own pixels if they are coarser
SNAP_REACH = 4  # samples either side of a ring
SNAP_BEND = 0.25  # cost of moving a sample further than the point before, against 1 for a strong edge
SNAP_STRAY = 0.02  # cost of each squared sample of distance
STRONG_CONTRAST = 25.0  # colour distance that counts as half an edge
EXACT_PX = 1.0  # samples; an edge this close is where the affine pose puts it
DRAWING_TRUST = 0.6  # in its shape, against a photo's
UNBENT_SHARE = 0.82  # of edges that are, for the shape to be taken as it was taught


@dataclass(frozen=True)
class Traced:
    pose: Affine  # from the shape's crop to the frame
    rings: list[Points]
    is_unbent: bool
    fit_error: float  # frame pixels


def trace(model: Model, pyramid: Pyramid, sighting: Sighting) -> Traced:
    fit = sighting.candidate.fit
    spacing = max(scale_of(fit.pose) / SAMPLES_A_CROP_PIXEL, 1)
    image, to_image = pyramid.sampled_at(spacing)
    to_frame, step = invert(to_image), spacing * scale_of(to_image)
    pose, exact_share = _exact_pose(image, compose(to_image, fit.pose), fit.shape.exact_edges, step)
    pose = compose(to_frame, pose)
    is_unbent = model.rigid or exact_share > UNBENT_SHARE
    is_segmented = model.pliable and not is_unbent
    if is_segmented and sighting.candidate.age and sighting.followed:
        # Its pixels have only moved, so segmenting them again would give the same.
        return Traced(pose, sighting.followed.carried, False, sighting.followed.track.fit_error)
    contour = transform(pose, fit.shape.contour) if is_unbent else fit.contour
    ends = fit.shape.ring_ends
    if is_segmented:
        photo = None if model.colours is None else (fit.shape, fit.pose)
        rings = segment(pyramid, _guesses(model, sighting), sighting.carried, photo)
        contour, ends = np.concatenate(rings), np.cumsum([len(ring) for ring in rings], dtype=np.int64)
    points = transform(to_image, contour).astype(f32)
    normals = _normals(points, ends)
    contrast = contrast_along(colour_profiles(image, points, normals, SNAP_REACH + 1, step))
    offsets, misses = _snap(contrast, ends, not model.rigid)
    # A mirrored pose turns the taught rings' normals inwards; segmented rings are traced afresh.
    outward = 1 if is_segmented or not Pose(pose).mirrored else -1
    offsets = step * offsets + outward * fit.shape.margin * scale_of(pose) * scale_of(to_image)
    rings = split_rings(transform(to_frame, points + normals * offsets[:, None]), ends)
    return Traced(pose, rings, is_unbent, float(spacing * misses))


def _guesses(model: Model, sighting: Sighting) -> list[tuple[float, list[Points]]]:
    """The rings of each fit to the object, weighted by its odds: what one shape misses, another has."""
    fits = [sighting, *sighting.rivals]
    chances = np.exp([each.odds - sighting.odds for each in fits])
    trust = DRAWING_TRUST if model.from_drawings else 1.0
    weights = (trust * chances / chances.sum()).tolist()
    return [(weight, each.candidate.rings) for weight, each in zip(weights, fits, strict=True)]


def _exact_pose(image: Array, pose: Affine, edges: Array, step: float) -> tuple[Affine, float]:
    """The pose that puts `edges` on the image's, and the share of them that it puts there exactly."""
    for some, reach, tolerance in ((edges[::2].copy(), 3, 1.5), (edges, 2, 0.6)):
        points, normals = _placed(some, pose)
        offsets, contrasts = locate_edges(image, points, normals, reach, step)
        shifts, certainty = _pulls(normals, offsets, contrasts, some)
        pose = compose(fit_affine(points, shifts, certainty, tolerance * step, 0.0), pose)
    is_exact = (contrasts > 0) & (np.abs(offsets) < EXACT_PX * step)
    return pose, float(is_exact @ edges[:, 3] / edges[:, 3].sum())


@kernel
def _placed(edges: Array, pose: Array) -> tuple[Array, Array]:
    points, normals = np.empty((len(edges), 2), f32), np.empty((len(edges), 2), f32)
    for i in range(len(edges)):
        for axis in range(2):
            points[i, axis] = pose[axis, 0] * edges[i, 0] + pose[axis, 1] * edges[i, 1] + pose[axis, 2]
        # An affine map carries tangents, not normals.
        cos, sin = np.cos(edges[i, 2]), np.sin(edges[i, 2])
        x, y = pose[0, 1] * cos - pose[0, 0] * sin, pose[1, 1] * cos - pose[1, 0] * sin
        normals[i, 0], normals[i, 1] = y / np.hypot(x, y), -x / np.hypot(x, y)
    return points, normals


@kernel
def _pulls(normals: Array, offsets: Array, contrasts: Array, edges: Array) -> tuple[Array, Array]:
    shifts, certainty = np.empty((len(normals), 2), f32), np.empty((len(normals), 3), f32)
    for i in range(len(normals)):
        x, y, weight = (
            normals[i, 0],
            normals[i, 1],
            edges[i, 3] * contrasts[i] / (contrasts[i] + STRONG_CONTRAST),
        )
        shifts[i, 0], shifts[i, 1] = offsets[i] * x, offsets[i] * y
        certainty[i, 0], certainty[i, 1], certainty[i, 2] = weight * x * x, weight * x * y, weight * y * y
    return shifts, certainty


@kernel
def _normals(points: Array, ends: Array) -> Array:
    normals, start = np.empty_like(points), 0
    for end in ends:
        for i in range(end - start):
            reach = 2 if end - start > 8 else 1
            before, after = start + (i - reach) % (end - start), start + (i + reach) % (end - start)
            x, y = points[after, 0] - points[before, 0], points[after, 1] - points[before, 1]
            length = np.sqrt(x * x + y * y) + 1e-9
            normals[start + i, 0], normals[start + i, 1] = y / length, -x / length
        start = end
    return normals


@kernel
def _snap(contrast: Array, ends: Array, may_move: bool) -> tuple[Array, float]:
    """Each point's offset, in samples, on the best smooth path along edges; and the RMS miss that is left."""
    count, states = contrast.shape
    middle = states // 2
    wanted, crests, offsets = np.zeros(count, f32), np.zeros(count, np.bool_), np.zeros(count, f32)
    lap = 8  # points run twice, so that a ring's ends meet
    start = 0
    for end in ends:
        length = end - start
        merit, fresh = np.zeros(states, f32), np.empty(states, f32)
        came_from = np.empty((length + 2 * lap, states), np.int8)
        for step in range(length + 2 * lap):
            row = contrast[start + (step - lap) % length]
            for t in range(states):
                lower = merit[t - 1] - f32(SNAP_BEND) if t else f32(-1e30)
                upper = merit[t + 1] - f32(SNAP_BEND) if t < states - 1 else f32(-1e30)
                best = max(merit[t], max(lower, upper))
                came_from[step, t] = t + (best > merit[t]) * (2 * (upper > lower) - 1)
                fresh[t] = (
                    best + row[t] / (row[t] + f32(STRONG_CONTRAST)) - f32(SNAP_STRAY) * f32(t - middle) ** 2
                )
            merit, fresh = fresh, merit
        state = 0
        for t in range(states):
            state = t if merit[t] > merit[state] else state
        for step in range(length + 2 * lap - 1, lap - 1, -1):
            if step < length + lap:
                i, t = start + step - lap, min(max(state, 1), states - 2)
                t += (t < states - 2 and contrast[i, t + 1] > contrast[i, t]) - (
                    t > 1 and contrast[i, t - 1] > contrast[i, t]
                )
                before, peak, after = contrast[i, t - 1], contrast[i, t], contrast[i, t + 1]
                crests[i] = peak >= before and peak > after and peak > STRONG_CONTRAST / 3
                wanted[i] = (
                    t - middle + 0.5 * (after - before) / (2 * peak - before - after)
                    if crests[i]
                    else state - middle
                )
            state = came_from[step, state]
        for i in range(length * may_move):
            for k in range(-2, 3):
                offsets[start + i] += (3 - abs(k)) / 9 * wanted[start + (i + k) % length]
        start = end
    missed, supported = 0.0, 1e-9
    for i in range(count):
        missed, supported = missed + crests[i] * (wanted[i] - offsets[i]) ** 2, supported + crests[i]
    return offsets, np.sqrt(missed / supported)
