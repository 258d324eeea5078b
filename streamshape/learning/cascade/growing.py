"""From examples to a whole cascade, with the score of what it proposes."""

import cv2
import numpy as np

from streamshape.arrays import Array, Image
from streamshape.geometry.affine import compose, invert, scale_of, transform
from streamshape.learning.calibration.alignment_score import calibrated
from streamshape.learning.cascade.phases import VOTING_TREES, grow_early_phases, grow_voting_phase
from streamshape.learning.cascade.samples import sample_crowds
from streamshape.learning.examples.normalised import NormalisedExample
from streamshape.learning.shape.edge_models import learn_edge_models
from streamshape.learning.synthesis.crowds import CrowdMaker, Ground
from streamshape.learning.synthesis.scenes import Variation
from streamshape.model.types import Phase, Score, Voting
from streamshape.vision.proposal.sizes import CASCADE_SIZES, octave_of
from streamshape.vision.proposal.votes import vote

GROWING_SCENES = 160
SCORING_SCENES = 120
FIRST_SCENES = 48  # for the rough cascade that finds unmarked instances in the examples' photos
UNMARKED_VOTES = 0.2  # of the marked instance's: whatever has more may be another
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
    edge_models, uses_colour = learn_edge_models(examples, variation.rotation), variation.keeps_colour

    def grown(grounds: list[Ground], scenes: int, trees: int) -> tuple[list[Phase], Voting]:
        samples = sample_crowds([maker.crowd(grounds) for _ in range(scenes)], False, random)
        early, left = grow_early_phases(samples, uses_colour, random)
        phase, votes = grow_voting_phase(left, float(aperture), uses_colour, trees, random)
        return early, Voting(phase, votes, 0.0, edge_models, Score({}, 0.0))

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
    found = [vote(voting, rotation, pyramid, octave, pyramid.edge_pixels(octave), 0.05) for octave in octaves]
    poses, votes = (np.concatenate(part) for part in list(zip(*found, strict=True))[1:])
    own = votes[np.hypot(*(poses[..., 2] - pose[:, 2]).T) < 0.3 * size].max(initial=0)
    unknown = (taught.mask if taught.others is None else taught.mask | taught.others).astype(np.uint8)
    hull = cv2.convexHull(
        transform(invert(example.to_crop), np.concatenate(example.rings)).astype(np.float32)
    )
    for other in poses[votes > UNMARKED_VOTES * own]:
        cv2.fillConvexPoly(unknown, transform(other, 1.1 * hull).astype(np.int32), (1,))
    brush = np.ones((2 * round(0.05 * size) + 3,) * 2, np.uint8)
    return Ground(taught.picture, cv2.dilate(unknown, brush) > 0, size)
