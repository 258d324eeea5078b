"""The cascade's object-sized phase: where, how large and at what turn the object may be."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streamshape.arrays import Affine, Array
from streamshape.model.types import CHANNELS, PAD, Model
from streamshape.vision.features.pyramid import FINEST_LEVEL, LEVELS_PER_OCTAVE, Pyramid
from streamshape.vision.kernel import f32, kernel

SMALLEST_SHARE = 1 / 8  # of the frame's longer side, sought by default
SMALLEST_TAUGHT_SHARE = 1 / 24  # and the least that photos of a small object can bring that down to
KEY_UNIT = 1500  # a response of one clutter deviation, in the scan's 16-bit sums
KEY_SLACK = 1.0  # deviations by which the key probes may fall short of the whole template
SIZE_PRIOR = 0.9  # deviations for each doubling in size: small windows are many, so more match by luck
WINDOWS = 160  # that get the whole templates
MOST_GUESSES = 8 * WINDOWS  # of a window and a template, from which the regions are picked
MOST_REGIONS = 64
SAME_PLACE = 0.55  # overlap of two boxes
GUESSES_A_PLACE = 3  # of different shape or turn
SAME_TURN = 0.45  # difference between two placements' linear parts; about 26 degrees
_BLOCK = 512  # sums kept at once, few enough to stay in the first-level cache


class Region(NamedTuple):
    """A place that the cascade leaves ambiguous, with a first guess at what is there."""

    shape: int
    pose: Affine  # from the shape's crop to the frame
    box: Array
    level: int
    response: float  # clutter deviations
    promise: float  # the same, allowing for size


def levels_for(model: Model, pyramid: Pyramid) -> range:
    """The levels at which the model's templates cover the sizes sought."""
    span, frame = model.templates.span, max(pyramid.size_wh)
    largest = max(pyramid.edges(pyramid.octave).shape[:2]) * 2**pyramid.octave
    if pyramid.size:
        smallest, largest = pyramid.size[0], min(pyramid.size[1], 2 * largest)
    else:
        # Finer edges than the working ones cost four times as much, so only a small taught size gets them.
        resolved = span * 2 ** (FINEST_LEVEL / LEVELS_PER_OCTAVE + pyramid.octave)
        smallest = min(
            max(SMALLEST_SHARE * frame, resolved), max(model.taught_share, SMALLEST_TAUGHT_SHARE) * frame
        )
    first, last = (
        max(round(LEVELS_PER_OCTAVE * math.log2(s / span)), FINEST_LEVEL) for s in (smallest, largest)
    )
    return range(min(first, last), last + 1)


def span_in_edge_pixels(model: Model, pyramid: Pyramid, levels: range, level: int) -> float:
    """The object's size at a level, in pixels of the edge map that the cascade sorts."""
    return float(model.templates.span * 2 ** (level / LEVELS_PER_OCTAVE - pyramid.octave_for(levels[0])))


def propose_regions(
    model: Model, pyramid: Pyramid, levels: range, survivors: Array, least: float
) -> list[Region]:
    """Regions that hold enough `survivors` and respond by `least` or more, most promising first."""
    templates = model.templates
    rows, columns = templates.weights.shape[1:3]
    density = model.calibration.least_survivors if least > -math.inf else 0.0
    fewest = density * span_in_edge_pixels(model, pyramid, levels, levels[0])
    if len(survivors) < fewest:
        return []
    found, floor = [], max(least - KEY_SLACK, -20.0) * KEY_UNIT
    for number in levels:
        level = pyramid.level(number)
        best = _scan(level.probes, templates.key_probes, templates.key_weights, rows, columns)
        needed = fewest * 2 ** ((number - levels[0]) / LEVELS_PER_OCTAVE)
        peaks = _peaks(best, floor, survivors, *level.origin, level.cell, rows, columns, needed, number)
        found.append(peaks)
    peaks = np.concatenate(found)
    prior = SIZE_PRIOR / LEVELS_PER_OCTAVE * (peaks[:, 2] - levels[-1])
    chosen = np.sort(np.argsort(-(peaks[:, 3] + prior), kind="stable")[:WINDOWS])
    peaks, prior = peaks[chosen], prior[chosen]

    responses, places = np.empty((len(peaks), len(templates.biases)), f32), np.empty((len(peaks), 3))
    ends = np.searchsorted(peaks[:, 2], np.arange(levels[0], levels[-1] + 2)).tolist()
    for number, (start, end) in zip(levels, pairwise(ends), strict=True):
        if end > start:
            level = pyramid.level(number)
            responses[start:end] = (
                _respond(level.probes, peaks[start:end], templates.weights) + templates.biases
            )
            places[start:end, :2], places[start:end, 2] = (
                peaks[start:end, :2] * level.cell + level.origin,
                level.cell,
            )
    promise, order = (responses + prior[:, None]).ravel(), np.flatnonzero(responses >= least)
    if len(order) > MOST_GUESSES:
        order = order[np.argpartition(-promise[order], MOST_GUESSES)[:MOST_GUESSES]]
    order = order[np.argsort(-promise[order], kind="stable")]
    kept, boxes, poses = _distinct(order, places, templates.boxes, templates.shapes, templates.placements)
    window, template = kept.T
    shapes, numbers = templates.shapes[template].tolist(), peaks[window, 2].astype(int).tolist()
    kept_responses = responses[window, template]
    promises = (kept_responses + prior[window]).tolist()
    return list(map(Region, shapes, poses, boxes, numbers, kept_responses.tolist(), promises))


@kernel
def box_overlap(a: Array, b: Array) -> float:
    """Intersection over union of two boxes, each x0, y0, x1, y1."""
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0.0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0.0)
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared + 1e-9)


@kernel
def _scan(planes: Array, key_probes: Array, key_weights: Array, rows: int, columns: int) -> Array:
    """The best template's response to its key probes, for every cell, as int16 (height, padded width).

    With the planes flat, a probe is a constant offset, so each is one vector multiply for many windows.
    """
    _, padded_height, stride = planes.shape
    flat, height = planes.reshape(-1), padded_height - 2 * PAD
    best = np.empty(height * stride, np.int16)
    best[:] = -32768
    corner = (PAD - rows // 2) * stride + PAD - columns // 2
    sums, keys = np.empty(_BLOCK, np.int16), key_probes.shape[1]
    offsets = np.empty((len(key_probes), keys), np.int64)
    for t in range(len(key_probes)):
        for k in range(keys):
            row = key_probes[t, k, 2] * padded_height + key_probes[t, k, 0]
            offsets[t, k] = corner + row * stride + key_probes[t, k, 1]
    for start in range(0, height * stride - 2 * PAD, _BLOCK):
        count = min(_BLOCK, height * stride - 2 * PAD - start)
        out = best[start:]
        for t in range(len(offsets)):
            sums[:] = key_weights[t, keys]
            for k in range(0, keys, 4):
                a, b = np.uint64(start + offsets[t, k]), np.uint64(start + offsets[t, k + 1])
                c, d = np.uint64(start + offsets[t, k + 2]), np.uint64(start + offsets[t, k + 3])
                wa, wb = key_weights[t, k], key_weights[t, k + 1]
                wc, wd = key_weights[t, k + 2], key_weights[t, k + 3]
                for i in range(np.uint64(count)):
                    sums[i] += wa * flat[a + i] + wb * flat[b + i] + wc * flat[c + i] + wd * flat[d + i]
            for j in range(count):
                out[j] = max(out[j], sums[j])
    return best.reshape(height, stride)


@kernel
def _peaks(
    best: Array,
    floor: float,
    survivors: Array,
    left: float,
    top: float,
    cell: float,
    rows: int,
    columns: int,
    needed: float,
    level: int,
) -> Array:
    """(n, 4): column, row, level and response of the cells on or beside a peak."""
    height, width = best.shape[0], best.shape[1] - 2 * PAD
    counts = np.zeros((height + 1, width + 1), np.int32)
    for i in range(len(survivors)):
        x = min(max(int((survivors[i, 0] - left) / cell + 0.5), 0), width - 1)
        y = min(max(int((survivors[i, 1] - top) / cell + 0.5), 0), height - 1)
        counts[y + 1, x + 1] += 1
    for y in range(height):
        running = 0
        for x in range(width):
            running += counts[y + 1, x + 1]
            counts[y + 1, x + 1] = counts[y, x + 1] + running
    peaks, count = np.empty((height * width, 4)), 0
    for y in range(height):
        for x in range(width):
            if best[y, x] < floor:
                continue
            higher = 0
            for v in range(max(y - 1, 0), min(y + 2, height)):
                for u in range(max(x - 1, 0), min(x + 2, width)):
                    higher += best[v, u] > best[y, x]
            x0, x1 = max(x - columns // 2, 0), min(x + columns // 2 + 1, width)
            y0, y1 = max(y - rows // 2, 0), min(y + rows // 2 + 1, height)
            held = counts[y1, x1] - counts[y0, x1] - counts[y1, x0] + counts[y0, x0]
            if higher < 2 and held >= needed:
                peaks[count, 0], peaks[count, 1], peaks[count, 2] = x, y, level
                peaks[count, 3] = best[y, x] / KEY_UNIT
                count += 1
    return peaks[:count]


@kernel
def _respond(planes: Array, peaks: Array, weights: Array) -> Array:
    """float32 (peaks, templates). Not BLAS, which would start threads on every core for this."""
    count, rows, columns = weights.shape[:3]
    templates, padded = weights.reshape(count, -1), (len(peaks) + 3) // 4 * 4
    responses, windows = np.empty((padded, count), f32), np.zeros((4, templates.shape[1]), f32)
    a, b, c, d = windows[0], windows[1], windows[2], windows[3]
    for first in range(0, padded, 4):
        for i in range(first, min(first + 4, len(peaks))):
            x, y = int(peaks[i, 0]) + PAD - columns // 2, int(peaks[i, 1]) + PAD - rows // 2
            for row in range(rows):
                source, out = planes[:, y + row, x:], windows[i - first, row * columns * CHANNELS :]
                for column in range(columns):
                    for channel in range(CHANNELS):
                        out[column * CHANNELS + channel] = source[channel, column]
        # Four windows at a time, so that each weight is fetched a quarter as often.
        for t in range(count):
            template, sum_a, sum_b, sum_c, sum_d = templates[t], f32(0), f32(0), f32(0), f32(0)
            for j in range(len(template)):
                sum_a, sum_b = sum_a + template[j] * a[j], sum_b + template[j] * b[j]
                sum_c, sum_d = sum_c + template[j] * c[j], sum_d + template[j] * d[j]
            responses[first, t], responses[first + 1, t] = sum_a, sum_b
            responses[first + 2, t], responses[first + 3, t] = sum_c, sum_d
    return responses[: len(peaks)]


@kernel
def _distinct(
    order: Array, places: Array, boxes: Array, shapes: Array, placements: Array
) -> tuple[Array, Array, Array]:
    """Window and template, box and pose of each guess in `order` that doesn't repeat an earlier one."""
    kept, kept_boxes = np.empty((MOST_REGIONS, 2), np.int64), np.empty((MOST_REGIONS, 4))
    poses, count = np.empty((MOST_REGIONS, 2, 3)), 0
    for index in order:
        if count == MOST_REGIONS:
            break
        window, t = index // len(shapes), index % len(shapes)
        for side in range(4):
            kept_boxes[count, side] = places[window, side & 1] + places[window, 2] * boxes[t, side]
        guesses = 0
        for k in range(count):
            if box_overlap(kept_boxes[k], kept_boxes[count]) > SAME_PLACE:
                other, difference, size = kept[k, 1], 0.0, 0.0
                for row in range(2):
                    for column in range(2):
                        difference += (placements[t, row, column] - placements[other, row, column]) ** 2
                        size += placements[t, row, column] ** 2
                repeats = shapes[t] == shapes[other] and difference < SAME_TURN**2 * size
                guesses += GUESSES_A_PLACE if repeats else 1
        if guesses < GUESSES_A_PLACE:
            kept[count, 0], kept[count, 1] = window, t
            for row in range(2):
                for column in range(3):
                    poses[count, row, column] = placements[t, row, column] * places[window, 2]
                poses[count, row, 2] += places[window, row]
            count += 1
    return kept[:count], kept_boxes[:count], poses[:count]
