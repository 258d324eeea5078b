"""Carrying a track into the next frame by optical flow, and refitting it there if it has changed."""

import cv2
import numpy as np

from streamshape.arrays import Affine, Array, Image, Points
from streamshape.geometry.affine import compose, invert, transform
from streamshape.model.types import Model
from streamshape.vision.features.profiles import changed_share
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.kernel import f32
from streamshape.vision.registration.deformation import bend, complete_shifts, fit_affine
from streamshape.vision.registration.fit import Crop, Registration, refit
from streamshape.vision.scoring.candidate import Candidate, Followed, judge
from streamshape.vision.scoring.colour_cues import likeness
from streamshape.vision.tracking.tracks import Track

CONFIRMED_ODDS = 1.0  # of a refit, on its own frame's evidence
FLOW_WINDOW_PX = 9
FLOW_TOLERANCE_PX = 1.0
FLOW_STIFFNESS = 0.02
FLOW_TRUST = 0.5
BENDING_KEPT = 0.8  # from one frame to the next; the rest relaxes to the taught shape
FLOW_ERROR = 12.0  # grey levels at which a point's flow counts half
# An object keeps its last fit and score while its pixels only move.
CHANGE_LEVELS = 12.0  # in any channel
# Of the points on and inside the outline, by "is pliable": there, a few may be a limb that moves.
CHANGED_SHARE = {True: 0.04, False: 0.15}
OLDEST_FIT = 5  # frames
CONTINUITY = (0.4, 0.7)  # likeness to the last frame: from another thing to the same
# Nats that a track's past adds to a frame's own evidence. One that was never convincing gets little.
CREDIT_AT_BIRTH = 2.5
MOST_CREDIT = 6.0
CREDIT_FRAMES = 3  # of absence, after which the object must prove itself afresh
_STILL = np.eye(2, 3)
_EVERY_WAY = np.array([1, 0, 1], f32)
_FLOW_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05)


def follow(model: Model, pyramid: Pyramid, track: Track) -> Followed:
    """Its velocity, then optical flow, then a refit: the first that explains the object's pixels serves."""
    shape = model.shapes[track.shape]
    guess = track.crop_pose.copy()
    guess[:, 2] += track.velocity + track.coasted
    at_guess, to_crop = pyramid.crop(guess, shape.size_wh), invert(track.crop_pose)
    own_to_crop = compose(to_crop, track.pose)
    watched = bend(shape.watched_points, shape.landmarks, track.bending, own_to_crop)
    may_keep_fit = not track.missed and track.age < OLDEST_FIT and track.odds > CONFIRMED_ODDS
    earned = min(max(track.belief, 0) + CREDIT_AT_BIRTH, MOST_CREDIT) * (track.missed <= CREDIT_FRAMES)

    def only_moved(motion: Affine) -> Followed | None:
        if (
            not may_keep_fit
            or changed_share(track.crop, at_guess, watched, motion, CHANGE_LEVELS)
            > CHANGED_SHARE[model.pliable]
        ):
            return None
        crop = Crop(compose(guess, motion), track.crop)
        fit = Registration(shape, crop, own_to_crop, track.bending, track.support)
        carried = [transform(compose(crop.pose, to_crop), ring) for ring in track.rings if model.pliable]
        return Followed(
            track, Candidate(track.shape, fit, track.cues, track.odds, track.age + 1), carried, earned
        )

    if followed := only_moved(_STILL):
        return followed

    points = bend(shape.flow_points, shape.landmarks, track.bending, own_to_crop)
    shifts, certainty = _flow(track.crop, at_guess, points)
    motion = fit_affine(points, shifts, certainty, FLOW_TOLERANCE_PX, FLOW_STIFFNESS)
    if followed := only_moved(motion):
        return followed

    to_frame, carried = compose(guess, motion), []
    if model.pliable:
        rest = complete_shifts(points, shifts, certainty, motion, FLOW_TRUST)
        carried = [bend(transform(to_crop, ring).astype(f32), points, rest, to_frame) for ring in track.rings]
    crop = Crop.at(pyramid, compose(to_frame, own_to_crop), shape.size_wh)
    candidate = judge(model, pyramid, track.shape, refit(shape, crop, track.bending * f32(BENDING_KEPT)))
    now, then = (bend(shape.inside, shape.landmarks, track.bending, m) for m in (_STILL, own_to_crop))
    continuity = float(np.interp(likeness(crop.image, now, track.crop, then), CONTINUITY, (0, 1)))
    return Followed(track, candidate, carried, earned * continuity)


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
