"""What is measured of an alignment. Whatever lies beyond the frame counts neither way."""

import numpy as np

from streamshape.arrays import Array, Image
from streamshape.model.types import EdgeModels
from streamshape.vision.alignment.edge_fit import place_edges
from streamshape.vision.features.profiles import edge_support
from streamshape.vision.kernel import f32, inlined, kernel

PRESENT = (0.15, 0.5)  # support between which an edge goes from absent to present
_SECTORS = 8
_PARTS = 12


def measure_alignments(
    image: Image, faint: float, models: EdgeModels, shapes: Array, poses: Array, octave: int
) -> tuple[Array, Array]:
    """For poses into that octave: ALIGNMENT_CUES up to `no_excess`, and borders as `Alignments` has them."""
    points, normals = place_edges(models.border, shapes, poses)
    support, offsets, profiles, gradients = edge_support(image, points, normals, 1.0, faint)
    cues, lengths = _cues(
        image, models.border, models.inner, models.inside, models.texture, shapes, poses,
        points, support, offsets, profiles.transpose(1, 2, 0), gradients, f32(faint),
    )  # fmt: skip
    border = _in_frame(points, normals, lengths, f32(2**octave))
    return cues, border.reshape(len(poses), models.border.shape[1], 5)


@kernel
def _in_frame(points: Array, normals: Array, lengths: Array, zoom: float) -> Array:
    border = np.empty((len(points), 5), f32)
    for i in range(len(points)):
        for axis in range(2):
            border[i, axis], border[i, 2 + axis] = (points[i, axis] + 0.5) * zoom - 0.5, normals[i, axis]
        border[i, 4] = lengths[i] * zoom
    return border


@kernel
def _cues(
    image: Array,
    border: Array,
    inner: Array,
    inside: Array,
    texture: Array,
    shapes: Array,
    poses: Array,
    points: Array,
    support: Array,
    offsets: Array,
    profiles: Array,
    gradients: Array,
    faint: float,
) -> tuple[Array, Array]:
    """The cues up to `no_excess`, and the length of outline that each point's edge supports."""
    count, height, width, last = border.shape[1], image.shape[0], image.shape[1], len(profiles) - 1
    cues, lengths = np.empty((len(poses), 21)), np.zeros(len(points), f32)
    sectors, step, before = np.empty((_SECTORS, 2)), np.empty(3), np.empty(3)
    mean_step, ground, material = np.empty(3), np.empty(3), np.empty(3)
    parts, absent, outer = np.empty((_PARTS, 2)), np.empty(count), np.empty(count, np.int64)
    colours = np.empty((inside.shape[1], 3), f32)
    for n in range(len(poses)):
        own, pose = border[shapes[n]], poses[n]
        area = abs(pose[0, 0] * pose[1, 1] - pose[0, 1] * pose[1, 0]) + 1e-9
        sectors[:], before[:], mean_step[:], ground[:], material[:] = 0, 0, 0, 0, 0
        parts[:] = 0
        whole = seen = points_seen = present = 1e-6
        supported = corners = misses = continuity = contrast = around = 0.0
        for k in range(count):
            i, weight = n * count + k, own[k, 4]
            whole, absent[k] = whole + weight, 0
            # A neighbour may lie close outside, so the ground is whatever there is least like the inside.
            most = -1.0
            for t in range(last - 2, last + 1):
                gap = 0.0
                for c in range(3):
                    gap += (profiles[t, c, i] - profiles[1, c, i]) ** 2
                outer[k], most = (t, gap) if gap > most else (outer[k], most)
            if not (0.5 < points[i, 0] < width - 1.5 and 0.5 < points[i, 1] < height - 1.5):
                continue
            there = min(max((support[i] - PRESENT[0]) / (PRESENT[1] - PRESENT[0]), 0), 1)
            lengths[i], absent[k] = weight * there * np.sqrt(area), weight * (1 - there)
            seen, points_seen, present = seen + weight, points_seen + 1, present + weight * there
            supported, corners = supported + weight * support[i], corners + there
            misses += weight * there * min(offsets[i] ** 2, 2.0)
            u, v = own[k, 0], own[k, 1]
            sector = 4 * (v < 0) + 2 * ((u < 0) != (v < 0)) + ((abs(v) > abs(u)) != ((u < 0) != (v < 0)))
            sectors[sector, 0] += weight * there
            sectors[sector, 1] += weight
            parts[k * _PARTS // count, 0] += there
            parts[k * _PARTS // count, 1] += 1
            length = faint * faint
            for c in range(3):
                step[c] = profiles[outer[k], c, i] - profiles[1, c, i]
                length += step[c] ** 2
                ground[c] += weight * there * profiles[outer[k], c, i]
                material[c] += weight * there * profiles[0, c, i]
            for c in range(3):
                step[c] /= np.sqrt(length)
                continuity += step[c] * before[c]
                mean_step[c] += weight * step[c]
                before[c] = step[c]
            contrast += weight * np.log(gradients[i, 0] + faint)
            around += weight * np.log(gradients[i, 1] + faint)
        weakest = 1.0
        for first in range(_SECTORS):
            there, weight = 0.05 * whole * present / seen, 0.05 * whole
            for offset in range(_SECTORS // 2):
                there += sectors[(first + offset) % _SECTORS, 0]
                weight += sectors[(first + offset) % _SECTORS, 1]
            weakest = min(weakest, there / weight)

        worst = 1.0
        for first in range(_PARTS):
            both = parts[first, 1] + parts[first - 1, 1] + 2
            worst = min(worst, (parts[first, 0] + parts[first - 1, 0] + 2 * present / seen) / both)

        busyness, samples = 0.0, 0
        for k in range(inside.shape[1]):
            x, y = _pixel(pose, inside[shapes[n], k, 0], inside[shapes[n], k, 1])
            if 1 <= x < width - 1 and 1 <= y < height - 1:
                dx, dy = _gradient(image, x, y)
                busyness += np.sqrt(dx * dx + dy * dy)
                for c in range(3):
                    colours[samples, c] = image[y, x, c]
                samples += 1
        # Along the line from the ground's colour to the material's: 0 is ground, and 1 material.
        apart = 4.0 * faint * faint
        for c in range(3):
            ground[c] /= present
            material[c] = material[c] / present - ground[c]
            apart += material[c] ** 2
        solid = excluded = uneven = restless = gaps = excess = 0.0
        edge = np.exp(contrast / seen)
        for k in range(samples):
            gap = (colours[k, 0] - ground[0]) ** 2 + (colours[k, 1] - ground[1]) ** 2
            solid += min(4 * (gap + (colours[k, 2] - ground[2]) ** 2) / apart, 1.0)
        for k in range(count):
            gap = stray = stir = hollow = 0.0
            for c in range(3):
                gap += (profiles[outer[k], c, n * count + k] - ground[c] - material[c]) ** 2
                hollow += (profiles[0, c, n * count + k] - ground[c]) ** 2
                stray += (profiles[outer[k], c, n * count + k] - ground[c]) ** 2
                stir += (
                    profiles[outer[k], c, n * count + k]
                    - profiles[outer[k - (k > 0)], c, n * count + k - (k > 0)]
                ) ** 2
            missing = absent[k]
            gaps += missing * max(1 - 8 * (stray + hollow) / apart, 0)
            excess += missing * max(1 - 8 * gap / apart, 0)
            uneven += own[k, 4] * stray / (stray + 0.1 * edge * edge)
            restless += stir / (stir + 0.03 * edge * edge)
            excluded += own[k, 4] * min(4 * gap / apart, 1.0)

        agreement, weight = 0.0, 1e-3
        for k in range(inner.shape[1]):
            mark = inner[shapes[n], k]
            x, y = _pixel(pose, mark[0], mark[1])
            if mark[4] > 0 and 1 <= x < width - 1 and 1 <= y < height - 1:
                dx, dy = _gradient(image, x, y)
                nx, ny = (
                    pose[0, 0] * mark[2] + pose[0, 1] * mark[3],
                    pose[1, 0] * mark[2] + pose[1, 1] * mark[3],
                )
                along = (dx * nx + dy * ny) / np.sqrt(
                    (dx * dx + dy * dy + faint * faint) * (nx * nx + ny * ny)
                )
                agreement, weight = agreement + mark[4] * along * abs(along), weight + mark[4]

        squares = pose[0, 0] ** 2 + pose[0, 1] ** 2 + pose[1, 0] ** 2 + pose[1, 1] ** 2
        cues[n, 0], cues[n, 1], cues[n, 2] = supported / seen, present / seen, corners / points_seen
        cues[n, 3], cues[n, 4], cues[n, 5] = weakest, -np.sqrt(misses / present), continuity / points_seen
        cues[n, 6] = np.sqrt(mean_step[0] ** 2 + mean_step[1] ** 2 + mean_step[2] ** 2) / seen
        cues[n, 7], cues[n, 8] = (contrast - around) / seen, contrast / seen
        cues[n, 9], cues[n, 10], cues[n, 11] = solid / max(samples, 1), excluded / whole, agreement / weight
        cues[n, 12] = -abs(np.log((busyness / max(samples, 1) / edge + 0.1) / (texture[shapes[n]] + 0.1)))
        cues[n, 13], cues[n, 14] = seen / whole, -np.sqrt(max(squares / area - 2, 0))
        cues[n, 15] = 0.5 * np.log(min(area, 40.0**2))
        cues[n, 16], cues[n, 17], cues[n, 18] = worst, -uneven / whole, -restless / count
        cues[n, 19], cues[n, 20] = -gaps / whole, -excess / whole
    return cues, lengths


@inlined
def _pixel(pose: Array, x: float, y: float) -> tuple[int, int]:
    return int(pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] + 0.5), int(
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] + 0.5
    )


@inlined
def _gradient(image: Array, x: int, y: int) -> tuple[float, float]:
    """Of lightness, in the units of a colour distance over two pixels."""
    dx = dy = f32(0)
    for channel in range(3):
        dx += f32(image[y, x + 1, channel]) - f32(image[y, x - 1, channel])
        dy += f32(image[y + 1, x, channel]) - f32(image[y - 1, x, channel])
    return dx * f32(0.577), dy * f32(0.577)
