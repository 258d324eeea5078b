"""From examples to a whole cascade, with the score of what it proposes."""

import cv2
import numpy as np

from streamshape.arrays import Array, Image
from streamshape.geometry.affine import compose, scale_of
from streamshape.learning.calibration.alignment_score import calibrated
from streamshape.learning.cascade.phases import VOTING_TREES, grow_early_phases, grow_voting_phase
from streamshape.learning.cascade.samples import sample_crowds
from streamshape.learning.examples.normalised import NormalisedExample
from streamshape.learning.shape.edge_models import learn_edge_models
from streamshape.learning.synthesis.crowds import CrowdMaker, Ground
from streamshape.learning.synthesis.scenes import Variation
from streamshape.model.types import ALIGNMENT_CUES, Phase, Score, Voting
from streamshape.vision.alignment.align import align
from streamshape.vision.proposal.sizes import CASCADE_SIZES, octave_of
from streamshape.vision.proposal.votes import cast_votes, guess_poses, votes_at

GROWING_SCENES = 150
SCORING_SCENES = 100
FIRST_SCENES = 30  # for the rough cascade that finds unmarked instances in the examples' photos
# Whatever has this share of the marked instance's votes, and edges along this share of it, may be another.
UNMARKED_VOTES, UNMARKED_PRESENCE = 0.25, 0.55
MOST_UNMARKED = 1000
MOST_GROUNDS = 12


def grow_gate(maker: CrowdMaker, backgrounds: list[Image], random: np.random.Generator) -> list[Phase]:
    """The early phases alone, for drawings that real objects resemble too loosely for votes."""
    grounds = _background_grounds(backgrounds)
    crowds = [maker.crowd(grounds) for _ in range(GROWING_SCENES // 2)]
    return grow_early_phases(sample_crowds(crowds, True, random), False, random)[0]


def grow_cascade(
    examples: list[NormalisedExample],
    maker: CrowdMaker,
    variation: Variation,
    backgrounds: list[Image],
    colours: Array | None,
    random: np.random.Generator,
) -> tuple[list[Phase], Voting]:
    aperture = 0.55 * np.mean(CASCADE_SIZES) * max(np.median([example.length for example in examples]), 1.3)
    edge_models, uses_colour = learn_edge_models(examples, variation), variation.keeps_colour

    def grown(grounds: list[Ground], scenes: int, trees: int) -> tuple[list[Phase], Voting]:
        samples = sample_crowds([maker.crowd(grounds) for _ in range(scenes)], False, random)
        early, left = grow_early_phases(samples, uses_colour, random)
        phase, votes = grow_voting_phase(left, float(aperture), uses_colour, trees, random)
        return early, Voting(phase, votes, 0.0, 0.0, edge_models, Score({}, 0.0))

    grounds = _background_grounds(backgrounds)
    photos = [example for example in examples if not example.example.is_drawing][:MOST_GROUNDS]
    if photos:
        _, rough = grown(grounds, FIRST_SCENES, 2)
        grounds += [_own_ground(example, rough, variation.rotation) for example in photos]
    early, voting = grown(grounds, GROWING_SCENES, VOTING_TREES)
    held_out = [maker.crowd(grounds) for _ in range(SCORING_SCENES)]
    return early, calibrated(early, voting, colours, examples, variation, held_out, random)


def _background_grounds(backgrounds: list[Image]) -> list[Ground]:
    chosen = backgrounds[:: 1 + len(backgrounds) // MOST_GROUNDS]
    return [Ground(picture, np.zeros(picture.shape[:2], bool), None) for picture in chosen]


def _own_ground(example: NormalisedExample, voting: Voting, rotation: float) -> Ground:
    """Its photo. People mark one instance among many, so whatever resembles it is not taken for clutter."""
    taught, pose = example.example, compose(example.to_picture, example.to_crop)
    size, pyramid = scale_of(pose), example.pyramid
    octaves = range(max(octave_of(size) - 1, 0), octave_of(size) + 2)
    tallies = [cast_votes(voting, pyramid, octave, pyramid.edge_pixels(octave)) for octave in octaves]
    own = max(votes_at(tally, pose[None])[0] for tally in tallies)
    unknown = (taught.mask if taught.others is None else taught.mask | taught.others).astype(np.uint8)
    unlimited = voting.edge_models.of_any_size()
    for tally in tallies:
        guesses = guess_poses(voting, rotation, tally, max(UNMARKED_VOTES * own, 0.1)).where(
            slice(MOST_UNMARKED)
        )
        found = align(unlimited, None, pyramid, tally, guesses.shapes, guesses.poses)
        for border in found.borders[found.cues[:, ALIGNMENT_CUES.index("presence")] > UNMARKED_PRESENCE]:
            cv2.fillConvexPoly(unknown, cv2.convexHull(border[:, :2].astype(np.int32)), (1,))
    brush = np.ones((2 * round(0.08 * size) + 3,) * 2, np.uint8)
    return Ground(taught.picture, cv2.dilate(unknown, brush) > 0, size)
