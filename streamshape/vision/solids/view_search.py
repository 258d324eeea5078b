"""Trying every view, turn and size of a solid at one peak of the votes."""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from streamshape.arrays import Array, Image
from streamshape.model.solid import VIEWING_DISTANCE, Viewpoints
from streamshape.vision.kernel import f32, occasional_kernel

RADIUS_PX, SIDE_PX = 28.0, 112  # of the close-up that is searched
SIZES = (0.67, 0.77, 0.88, 1.0, 1.14, 1.3, 1.49)
TURN_STEP = 15.0  # degrees
POINTS = 36  # of a template; each adds up to 7 to a byte
DIRECTIONS = 12
SHIFTS = 8  # each way, of two pixels
CELLS = SIDE_PX // 2
EDGE_WEIGHT, COLOUR_WEIGHT = 4.0, 2.6
_SPREAD = np.ones((3, 3), np.uint8)


class ViewTemplates(NamedTuple):
    places: Array  # uint32 (templates, POINTS), in the maps of `_packed`; each rotation has one of each size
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
    return ViewTemplates(places.reshape(-1, POINTS).astype(np.uint32), rotations, centroids)


def likeliest_views(
    templates: ViewTemplates, picture: Image, odds: Array, faint: float, distance: float, count: int
) -> Array:
    """Poses (count, 3, 4) in a close-up of a place `distance` radii away."""
    smooth = cv2.GaussianBlur(odds, (5, 5), 1.2)
    merits = _match(_packed(_responses(picture, smooth, f32(faint))), templates.places)
    merits = merits.view(np.uint8).reshape(len(templates.rotations), -1)
    best = np.argsort(~merits.max(1), kind="stable")[: 8 * count]
    best = best[_unlike(templates.rotations[best], count)]
    sizes, rows, columns = np.unravel_index(merits[best].argmax(1), (len(SIZES), SHIFTS, SHIFTS))
    shifts, sizes = np.column_stack([columns, rows]), np.take(SIZES, sizes)
    centres = (2 * shifts - SHIFTS + 1) / (RADIUS_PX * sizes[:, None]) - templates.centroids[best]
    places = np.column_stack([centres, distance / sizes])
    return np.dstack([templates.rotations[best], places])


@occasional_kernel
def _unlike(rotations: Array, count: int) -> Array:
    """The first `count` that a fit from none before them would reach."""
    kept, found = np.zeros(len(rotations), np.bool_), 0
    for n in range(len(rotations)):
        nearest = -1.0
        for m in range(n):
            trace = 0.0
            for at in range(9 * kept[m]):
                trace += rotations[n, at // 3, at % 3] * rotations[m, at // 3, at % 3]
            nearest = max(nearest, trace)
        kept[n] = found < count and nearest < 1 + 2 * np.cos(0.4)
        found += kept[n]
    return kept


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


@occasional_kernel
def _match(packed: Array, places: Array) -> Array:
    """Each template's sums, by row of shift, with a byte for each column."""
    merits = np.empty((len(places), SHIFTS), np.uint64)
    # Written out, so that the sums stay in registers.
    one, two, three, four = packed[1:], packed[2:], packed[3:], packed[4:]
    five, six, seven = packed[5:], packed[6:], packed[7:]
    for n in range(len(places)):
        a = b = c = d = e = f = g = h = np.uint64(0)
        for k in range(POINTS):
            at = places[n, k]
            a, b, c, d = a + packed[at], b + one[at], c + two[at], d + three[at]
            e, f, g, h = e + four[at], f + five[at], g + six[at], h + seven[at]
        merits[n, 0], merits[n, 1], merits[n, 2], merits[n, 3] = a, b, c, d
        merits[n, 4], merits[n, 5], merits[n, 6], merits[n, 7] = e, f, g, h
    return merits
