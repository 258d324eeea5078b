"""The last, fine step: an exact pose, and rings that lie on the frame's own edges."""

import numpy as np

from streamshape.arrays import Affine, Array, Points
from streamshape.geometry.affine import compose, compose_each, invert, scale_of, transform
from streamshape.geometry.polygons import clipped, split_rings
from streamshape.model.landmarks import Shape
from streamshape.model.types import Model
from streamshape.outline import Pose
from streamshape.vision.alignment.edge_fit import fit_edges, place_edges
from streamshape.vision.candidate import Candidate, rings_of
from streamshape.vision.features.profiles import colour_profiles, contrast_along, edge_support, locate_edges
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.inspection.measuring import measure_rings
from streamshape.vision.kernel import f32, kernel
from streamshape.vision.refinement.segmentation import segment
from streamshape.vision.registration.deformation import bend
from streamshape.vision.registration.limbs import onto_outline
from streamshape.vision.traced import Traced

SAMPLES_A_CROP_PIXEL = 3  # the frame is read this finely, or at its own pixels if they are coarser
SNAP_REACH = 4  # samples either side of a ring
SNAP_BEND = 0.25  # cost of moving a sample further than the point before, against 1 for a strong edge
SNAP_STRAY = 0.02  # cost of each squared sample of distance
STRONG_CONTRAST = 25.0  # colour distance that counts as half an edge
EXACT_PX = 1.0  # samples; an edge this close is where the affine pose puts it
UNBENT_SHARE = 0.82  # of edges that are, for the shape to be taken as it was taught
SWUNG_PX = 3.0  # of a crop: a loose fit that moves a landmark further is bent, however exact the rest is
RIVAL_FADING_NATS = 1.5  # more than 1, as the likelier fit need not have the better outline
HIDDEN_SUPPORT = 0.2  # a landmark whose arms have less is hidden
_FIRST = np.zeros(1, np.int64)


def reading_step(pose: Affine) -> float:
    """Frame pixels between the samples by which an outline at this pose is traced."""
    return max(scale_of(pose) / SAMPLES_A_CROP_PIXEL, 1)


def trace(model: Model, pyramid: Pyramid, candidate: Candidate) -> Traced:
    shape, fit, past = model.shapes[candidate.shape], candidate.fit, candidate.continues
    spacing = reading_step(candidate.pose)
    image, to_image = pyramid.sampled_at(spacing)
    to_frame, step = invert(to_image), spacing * scale_of(to_image)
    pose, exact_share = candidate.pose, 0.0
    if not candidate.is_carried:
        pose, exact_share = _exact_pose(image, compose(to_image, pose), shape.exact_border, step)
        pose = compose(to_frame, pose)
    is_loose = model.views[shape.view].bending_kept > 0
    has_swung = is_loose and fit is not None and np.abs(fit.bending).max() > SWUNG_PX
    is_unbent = model.options.rigid or (exact_share > UNBENT_SHARE and not has_swung)
    is_segmented = model.deformable and not is_unbent
    # If its pixels have only moved, segmenting them again would give the same.
    kept = past.track.fit if is_segmented and candidate.age and past else None
    if is_segmented and not kept:
        rings = segment(
            pyramid,
            _guesses(model, candidate),
            past.carried if past and past.credit > 0 and past.track.missed < 2 else None,
            None if model.colours is None else (shape, candidate.pose),
        )
        if fit and is_loose:
            fit = candidate.fit = onto_outline(fit, rings[0])  # which its track keeps too
    bending = None if is_unbent or not fit else fit.bending
    support = fit.support if fit else landmark_support(shape, pyramid, pose[None], 2 * spacing)[0]
    landmarks = (
        transform(pose, shape.landmarks)
        if bending is None
        else bend(shape.landmarks, shape.landmarks, bending, candidate.pose)
    )
    hide_landmarks(landmarks, support * shape.has_landmarks, pyramid.size_wh)
    if past and kept:
        return Traced(
            pose,
            past.carried,
            clipped(past.carried, pyramid.size_wh),
            bending,
            landmarks,
            candidate.coverage,
            kept.fit_error,
            measure_rings(past.carried),
        )
    contour = fit.contour if fit and not is_unbent else transform(pose, shape.contour)
    ends = shape.ring_ends
    if is_segmented:
        contour, ends = np.concatenate(rings), np.cumsum([len(ring) for ring in rings], dtype=np.int64)
    points = transform(to_image, contour).astype(f32)
    normals = _normals(points, ends)
    contrast = contrast_along(colour_profiles(image, points, normals, SNAP_REACH + 1, step))
    offsets, misses = _snap(contrast, ends, not model.options.rigid)
    # A mirrored pose turns the taught rings' normals inwards; segmented rings are traced afresh.
    outward = 1 if is_segmented or not Pose(pose).mirrored else -1
    offsets = step * offsets + outward * shape.margin * scale_of(pose) * scale_of(to_image)
    rings = split_rings(transform(to_frame, points + normals * offsets[:, None]), ends)
    return Traced(
        pose,
        rings,
        clipped(rings, pyramid.size_wh),
        bending,
        landmarks,
        candidate.coverage,
        float(spacing * misses),
        measure_rings(rings),
    )


def _guesses(model: Model, candidate: Candidate) -> list[tuple[float, list[Points]]]:
    """The rings of each fit to the object, weighted by its odds: what one shape misses, another has."""
    fits = [candidate, *candidate.rivals]
    chances = np.exp([(each.belief - candidate.belief) / RIVAL_FADING_NATS for each in fits])
    weights = (model.shape_trust * chances / chances.sum()).tolist()
    return [(weight, rings_of(model, each)) for weight, each in zip(weights, fits, strict=True)]


def _exact_pose(image: Array, pose: Affine, edges: Array, step: float) -> tuple[Affine, float]:
    """The pose that puts `edges` on the image's, and the share of them that it puts there exactly."""
    poses, weights = pose[None], edges[0, :, 4]
    for some, reach in ((edges[:, ::2].copy(), 3), (edges, 2)):
        poses = fit_edges(image, some, _FIRST, poses, reach=reach, step=step, stiffness=0.0)
    offsets, contrasts = locate_edges(image, *place_edges(edges, _FIRST, poses), 2, step)
    is_exact = (contrasts > 0) & (np.abs(offsets) < EXACT_PX * step)
    return poses[0], float(is_exact @ weights / weights.sum())


def hide_landmarks(landmarks: Array, support: Array, frame_wh: tuple[int, int]) -> None:
    x, y = landmarks[..., 0], landmarks[..., 1]
    is_outside = (np.minimum(x, y) < -0.5) | (x > frame_wh[0] - 0.5) | (y > frame_wh[1] - 0.5)
    landmarks[is_outside | (support < HIDDEN_SUPPORT)] = np.nan


def landmark_support(shape: Shape, pyramid: Pyramid, poses: Array, spacing: float) -> Array:
    """float32 (poses, landmarks), for unbent poses of one shape: the support of the edge nearest each."""
    image, to_image = pyramid.sampled_at(spacing)
    edges, poses = shape.landmark_edges, compose_each(to_image, poses)
    points, normals = place_edges(edges, np.zeros(len(poses), np.int64), poses)
    support = edge_support(image, points, normals, spacing * scale_of(to_image), pyramid.faint)[0]
    return support.reshape(len(poses), -1)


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
