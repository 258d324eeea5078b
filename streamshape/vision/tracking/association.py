"""Which outline is which track, and what is remembered of each."""

import math
from dataclasses import replace

import numpy as np

from streamshape.arrays import Array
from streamshape.vision.refinement.tracing import Traced
from streamshape.vision.scoring.candidate import Sighting
from streamshape.vision.tracking.tracks import Track

MEMORY_SECONDS = 2.0  # for which an absent object keeps its id
MEMORY_FRAMES = 10  # and for at least this many frames, at slow rates
REACH = 0.6  # of its size: how far from where it was expected an object is still the same one
REACH_GROWTH = 0.1  # more, for each frame of absence
OWN_TRACK = 0.05  # in the same unit: the head start of the track that an outline was followed from
INERTIA = 0.4  # share of the velocity that is kept from the frame before
COASTING = 0.97  # share of it that an absent object keeps each frame
BELIEF_FADE = 0.02  # share by which belief moves, each frame, towards a lower score


def match_tracks(winners: list[Sighting], tracks: list[Track]) -> list[Track | None]:
    """The track of each winner, if it has one. Motion decides, so that like objects may cross."""
    options = []
    boxes = [
        (track.box.reshape(2, 2) + (track.velocity + track.coasted)).ravel().tolist() for track in tracks
    ]
    for number, winner in enumerate(winners):
        box = winner.candidate.box.tolist()
        for track, expected in zip(tracks, boxes, strict=True):
            if track.model == winner.model:
                gap = math.dist(expected, box) / 2 / max(box[2] - box[0], box[3] - box[1], 1)
                is_own = winner.followed is not None and winner.followed.track is track
                if is_own or gap < REACH + REACH_GROWTH * track.missed:
                    options.append((gap - OWN_TRACK * is_own, number, track))
    matched: list[Track | None] = [None] * len(winners)
    for _, number, track in sorted(options, key=lambda option: option[0]):
        if matched[number] is None and not any(track is taken for taken in matched):
            matched[number] = track
    return matched


def seen(track: Track | None, number: int, sighting: Sighting, traced: Traced, time: float) -> Track:
    """The track, or a new one, after this sighting of it."""
    candidate, fit = sighting.candidate, sighting.candidate.fit
    velocity, belief = np.zeros(2), candidate.odds
    if track is not None:
        moved = (_centre(candidate.box) - _centre(track.box)) / (track.missed + 1)
        # Another shape has another box, so the change of centre would not be motion.
        velocity = (
            INERTIA * track.velocity + (1 - INERTIA) * moved
            if track.shape == candidate.shape
            else track.velocity
        )
        belief = max(belief, track.belief + BELIEF_FADE * (belief - track.belief))
    return Track(
        id=number,
        model=sighting.model,
        shape=candidate.shape,
        pose=fit.pose,
        bending=fit.bending,
        support=fit.support,
        cues=candidate.cues,
        odds=candidate.odds,
        age=candidate.age,
        box=candidate.box,
        rings=traced.rings,
        fit_error=traced.fit_error,
        velocity=velocity,
        coasted=np.zeros(2),
        crop=fit.crop.image,
        crop_pose=fit.crop.pose,
        belief=belief,
        seen_at=time,
        missed=0,
    )


def absent(tracks: list[Track], time: float) -> list[Track]:
    """Those of the unseen tracks that are still remembered."""
    return [
        replace(
            track,
            missed=track.missed + 1,
            coasted=track.coasted + track.velocity,
            velocity=COASTING * track.velocity,
        )
        for track in tracks
        if abs(time - track.seen_at) < MEMORY_SECONDS or track.missed < MEMORY_FRAMES
    ]


def _centre(box: Array) -> Array:
    return (box[:2] + box[2:]) / 2
