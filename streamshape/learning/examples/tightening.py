"""Finding the object's own edge where a photo's mask runs a little outside or inside it."""

import math
from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from streamshape.arrays import Array, Points
from streamshape.geometry.morphology import distance_to, grown, pieces, thicker_than
from streamshape.geometry.polygons import fill_rings, outward_normals, resample_ring, ring_length, trace_rings
from streamshape.learning.example import Example
from streamshape.vision.features.profiles import colour_profiles, contrast_along

LOOSEST = 0.07  # of the object's size: how far inside a loose mask the object is sought
LEAST_LOOSENESS_PX = 2.0  # a mask that is mostly closer than this is not loose
DEPARTURE = 22.0  # colour distance from the surroundings at which the object begins
MOSTLY = 0.6  # share of the outline
MOST_MARGIN_PX = 5
CLEARER = 1.2  # how much stronger an edge beside the mask's border must be, to be followed instead
SMOOTH = 0.15  # of the slope of the outline's clear edges: a shadow changes more slowly than this
LEAK_PX = 4  # a narrower gap in an edge lets no shadow in
CORE = 0.9  # of the mask's greatest depth, which no shadow reaches


def without_shadows(example: Example) -> Example:
    """Less what the ground runs into with no edge between, as where a threshold made the mask."""
    if example.is_drawing:
        return example
    colours, mask = cv2.GaussianBlur(example.picture.astype(np.float32), (0, 0), 0.8), example.mask
    slopes = np.sqrt(sum((cv2.Sobel(colours, -1, *order) ** 2).sum(2) for order in ((1, 0), (0, 1))))
    clear = np.quantile(cv2.dilate(slopes, np.ones((3, 3)))[mask & grown(~mask, 1)], 0.75)
    smooth = thicker_than(slopes < SMOOTH * clear, LEAK_PX)
    labels, _ = pieces(smooth & mask)
    depths = distance_to(~mask)
    shadows = np.setdiff1d(
        labels[grown(smooth & ~mask, 1)], np.append(labels[depths > CORE * depths.max()], 0)
    )
    if not len(shadows):
        return example
    # The smooth part stops short of an edge's middle.
    labels, _ = pieces(mask & ~grown(np.isin(labels, shadows), 2))
    mask = np.isin(labels, np.setdiff1d(labels[depths > depths.max() / 3], 0))
    return replace(example, mask=mask, rings=trace_rings(mask))


def rings_on_edges(example: Example) -> tuple[list[Points], float]:
    """Rings that lie on the object's edges, and the margin in pixels that gives back what was taught.

    A loose mask, whose border runs through bare surroundings, is drawn in for good. One that marks a
    faint edge beside a clearer one, as on a bevelled rim, is followed by the clearer one.
    """
    outer = example.rings[0]
    reach = max(math.ceil(LOOSEST * np.ptp(outer, axis=0).max()), MOST_MARGIN_PX) + 2
    ring = resample_ring(outer, max(round(ring_length(outer) / 2), 8))
    ring = ndimage.gaussian_filter1d(ring, 1, axis=0, mode="wrap")
    inward = -outward_normals(ndimage.gaussian_filter1d(ring, 3, axis=0, mode="wrap"))
    profiles = colour_profiles(example.picture, ring, inward, reach, 1.0)
    depth = _depth_of_looseness(profiles, reach)
    margin = _margin(profiles, reach) if depth is None else 0.0
    if depth is None and not margin:
        return example.rings, 0.0
    drawn_in = ring + inward * (margin if depth is None else depth[:, None])
    # Tips fold over as they are drawn in, and a trip through a mask removes the folds.
    size_wh = example.mask.shape[1], example.mask.shape[0]
    mask = (
        ndimage.binary_opening(fill_rings([drawn_in], size_wh) | ~fill_rings([outer], size_wh)) & example.mask
    )
    # Less than this is left only of thin parts, whose far side was taken for the near one.
    if mask.sum() < (0.75 if margin else 0.25) * example.mask.sum():
        return example.rings, 0.0
    return trace_rings(mask), margin


def _depth_of_looseness(profiles: Array, reach: int) -> Array | None:
    surroundings = np.median(profiles[:, reach - 3 : reach], axis=1, keepdims=True)
    distance = np.linalg.norm(profiles[:, reach:] - surroundings, axis=2)
    # Well up the step, where there is a strong one: a soft shadow before it is not the object.
    departed = distance > np.maximum(DEPARTURE, 0.4 * distance.max(1, keepdims=True))
    found, depth = departed.any(1), departed.argmax(1) - 0.5
    is_bare = distance[:, 1] < DEPARTURE / 2
    if found.mean() < MOSTLY or is_bare.mean() < MOSTLY or np.median(depth[found]) < LEAST_LOOSENESS_PX:
        return None
    steps = np.arange(len(depth))
    depth = np.interp(steps, steps[found], depth[found], period=len(depth))
    return ndimage.median_filter(depth, 5, mode="wrap").clip(0)


def _margin(profiles: Array, reach: int) -> float:
    contrast = contrast_along(profiles)[:, reach - 2 : reach + MOST_MARGIN_PX].mean(0)
    best = int(contrast.argmax())
    return float(best - 1) if best > 2 and contrast[best] > CLEARER * contrast[:3].max() else 0.0
