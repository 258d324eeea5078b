"""What is seen of a mesh from each side: its contour, its creases and its surface."""

import math

import cv2
import numpy as np
from scipy import ndimage

from streamshape.arrays import Array, Points
from streamshape.geometry.polygons import outward_normals, resample_ring, ring_length, trace_rings
from streamshape.learning.meshes.likeness import even_directions
from streamshape.learning.meshes.rendering import Renderer, Rendering
from streamshape.model.solid import VIEWING_DISTANCE, Solid

VIEWS = 800  # about 7 degrees apart
BELOW_HORIZON = 0.1  # radians from which an object that stands on something may still be seen
SIDE_PX, RADIUS_PX = 256, 120.0
CONTOUR_POINTS, CREASE_POINTS, SURFACE_POINTS = 80, 32, 96
SHORTEST_RING_PX = 24
CREASE = 0.55  # change across two pixels: of the normal, of the depth in tenths of a radius, or of colour


def rotations_round(solid: Solid, count: int) -> Array:
    """(count, 3, 3), to cameras spread evenly over a sphere, each with the mesh's top uppermost."""
    up = np.array(solid.up or (0, 0, 1))
    first = np.roll(up, 1)
    ahead = -even_directions(count) @ np.array([first, np.cross(up, first), up])
    right = np.cross(ahead, up)
    right /= np.linalg.norm(right, axis=1, keepdims=True)
    return np.stack([right, np.cross(ahead, right), ahead], axis=1)


def spread_views(solid: Solid, rotations: Array, degrees: float) -> Array:
    """Those of the views that can be met with, about this far apart; of equal ones, only one."""
    sights, symmetries = rotations[:, 2], solid.symmetries
    allowed = np.flatnonzero(sights @ np.array(solid.up or (0, 0, 0)) < BELOW_HORIZON)
    # A symmetry that tips the object over changes how it stands in the picture.
    turns = [turn for turn in symmetries.turns if not solid.up or np.array(solid.up) @ turn @ solid.up > 0.99]
    has_axis = symmetries.axis is not None and (not solid.up or abs(symmetries.axis @ solid.up) > 0.99)
    chosen, gaps = [], np.full(len(allowed), np.pi)
    while gaps.max() > math.radians(degrees):
        chosen.append(allowed[gaps.argmax()])
        equals = np.array(turns) @ sights[chosen[-1]]
        if has_axis:
            own, others = (
                np.arccos(np.clip(each @ symmetries.axis, -1, 1)) for each in (sights[allowed], equals)
            )
            gaps = np.minimum(gaps, np.abs(own[:, None] - others).min(1))
        else:
            gaps = np.minimum(gaps, np.arccos(np.clip(sights[allowed] @ equals.T, -1, 1)).min(1))
    return np.array(chosen, np.int64)


def rendered(renderer: Renderer, rotation: Array) -> Rendering:
    pose = np.column_stack([rotation, (0, 0, VIEWING_DISTANCE)])
    return renderer.render(pose, RADIUS_PX * VIEWING_DISTANCE, SIDE_PX)


def describe_view(view: Rendering) -> tuple[Array, Array, Array, Array]:
    """Its contour, creases, surface and centroid, as `Viewpoints` has them."""
    if not view.mask.any():  # a sheet, seen edge on
        return (
            np.zeros((CONTOUR_POINTS, 6)),
            np.zeros((CREASE_POINTS, 6)),
            np.zeros((SURFACE_POINTS, 9)),
            np.zeros(2),
        )
    rotation, random = view.pose[:, :3], np.random.default_rng(0)
    places, normals = _contour(view)
    contour = np.hstack([view.in_space(places, nearest_pixels(view, places)), normals @ rotation[:2]])

    depths = cv2.distanceTransform(view.mask.view(np.uint8), cv2.DIST_L2, 3)
    pixels = np.argwhere(depths >= min(4, depths.max() / 2))[:, ::-1]
    pixels = pixels[
        np.linspace(0, len(pixels), SURFACE_POINTS, endpoint=False).astype(int)
        + random.integers(max(len(pixels) // SURFACE_POINTS, 1), size=SURFACE_POINTS)
    ]
    normals, colours = (
        cv2.blur(plane, (3, 3))[pixels[:, 1], pixels[:, 0]] for plane in (view.normals, view.colours)
    )
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9
    surface = np.hstack([view.in_space(pixels, pixels), normals @ rotation, colours])
    moments = cv2.moments(view.mask.view(np.uint8), True)
    centroid = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    return contour, _creases(view, depths > 4), surface, (centroid - (SIDE_PX - 1) / 2) / RADIUS_PX


def nearest_pixels(view: Rendering, places: Points) -> Array:
    """The object's own pixel nearest each place."""
    rim = np.argwhere(view.mask & ~ndimage.binary_erosion(view.mask))[:, ::-1]
    return rim[(np.sum(rim**2, axis=1) - 2 * places @ rim.T).argmin(1)]


def _contour(view: Rendering) -> tuple[Points, Points]:
    traced = trace_rings(view.mask)
    rings = [ring for ring in traced if ring_length(ring) > SHORTEST_RING_PX] or traced[:1]
    rings = [resample_ring(ring, max(round(ring_length(ring)), 4)) for ring in rings]
    places, smoother = (
        [ndimage.gaussian_filter1d(ring, deviation, axis=0, mode="wrap") for ring in rings]
        for deviation in (1, 3)
    )
    chosen = np.linspace(0, sum(map(len, rings)), CONTOUR_POINTS, endpoint=False).astype(int)
    return np.concatenate(places)[chosen], np.concatenate(list(map(outward_normals, smoother)))[chosen]


def _creases(view: Rendering, is_inner: Array) -> Array:
    """Where the surface folds, steps or changes colour. Unused rows have no normal."""
    depths = 10 / np.maximum(view.nearness, np.float32(1e-2))
    planes = cv2.GaussianBlur(np.dstack([view.normals, depths, view.colours / 100]), (3, 3), 0)
    across, down = (cv2.Sobel(planes, -1, *order, ksize=1) for order in ((1, 0), (0, 1)))
    xx, yy, xy = (
        cv2.blur(np.einsum("ijc,ijc->ij", a, b), (3, 3))
        for a, b in ((across, across), (down, down), (across, down))
    )
    strength = np.hypot(xx - yy, 2 * xy)
    rows, columns = np.nonzero(is_inner & (strength > CREASE**2 / 2))
    angles = np.arctan2(2 * xy[rows, columns], (xx - yy)[rows, columns]) / 2
    normals = np.column_stack([np.cos(angles), np.sin(angles)])
    dx, dy = np.rint(normals).astype(int).T
    before, here, after = (strength[rows + k * dy, columns + k * dx] for k in (-1, 0, 1))
    crests = np.flatnonzero((here >= before) & (here > after))
    crests = crests[
        np.linspace(0, len(crests), min(len(crests) // 10, CREASE_POINTS), endpoint=False).astype(int)
    ]
    pixels, steps = np.column_stack([columns, rows])[crests], np.column_stack([dx, dy])[crests]
    places = pixels + steps * (0.5 * (after - before) / (2 * here - before - after + 1e-9))[crests, None]
    # At a step, the edge belongs to the nearer side.
    sides = np.stack([pixels - steps, pixels, pixels + steps])
    nearer = sides[view.nearness[sides[..., 1], sides[..., 0]].argmax(0), np.arange(len(pixels))]
    creases = np.zeros((CREASE_POINTS, 6))
    creases[: len(crests)] = np.hstack([view.in_space(places, nearer), normals[crests] @ view.pose[:2, :3]])
    return creases
