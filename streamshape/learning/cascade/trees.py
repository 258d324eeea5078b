"""Extremely randomised trees of probe thresholds, grown a depth at a time."""

from dataclasses import dataclass

import numpy as np

from streamshape.arrays import Array
from streamshape.model.types import CHANNELS, GRIDS, ORIENTATIONS, RELATIVE
from streamshape.vision.features.edge_pixels import Grids
from streamshape.vision.kernel import occasional_kernel
from streamshape.vision.proposal.cascade import read_probes

PROBES_TRIED = 32  # at each node
PIXELS_JUDGING = (48, 1024)  # how many of a node's pixels choose its probe: the least and the most
COLOUR_SHARE = 0.35  # of the probes tried


@dataclass(frozen=True)
class Growth:
    aperture: float  # pixels of the edge map
    depth: int
    least_pixels: int  # of the object's, in a node that is split
    uses_colour: bool


@dataclass(frozen=True)
class Tree:
    probes: Array
    children: Array
    leaves: Array  # the one that each training pixel reaches


def grow_tree(
    grids: Grids, pixels: Array, classes: Array, growth: Growth, random: np.random.Generator
) -> Tree:
    """Class 0 is clutter. Each split lowers the entropy of the classes as much as a few random tries can."""
    probes, children = [], []
    rows, nodes = np.arange(len(pixels)), np.zeros(len(pixels), np.int64)
    leaves, width, leaf_count, node_count = np.zeros(len(pixels), np.int64), 1, 0, 0
    for depth in range(growth.depth + 1):
        on_object = np.bincount(nodes, classes[rows] > 0, width)
        is_open = (on_object >= growth.least_pixels) & (depth < growth.depth)
        tried = _random_probes(width, growth, random)
        most = int(np.clip(16 * PIXELS_JUDGING[1] // width, *PIXELS_JUDGING))
        # They are read in the pictures' order, which the cache holds, and only then sorted by node.
        is_judging = (
            random.random(len(rows)) < (is_open * most / np.bincount(nodes, minlength=width).clip(1))[nodes]
        )
        judging, owners = rows[is_judging], nodes[is_judging]
        values, order = read_probes(*grids, pixels, judging, tried, owners), np.argsort(owners, kind="stable")
        ends, draws = np.cumsum(np.bincount(owners, minlength=width)), random.random((width, PROBES_TRIED))
        best, thresholds = _best_splits(values[order], classes[judging[order]], ends, draws)
        is_split = best >= 0
        chosen = tried[np.arange(width), best] * is_split[:, None]
        chosen[:, 3] = thresholds
        first_child, leaf = 2 * (np.cumsum(is_split) - 1), leaf_count + np.cumsum(~is_split) - 1
        node_count, leaf_count = node_count + width, leaf_count + int((~is_split).sum())
        probes.append(chosen)
        children.append(np.where(is_split, node_count + first_child, -1 - leaf))
        leaves[rows] = leaf[nodes]
        going = is_split[nodes]
        rows, nodes, width = rows[going], nodes[going], 2 * int(is_split.sum())
        if not width:
            break
        is_above = read_probes(*grids, pixels, rows, chosen[:, None].copy(), nodes)[:, 0] > chosen[nodes, 3]
        nodes = first_child[nodes] + is_above
    return Tree(np.concatenate(probes), np.concatenate(children), leaves)


def _random_probes(nodes: int, growth: Growth, random: np.random.Generator) -> Array:
    size = nodes, PROBES_TRIED
    radii, angles = growth.aperture * random.random(size), random.uniform(0, 2 * np.pi, size)
    # Coarser further out, where an error in the pixel's normal moves a probe most.
    grids = np.clip(np.log2(radii / 6 + 1e-3) + random.uniform(0, 1.2, size), 0, GRIDS - 1).astype(int)
    is_colour = random.random(size) < COLOUR_SHARE
    colours = ORIENTATIONS + random.integers(0, CHANNELS - ORIENTATIONS, size) * growth.uses_colour
    is_relative = is_colour & (random.random(size) < (0.6 if growth.uses_colour else 1))
    channels = np.where(is_colour, colours, random.integers(0, ORIENTATIONS, size))
    codes = 16 * np.where(is_colour, np.maximum(grids - 1, 0), grids) + channels + RELATIVE * is_relative
    return np.dstack([radii * np.cos(angles), radii * np.sin(angles), codes, 0 * radii]).astype(np.float32)


@occasional_kernel
def _best_splits(values: Array, classes: Array, ends: Array, draws: Array) -> tuple[Array, Array]:
    """Each node's best probe, or -1; and its threshold, which is what some pixel of the node reads."""
    best, thresholds = np.full(len(ends), -1), np.zeros(len(ends), np.float32)
    numbers = np.arange(2 * PIXELS_JUDGING[1])
    x_log_x = numbers * np.log(np.maximum(numbers, 1))
    local = np.full(classes.max() + 1 if len(classes) else 1, -1)
    above, sizes = (
        np.empty((len(numbers), PROBES_TRIED), np.int16),
        np.empty(len(numbers), np.int64),
    )
    cuts, start = np.empty(PROBES_TRIED, np.int16), 0
    for node in range(len(ends)):
        end, kinds = ends[node], 0
        if end == start:
            continue
        for j in range(PROBES_TRIED):
            cuts[j] = values[start + int(draws[node, j] * (end - start)), j]
        for i in range(start, end):
            if local[classes[i]] < 0:
                local[classes[i]], above[kinds], sizes[kinds] = kinds, 0, 0
                kinds += 1
            kind = local[classes[i]]
            sizes[kind] += 1
            for j in range(PROBES_TRIED):
                above[kind, j] += values[i, j] > cuts[j]
        least = x_log_x[end - start] - 1e-6
        for kind in range(kinds):
            least -= x_log_x[sizes[kind]]
        for j in range(PROBES_TRIED):
            entropy, count = 0.0, 0
            for kind in range(kinds):
                entropy -= x_log_x[above[kind, j]] + x_log_x[sizes[kind] - above[kind, j]]
                count += above[kind, j]
            entropy += x_log_x[count] + x_log_x[end - start - count]
            if entropy < least:
                least, best[node], thresholds[node] = entropy, j, cuts[j] + 0.5
        for i in range(start, end):
            local[classes[i]] = -1
        start = end
    return best, thresholds
