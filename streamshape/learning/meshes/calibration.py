"""Learning what a solid's score means, from scenes rendered at known poses."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streamshape.arrays import Array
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

SCENES = 350
SIDE_PX = 280
RADII_PX = (24.0, 75.0)
FOCAL_PX = 550.0
CAMERA = Camera((FOCAL_PX,) * 2, ((SIDE_PX - 1) / 2,) * 2)
MOST_PEAKS = 12
DECOY_EVERY = 4  # scenes: with no colours, flat clutter alone would let any smoothly shaded thing pass
CLUTTER_PEAKS = 2  # of each scene
ERRORS = (0.12, 0.3)  # mean miss of its points, in radii, from surely right to surely wrong
RIDGE = 0.008  # spreads the weight among the cues, as real scenes differ
LOSS = 0.1  # share of the instances found, whose votes or rough fit may fall below the limits
PEAK_MARGIN, GATE_MARGIN = 0.6, 1.0  # nats: real instances get less than synthetic ones
LUCK = 1.3  # for each peak of clutter that passes in a scene
CLUTTER_PASSING = 0.03  # share of the scenes in which something else may reach even odds


class _Trial(NamedTuple):
    """What the search makes of one peak."""

    scene: int
    is_clutter: bool
    rough_cues: Array
    cues: Array  # of each rival
    errors: Array


def calibrated(model: Model, maker: SceneMaker, progress: Callable[[float], None]) -> Model:
    solid, random = model.solid, np.random.default_rng(model.options.seed)
    trials: list[_Trial] = []
    assert solid and solid.views
    peaks: list[tuple[Array, bool]] = []
    for number in range(SCENES):
        progress(number / SCENES)
        trials += _trials(model, maker, number, math.exp(random.uniform(*np.log(RADII_PX))), peaks)
    peak_score = _gate(
        PEAK_CUES, np.array([cues for cues, _ in peaks]), np.array([own for _, own in peaks]), PEAK_MARGIN
    )
    near = [trial for trial in trials if not trial.is_clutter]
    cues, errors = (np.concatenate([getattr(t, name) for t in near or trials]) for name in ("cues", "errors"))
    rivalry = fit_score(SOLID_CUES, cues, np.interp(errors, ERRORS, (1, 0)), RIDGE)

    best = [int(rivalry.odds(trial.cues, SOLID_CUES).argmax()) for trial in trials]
    cues = np.array([trial.cues[n] for trial, n in zip(trials, best, strict=True)])
    is_right = np.array([trial.errors[n] < ERRORS[1] for trial, n in zip(trials, best, strict=True)])
    is_clutter = np.array([trial.is_clutter for trial in trials]) & ~is_right
    # A wrong pose on the object itself is neither.
    is_known, rough = is_right | is_clutter, np.array([trial.rough_cues for trial in trials])
    score = fit_score(SOLID_CUES, cues[is_known], is_right[is_known], RIDGE)
    # Real frames hold more clutter than these scenes, and each peak that passes is a chance of a lucky fit.
    passing = sum(not own and peak_score.odds(cues, PEAK_CUES) > 0 for cues, own in peaks) / SCENES
    margin = math.log1p(LUCK * passing)
    worst = np.full(SCENES, -5.0)
    np.maximum.at(
        worst, np.array([t.scene for t in trials])[is_clutter], score.odds(cues[is_clutter], SOLID_CUES)
    )
    score = replace(score, bias=score.bias - float(np.quantile(worst, 1 - CLUTTER_PASSING)) - margin)

    gate = _gate(SOLID_CUES, rough[is_known], is_right[is_known], GATE_MARGIN)
    usual = math.exp(np.median(cues[is_right if is_right.any() else ..., -1]))
    views = replace(solid.views, peak_score=peak_score, gate=gate, rivalry=rivalry, usual_votes=usual)
    return replace(model, solid=replace(solid, views=views), score=score)


def _gate(names: tuple[str, ...], cues: Array, is_right: Array, margin: float) -> Score:
    """A score that nearly every instance passes."""
    score = fit_score(names, cues, is_right, RIDGE)
    least = float(np.quantile(score.odds(cues[is_right if is_right.any() else ...], names), LOSS))
    return replace(score, bias=score.bias - least + margin)


def _trials(
    model: Model, maker: SceneMaker, number: int, radius: float, seen: list[tuple[Array, bool]]
) -> Iterator[_Trial]:
    """Each peak's cues, and whether it is the instance's, are added to `seen`."""
    assert model.solid and model.solid.views
    truth, corner = maker.any_pose(FOCAL_PX / radius), np.full(2, SIDE_PX // 2 - window_reach(radius))
    is_decoy = model.colours is None and not number % DECOY_EVERY
    pyramid = Pyramid(
        maker.decoy(SIDE_PX, radius, truth, corner)
        if is_decoy
        else maker.scene(SIDE_PX, radius, radius, [truth], [corner]).picture
    )
    locator = Locator(model, model.solid.views, pyramid, CAMERA)
    peaks = locator.peaks(run_early_phases(model, pyramid, (radius, 2.4 * radius)).pixels)
    gaps = [float(np.hypot(*(peak.pixel - CAMERA.centre))) / radius for peak in peaks]
    on_it = [peak for peak, gap in zip(peaks, gaps, strict=True) if gap < 0.5][: not is_decoy]
    off_it = [peak for peak, gap in zip(peaks, gaps, strict=True) if gap > 1 or is_decoy]
    seen += [(peak.cues, True) for peak in on_it] + [(peak.cues, False) for peak in off_it[:MOST_PEAKS]]
    for place, peak in enumerate(on_it + off_it[:CLUTTER_PEAKS]):
        rough, rough_cues = locator.glance(peak)
        rivals = locator.rivals(rough, peak.votes)
        errors = np.array([_error(model.solid, each.pose, truth) for each in rivals])
        errors += np.inf if is_decoy else 0
        is_clutter = place >= len(on_it) and errors.min() > 1
        yield _Trial(number, bool(is_clutter), rough_cues, np.array([each.cues for each in rivals]), errors)


def _error(solid: Solid, pose: Array, truth: Array) -> float:
    """How far apart the mesh's points are seen at the two poses, in radii."""
    equal = nearest_equal(pose[:, :3], truth[:, :3], solid.symmetries.turns, solid.symmetries.axis)
    points = solid.unit_vertices[:: 1 + len(solid.unit_vertices) // 100]
    ours, true = points @ (pose[:, :3] @ equal).T + pose[:, 3], points @ truth[:, :3].T + truth[:, 3]
    return float(
        np.linalg.norm(ours[:, :2] / ours[:, 2:] - true[:, :2] / true[:, 2:], axis=1).mean() * truth[2, 3]
    )
