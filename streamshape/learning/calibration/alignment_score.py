"""Learning what an alignment's score means, from held-out scenes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from streamshape.arrays import Array, Image
from streamshape.geometry.affine import compose, invert, scale_of, transform
from streamshape.learning.calibration.weights import fit_score
from streamshape.learning.examples.normalised import NormalisedExample
from streamshape.learning.synthesis.clutter import clutter_photos
from streamshape.learning.synthesis.crowds import LEAST_VISIBLE, UNKNOWN, Crowd
from streamshape.learning.synthesis.scenes import Variation
from streamshape.model.types import ALIGNMENT_CUES, EdgeModels, Phase, Score, Voting
from streamshape.vision.alignment.align import Alignments, align
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.proposal.gate import sift
from streamshape.vision.proposal.sizes import octave_of
from streamshape.vision.proposal.votes import Tally, cast_votes, guess_poses, without_side_lobes

GUESSES_A_SCENE = 64
# By "is rigid": how near the true outline a point must lie, in sizes; and the shares of such points from
# surely wrong to surely right.
NEARNESS = {True: (0.05, 0.65, 0.85), False: (0.08, 0.55, 0.85)}
RIDGE = 0.001
CLUTTER_OCTAVES = (0, 1, 2)
CLUTTER_PASSING = 1  # of the clutter photos, in which something may reach even odds
CLUTTER_STOPPED = 0.85  # share of the clutter photos that have no peak as high as a clear instance's
CLEAR_MARGIN = 1.5  # and at least this many times the limit
MOST_LOST = 0.5  # share of the right alignments that stopping the others may cost
LEAST_PRESENCE = 0.72  # share of its outline that a right alignment must show, to be a sample
SYMMETRIC_MATCH = 0.5  # mean match to a part's mirror images, above which they are the part itself
DECOY_WEIGHT = 3
MISFITS_KEPT = {True: 1.0, False: 0.3}  # by "is rigid", where only the right pose will do
VOTES_LOSS = 0.25  # share of the instances found, whose votes may fall below the limit
VOTES_MARGIN = 0.7  # a factor: real instances get fewer than synthetic ones


class _Samples(NamedTuple):
    """What the search made of one scene."""

    cues: Array  # of each alignment that is known to be right or wrong
    rightness: Array  # of each of those, from 0 to 1
    votes: Array  # of each whole instance's best right guess, or 0
    mirror_matches: Array  # how well each whole mirror image was fitted


def calibrated(
    early: list[Phase],
    voting: Voting,
    colours: Array | None,
    examples: list[NormalisedExample],
    variation: Variation,
    crowds: list[Crowd],
    random: np.random.Generator,
) -> Voting:
    """The voting phase with its limits and its score."""
    distances = [_distance_from_outline(example) for example in examples]
    scenes = []
    for crowd in crowds:
        found = _search_scene(early, voting, colours, variation.rotation, crowd)
        if found and crowd.instances:
            matches = _matches(found[0], crowd, examples, distances, variation.decoys)
            scenes.append(_samples(*found, matches, voting, crowd, MISFITS_KEPT[variation.decoys], random))
    samples = _Samples(*map(np.concatenate, zip(*scenes, strict=True)))
    votes = samples.votes[samples.votes > 0]
    least = float(VOTES_MARGIN * np.quantile(votes, VOTES_LOSS)) if len(votes) else 1.0
    voting, photos = replace(voting, least_votes=least), clutter_photos()
    clutter = [_search_clutter(early, voting, colours, variation.rotation, photo) for photo in photos]
    peaks = [_tally(early, voting, Pyramid(photo), 1).totals.max() for photo in photos]
    clear = float(max(CLEAR_MARGIN * least, np.quantile(peaks, CLUTTER_STOPPED)))
    return replace(voting, clear_votes=clear, score=_fitted_score(samples, clutter))


def _search_scene(
    early: list[Phase], voting: Voting, colours: Array | None, rotation: float, crowd: Crowd
) -> tuple[Alignments, Array] | None:
    """The likeliest guesses, aligned, and the votes for each; or None if there is no guess."""
    tally = _tally(early, voting, pyramid := Pyramid(crowd.picture), crowd.octave)
    guesses = without_side_lobes([guess_poses(voting, rotation, tally, 0.1)])[0].where(slice(GUESSES_A_SCENE))
    if not len(guesses.shapes):
        return None
    models = _shrunk(voting.edge_models, crowd.shrink)
    return align(models, colours, pyramid, tally, guesses.shapes, guesses.poses), guesses.votes


def _samples(
    found: Alignments,
    votes: Array,
    matches: Array,
    voting: Voting,
    crowd: Crowd,
    misfits_kept: float,
    random: np.random.Generator,
) -> _Samples:
    rightness, is_hidden = matches.max(1), crowd.visible < LEAST_VISIBLE
    is_real = np.array([not instance.is_decoy for instance in crowd.instances])
    is_mirrored = np.array([np.linalg.det(instance.pose[:, :2]) < 0 for instance in crowd.instances])
    is_unknown = ((_owners(crowd, found.borders[..., :2]) == UNKNOWN).mean(1) > 0.4) & (rightness < 0.5)
    is_known = ~is_unknown & (matches[:, is_hidden].max(1, initial=0) == 0)
    inside = voting.edge_models.inside[found.shapes] @ found.poses[..., :2].swapaxes(1, 2)
    owners = _owners(crowd, inside + found.poses[:, None, :, 2])
    on_real, on_decoy = (np.append(own, [False, False])[owners].mean(1) for own in (is_real, ~is_real))
    # A poor fit to a real instance is no sample of clutter, and the score must not learn to split hairs.
    is_known &= (rightness > 0.5) | (on_real < 0.6) | (random.random(len(on_real)) < misfits_kept)
    rows = np.flatnonzero(is_known).repeat(np.where(on_decoy > 0.5, DECOY_WEIGHT, 1)[is_known])
    return _Samples(
        found.cues[rows],
        rightness[rows],
        ((matches > 0.5) * votes[:, None]).max(0)[is_real & ~is_hidden],
        matches.max(0)[~is_real & is_mirrored & ~is_hidden],
    )


def _fitted_score(samples: _Samples, clutter: list[Array]) -> Score:
    cues = np.concatenate([samples.cues, *clutter])
    right = np.append(samples.rightness, np.zeros(len(cues) - len(samples.cues)))
    if not len(samples.mirror_matches) or samples.mirror_matches.mean() < SYMMETRIC_MATCH:
        # A mirror image fits as well as an instance that hardly shows, so such a one is no sample.
        is_shown = (right == 0) | (cues[:, ALIGNMENT_CUES.index("presence")] > LEAST_PRESENCE)
        cues, right = cues[is_shown], right[is_shown]
    score = fit_score(ALIGNMENT_CUES, cues, right, RIDGE)
    # Real frames hold far more clutter for each object than these scenes.
    worst = sorted(score.odds(own, ALIGNMENT_CUES).max(initial=0) for own in clutter)[-1 - CLUTTER_PASSING]
    real = score.odds(cues[right > 0.5], ALIGNMENT_CUES)
    excess = max(min(worst, np.quantile(real, MOST_LOST) if len(real) else 0), 0)
    return replace(score, bias=score.bias - float(excess))


def _search_clutter(
    early: list[Phase], voting: Voting, colours: Array | None, rotation: float, photo: Image
) -> Array:
    """The cues of the likeliest guesses in a photo of nothing in particular."""
    pyramid, cues = Pyramid(photo), []
    own_octave = octave_of(voting.edge_models.taught_sizes[0])
    for octave in CLUTTER_OCTAVES:
        tally = _tally(early, voting, pyramid, octave)
        guesses = without_side_lobes([guess_poses(voting, rotation, tally, voting.least_votes)])[0].where(
            slice(GUESSES_A_SCENE >> octave)
        )
        models = _shrunk(voting.edge_models, 2.0 ** (own_octave - octave))
        cues.append(align(models, colours, pyramid, tally, guesses.shapes, guesses.poses).cues)
    return np.concatenate(cues)


def _shrunk(models: EdgeModels, shrink: float) -> EdgeModels:
    """For a picture that stands for a frame `shrink` times as large."""
    return replace(models, size_limits=models.size_limits / shrink)


def _tally(early: list[Phase], voting: Voting, pyramid: Pyramid, octave: int) -> Tally:
    return cast_votes(voting, pyramid, octave, sift(early, pyramid, octave)[-1])


def _owners(crowd: Crowd, places: Array) -> Array:
    columns, rows = np.clip(places + 0.5, 0, len(crowd.owners) - 1).astype(int).transpose(2, 0, 1)
    return crowd.owners[rows, columns]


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
        is_near = distance[rows, columns] < max(nearness, 1.5 / size) * example.size
        matches[near, number] = np.interp(is_near.mean(1), shares, (0, 1))
    return matches
