"""Learning what an alignment's score means, from held-out scenes."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from streamshape.arrays import Array
from streamshape.geometry.affine import compose, invert, scale_of, transform
from streamshape.learning.calibration.weights import fit_score
from streamshape.learning.examples.normalised import NormalisedExample
from streamshape.learning.synthesis.crowds import LEAST_VISIBLE, UNKNOWN, Crowd
from streamshape.learning.synthesis.scenes import Variation
from streamshape.model.types import ALIGNMENT_CUES, Phase, Voting
from streamshape.vision.alignment.align import Alignments, align
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.proposal.cascade import survivors
from streamshape.vision.proposal.votes import vote

GUESSES_A_SCENE = 64
# By "is rigid": how near the true outline a point must lie, in sizes; and the shares of such points from
# surely wrong to surely right.
NEARNESS = {True: (0.035, 0.7, 0.92), False: (0.08, 0.55, 0.85)}
VOTES_LOSS = 0.05  # share of the instances found, whose votes may fall below the limit
VOTES_MARGIN = 0.4  # a factor: real instances get fewer than synthetic ones
DEBUG: dict = {}


def calibrated(
    early: list[Phase],
    voting: Voting,
    colours: Array | None,
    examples: list[NormalisedExample],
    variation: Variation,
    crowds: list[Crowd],
    random: np.random.Generator,
) -> Voting:
    """The voting phase with its limit and its score."""
    distances = [_distance_from_outline(example) for example in examples]
    cues, rightness, votes, best_votes = [], [], [], []
    for crowd in crowds:
        pyramid, octave = Pyramid(crowd.picture), crowd.octave
        pixels = survivors(early, pyramid.grids(octave), pyramid.edge_pixels(octave))[-1]
        guesses = vote(voting, variation.rotation, pyramid, octave, pixels, 0.03)
        guesses = guesses.where(np.argsort(-guesses.votes, kind="stable")[:GUESSES_A_SCENE])
        if not len(guesses.shapes) or not crowd.instances:
            continue
        found = align(voting.edge_models, colours, pyramid, octave, guesses.shapes, guesses.poses)
        matches = _matches(found, crowd, examples, distances, variation.decoys)
        is_hidden = crowd.visible < LEAST_VISIBLE
        columns, rows = (
            np.clip(found.borders[..., :2] + 0.5, 0, len(crowd.owners) - 1).astype(int).transpose(2, 0, 1)
        )
        is_unknown = ((crowd.owners[rows, columns] == UNKNOWN).mean(1) > 0.4) & (matches.max(1) < 0.5)
        is_known = ~is_unknown & (matches[:, is_hidden].max(1, initial=0) == 0)
        cues.append(found.cues[is_known])
        rightness.append(matches.max(1)[is_known])
        votes.append(guesses.votes[is_known])
        is_whole = ~is_hidden & ~np.array([instance.is_decoy for instance in crowd.instances])
        best_votes.append(((matches > 0.5) * guesses.votes[:, None]).max(0)[is_whole])
    found_votes = np.concatenate(best_votes)
    DEBUG.update(
        cues=np.concatenate(cues),
        right=np.concatenate(rightness),
        votes=np.concatenate(votes),
        best=found_votes,
    )
    least = VOTES_MARGIN * np.quantile(found_votes[found_votes > 0], VOTES_LOSS) if found_votes.any() else 1.0
    score = fit_score(ALIGNMENT_CUES, np.concatenate(cues), np.concatenate(rightness), ridge=0.002)
    return replace(voting, least_votes=float(least), score=score)


def _distance_from_outline(example: NormalisedExample) -> Array:
    return ndimage.distance_transform_edt(example.mask) + ndimage.distance_transform_edt(~example.mask) - 0.5


def _matches(
    found: Alignments, crowd: Crowd, examples: list[NormalisedExample], distances: list[Array], is_rigid: bool
) -> Array:
    """(alignments, instances), from 0 to 1."""
    nearness, *shares = NEARNESS[is_rigid]
    matches = np.zeros((len(found.poses), len(crowd.instances)))
    for number, instance in enumerate(crowd.instances):
        example, distance, size = examples[instance.shape], distances[instance.shape], scale_of(instance.pose)
        near = np.hypot(*(found.poses[..., 2] - instance.pose[:, 2]).T) < 0.25 * size * example.length
        places = transform(compose(example.to_crop, invert(instance.pose)), found.borders[near, :, :2])
        columns, rows = np.clip(places + 0.5, 0, np.array(example.size_wh) - 1).astype(int).transpose(2, 0, 1)
        is_near = distance[rows, columns] < max(nearness, 1 / size) * example.size
        matches[near, number] = np.interp(is_near.mean(1), shares, (0, 1))
    return matches
