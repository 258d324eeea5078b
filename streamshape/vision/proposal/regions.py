"""The cascade's object-sized phase: where, how large and at what turn the object may be."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streamshape.arrays import Affine, Array, Points
from streamshape.geometry.boxes import SAME_PLACE
from streamshape.model.landmarks import Templates
from streamshape.model.types import CHANNELS, PAD, Model
from streamshape.vision.features.pyramid import FINEST_LEVEL, LEVELS_PER_OCTAVE, Pyramid
from streamshape.vision.kernel import f32, kernel
from streamshape.vision.options import Box
from streamshape.vision.proposal.sizes import SMALLEST_SHARE, lengths_sought, octave_of

SMALLEST_TAUGHT_SHARE = 1 / 24  # of the frame: the least that small photos bring the templates down to
KEY_UNIT = 1500  # a response of one clutter deviation, in the scan's 16-bit sums
KEY_SHARE = 0.53  # of the whole template's response, which its key probes have even on a half-hidden object
SIZE_PRIOR = 0.9  # deviations for each doubling in size: small windows are many, so more match by luck
POOR_WINDOWS = 160  # that get the whole templates, when regions below the limit are wanted too
GUESSES_A_PLACE = 3  # of different shape or turn
SAME_TURN = 0.45  # difference between two placements' linear parts; about 26 degrees
_BLOCK = 512  # sums kept at once, few enough to stay in the first-level cache


class Region(NamedTuple):
    """A place that the cascade leaves ambiguous, with a first guess at what is there."""

    shape: int
    pose: Affine  # from the shape's crop to the frame
    box: Box
    response: float  # clutter deviations, allowing for size
    survivors: float  # in its window, for each pixel of its size


def levels_for(
    model: Model, templates: Templates, pyramid: Pyramid, hint: tuple[float, float] | None
) -> range:
    """The levels at which the templates cover the sizes sought."""
    span, frame = templates.span, max(pyramid.size_wh)
    smallest, largest = lengths_sought(model, pyramid.size_wh, hint)
    if not hint and not model.options.scale:
        # Finer edges than the working ones cost four times as much, so only a small taught size gets them.
        resolved = span * 2 ** (FINEST_LEVEL / LEVELS_PER_OCTAVE + pyramid.octave)
        smallest = min(
            max(SMALLEST_SHARE * frame, resolved), max(templates.least_share, SMALLEST_TAUGHT_SHARE) * frame
        )
    first, last = (
        max(round(LEVELS_PER_OCTAVE * math.log2(s / span)), FINEST_LEVEL) for s in (smallest, largest)
    )
    return range(min(first, last), last + 1)


def least_length(model: Model, templates: Templates, pyramid: Pyramid) -> float:
    """Of the objects that the templates find by default, so that a hint changes no outline's score."""
    return templates.span * 2 ** (levels_for(model, templates, pyramid, None)[0] / LEVELS_PER_OCTAVE)


def propose_regions(
    model: Model,
    templates: Templates,
    pyramid: Pyramid,
    hint: tuple[float, float] | None,
    survivors: Mapping[int, Points],
    least: float,
    with_poor: bool = False,
) -> tuple[list[Region], list[Region]]:
    """Regions that hold enough `survivors`, by octave, and respond by `least`; the likeliest first.

    Then, if wanted, the best of the others.
    """
    rows, columns = templates.weights.shape[1:3]
    found = [np.zeros((0, 6))]
    for number in levels_for(model, templates, pyramid, hint):
        length = templates.span * 2 ** (number / LEVELS_PER_OCTAVE)
        octave = min(max(octave_of(length * model.size_per_length), min(survivors)), max(survivors))
        size = length * model.size_per_length / 2**octave
        needed = 0.0 if with_poor else templates.least_survivors * size
        if len(survivors[octave]) >= needed:
            level, prior = (
                pyramid.level(number),
                SIZE_PRIOR * math.log2(min(length / max(pyramid.size_wh), 1)),
            )
            held = _held(survivors[octave], *level.origin, level.cell, rows, columns, *level.probes.shape[1:])
            best = _scan(
                level.probes, templates.key_probes, templates.key_weights, rows, columns, held >= needed
            )
            floor = -20.0 if with_poor else max(KEY_SHARE * least - prior, -20.0)
            found.append(_peaks(best, floor * KEY_UNIT, held, needed, number, prior, size))
    peaks = np.concatenate(found)
    is_open = (peaks[:, 3] + peaks[:, 4] >= KEY_SHARE * least) & (peaks[:, 5] >= templates.least_survivors)
    regions = _regions_at(peaks[is_open], templates, pyramid, least, None)
    if not with_poor:
        return regions, []
    best = np.sort(np.argsort(-peaks[:, 3] - peaks[:, 4], kind="stable")[:POOR_WINDOWS])
    poor = _regions_at(peaks[best], templates, pyramid, -math.inf, 8 * POOR_WINDOWS)
    proposed = {(region.shape, region.box) for region in regions}
    return regions, [region for region in poor if (region.shape, region.box) not in proposed]


def _regions_at(
    peaks: Array, templates: Templates, pyramid: Pyramid, least: float, most: int | None
) -> list[Region]:
    responses, places = np.empty((len(peaks), len(templates.biases)), f32), np.empty((len(peaks), 3))
    numbers, starts = np.unique(peaks[:, 2], return_index=True)
    for number, (start, end) in zip(numbers.tolist(), pairwise([*starts.tolist(), len(peaks)]), strict=True):
        level = pyramid.level(int(number))
        responses[start:end] = _respond(level.probes, peaks[start:end], templates.weights) + templates.biases
        places[start:end, :2], places[start:end, 2] = (
            peaks[start:end, :2] * level.cell + level.origin,
            level.cell,
        )
    flat = (responses + peaks[:, 4:5]).ravel()
    order = np.flatnonzero(flat >= least)
    order = order[np.argsort(-flat[order], kind="stable")[:most]]
    kept, boxes, poses = _distinct(
        order, places, templates.boxes, templates.shapes, templates.placements, SAME_PLACE
    )
    windows, chosen = np.divmod(kept, len(templates.shapes))
    columns = map(tuple, boxes.tolist()), flat[kept].tolist(), peaks[windows, 5].tolist()
    return list(map(Region, templates.shapes[chosen].tolist(), poses, *columns))


@kernel
def _held(
    survivors: Array, left: float, top: float, cell: float, rows: int, columns: int, padded: int, stride: int
) -> Array:
    """How many survivors the window about each cell holds, laid out as `_scan`'s responses are."""
    height, width = padded - 2 * PAD, stride - 2 * PAD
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
    held = np.empty((height, stride), np.int32)
    held[:] = -1
    for y in range(height):
        above, below = counts[max(y - rows // 2, 0)], counts[min(y + rows // 2 + 1, height)]
        for x in range(width):
            x0, x1 = max(x - columns // 2, 0), min(x + columns // 2 + 1, width)
            held[y, x] = below[x1] - above[x1] - below[x0] + above[x0]
    return held


@kernel
def _scan(
    planes: Array, key_probes: Array, key_weights: Array, rows: int, columns: int, is_open: Array
) -> Array:
    """int16 (height, padded width): the best template's response to its key probes, near open cells.

    With the planes flat, a probe is a constant offset, so each is one vector multiply for many windows.
    """
    _, padded_height, stride = planes.shape
    flat, height = planes.reshape(-1), padded_height - 2 * PAD
    best = np.empty(height * stride, np.int16)
    best[:] = -32768
    wanted = is_open.reshape(-1)
    corner = (PAD - rows // 2) * stride + PAD - columns // 2
    sums, keys = np.empty(_BLOCK, np.int16), key_probes.shape[1]
    offsets = np.empty((len(key_probes), keys), np.int64)
    for t in range(len(key_probes)):
        for k in range(keys):
            row = key_probes[t, k, 2] * padded_height + key_probes[t, k, 0]
            offsets[t, k] = corner + row * stride + key_probes[t, k, 1]
    for start in range(0, height * stride - 2 * PAD, _BLOCK):
        count = min(_BLOCK, height * stride - 2 * PAD - start)
        if not wanted[max(start - stride - 1, 0) : start + count + stride + 1].any():
            continue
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
    best: Array, floor: float, held: Array, needed: float, level: int, prior: float, size: float
) -> Array:
    """(n, 6): column, row, level, response, prior and survivors of the cells on or beside a peak."""
    height, width = best.shape[0], best.shape[1] - 2 * PAD
    peaks, count = np.empty((height * width, 6)), 0
    for y in range(height):
        for x in range(width):
            if best[y, x] < floor or held[y, x] < needed:
                continue
            higher = 0
            for v in range(max(y - 1, 0), min(y + 2, height)):
                for u in range(max(x - 1, 0), min(x + 2, width)):
                    higher += best[v, u] > best[y, x]
            if higher < 2:
                peaks[count, 0], peaks[count, 1], peaks[count, 2] = x, y, level
                peaks[count, 3], peaks[count, 4], peaks[count, 5] = (
                    best[y, x] / KEY_UNIT,
                    prior,
                    held[y, x] / size,
                )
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
    order: Array, places: Array, boxes: Array, shapes: Array, placements: Array, same_place: float
) -> tuple[Array, Array, Array]:
    """The number, box and pose of each guess in `order` that doesn't repeat an earlier one."""
    kept, kept_boxes = np.empty(len(order), np.int64), np.empty((len(order), 4))
    poses, count = np.empty((len(order), 2, 3)), 0
    for index in order:
        window, t = index // len(shapes), index % len(shapes)
        for side in range(4):
            kept_boxes[count, side] = places[window, side & 1] + places[window, 2] * boxes[t, side]
        guesses, (x0, y0, x1, y1) = 0, kept_boxes[count]
        for k in range(count):
            width = min(kept_boxes[k, 2], x1) - max(kept_boxes[k, 0], x0)
            shared = max(width, 0.0) * max(min(kept_boxes[k, 3], y1) - max(kept_boxes[k, 1], y0), 0.0)
            both = (kept_boxes[k, 2] - kept_boxes[k, 0]) * (kept_boxes[k, 3] - kept_boxes[k, 1]) + (
                x1 - x0
            ) * (y1 - y0)
            if shared > same_place * (both - shared):
                other, difference, size = kept[k] % len(shapes), 0.0, 0.0
                for row in range(2):
                    for column in range(2):
                        difference += (placements[t, row, column] - placements[other, row, column]) ** 2
                        size += placements[t, row, column] ** 2
                repeats = shapes[t] == shapes[other] and difference < SAME_TURN**2 * size
                guesses += GUESSES_A_PLACE if repeats else 1
        if guesses < GUESSES_A_PLACE:
            kept[count] = index
            for row in range(2):
                for column in range(3):
                    poses[count, row, column] = placements[t, row, column] * places[window, 2]
                poses[count, row, 2] += places[window, row]
            count += 1
    return kept[:count], kept_boxes[:count], poses[:count]
