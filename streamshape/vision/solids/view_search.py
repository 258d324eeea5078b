"""Trying every view, turn and size of a solid at one peak of the votes."""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from streamshape.arrays import Array, Image
from streamshape.model.solid import VIEWING_DISTANCE, Viewpoints
from streamshape.vision.kernel import f32, inlined, occasional_kernel

RADIUS_PX, SIDE_PX = 28.0, 112  # of the close-up that is searched
SIZES = (0.77, 0.88, 1.0, 1.14, 1.3)  # against the one that is expected
TURN_STEP = 15.0  # degrees
POINTS = 36  # of a template; each adds up to 7 to a byte
DIRECTIONS = 12
SHIFTS = 8  # each way, of two pixels
CELLS = SIDE_PX // 2
EDGE_WEIGHT, COLOUR_WEIGHT = 4.0, 2.6
ALIKE = 0.4  # radians between two views, of which a fit from one would reach the other


class ViewTemplates(NamedTuple):
    places: Array  # uint16 (sizes, templates, POINTS), in the maps of `_packed`
    rotations: Array  # (templates, 3, 3)
    centroids: Array  # (templates, 2): of the silhouette, from the mesh's centre, in radii


@lru_cache(maxsize=64)
def view_templates(views: Viewpoints, rotation: float) -> ViewTemplates:
    steps = math.ceil(rotation / TURN_STEP)
    angles = np.radians(np.linspace(-rotation, rotation, 2 * steps + 1)[rotation >= 180 :])
    turns = np.array([cv2.Rodrigues(np.array([0, 0, angle]))[0] for angle in angles])
    rotations = (turns @ views.rotations[views.searched, None]).reshape(-1, 3, 3)
    chosen = np.linspace(0, views.contours.shape[1], POINTS, endpoint=False).astype(int)
    contours = views.contours[views.searched][:, chosen].repeat(len(turns), axis=0)
    points, normals = (contours[..., part] @ rotations.swapaxes(1, 2) for part in (np.s_[:3], np.s_[3:]))
    points = points[..., :2] / (1 + points[..., 2:] / VIEWING_DISTANCE)
    centroids = (turns[:, :2, :2] @ views.centroids[views.searched, None, :, None]).reshape(-1, 2)
    cells = (points - centroids[:, None])[:, None] * (np.array(SIZES)[:, None, None] * RADIUS_PX / 2)
    cells = np.clip(np.rint(cells + (CELLS - SHIFTS) / 2), 0, CELLS - SHIFTS).astype(int)
    directions = (
        np.rint(np.arctan2(normals[..., 1], normals[..., 0]) * DIRECTIONS / math.tau).astype(int) % DIRECTIONS
    )
    places = (directions[:, None] * CELLS + cells[..., 0]) * CELLS + cells[..., 1]
    return ViewTemplates(places.swapaxes(0, 1).astype(np.uint16, order="C"), rotations, centroids)


def likeliest_views(
    templates: ViewTemplates, picture: Image, odds: Array, faint: float, distance: float, count: int
) -> Array:
    """Poses (count, 3, 4) in a close-up of a place `distance` radii away."""
    packed = _packed(_responses(picture, cv2.GaussianBlur(odds, (5, 5), 1.2), f32(faint)))
    return _likeliest(packed, *templates, distance, count)


@occasional_kernel
def _likeliest(
    packed: Array, places: Array, rotations: Array, centroids: Array, distance: float, count: int
) -> Array:
    rows, merits = np.empty(SHIFTS, np.uint64), np.zeros(len(rotations), np.int32)  # and their sizes
    sums = rows.view(np.uint8)
    # A size at a time, as its templates read the same ring of cells, which then stays in the cache.
    for size in range(len(places)):
        for n in range(len(rotations)):
            _add_shifts(packed, places, size, n, rows)
            most = np.uint8(0)
            for at in range(SHIFTS * SHIFTS):
                most = max(most, sums[at])
            merits[n] = max(merits[n], most * len(places) + size)
    poses, found = np.empty((count, 3, 4)), 0
    for _ in range(min(8 * count, len(merits))):
        n, nearest = int(merits.argmax()), -1.0
        size, merits[n] = merits[n] % len(places), -1
        for m in range(found):
            trace = 0.0
            for row in range(3):
                for column in range(3):
                    trace += rotations[n, row, column] * poses[m, row, column]
            nearest = max(nearest, trace)
        if nearest < 1 + 2 * np.cos(ALIKE):
            _add_shifts(packed, places, size, n, rows)
            row, column = divmod(int(sums.argmax()), SHIFTS)
            for axis, shift in enumerate((column, row)):
                poses[found, axis, 3] = (2 * shift - SHIFTS + 1) / (RADIUS_PX * SIZES[size]) - centroids[
                    n, axis
                ]
            for at in range(9):
                poses[found, at // 3, at % 3] = rotations[n, at // 3, at % 3]
            poses[found, 2, 3], found = distance / SIZES[size], found + 1
            if found == count:
                break
    return poses[:found]


@inlined
def _add_shifts(packed: Array, places: Array, size: int, n: int, rows: Array) -> None:
    """Writes a template's sums at every shift. Named sums stay in registers, where an array's would not."""
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = np.uint64(0)
    for k in range(POINTS):
        at = places[size, n, k]
        s0, s1, s2, s3 = s0 + packed[at], s1 + packed[at + 1], s2 + packed[at + 2], s3 + packed[at + 3]
        s4, s5, s6, s7 = s4 + packed[at + 4], s5 + packed[at + 5], s6 + packed[at + 6], s7 + packed[at + 7]
    rows[0], rows[1], rows[2], rows[3], rows[4], rows[5], rows[6], rows[7] = s0, s1, s2, s3, s4, s5, s6, s7


@occasional_kernel
def _responses(picture: Image, odds: Array, faint: float) -> Array:
    """uint8 (DIRECTIONS, CELLS, CELLS), from 0 to 7: how well a border that faces each way fits each cell."""
    count = SIDE_PX * SIDE_PX
    flat, colours = picture.reshape(-1), odds.reshape(-1)
    across, down, strength = np.zeros(count, f32), np.zeros(count, f32), np.zeros(count, f32)
    for i in range(SIDE_PX + 1, count - SIDE_PX - 1):
        best = f32(1e-3)
        for at in range(3 * i, 3 * i + 3):
            dx, dy = (
                f32(flat[at + 3]) - f32(flat[at - 3]),
                f32(flat[at + 3 * SIDE_PX]) - f32(flat[at - 3 * SIDE_PX]),
            )
            if dx * dx + dy * dy > best:
                best, across[i], down[i] = dx * dx + dy * dy, dx, dy
        unit = f32(1) / np.sqrt(best)
        across[i], down[i], strength[i] = (
            across[i] * unit,
            down[i] * unit,
            best / (best + f32(25) * faint * faint),
        )
    responses, fits, margin = (
        np.zeros((DIRECTIONS, CELLS, CELLS), np.uint8),
        np.zeros(count, f32),
        3 * SIDE_PX + 3,
    )
    for direction in range(DIRECTIONS):
        cos, sin = (
            f32(np.cos(direction * 2 * np.pi / DIRECTIONS)),
            f32(np.sin(direction * 2 * np.pi / DIRECTIONS)),
        )
        step = round(2.4 * sin) * SIDE_PX + round(2.4 * cos)
        inner, outer, out = colours[margin - step :], colours[margin + step :], fits[margin:]
        x, y, bold = across[margin:], down[margin:], strength[margin:]
        for i in range(count - 2 * margin):
            square = (x[i] * cos + y[i] * sin) ** 2
            out[i] = f32(EDGE_WEIGHT) * bold[i] * square * square + f32(COLOUR_WEIGHT) * (
                f32(0.4) + inner[i] - max(outer[i], f32(-0.4))
            )
        for row in range(1, CELLS - 1):
            upper, lower = fits[2 * row * SIDE_PX :], fits[(2 * row + 1) * SIDE_PX :]
            for column in range(CELLS):
                most = max(
                    max(upper[2 * column], upper[2 * column + 1]),
                    max(lower[2 * column], lower[2 * column + 1]),
                )
                responses[direction, row, column] = min(max(most * f32(0.85) + f32(0.5), f32(0)), f32(7))
    return responses


@occasional_kernel
def _packed(responses: Array) -> Array:
    """By direction, column and row: eight cells of a row in each integer, so one sum tries eight shifts."""
    packed = np.zeros((DIRECTIONS, CELLS, CELLS), np.uint64)
    for direction in range(DIRECTIONS):
        for row in range(CELLS):
            cells = np.uint64(0)
            for column in range(CELLS - 1, -1, -1):
                cells = cells << np.uint64(8) | np.uint64(responses[direction, row, column])
                packed[direction, column, row] = cells
    return packed.reshape(-1)
