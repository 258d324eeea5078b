"""From the cascade's votes to scored alignments."""

import math

import numpy as np

from streamshape.vision.alignment.align import align
from streamshape.vision.candidate import POOR_GUESSES, SETTLED_COVERAGE, Candidate, Target, judge_alignments
from streamshape.vision.proposal.gate import Ambiguity
from streamshape.vision.proposal.sizes import CASCADE_SIZES
from streamshape.vision.proposal.votes import Tally, guess_poses, without_side_lobes
from streamshape.vision.refinement.placing import WELL_PLACED, exact_poses
from streamshape.vision.refinement.tracing import reading_step

SIZE_SLACK = 0.7  # of the least size sought, for the error of a guess
POOR_VOTES = 0.1  # of the limit: the fewest that a low threshold asks for
EXACT_NATS = 2.0
_BATCH = 64  # guesses that are aligned together, few enough for their profiles to stay in the cache


def align_votes(target: Target, tallies: list[Tally], ambiguity: Ambiguity) -> list[Candidate]:
    """Every peak that has more votes than clutter is aligned, however many there are."""
    model, voting = target.model, target.model.voting
    if not (voting and tallies):
        return []
    limits, guesses = [], []
    for tally in tallies:
        is_small = CASCADE_SIZES[0] * 2**tally.octave < target.reach * model.size_per_length
        limits.append(voting.least_votes if is_small else voting.clear_votes)
        least = limits[-1] * (POOR_VOTES if target.options.least_odds < 0 and is_small else 1)
        guesses.append(guess_poses(voting, model.options.rotation, tally, least))
    found = []
    for tally, limit, own in zip(tallies, limits, without_side_lobes(guesses), strict=True):
        if not len(own.votes):
            continue
        # A smaller guess is either not wanted, or is read better at the octave below.
        smallest = max(ambiguity.least_size, CASCADE_SIZES[0] * 2**tally.octave * bool(tally.octave))
        own = own.where(np.hypot(*own.poses[..., 0].T) > SIZE_SLACK * smallest)
        own = own.where(slice((own.votes > limit).sum() + POOR_GUESSES))
        for start in range(0, len(own.shapes), _BATCH):
            shapes, poses, votes = own.where(slice(start, start + _BATCH))
            alignments = align(voting.edge_models, model.colours, target.pyramid, tally, shapes, poses)
            for candidate, count in zip(judge_alignments(target, alignments), votes.tolist(), strict=True):
                found.append(candidate if count > limit else candidate.turned_down(math.log(count / limit)))
    return [_looked_at_closely(target, each) if model.options.rigid else each for each in found]


def _looked_at_closely(target: Target, candidate: Candidate) -> Candidate:
    """Close neighbours blur a part's surroundings, and lower its score. Its exact border settles a doubt."""
    if -EXACT_NATS < candidate.odds < 0 and candidate.coverage > SETTLED_COVERAGE and not candidate.is_poor:
        assert target.model.voting
        models, thickness = target.model.voting.edge_models, target.model.shapes[candidate.shape].thickness
        _, figures = exact_poses(
            models,
            candidate.shape,
            thickness,
            target.pyramid,
            candidate.pose[None],
            reading_step(candidate.pose),
        )
        candidate.odds += EXACT_NATS * (figures[0, 0] > WELL_PLACED)
    return candidate
