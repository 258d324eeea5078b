"""Growing the cascade: each phase is trained on the edge pixels that those before it left ambiguous."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from streamshape.arrays import Array, Mask
from streamshape.learning.synthesis.scenes import Synthetic
from streamshape.model.types import CHANNELS, ORIENTATIONS, Phase
from streamshape.vision.features.probes import Level
from streamshape.vision.features.pyramid import FINEST_LEVEL, LEVELS_PER_OCTAVE, Pyramid
from streamshape.vision.proposal.cascade import phase_sums, read_probes
from streamshape.vision.proposal.gate import early_level

EARLY_APERTURES = (1.5, 3.0)  # cells of a fine level, whatever the object's size
LATE_APERTURES = (4.0, 6.0, 9.0)  # cells of the level at which the object fills its template
TREES = {True: 2, False: 4}  # by "is early"
DEPTH = 4
PROBES_TRIED = 64  # for each phase
OBJECT_LOSS = {True: 0.05, False: 0.1}  # share of held-out object pixels that a phase may drop
PIXELS_A_SCENE = 50  # of each class
THRESHOLDS = 16  # tried for each probe
HELD_OUT = 4  # one scene in this many sets the cuts


@dataclass(frozen=True)
class _Sample:
    level: Level
    pixels: Array
    is_object: Array


def grow_phases(
    scenes: list[Synthetic], span: float, coloured: bool, random: np.random.Generator
) -> tuple[list[Phase], list[Phase]]:
    """The early and the late phases. `span` is the object's size in cells."""
    early_samples, late_samples = [], []
    for made in scenes:
        assert made.truth is not None and made.visible is not None
        size = max(*cv2.boundingRect(made.truth.view(np.uint8))[2:], 1)
        own = max(round(LEVELS_PER_OCTAVE * math.log2(size / span)), FINEST_LEVEL)
        # A search may begin at any size up to the object's own.
        first = early_level(range(int(random.integers(FINEST_LEVEL, own + 1)), own + LEVELS_PER_OCTAVE))
        scene = Pyramid(made.picture)
        early_samples.append(_sample(scene, made.visible, first, random))
        late_samples.append(_sample(scene, made.visible, own, random))
    channels = CHANNELS if coloured else ORIENTATIONS
    return _grow(early_samples, EARLY_APERTURES, True, channels, random), _grow(
        late_samples, LATE_APERTURES, False, channels, random
    )


def _sample(scene: Pyramid, visible: Mask, level: int, random: np.random.Generator) -> _Sample:
    pixels = scene.edge_pixels(level, sampling=2)
    columns, rows = (pixels[:, :2] + 0.5).astype(int).T
    on_object = cv2.dilate(visible.view(np.uint8), np.ones((3, 3), np.uint8))[rows, columns] > 0
    chosen = np.concatenate(
        [
            random.permutation(np.flatnonzero(on_object == side))[: PIXELS_A_SCENE * (2 - side)]
            for side in (True, False)
        ]
    )
    return _Sample(scene.level(level), pixels[chosen], on_object[chosen])


def _grow(
    samples: list[_Sample],
    apertures: tuple[float, ...],
    is_early: bool,
    channels: int,
    random: np.random.Generator,
) -> list[Phase]:
    phases = []
    for aperture in apertures:
        taught = [sample for number, sample in enumerate(samples) if number % HELD_OUT]
        radii, angles = (
            aperture * np.sqrt(random.random(PROBES_TRIED)),
            random.uniform(0, 2 * np.pi, PROBES_TRIED),
        )
        probes = np.column_stack(
            [radii * np.cos(angles), radii * np.sin(angles), random.integers(0, channels, PROBES_TRIED)]
        )
        probes[:channels] = [(0, 0, channel) for channel in range(channels)]
        probes = probes.astype(np.float32)
        values = np.concatenate([read_probes(sample.level, sample.pixels, probes) for sample in taught])
        chosen, thresholds, leaves = _boost(
            values, np.concatenate([s.is_object for s in taught]), TREES[is_early]
        )
        uncut = Phase(aperture, probes[chosen], thresholds, leaves, -math.inf)
        sums = [phase_sums(uncut, sample.level, sample.pixels) for sample in samples]
        held_out = np.concatenate(
            [total[s.is_object] for total, s in zip(sums[::HELD_OUT], samples[::HELD_OUT], strict=True)]
        )
        cut = float(np.quantile(held_out, OBJECT_LOSS[is_early], method="lower")) if len(held_out) else -1e9
        phases.append(Phase(aperture, probes[chosen], thresholds, leaves, cut))
        samples = [
            _Sample(s.level, s.pixels[total >= cut], s.is_object[total >= cut])
            for s, total in zip(samples, sums, strict=True)
        ]
    return phases


def _boost(values: Array, is_object: Array, trees: int) -> tuple[Array, Array, Array]:
    """Newton-boosted trees on (pixels, probes) `values`: each node's probe and threshold, and the leaves."""
    count, probes = values.shape
    inner = 2**DEPTH - 1
    cuts = np.quantile(values[::5], np.arange(1, THRESHOLDS) / THRESHOLDS, axis=0).astype(np.float32)
    slots = (values[None] > cuts[:, None]).sum(0, dtype=np.int32) + np.arange(
        probes, dtype=np.int32
    ) * THRESHOLDS
    weights = np.where(is_object, 0.5 / max(is_object.mean(), 1e-3), 0.5 / max(1 - is_object.mean(), 1e-3))
    chosen, thresholds = np.zeros((trees, inner), int), np.zeros((trees, inner), np.float32)
    leaves, sums = np.zeros((trees, inner + 1), np.float32), np.zeros(count)
    damping = 0.002 * count + 1
    for tree in range(trees):
        chance = 1 / (1 + np.exp(-sums))
        pull, curvature = weights * (is_object - chance), weights * chance * (1 - chance)
        nodes = np.zeros(count, np.int32)
        for depth in range(DEPTH):
            first, width = 2**depth - 1, 2**depth
            keys = ((nodes - first)[:, None] * (probes * THRESHOLDS) + slots).ravel()
            pulls, curvatures = (
                np.bincount(keys, np.repeat(part, probes), width * probes * THRESHOLDS)
                .reshape(width, probes, -1)
                .cumsum(2)
                for part in (pull, curvature)
            )
            gains = pulls**2 / (curvatures + damping) + (pulls[..., -1:] - pulls) ** 2 / (
                curvatures[..., -1:] - curvatures + damping
            )
            probe, cut = np.divmod(gains[..., :-1].reshape(width, -1).argmax(1), THRESHOLDS - 1)
            chosen[tree, first : first + width], thresholds[tree, first : first + width] = (
                probe,
                cuts[cut, probe],
            )
            nodes = (
                2 * nodes + 1 + (values[np.arange(count), chosen[tree, nodes]] > thresholds[tree, nodes])
            ).astype(np.int32)
        leaves[tree] = (
            0.7
            * np.bincount(nodes - inner, pull, inner + 1)
            / (np.bincount(nodes - inner, curvature, inner + 1) + damping)
        )
        sums += leaves[tree, nodes - inner]
    return chosen, thresholds, leaves
