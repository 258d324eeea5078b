"""Growing the cascade: each phase is trained on the edge pixels that those before it left ambiguous."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamshape.arrays import Array
from streamshape.learning.cascade.samples import Samples
from streamshape.learning.cascade.trees import Growth, Tree, grow_tree
from streamshape.model.types import VOTES_A_LEAF, Phase
from streamshape.vision.kernel import occasional_kernel
from streamshape.vision.proposal.cascade import chances, descend

EARLY_PHASES = ((8.0, 1, 10), (16.0, 2, 11))  # aperture in pixels of the edge map, trees and depth
OBJECT_LOSS = 0.12  # share of held-out object pixels that each may drop
HELD_OUT = 5  # one scene in this many sets the cuts
VOTING_TREES = 4
VOTING_DEPTH = 19
LEAST_VOTERS = 32  # pixels of the object in a node that is split
CLUTTER_WEIGHT = 2.0  # real frames hold more of it than these scenes
# Offsets to the centre are classed more coarsely the longer they are, beyond this many pixels.
FINE_OFFSET_PX = 14.0
CLASS_PX = 3.5
_MOST_MEMBERS = 64  # of a leaf, from which its votes are found


def grow_early_phases(
    samples: Samples,
    uses_colour: bool,
    random: np.random.Generator,
    plan: Sequence[tuple[float, int, int]] = EARLY_PHASES,
) -> tuple[list[Phase], Samples]:
    """The phases, and the samples that survive them."""
    phases = []
    for aperture, count, depth in plan:
        is_held_out = samples.pixels[:, 5] % HELD_OUT == 0
        taught, growth = samples.where(~is_held_out), Growth(aperture, depth, 50, uses_colour)
        classes = taught.is_object.astype(np.int64)
        trees = [grow_tree(taught.grids, taught.pixels, classes, growth, random) for _ in range(count)]
        phase = _joined(trees, aperture, taught.is_object)
        found = chances(phase, descend(phase, samples.grids, samples.pixels))
        own = found[is_held_out & samples.is_object]
        phases.append(
            replace(phase, cut=float(np.quantile(own, OBJECT_LOSS, method="lower")) if len(own) else 0.0)
        )
        samples = samples.where(found >= phases[-1].cut)
    return phases, samples


def grow_voting_phase(
    samples: Samples, aperture: float, uses_colour: bool, count: int, random: np.random.Generator
) -> tuple[Phase, Array]:
    """The phase, and its leaves' votes. Its classes are clutter, and cells of the offset to the centre."""
    offsets = samples.votes[:, 1:3]
    places = np.sign(offsets) * np.log1p(np.abs(offsets) / FINE_OFFSET_PX) * (FINE_OFFSET_PX / CLASS_PX)
    cells = np.round(places).astype(np.int64) + 64
    classes = (1 + cells[:, 0] * 128 + cells[:, 1]) * samples.is_object
    growth = Growth(aperture, VOTING_DEPTH, LEAST_VOTERS, uses_colour)
    trees = [grow_tree(samples.grids, samples.pixels, classes, growth, random) for _ in range(count)]
    phase, votes = _joined(trees, aperture, samples.is_object), []
    for tree in trees:
        order = random.permutation(np.flatnonzero(samples.is_object))
        order = order[np.argsort(tree.leaves[order], kind="stable")]
        ends = np.cumsum(np.bincount(tree.leaves[order], minlength=(tree.children < 0).sum()))
        votes.append(_leaf_votes(samples.votes[order], places[order].astype(np.float32), ends))
    joined = np.concatenate(votes)
    joined[..., 0] = (joined[..., 0] * phase.chances[:, None]) ** 2
    joined[joined[..., 0] < 0.004] = 0
    return phase, joined


def _joined(trees: list[Tree], aperture: float, is_object: Array) -> Phase:
    roots, children, leaf_chances, nodes, leaves = [], [], [], 0, 0
    for tree in trees:
        count = int((tree.children < 0).sum())
        on, off = (np.bincount(tree.leaves, side, count) for side in (is_object, ~is_object))
        roots.append(nodes)
        children.append(tree.children + np.where(tree.children < 0, -leaves, nodes))
        leaf_chances.append(on / (on + CLUTTER_WEIGHT * (off + 1)))
        nodes, leaves = nodes + len(tree.children), leaves + count
    return Phase(
        aperture,
        np.array(roots, np.int32),
        np.concatenate([tree.probes for tree in trees]).astype(np.float32),
        np.concatenate(children).astype(np.int32),
        np.concatenate(leaf_chances).astype(np.float32),
        0.0,
    )


@occasional_kernel
def _leaf_votes(right: Array, places: Array, ends: Array) -> Array:
    """Each leaf's densest offsets, with their shares of its pixels, and the commonest pose among each."""
    votes, start = np.zeros((len(ends), VOTES_A_LEAF, 8), np.float32), 0
    near, is_free = np.empty((_MOST_MEMBERS, _MOST_MEMBERS), np.bool_), np.empty(_MOST_MEMBERS, np.bool_)
    alike = np.empty((_MOST_MEMBERS, _MOST_MEMBERS), np.bool_)
    for leaf in range(len(ends)):
        count, own = min(ends[leaf] - start, _MOST_MEMBERS), right[start:]
        for i in range(count):
            for j in range(count):
                near[i, j] = (places[start + i, 0] - places[start + j, 0]) ** 2 + (
                    places[start + i, 1] - places[start + j, 1]
                ) ** 2 < 1
                apart = abs(own[i, 5] - own[j, 5])
                alike[i, j] = own[i, 4] == own[j, 4] and min(apart, 2 * np.pi - apart) < 0.5
        is_free[:] = True
        for k in range(VOTES_A_LEAF):
            mode, most = 0, 0
            for i in range(count):
                density = 0
                for j in range(count):
                    density += is_free[i] and is_free[j] and near[i, j]
                if density > most:
                    mode, most = i, density
            if most < 2:
                break
            typical, agreeing = 0, 0
            for i in range(count):
                density = 0
                for j in range(count):
                    density += is_free[i] and is_free[j] and near[mode, i] and near[mode, j] and alike[i, j]
                if density > agreeing:
                    typical, agreeing = i, density
            out, cos, sin = votes[leaf, k], 0.0, 0.0
            for j in range(count):
                if is_free[j] and near[mode, j]:
                    is_free[j] = False
                    for column in range(1, 4):
                        out[column] += own[j, column] / most
                    if alike[typical, j]:
                        cos, sin = cos + np.cos(own[j, 5]), sin + np.sin(own[j, 5])
                        out[6], out[7] = out[6] + own[j, 6] / agreeing, out[7] + own[j, 7] / agreeing
            out[0], out[4], out[5] = most / count, own[typical, 4], np.arctan2(sin, cos)
        start = ends[leaf]
    return votes
