"""Teaching the network that judges a solid's peaks, on the scenes on which its cascade grew."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from streamshape.arrays import Array
from streamshape.geometry.affine import rescaled_poses, scale_of
from streamshape.learning.synthesis.crowds import LEAST_VISIBLE, Crowd
from streamshape.model.cascade import Ballot, Phase
from streamshape.model.solid import BLOCK_CELLS, WINDOW_BLOCKS, Layer
from streamshape.model.types import CHANNELS, ORIENTATIONS
from streamshape.vision.features.edge_pixels import Grids
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.proposal.cascade import survivors
from streamshape.vision.proposal.votes import cast_votes, guess_places
from streamshape.vision.solids.peaks import USUAL_SIZE, VOTES_BLUR
from streamshape.vision.solids.windows import OUTPUT_UNITS, activations, read_windows

# Inputs and outputs of the layers: of a block of cells, a square of four, the whole window, and its verdict.
LAYER_SIZES = ((BLOCK_CELLS**2 * CHANNELS, 32), (4 * 32, 48), (WINDOW_BLOCKS**2 // 4 * 48, 64), (64, 4))
STEPS_A_SCENE = 1.5
INSTANCES, CLUTTER = 48, 80  # windows of each step
PEAKS, ANY_PLACES = 10, 6  # of each scene, that may be its clutter
APART = 0.8  # of an instance's size, from its centre to any clutter
STRAY_PX = 5.0  # deviation of a window from its place, as votes miss a centre
TINT = 0.3  # deviation of a window's colours, as they are read
HIDDEN_SQUARES = 0.12  # share of each window that shows another, so that no one part of it is relied on
PLACE_WEIGHT = 0.5  # of the errors in centre and size, against that in the odds
RATE, DECAY, WARMING_STEPS = 0.004, 0.1, 50  # of AdamW


def window_places(
    crowds: list[Crowd], early: list[Phase], ballot: Ballot, sampling: int, random: np.random.Generator
) -> tuple[Array, Array]:
    """Of the instances, and of the clutter most like them: scene, place in its octave, and log size."""
    instances, clutter = [], []
    for number, crowd in enumerate(crowds):
        pyramid, octave = Pyramid(crowd.picture), crowd.octave
        poses = rescaled_poses(np.array([instance.pose for instance in crowd.instances]), 0.5**octave)
        centres, size = poses[:, :, 2], scale_of(poses[0])
        instances += [
            (number, *at, math.log(size / USUAL_SIZE)) for at in centres[crowd.visible >= LEAST_VISIBLE]
        ]
        pixels = survivors(early, pyramid.grids(octave), pyramid.edge_pixels(octave, sampling))[-1]
        peaks = guess_places(cast_votes(ballot, pyramid, octave, pixels), ballot.least_votes, VOTES_BLUR)
        anywhere = random.uniform(0, len(crowd.picture), (ANY_PLACES, 2))
        places = np.vstack([peaks[np.argsort(-peaks[:, 2])[:PEAKS], :2], anywhere]) / 2**octave
        is_apart = np.linalg.norm(places[:, None] - centres, axis=2).min(1) > APART * size
        clutter += [(number, *at, 0.0) for at in places[is_apart]]
    return np.array(instances), np.array(clutter)


def fit_layers(
    grids: Grids,
    instances: Array,
    clutter: Array,
    random: np.random.Generator,
    progress: Callable[[float], None],
) -> list[Layer]:
    layers = [
        Layer(
            random.normal(0, math.sqrt(2 / ins), (ins, outs)).astype(np.float32), np.zeros(outs, np.float32)
        )
        for ins, outs in LAYER_SIZES
    ]
    layers[-1].weights[:] *= 0.1
    values = [part for layer in layers for part in (layer.weights, layer.biases)]
    means, squares = ([np.zeros_like(part) for part in values] for _ in range(2))
    steps = round(STEPS_A_SCENE * len(grids.layout))
    for step in range(steps):
        progress(step / steps)
        chosen = np.vstack([random.choice(instances, INSTANCES), random.choice(clutter, CLUTTER)])
        slopes = loss_slopes(layers, *_batch(grids, chosen, random))
        rate = RATE * min((step + 1) / WARMING_STEPS, 1 - step / steps)
        for part, slope, mean, square in zip(values, slopes, means, squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            part -= rate * (mean / (np.sqrt(square) + 1e-7) + DECAY * part)
    return layers


def loss_slopes(layers: list[Layer], windows: Array, targets: Array) -> list[Array]:
    """By each layer's weights and biases. The first windows are instances, with `targets` of place and size.

    The loss is the mean of the cross-entropy of the odds, and of the Huber loss of the rest.
    """
    *inputs, outputs = activations(layers, windows)
    slope, own = np.zeros_like(outputs[:, 0]), len(targets)
    slope[:, 0] = special.expit(outputs[:, 0, 0]) - (np.arange(len(windows)) < own)
    slope[:own, 1:] = PLACE_WEIGHT * np.clip(outputs[:own, 0, 1:] - targets, -1, 1)
    slope /= len(windows)
    slopes: list[Array] = []
    for layer, taken in zip(layers[::-1], inputs[::-1], strict=True):
        taken, slope = taken.reshape(-1, len(layer.weights)), slope.reshape(-1, len(layer.biases))
        slopes[:0] = taken.T @ slope, slope.sum(0)
        if layer is not layers[0]:
            slope = slope @ layer.weights.T * (taken > 0)
    return slopes


def _batch(grids: Grids, chosen: Array, random: np.random.Generator) -> tuple[Array, Array]:
    places = chosen[:, 1:3] + random.normal(0, STRAY_PX, (len(chosen), 2))
    windows, middles = read_windows(grids, chosen[:, 0].astype(np.int64), places)
    squares = windows.reshape(len(chosen), WINDOW_BLOCKS**2 // 4, -1)
    hidden, square = np.nonzero(random.random(squares.shape[:2]) < HIDDEN_SQUARES)
    squares[hidden, square] = squares[random.integers(INSTANCES, len(chosen), len(hidden)), square]
    tints = random.normal(0, TINT, (len(chosen), 1, CHANNELS)) * (np.arange(CHANNELS) >= ORIENTATIONS)
    windows += np.tile(tints.astype(np.float32), windows.shape[2] // CHANNELS)
    targets = np.column_stack([chosen[:, 1:3] - middles, chosen[:, 3]]) / OUTPUT_UNITS[1:]
    return windows, targets[:INSTANCES]
