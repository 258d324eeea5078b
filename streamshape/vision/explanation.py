"""Every step of one search, kept for people to look at."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from streamshape.arrays import Array, Points
from streamshape.model.types import Model
from streamshape.outline import Outline
from streamshape.vision.advance import advance
from streamshape.vision.candidate import rings_of
from streamshape.vision.features.edge_pixels import in_frame, list_edge_pixels
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.options import SearchOptions
from streamshape.vision.proposal.cascade import survivors
from streamshape.vision.proposal.gate import phases_at
from streamshape.vision.proposal.sizes import octave_of

ON_OBJECT_PX = 0.5  # edge-map pixels outside an outline that still count as on it
POOR_SHOWN = 12  # regions, and candidates beyond the outlines


@dataclass(frozen=True)
class Explanation:
    """Positions are the frame's pixels. With several models, each list has all of theirs."""

    edge_pixels: Points
    is_object: Array  # bool, for each edge pixel: it outlasted the early phases, and lies on an outline
    survivors: list[Points]  # after each early phase
    regions: list[tuple[Array, float]]  # box, and the templates' response in clutter deviations
    candidates: list[tuple[list[Points], float]]  # rings as aligned or registered, and score
    outlines: list[Outline]


def explain(models: Sequence[Model], options: SearchOptions, pyramid: Pyramid) -> Explanation:
    """The edge pixels are of the octave at which the cascade reads the best outline, or else the finest."""
    found = advance(models, options, pyramid, None, 0.0)
    candidates = sorted((c for each in found.searches for c in each.candidates), key=lambda c: -c.belief)
    octave = min(min(each.ambiguity.pixels) for each in found.searches)
    if found.outlines:
        length = np.ptp(np.reshape(candidates[0].box, (2, 2)), axis=0).max()
        octave = octave_of(length * models[candidates[0].model].size_per_length)
    pixels = list_edge_pixels(pyramid.edges(octave), pyramid.corner(octave), sampling=0)
    by_model = [
        survivors(phases_at(model, pyramid, octave), pyramid.grids(octave), pixels) for model in models
    ]
    places, is_object = in_frame(pixels, octave), np.zeros(len(pixels), bool)
    for model, left in zip(models, by_model, strict=True):
        own = [outline for outline in found.outlines if outline.label == model.label]
        is_object |= _among(pixels, left[-1]) & _on_outlines(places, own, pyramid.size_wh, 2**octave)
    regions = sorted(
        (region for each in found.searches for region in each.regions), key=lambda r: -r.response
    )
    return Explanation(
        edge_pixels=places,
        is_object=is_object,
        survivors=[in_frame(np.concatenate(parts), octave) for parts in zip(*by_model, strict=False)][1:],
        regions=[(np.array(region.box), region.response) for region in regions[:POOR_SHOWN]],
        candidates=[
            (rings_of(models[c.model], c), c.score) for c in candidates[: len(found.outlines) + POOR_SHOWN]
        ],
        outlines=found.outlines,
    )


def _among(pixels: Array, some: Array) -> Array:
    return np.isin(pixels[:, 0] + 1j * pixels[:, 1], some[:, 0] + 1j * some[:, 1])


def _on_outlines(pixels: Array, outlines: list[Outline], size_wh: tuple[int, int], step: int) -> Array:
    covered = np.zeros(size_wh[::-1], np.uint8)
    for outline in outlines:
        covered |= outline.mask()
    reach = 2 * math.ceil(ON_OBJECT_PX * step) + 1
    columns, rows = np.minimum(pixels[:, :2] + 0.5, np.array(size_wh) - 1).astype(int).T
    return cv2.dilate(covered, np.ones((reach, reach), np.uint8))[rows, columns] > 0
