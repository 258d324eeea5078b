"""Learning what a solid's score means, from scenes rendered at known poses."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streamshape.arrays import Array, Image
from streamshape.geometry.camera import Camera
from streamshape.geometry.symmetry import nearest_equal
from streamshape.learning.calibration.weights import fit_score
from streamshape.learning.meshes.scenes import SceneMaker, window_reach
from streamshape.model.score import Score
from streamshape.model.solid import PEAK_CUES, SOLID_CUES, Solid
from streamshape.model.types import Model
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.proposal.gate import run_early_phases
from streamshape.vision.solids.locating import Locator
from streamshape.vision.solids.peaks import Peak

SCENES = 700
SIDE_PX = 280
RADII_PX = (24.0, 75.0)
FOCAL_PX = 550.0
CAMERA = Camera((FOCAL_PX,) * 2, ((SIDE_PX - 1) / 2,) * 2)
DECOY_EVERY = 4  # scenes: flat clutter alone would let any smoothly shaded thing of its colour pass
RANKED_CLUTTER, FITTED_CLUTTER = 25, 2  # peaks of each scene
ERRORS = (0.12, 0.3)  # mean miss of its points, in radii, from surely right to surely wrong
RIDGE, PEAK_RIDGE = 0.008, 0.001  # spread the weight among the cues, as real scenes differ
# Work stops where the evidence is no better than clutter's: so many of its peaks in each scene get a rough
# fit, and so many of those an exact one.
PEAKS_PASSING, FITS_PASSING = 0.8, 0.035
MOST_LOSS = 0.25  # share of the instances that either gate may turn down, however like clutter they are
# Nats for each factor of e in a peak's radius, about a usual one in pixels. These scenes are sought at two
# octaves only. A frame has clutter's peaks by the inverse square of it, and small fits convince less.
SIZE_NATS, USUAL_RADIUS_PX = 3.0, 50.0
CLUTTER_PASSING = 0.1  # share of the scenes in which something else may come within the margin of even odds
# Nats, as a real frame holds more clutter than these scenes. Each peak that has LIKE_ODDS of being an
# instance is a chance of a lucky fit, so more are added by the log of their number in a scene, beyond a few.
MARGIN, LUCK = 0.9, 0.9
LIKE_ODDS, FEW_PEAKS = -2.8, 0.3


class _Scene(NamedTuple):
    picture: Image
    truth: Array | None  # the instance's pose; a decoy has none
    on_it: list[Peak]  # the best peak at the instance, if there is one
    off_it: list[Peak]


class _Trial(NamedTuple):
    """What the search makes of one peak."""

    scene: int
    is_clutter: bool
    is_decoy: bool
    rough_cues: Array  # of each rough fit
    cues: Array  # of each rival
    errors: Array


def calibrated(model: Model, maker: SceneMaker, progress: Callable[[float], None]) -> Model:
    solid, random = model.solid, np.random.default_rng(model.options.seed)
    assert solid and solid.views
    scenes = []
    for number in range(SCENES):
        progress(0.4 * number / SCENES)
        scenes.append(
            _scene(model, maker, math.exp(random.uniform(*np.log(RADII_PX))), not number % DECOY_EVERY)
        )
    peak_score, alike = _peak_score(scenes)
    trials: list[_Trial] = []
    for number, scene in enumerate(scenes):
        progress(0.4 + 0.6 * number / SCENES)
        trials += _trials(model, peak_score, number, scene)
    near = [trial for trial in trials if not (trial.is_clutter or trial.is_decoy)]
    cues, errors = (np.concatenate([getattr(t, name) for t in near or trials]) for name in ("cues", "errors"))
    rivalry = fit_score(SOLID_CUES, cues, np.interp(errors, ERRORS, (1, 0)), RIDGE)

    best = [int(rivalry.odds(trial.cues, SOLID_CUES).argmax()) for trial in trials]
    cues = np.array([trial.cues[n] for trial, n in zip(trials, best, strict=True)])
    is_right = np.array([trial.errors[n] < ERRORS[1] for trial, n in zip(trials, best, strict=True)])
    is_clutter = np.array([trial.is_clutter for trial in trials])
    # A wrong pose on the object itself is neither.
    is_known = is_right | is_clutter | [trial.is_decoy for trial in trials]
    rough = np.array([t.rough_cues[rivalry.odds(t.rough_cues, SOLID_CUES).argmax()] for t in trials])
    score = fit_score(SOLID_CUES, cues[is_known], is_right[is_known], RIDGE)
    # A decoy is nearer to it than most real things are, so it has a say in the weights alone.
    worst = np.full(SCENES, -5.0)
    np.maximum.at(
        worst, np.array([t.scene for t in trials])[is_clutter], score.odds(cues[is_clutter], SOLID_CUES)
    )
    margin = MARGIN + LUCK * math.log(max(alike / FEW_PEAKS, 1))
    even = float(np.quantile(worst, 1 - CLUTTER_PASSING)) + margin
    score = replace(score, bias=score.bias - even)

    gate = fit_score(SOLID_CUES, rough[is_right | is_clutter], is_right[is_right | is_clutter], RIDGE)
    odds = gate.odds(rough, SOLID_CUES)
    gate = _gate(gate, odds[is_right], odds[is_clutter], FITS_PASSING)
    usual = float(np.median(cues[is_right if is_right.any() else ..., -1]))
    views = replace(solid.views, peak_score=peak_score, gate=gate, rivalry=rivalry, usual_promise=usual)
    return replace(model, solid=replace(solid, views=views), score=score)


def _gate(score: Score, instances: Array, clutter: Array, passing: float) -> Score:
    """Even where `passing` of the clutter's odds in each scene are higher, and most of the instances'."""
    least = np.sort(clutter)[::-1][: 1 + round(passing * SCENES)].min(initial=0)
    spared = np.quantile(instances, MOST_LOSS) if len(instances) else least
    return replace(score, bias=score.bias - float(min(least, spared)))


def _peak_score(scenes: list[_Scene]) -> tuple[Score, float]:
    """And how many of clutter's peaks in a scene are like an instance's."""
    peaks = [peak for scene in scenes if scene.truth is not None for peak in scene.on_it]
    own, peaks = len(peaks), peaks + [peak for scene in scenes for peak in scene.off_it]
    cues = np.array([peak.cues for peak in peaks])
    fitted = fit_score(PEAK_CUES[:-1], cues[:, :-1], np.arange(len(peaks)) < own, PEAK_RIDGE)
    score = Score(
        fitted.weights | {"resolution": SIZE_NATS}, fitted.bias - SIZE_NATS * math.log(USUAL_RADIUS_PX)
    )
    instances, clutter = np.split(score.odds(cues, PEAK_CUES), [own])
    return _gate(score, instances, clutter, PEAKS_PASSING), float((clutter > LIKE_ODDS).sum() / SCENES)


def _locator(model: Model, picture: Image) -> Locator:
    assert model.solid and model.solid.views
    return Locator(model, model.solid.views, Pyramid(picture), CAMERA)


def _scene(model: Model, maker: SceneMaker, radius: float, is_decoy: bool) -> _Scene:
    truth, corner = maker.any_pose(FOCAL_PX / radius), np.full(2, SIDE_PX // 2 - window_reach(radius))
    picture = (
        maker.decoy(SIDE_PX, radius, truth, corner)
        if is_decoy
        else maker.scene(SIDE_PX, radius, radius, [truth], [corner]).picture
    )
    locator = _locator(model, picture)
    peaks = locator.peaks(run_early_phases(model, locator.pyramid, (radius, 2.4 * radius)).pixels)
    gaps = [math.dist(peak.pixel, CAMERA.centre) / radius for peak in peaks]
    on_it = [peak for peak, gap in zip(peaks, gaps, strict=True) if gap < 0.5]
    off_it = [peak for peak, gap in zip(peaks, gaps, strict=True) if gap > 1]
    return _Scene(picture, None if is_decoy else truth, on_it[:1], off_it[:RANKED_CLUTTER])


def _trials(model: Model, peak_score: Score, number: int, scene: _Scene) -> Iterator[_Trial]:
    assert model.solid
    locator = _locator(model, scene.picture)
    on_it, off_it = (
        [peak._replace(odds=float(peak_score.odds(peak.cues, PEAK_CUES))) for peak in peaks]
        for peaks in (scene.on_it, scene.off_it)
    )
    for place, peak in enumerate(on_it + sorted(off_it, key=lambda peak: -peak.odds)[:FITTED_CLUTTER]):
        rough, rough_cues = locator.glance(peak)
        rivals = locator.rivals(rough, peak.odds)
        errors = np.array([_error(model.solid, each.pose, scene.truth) for each in rivals])
        is_clutter = place >= len(on_it) and errors.min() > 1
        yield _Trial(
            number,
            bool(is_clutter),
            place < len(on_it) and scene.truth is None,
            rough_cues,
            np.array([each.cues for each in rivals]),
            errors,
        )


def _error(solid: Solid, pose: Array, truth: Array | None) -> float:
    """How far apart the mesh's points are seen at the two poses, in radii."""
    if truth is None:
        return math.inf
    equal = nearest_equal(pose[:, :3], truth[:, :3], solid.symmetries.turns, solid.symmetries.axis)
    points = solid.unit_vertices[:: 1 + len(solid.unit_vertices) // 100]
    ours, true = points @ (pose[:, :3] @ equal).T + pose[:, 3], points @ truth[:, :3].T + truth[:, 3]
    return float(
        np.linalg.norm(ours[:, :2] / ours[:, 2:] - true[:, :2] / true[:, 2:], axis=1).mean() * truth[2, 3]
    )
