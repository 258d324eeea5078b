"""Every step of one search, kept for people to look at."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from streamshape.arrays import Array, Points
from streamshape.outline import Outline
from streamshape.vision.advance import advance
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.inquiry import Inquiry, Query
from streamshape.vision.proposal.cascade import survivors
from streamshape.vision.proposal.gate import early_level, within
from streamshape.vision.tracking.tracks import Tracks

ON_OBJECT_PX = 1.5  # edge-map pixels outside an outline that still count as on it
REGIONS_SHOWN = 12


@dataclass(frozen=True)
class Explanation:
    """Positions are the frame's pixels. With several models, each list has all of theirs."""

    edge_pixels: Points
    is_object: Array  # bool, for each edge pixel: it outlasted the early phases, and lies on an outline
    survivors: list[Points]  # after each phase; the late ones run within the regions only
    regions: list[tuple[Array, float]]  # box, and the templates' response in clutter deviations
    candidates: list[tuple[list[Points], float]]  # rings as registered, and score
    outlines: list[Outline]


def explain(query: Query, pyramid: Pyramid) -> Explanation:
    found = advance(query, pyramid, Tracks(), 0.0)
    inquiry = found.inquiry
    finest = min(ambiguity.levels[0] for ambiguity in inquiry.ambiguities)
    pixels = pyramid.edge_pixels(finest, sampling=1)
    by_model = [_survivors(inquiry, number, pixels) for number in range(len(query.models))]
    is_object = np.zeros(len(pixels), bool)
    for model, phases in zip(query.models, by_model, strict=True):
        own = [outline for outline in found.outlines if outline.label == model.label]
        ambiguous = _among(pixels, phases[len(model.early_phases) - 1])
        is_object |= ambiguous & _on_outlines(pixels, own, pyramid.size_wh, 2 ** pyramid.octave_for(finest))
    return Explanation(
        edge_pixels=pixels[:, :2].copy(),
        is_object=is_object,
        survivors=[np.concatenate(parts)[:, :2] for parts in zip(*by_model, strict=False)],
        regions=[(region.box, region.response) for _, region in inquiry.regions[:REGIONS_SHOWN]],
        candidates=[(s.candidate.rings, s.score) for s in inquiry.sightings],
        outlines=found.outlines,
    )


def _survivors(inquiry: Inquiry, number: int, pixels: Array) -> list[Array]:
    model, pyramid = inquiry.query.models[number], inquiry.pyramid
    level = pyramid.level(early_level(inquiry.ambiguities[number].levels))
    early = [
        survivors(model.early_phases[: count + 1], level, pixels) for count in range(len(model.early_phases))
    ]
    regions = [region for owner, region in inquiry.regions[:REGIONS_SHOWN] if owner == number]
    late = [
        np.unique(
            np.concatenate(
                [
                    pixels[:0],
                    *(
                        survivors(
                            model.late_phases[: count + 1],
                            pyramid.level(r.level),
                            within(r.box, early[-1], True),
                        )
                        for r in regions
                    ),
                ]
            ),
            axis=0,
        )
        for count in range(len(model.late_phases))
    ]
    return early + late


def _among(pixels: Array, some: Array) -> Array:
    return np.isin(pixels[:, 0] + 1j * pixels[:, 1], some[:, 0] + 1j * some[:, 1])


def _on_outlines(pixels: Array, outlines: list[Outline], size_wh: tuple[int, int], step: int) -> Array:
    covered = np.zeros(size_wh[::-1], np.uint8)
    for outline in outlines:
        covered |= outline.mask()
    reach = 2 * math.ceil(ON_OBJECT_PX * step) + 1
    columns, rows = np.minimum(pixels[:, :2] + 0.5, np.array(size_wh) - 1).astype(int).T
    return cv2.dilate(covered, np.ones((reach, reach), np.uint8))[rows, columns] > 0
