"""Searching scenes whose truth is known, to learn what right and wrong outlines look like."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from streamshape.arrays import Array, Mask
from streamshape.learning.synthesis.scenes import Kind, Synthetic
from streamshape.model.types import CUES, GLIMPSE_SIDE, Model
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.proposal.gate import Ambiguity, late_survivors, run_early_phases, within
from streamshape.vision.proposal.regions import propose_regions, span_in_edge_pixels
from streamshape.vision.scoring.candidate import Candidate, register_at
from streamshape.vision.scoring.distractors import glimpse

REGIONS_A_SCENE = 8
REGIONS_A_BACKGROUND = 32  # of the user's own, whose every look-alike is worth knowing
OVERLAP_RANGE = (0.45, 0.8)  # with the truth: from surely wrong to surely right
RIGID_OVERLAP_RANGE = (0.86, 0.93)
OUTLINE_SHARE = 0.005  # of the scene's longer side: an edge this near the true outline is on it


@dataclass(frozen=True)
class Trial:
    """What the search made of one scene. Each array has a row for each candidate."""

    cues: Array
    rightness: Array  # from 0 to 1
    gate: Array  # its region's response, early survivors and late survivors
    glimpses: Array
    kind: Kind


def run_trial(model: Model, made: Synthetic, barred: int | None = None) -> Trial:
    """`barred` is a shape that may not be used: the scene's own, so that it stands for one never taught."""
    scene = Pyramid(made.picture)
    ambiguity = run_early_phases(model, scene)
    regions = propose_regions(model, scene, ambiguity.levels, ambiguity.pixels, -math.inf)
    regions = [region for region in regions if region.shape != barred]
    regions = regions[: REGIONS_A_BACKGROUND if made.kind is Kind.BACKGROUND else REGIONS_A_SCENE]
    candidates = [register_at(model, scene, region.shape, region.pose) for region in regions]
    overlaps = [0.0 if made.truth is None else _overlap(candidate, made.truth) for candidate in candidates]
    own = ambiguity if made.truth is None else _on_outline(ambiguity, made.truth)
    gate = [
        (
            region.response,
            len(within(region.box, own.pixels, True))
            / span_in_edge_pixels(model, scene, own.levels, region.level),
            late_survivors(model, scene, own, region),
        )
        for region in regions
    ]
    glimpses = [glimpse(scene, candidate.box) for candidate in candidates]
    return Trial(
        cues=np.array([candidate.cues for candidate in candidates]).reshape(-1, len(CUES)),
        rightness=np.interp(overlaps, RIGID_OVERLAP_RANGE if model.rigid else OVERLAP_RANGE, (0, 1)),
        gate=np.array(gate).reshape(-1, 3),
        glimpses=np.array(glimpses, np.float32).reshape(-1, 3 * GLIMPSE_SIDE**2),
        kind=made.kind,
    )


def _on_outline(ambiguity: Ambiguity, truth: Mask) -> Ambiguity:
    """Limits that counted on texture and clutter would stop a plain object on a bare ground."""
    brush = np.ones((2 * round(OUTLINE_SHARE * max(truth.shape)) + 1,) * 2, np.uint8)
    band = cv2.morphologyEx(truth.view(np.uint8), cv2.MORPH_GRADIENT, brush)
    columns, rows = (ambiguity.pixels[:, :2] + 0.5).astype(int).T
    return Ambiguity(ambiguity.levels, ambiguity.pixels[band[rows, columns] > 0])


def _overlap(candidate: Candidate, truth: Mask) -> float:
    """Of masks thickened a little, so that a thin part that is a pixel off still counts."""
    rings = [np.round(ring).astype(np.int32) for ring in candidate.rings]
    found = cv2.fillPoly(np.zeros(truth.shape, np.uint8), rings, (1,))
    brush = np.ones((min(int(0.03 * (candidate.box[2:] - candidate.box[:2]).max()), 20) | 1,) * 2, np.uint8)
    a, b = cv2.dilate(found, brush), cv2.dilate(truth.view(np.uint8), brush)
    return cv2.countNonZero(cv2.bitwise_and(a, b)) / max(cv2.countNonZero(cv2.bitwise_or(a, b)), 1)
