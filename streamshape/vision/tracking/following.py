"""Carrying tracks into the next frame: by alignment, or by optical flow and a refit without the MRF."""

from dataclasses import replace

import cv2
import numpy as np

from streamshape.arrays import Affine, Array, Image, Points
from streamshape.geometry.affine import compose, compose_each, invert, scale_of, transform
from streamshape.vision.alignment.align import align
from streamshape.vision.candidate import (
    CONFIRMED_ODDS,
    Candidate,
    Continuation,
    Target,
    judge_alignments,
    judge_registration,
)
from streamshape.vision.features.profiles import changed_share
from streamshape.vision.kernel import f32
from streamshape.vision.proposal.sizes import octave_of
from streamshape.vision.proposal.votes import Poll
from streamshape.vision.registration.deformation import bend, complete_shifts, fit_affine
from streamshape.vision.registration.fit import Crop, Registration, refit
from streamshape.vision.scoring.colour_cues import likeness, tones_at
from streamshape.vision.tracks import KeptFit, Track

FLOW_WINDOW_PX = 9
FLOW_TOLERANCE_PX = 1.0
FLOW_STIFFNESS = 0.02
FLOW_TRUST = 0.5
BENDING_KEPT = 0.8  # from one frame to the next; the rest relaxes to the taught shape
FLOW_ERROR = 12.0  # grey levels at which a point's flow counts half
# An object keeps its last fit and score while its pixels only move.
CHANGE_LEVELS = 12.0  # in any channel
# Of the points on and inside the outline, by "is deformable": there, a few may be a limb that moves.
CHANGED_SHARE = {True: 0.04, False: 0.15}
OLDEST_FIT = 5  # frames
CONTINUITY = (0.4, 0.7)  # likeness to the last frame: from another thing to the same
# Log-odds that a track's past adds to a frame's own evidence. One that was never convincing gets little.
CREDIT_AT_BIRTH = 2.5
MOST_CREDIT = 6.0
CREDIT_FRAMES = 3  # of absence, after which the object must prove itself afresh
_STILL = np.eye(2, 3)
_EVERY_WAY = np.array([1, 0, 1], f32)
_FLOW_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05)


def refit_all(target: Target, tracks: list[Track]) -> list[Candidate]:
    """Those of the tracks that were registered, each fitted where it is expected."""
    return [_refit(target, track, track.fit) for track in tracks if track.fit]


def realign(target: Target, tracks: list[Track], poll: Poll) -> list[Candidate]:
    """Tracks for which alignment sufficed, each aligned where it is expected."""
    model, found = target.model, []
    if not (tracks and poll.octaves and model.voting):
        return []
    models, shapes = model.voting.edge_models, np.array([track.shape for track in tracks])
    models = replace(models, slips=models.slips[:, :1])  # a slip would flip a symmetric part's angle
    poses = compose_each(np.array([track.expected(track.pose) for track in tracks]), models.to_crop[shapes])
    octaves = [min(max(octave_of(scale_of(pose)), poll.octaves[0]), poll.octaves[-1]) for pose in poses]
    for octave in sorted(set(octaves)):
        chosen, tally = [n for n, own in enumerate(octaves) if own == octave], poll.tally(octave)
        alignments = align(models, model.colours, target.pyramid, tally, shapes[chosen], poses[chosen])
        for n, candidate in zip(chosen, judge_alignments(target, alignments), strict=True):
            # Nothing says that it looks as it did, so its past counts for no more than a new track's.
            candidate.credit = min(_earned_credit(tracks[n]), CREDIT_AT_BIRTH)
            candidate.continues = Continuation(tracks[n], [], candidate.credit)
            found.append(candidate)
    return found


def _earned_credit(track: Track) -> float:
    return min(max(track.belief, 0) + CREDIT_AT_BIRTH, MOST_CREDIT) * (track.missed <= CREDIT_FRAMES)


def _refit(target: Target, track: Track, kept: KeptFit) -> Candidate:
    """Its velocity, then optical flow, then a refit: the first that explains the object's pixels serves."""
    model, pyramid = target.model, target.pyramid
    shape, guess = model.shapes[track.shape], track.expected(kept.crop_pose)
    at_guess, to_crop = pyramid.crop(guess, shape.size_wh), invert(kept.crop_pose)
    own_to_crop = compose(to_crop, track.pose)
    watched = bend(shape.watched_points, shape.landmarks, kept.bending, own_to_crop)
    may_keep_fit = not track.missed and kept.age < OLDEST_FIT and kept.odds > CONFIRMED_ODDS
    earned = _earned_credit(track)

    def only_moved(motion: Affine) -> Candidate | None:
        if (
            not may_keep_fit
            or changed_share(kept.crop, at_guess, watched, motion, CHANGE_LEVELS)
            > CHANGED_SHARE[model.deformable]
        ):
            return None
        crop = Crop(compose(guess, motion), kept.crop)
        fit = Registration(shape, crop, own_to_crop, kept.bending, kept.support)
        carried = [transform(compose(crop.pose, to_crop), ring) for ring in kept.rings if model.deformable]
        own = fit.pose, tuple(fit.box.tolist()), kept.odds, kept.coverage
        past = Continuation(track, carried, earned)
        return Candidate(
            target.number, track.shape, *own, fit=fit, age=kept.age + 1, continues=past, credit=earned
        )

    if followed := only_moved(_STILL):
        return followed

    points = bend(shape.flow_points, shape.landmarks, kept.bending, own_to_crop)
    shifts, certainty = _flow(kept.crop, at_guess, points)
    motion = fit_affine(points, shifts, certainty, FLOW_TOLERANCE_PX, FLOW_STIFFNESS)
    if followed := only_moved(motion):
        return followed

    to_frame, carried = compose(guess, motion), []
    if model.deformable:
        rest = complete_shifts(points, shifts, certainty, motion, FLOW_TRUST)
        carried = [bend(transform(to_crop, ring).astype(f32), points, rest, to_frame) for ring in kept.rings]
    crop = Crop.at(pyramid, compose(to_frame, own_to_crop), shape.size_wh)
    fit = refit(model, shape, crop, kept.bending * f32(BENDING_KEPT))
    candidate = judge_registration(target, track.shape, fit)
    now, then = (
        tones_at(image, bend(shape.inside, shape.landmarks, kept.bending, matrix))
        for image, matrix in ((crop.image, _STILL), (kept.crop, own_to_crop))
    )
    candidate.credit = earned * float(np.interp(likeness(now, then), CONTINUITY, (0, 1)))
    candidate.continues = Continuation(track, carried, candidate.credit)
    return candidate


def _flow(before: Image, after: Image, points: Points) -> tuple[Array, Array]:
    """Each point's shift, and its certainty as `fit_affine` takes it."""
    first, second = (cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) for picture in (before, after))
    window = FLOW_WINDOW_PX, FLOW_WINDOW_PX
    moved, found, errors = cv2.calcOpticalFlowPyrLK(
        first, second, points, points.copy(), winSize=window, maxLevel=2, criteria=_FLOW_STOP
    )
    # A lost point's place and error are undefined.
    weights = 1 / (1 + (np.where(found, errors, f32(np.inf)) / f32(FLOW_ERROR)) ** 2)
    return np.where(found, moved - points, f32(0)), weights * _EVERY_WAY
