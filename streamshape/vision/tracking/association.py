"""Which outline is which track, by one assignment for the whole frame; and what is remembered of each."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from streamshape.arrays import Array
from streamshape.geometry.affine import compose
from streamshape.vision.candidate import Candidate
from streamshape.vision.kernel import inlined, kernel
from streamshape.vision.traced import Traced
from streamshape.vision.tracks import KeptFit, Roster, Track, Tracks, Vector

MEMORY_SECONDS = 2.0  # for which an absent object keeps its id
MEMORY_FRAMES = 10  # and for at least this many frames, at slow rates
# The deviation of an object from where it was expected: in its own lengths, more for each frame of
# absence, and in its speed.
STRAY, STRAY_GROWTH, STRAY_PER_SPEED = 0.15, 0.03, 0.5
TURN_DEGREES, TURN_GROWTH = 10.0, 3.0
SIZE_STRAY = 0.25  # of log length
MOST_POSE_COST = 3.0  # nats, for each of turn and size: a symmetric or cut object may seem to jump in them
UNKNOWN_MOTION_COST = 5.0  # nats, for a new track that has moved by about its own length, unlike any before
NEW_TRACK_COST = 8.0
OWN_TRACK = 0.1  # the head start, over a new one too, of the track that an outline was followed from
HAS_MOVED = 3.0  # nats of movement
LOOK_STRAY = 0.6  # of the root of a level
LOOK_FADE = 0.1  # share of a track's look that each frame replaces
IN_THE_CLEAR = 5.0  # nats of movement, with which an object is neither hidden nor against another
MOST_LOOK_COSTS = {False: 2.0, True: 9.0}  # by "is in the clear", when its colours are surely its own
INERTIA = 0.6  # share of the velocity that is kept from the frame before
HIDDEN_INERTIA = 0.85  # and while it is carried through or behind something else
COASTING = 0.97  # share of it that an absent object keeps each frame
BELIEF_FADE = 0.02  # share by which belief moves, each frame, towards a lower score
ID_BLOCK = 1_000_000  # accepted and provisional tracks take their ids from alternate blocks


def associate(
    roster: Roster,
    found: Sequence[tuple[Candidate, Traced]],
    looks: Sequence[Array],
    time: float,
    frame_wh: tuple[int, int],
    is_provisional: bool,
) -> tuple[list[int], Roster]:
    """Each outline's id, and the tracks after this frame."""
    if not (found or roster.tracks):
        return [], roster
    matched = _match([candidate for candidate, _ in found], looks, roster)
    seen, issued = [], roster.issued
    for (candidate, traced), look, track in zip(found, looks, matched, strict=True):
        number = track.id if track else issued + 1 + (issued // ID_BLOCK + is_provisional) * ID_BLOCK
        issued += track is None
        seen.append(_seen(track, number, candidate, traced, look, time, keeps_fit=not is_provisional))
    ids = [track.id for track in seen]
    taken = set(ids)
    absent = [_coasted(track) for track in roster.tracks if track.id not in taken]
    absent = [track for track in absent if _is_remembered(track, time, frame_wh)]
    velocities = [track.velocity for track in seen if track.velocity]
    drift = (
        (median(x for x, _ in velocities), median(y for _, y in velocities)) if velocities else roster.drift
    )
    return ids, Roster(seen + absent, issued, drift)


def waited(tracks: Tracks, time: float) -> Tracks:
    """After a frame in which nothing changed, so that whatever was seen is still there."""

    def later(roster: Roster) -> Roster:
        aged = [_coasted(track) if track.missed else replace(track, seen_at=time) for track in roster.tracks]
        return replace(
            roster, tracks=[track for track in aged if _is_remembered(track, time, tracks.size_wh)]
        )

    accepted, provisional = later(tracks.accepted), later(tracks.provisional)
    return replace(tracks, accepted=accepted, provisional=provisional, frame=tracks.frame + 1)


def resized(tracks: Tracks, frame_wh: tuple[int, int]) -> Tracks:
    """The tracks in a frame of another size, which is taken to show the same view."""
    if tracks.size_wh == frame_wh:
        return tracks
    if tracks.size_wh == (0, 0):
        return replace(tracks, size_wh=frame_wh)
    x, y = frame_wh[0] / tracks.size_wh[0], frame_wh[1] / tracks.size_wh[1]
    matrix = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2]])

    def scaled(vector: Vector) -> Vector:
        return vector[0] * x, vector[1] * y

    def moved(track: Track) -> Track:
        return replace(
            track,
            pose=compose(matrix, track.pose),
            box=(*scaled(track.box[:2]), *scaled(track.box[2:])),
            velocity=track.velocity and scaled(track.velocity),
            coasted=scaled(track.coasted),
            fit=track.fit
            and replace(
                track.fit,
                rings=[ring * (x, y) + matrix[:, 2] for ring in track.fit.rings],
                crop_pose=compose(matrix, track.fit.crop_pose),
            ),
        )

    accepted, provisional = (
        Roster(list(map(moved, roster.tracks)), roster.issued, scaled(roster.drift))
        for roster in (tracks.accepted, tracks.provisional)
    )
    return Tracks(accepted, provisional, tracks.frame, frame_wh)


def _match(candidates: list[Candidate], looks: Sequence[Array], roster: Roster) -> list[Track | None]:
    matched: list[Track | None] = [None] * len(candidates)
    if not candidates or not roster.tracks:
        return matched
    from scipy.optimize import linear_sum_assignment  # slow to import, and single pictures never need it

    now = np.array(
        [
            (
                *_described(c),
                c.continues.track.id if c.continues else 0,
                MOST_LOOK_COSTS[c.movement > IN_THE_CLEAR],
                c.movement > IN_THE_CLEAR or c.is_carried,
            )
            for c in candidates
        ]
    )
    before = np.array(
        [
            (
                *_described(t),
                t.id,
                *t.coasted,
                *(t.velocity or roster.drift),
                t.velocity is None,
                t.missed,
            )
            for t in roster.tracks
        ]
    )
    costs = _costs(now, before, np.array(looks), np.array([track.look for track in roster.tracks]))
    for row, column in zip(*linear_sum_assignment(costs), strict=True):
        if costs[row, column] < NEW_TRACK_COST:
            matched[row] = roster.tracks[column]
    return matched


def _described(thing: Candidate | Track) -> tuple[float, ...]:
    """Its model, shape and side, centre, length, scale and turn."""
    (a, b, _), (c, d, _) = thing.pose.tolist()
    x0, y0, x1, y1 = thing.box
    area = a * d - b * c
    length, turn = max(x1 - x0, y1 - y0, 1), math.degrees(math.atan2(-b, d))
    return (
        thing.model,
        2 * thing.shape + (area < 0),
        (x0 + x1) / 2,
        (y0 + y1) / 2,
        length,
        abs(area) ** 0.5,
        turn,
    )


@kernel
def _costs(now: Array, before: Array, looks: Array, known: Array) -> Array:
    """Nats, for each outline and track: the first is the second, moved on."""
    costs = np.empty((len(now), len(before)))
    for j in range(len(before)):
        model, variant, x, y, length, scale, turn, number, coasted_x, coasted_y, vx, vy, is_new, missed = (
            before[j]
        )
        absence = min(missed, 30)
        stray = length * (STRAY + STRAY_GROWTH * absence)
        moving = stray + STRAY_PER_SPEED * np.sqrt(vx * vx + vy * vy)
        for i in range(len(now)):
            dx, dy = now[i, 2] - x - coasted_x, now[i, 3] - y - coasted_y
            cost = 0.5 * ((dx - vx) ** 2 + (dy - vy) ** 2) / moving**2
            # Two that have met may have been taken for each other, which shows once they are in the clear.
            if is_new or now[i, 9]:
                still = 0.5 * (dx * dx + dy * dy)
                cost = min(cost, still / stray**2, UNKNOWN_MOTION_COST + still / length**2)
            if now[i, 0] == model and cost < NEW_TRACK_COST:
                if now[i, 1] == variant:
                    turned = ((now[i, 6] - turn + 180) % 360 - 180) / (TURN_DEGREES + TURN_GROWTH * absence)
                    grown = np.log((now[i, 5] + 1e-9) / (scale + 1e-9)) / SIZE_STRAY
                else:
                    turned, grown = 1.0, np.log(now[i, 4] / length) / SIZE_STRAY
                cost += min(0.5 * turned**2, MOST_POSE_COST) + min(0.5 * grown**2, MOST_POSE_COST)
                cost += min(0.5 * _unlikeness(looks[i], known[j]) / LOOK_STRAY**2, now[i, 8])
            else:
                cost = NEW_TRACK_COST
            costs[i, j] = min(cost, NEW_TRACK_COST) - OWN_TRACK * (now[i, 7] == number)
    return costs


@inlined
def _unlikeness(look: Array, other: Array) -> float:
    """The mean square difference, with half of any change of brightness put down to the light."""
    total = squares = 0.0
    for at in range(len(look)):
        total, squares = total + look[at] - other[at], squares + (look[at] - other[at]) ** 2
    return squares / len(look) - 0.5 * (total / len(look)) ** 2


def _seen(
    track: Track | None,
    number: int,
    candidate: Candidate,
    traced: Traced,
    look: Array,
    time: float,
    keeps_fit: bool,
) -> Track:
    """The track, or a new one, after this outline of it."""
    velocity, belief, fit = None, candidate.own_odds, candidate.fit
    is_clear = candidate.movement > IN_THE_CLEAR or not candidate.is_carried
    if track is not None:
        velocity, belief = track.velocity, max(belief, track.belief + BELIEF_FADE * (belief - track.belief))
        # Slowly where it is quite another look, as the track may be on the wrong object for now.
        change = look - track.look
        fade = LOOK_FADE * is_clear / (1 + float(change @ change) / len(look) / (3 * LOOK_STRAY) ** 2) ** 2
        look = track.look + np.float32(fade) * change
        # Another shape has another box, so the change of centre would not be motion.
        if track.shape == candidate.shape or candidate.solid:
            old, new, frames = track.box, candidate.box, track.missed + 1
            x, y = ((new[n] + new[n + 2] - old[n] - old[n + 2]) / (2 * frames) for n in (0, 1))
            before = velocity or (x, y)
            inertia = INERTIA if is_clear else HIDDEN_INERTIA
            velocity = x + inertia * (before[0] - x), y + inertia * (before[1] - y)
    kept = None
    if fit and keeps_fit:
        own = candidate.coverage, candidate.odds, candidate.age, traced.rings, traced.fit_error
        kept = KeptFit(fit.bending, fit.support, *own, fit.crop.image, fit.crop.pose)
    pose = candidate.pose if fit or candidate.is_carried else traced.pose
    return Track(
        number,
        candidate.model,
        candidate.shape,
        pose,
        candidate.box,
        belief,
        time,
        look,
        velocity,
        fit=kept,
        solid_pose=candidate.solid.pose if candidate.solid else None,
        has_moved=candidate.movement > HAS_MOVED or bool(track and track.has_moved),
    )


def _coasted(track: Track) -> Track:
    x, y = track.velocity or (0.0, 0.0)
    return replace(
        track,
        missed=track.missed + 1,
        coasted=(track.coasted[0] + x, track.coasted[1] + y),
        velocity=track.velocity and (COASTING * x, COASTING * y),
    )


def _is_remembered(track: Track, time: float, frame_wh: tuple[int, int]) -> bool:
    """A track that has left the frame is over."""
    (x0, y0, x1, y1), (x, y) = track.box, track.coasted
    is_in_frame = x1 + x > 0 and y1 + y > 0 and x0 + x < frame_wh[0] and y0 + y < frame_wh[1]
    return is_in_frame and (abs(time - track.seen_at) < MEMORY_SECONDS or track.missed < MEMORY_FRAMES)
