"""Learning what a registration's score means, and where the templates' limits lie, by searching scenes."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from streamshape.arrays import Array, Mask
from streamshape.learning.calibration.weights import fit_score
from streamshape.learning.synthesis.scenes import Kind, Synthetic
from streamshape.model.landmarks import CUES, HALF_CUES, Templates, Terms
from streamshape.model.types import Model, Score
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.proposal.gate import run_early_phases
from streamshape.vision.proposal.regions import propose_regions
from streamshape.vision.registration.fit import Registration, register_at
from streamshape.vision.scoring.cues import measure_cues

REGIONS_A_SCENE = 8
# Overlap with the ground truth, from surely wrong to surely right; by "from drawings", which fit loosely.
OVERLAP_RANGES = {True: (0.3, 0.6), False: (0.45, 0.8)}
FOUND_OVERLAP = 0.625
RIDGE = {True: 0.006, False: 0.002}  # by "from drawings", which real objects resemble less
WRONG_ALLOWED = 0.01  # share of a photo's wrong candidates, among pasted look-alikes, that may reach 0.5
TRIES = {True: 3.0, False: 1.5}  # by "from drawings", whose first guess is less often right
TAUGHT_SIZE_WEIGHT = 1.0  # nats; the scenes have every size alike, so they can't say
LUCKY_SHARE = 0.2  # of the clutter scenes: those that a drawing fits best. Fewer would be mere chance
DRAWN_MARGIN = 0.2  # nats by which an object must beat their mean
DRAWN_RESPONSE = 4.3  # clutter deviations: a drawing that responds less is hardly ever accepted
HOPELESS_ODDS = -1.8  # nor is one that scores less after a pass
GATE_LOSS = 0.03  # share of the objects that would be accepted, which each limit may cost
# Real objects may fare worse at the gate than synthetic ones.
RESPONSE_MARGIN = 1.0  # clutter deviations
SURVIVOR_MARGIN = 0.15  # a factor, which also allows for a plain object on a bare ground
CLUTTER_STOPPED = 0.8  # share of clutter scenes: the response limit rises no further than stops these
_DRAWING_CUES = (
    *("fine_agreement", "figure_template", "figure_unlike_a_blob", "weaker_half", "even_border"),
    *("inner", "soft_layout", "uprightness", "size", "in_frame", "colour_separation"),
)
_PHOTO_CUES = (
    *("fine_template", "fine_agreement", "border_presence", "colour_contrast", "colour_exclusion"),
    *("straightness", "proportion", "uprightness", "in_frame", "busy_surroundings", "colour_separation"),
)
_UNFITTED = {"size", "taught_size", "grey_frame"}


@dataclass(frozen=True)
class SearchedScene:
    """Each array has a row for each registration."""

    cues: Array
    overlaps: Array  # with the ground truth
    gate: Array  # its region's response and survivors
    kind: Kind


def useful_cues(from_drawings: bool, coloured: bool) -> set[str]:
    """Beside a photo's own colours and markings, the cues of objects in general only mislead."""
    if from_drawings:
        return {*_DRAWING_CUES, "texture_contrast"}
    return {*HALF_CUES, *_PHOTO_CUES, "texture_contrast"} if coloured else set(CUES) - _UNFITTED


def search_scene(
    model: Model, templates: Templates, made: Synthetic, wanted: set[str], held_out: int | None
) -> SearchedScene:
    """`held_out` is the scene's own shape, which may not be used, so that its object is one never taught."""
    pyramid = Pyramid(made.picture)
    survivors = run_early_phases(model, pyramid, None).outside([])
    _, regions = propose_regions(model, templates, pyramid, None, survivors, math.inf, with_poor=True)
    regions = [region for region in regions if region.shape != held_out][:REGIONS_A_SCENE]
    fits = [register_at(model, pyramid, region.shape, region.pose) for region in regions]
    measured = [measure_cues(model, fit, pyramid, wanted) for fit in fits]
    overlaps = [0.0 if made.truth is None else _overlap(fit, made.truth) for fit in fits]
    return SearchedScene(
        cues=np.array([[own.get(name, 0.0) * (name in wanted) for name in CUES] for own in measured]).reshape(
            -1, len(CUES)
        ),
        overlaps=np.array(overlaps),
        gate=np.array([(region.response, region.survivors) for region in regions]).reshape(-1, 2),
        kind=made.kind,
    )


def calibrate(
    templates: Templates, scenes: list[SearchedScene], from_drawings: bool, terms: Terms
) -> tuple[Score, Templates]:
    """The score, and the templates with their limits."""
    fitted = [scene for scene in scenes if scene.kind is not Kind.GREY_CLUTTER]
    cues, overlaps = np.concatenate([s.cues for s in fitted]), np.concatenate([s.overlaps for s in fitted])
    rightness = np.interp(overlaps, OVERLAP_RANGES[from_drawings], (0, 1))
    score = fit_score(CUES, cues, rightness, RIDGE[from_drawings])
    if texture := score.weights.get("texture_contrast"):
        usual = float(cues[:, CUES.index("texture_contrast")].mean())
        weights = score.weights | {"texture_contrast": texture * terms.texture}
        score = Score(weights, score.bias - texture * (terms.texture - 1) * usual)
    score = _above_clutter(score, scenes) if from_drawings else _above_look_alikes(score, scenes)
    passed = [scene.gate[_is_found(score, scene)] for scene in scenes]
    best = [gate.max(0) for gate in passed if len(gate)]
    response, survivors = np.quantile(best, GATE_LOSS, axis=0).tolist() if best else (0.0, 0.0)
    clutter = [scene.gate[:, 0].max(initial=0) for scene in scenes if scene.kind is Kind.CLUTTER]
    least = min(response - RESPONSE_MARGIN, float(np.quantile(clutter, CLUTTER_STOPPED)))
    least = max(least, min(DRAWN_RESPONSE, response)) if from_drawings else least
    return score, replace(
        templates,
        hopeless_odds=HOPELESS_ODDS if from_drawings else None,
        least_response=least,
        least_survivors=survivors * SURVIVOR_MARGIN,
        tries=TRIES[from_drawings],
    )


def _above_clutter(score: Score, scenes: list[SearchedScene]) -> Score:
    """The better a shape fits clutter, the more it demands.

    How often a withheld drawing is found says more about the artists than about real objects, so it has no
    say.
    """
    coloured, grey = (_lucky_odds(score, scenes, kind) for kind in (Kind.CLUTTER, Kind.GREY_CLUTTER))
    return Score(
        score.weights | {"grey_frame": max(coloured - grey, 0)}, score.bias - coloured - DRAWN_MARGIN
    )


def _lucky_odds(score: Score, scenes: list[SearchedScene], kind: Kind) -> float:
    best = [score.odds(s.cues, CUES).max() for s in scenes if s.kind is kind and len(s.cues)]
    return float(np.sort(best)[-max(round(LUCKY_SHARE * len(best)), 1) :].mean())


def _above_look_alikes(score: Score, scenes: list[SearchedScene]) -> Score:
    # Not the user's own pictures: those may hold a second instance that nobody marked.
    made = [scene for scene in scenes if scene.kind not in (Kind.PHOTO, Kind.BACKGROUND)]
    wrong = np.concatenate([scene.cues[scene.overlaps <= OVERLAP_RANGES[False][0]] for scene in made])
    excess = float(np.quantile(score.odds(wrong, CUES), 1 - WRONG_ALLOWED))
    return Score(score.weights | {"taught_size": TAUGHT_SIZE_WEIGHT}, score.bias - max(excess, 0))


def share_found(score: Score, scenes: list[SearchedScene]) -> float:
    """Of the scenes with an object, those in which a right outline scores 0.5 or more."""
    return float(np.mean([_is_found(score, scene).any() for scene in scenes if scene.kind is Kind.OBJECT]))


def _is_found(score: Score, scene: SearchedScene) -> Array:
    return (score.odds(scene.cues, CUES) > 0) & (scene.overlaps > FOUND_OVERLAP)


def _overlap(fit: Registration, truth: Mask) -> float:
    """Of masks thickened a little, so that a thin part that is a pixel off still counts."""
    found = cv2.fillPoly(
        np.zeros(truth.shape, np.uint8), [np.round(r).astype(np.int32) for r in fit.rings], (1,)
    )
    brush = np.ones((min(int(0.03 * (fit.box[2:] - fit.box[:2]).max()), 20) | 1,) * 2, np.uint8)
    a, b = cv2.dilate(found, brush), cv2.dilate(truth.view(np.uint8), brush)
    return cv2.countNonZero(cv2.bitwise_and(a, b)) / max(cv2.countNonZero(cv2.bitwise_or(a, b)), 1)
