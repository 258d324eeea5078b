"""The trees of the edge-probe cascade."""

from dataclasses import dataclass

from streamshape.arrays import Array


@dataclass(frozen=True, eq=False)
class Phase:
    """One step of the cascade: binary trees of probe thresholds, whose leaves are averaged."""

    aperture: float  # pixels of the edge map
    roots: Array  # int32 (trees,)
    # float32 (nodes, 4): pixels across the edge, pixels along it, 16 * grid + channel, and the threshold.
    probes: Array
    children: Array  # int32 (nodes,): the first of a node's two; or, for a leaf, -1 less its number
    chances: Array  # float32 (leaves,) of being the object's
    cut: float  # a pixel whose mean chance is lower is clutter


@dataclass(frozen=True, eq=False)
class Ballot:
    """The cascade's last phase, whose leaves vote for a pose."""

    phase: Phase
    # float32 (leaves, VOTES_A_LEAF, 8): weight; the centre across and along the pixel's edge; the object's
    # size; twice its shape, plus 1 if mirrored; its turn from the edge; and the pixel's place on the object.
    votes: Array
    least_votes: float  # a peak with fewer is clutter
