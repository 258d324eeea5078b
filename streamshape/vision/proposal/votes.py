"""The cascade's last phase: surviving edge pixels vote for the object's centre, and then for its pose."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from streamshape.arrays import Array
from streamshape.model.cascade import Ballot
from streamshape.model.types import VOTES_A_LEAF, Voting
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.kernel import f32, kernel
from streamshape.vision.proposal.cascade import descend

CELL_PX = 2  # of the accumulator
TURNS = 24  # bins
GUESSES_A_PEAK = 3
RIVAL_SHARE = 0.55  # of the votes for a peak's best turn and shape, which another guess needs
TURN_MARGIN = 15.0  # degrees beyond the rotation that was taught
SIDE_LOBE = 0.35  # of a peak: a lower one, near it, is its stray votes
LOBE = 0.6  # of the size
_BLOCK = 128  # pixels whose votes are fetched together
_BLUR = np.array([0.6, 1, 0.6], f32)


class Guesses(NamedTuple):
    """First guesses at poses. Each array has a row for each."""

    shapes: Array  # int64
    poses: Array  # float64 (n, 2, 3), from the shape's edge model to the frame
    votes: Array  # float64

    def where(self, chosen: Array | slice) -> "Guesses":
        return Guesses(self.shapes[chosen], self.poses[chosen], self.votes[chosen])


class Tally(NamedTuple):
    """The votes of one octave's pixels."""

    octave: int
    corner: tuple[int, int]
    pixels: Array
    cast: Array  # int32 (votes, 3): each one's pixel, number, and forerunner in its cell
    latest: Array  # int32 (rows, columns): each cell's last vote
    totals: Array  # float32 (rows, columns), blurred


def cast_votes(voting: Ballot, pyramid: Pyramid, octave: int, pixels: Array) -> Tally:
    (height, width), corner = pyramid.edges(octave).shape[:2], pyramid.corner(octave)
    leaves = descend(voting.phase, pyramid.grids(octave), pixels)
    cast, totals, latest = _cast(
        pixels, leaves, voting.votes, *corner, height // CELL_PX + 5, width // CELL_PX + 5
    )
    return Tally(octave, corner, pixels, cast, latest, cv2.sepFilter2D(totals, -1, _BLUR, _BLUR))


def cast_all_votes(voting: Ballot | None, pyramid: Pyramid, pixels: dict[int, Array]) -> list[Tally]:
    return Poll(voting, pyramid, pixels).tallies()


class Poll:
    """One frame's votes. An octave's are cast when first asked for, as a track needs only its own."""

    def __init__(self, voting: Ballot | None, pyramid: Pyramid, pixels: dict[int, Array]) -> None:
        self.octaves = list(pixels) if voting else []
        self._voting, self._pyramid, self._pixels = voting, pyramid, pixels
        self._tallies: dict[int, Tally] = {}

    def tally(self, octave: int) -> Tally:
        if octave not in self._tallies:
            assert self._voting
            self._tallies[octave] = cast_votes(self._voting, self._pyramid, octave, self._pixels[octave])
        return self._tallies[octave]

    def tallies(self) -> list[Tally]:
        return [self.tally(octave) for octave in self.octaves]


def guess_poses(voting: Voting, rotation: float, tally: Tally, least: float) -> Guesses:
    """At every peak that has `least` votes, the best first. The cost is linear in the peaks."""
    peaks, heights = _peaks(tally.totals, f32(least))
    order = np.argsort(-heights, kind="stable")
    shapes, poses, owners = _poses(
        peaks[order],
        tally.cast,
        tally.latest,
        tally.pixels,
        voting.votes.reshape(-1, 8),
        len(voting.edge_models.to_crop),
        math.radians(rotation + TURN_MARGIN),
        float(2**tally.octave),
    )
    return Guesses(shapes, poses, heights[order][owners])


def guess_places(tally: Tally, least: float, blur: float) -> Array:
    """(peaks, 3): place in the frame, and votes, after gathering them from `blur` cells around."""
    peaks, heights = _peaks(cv2.GaussianBlur(tally.totals, (0, 0), blur) * f32(blur * blur), f32(least))
    places = ((peaks[:, ::-1] - 2) * CELL_PX + np.array(tally.corner) + 0.5) * 2**tally.octave - 0.5
    return np.column_stack([places, heights])


def without_side_lobes(guesses: list[Guesses]) -> list[Guesses]:
    """Less those, of any octave, that lie on a far stronger guess and so are its stray votes."""
    poses, votes = (
        np.concatenate([each.poses for each in guesses]),
        np.concatenate([each.votes for each in guesses]),
    )
    is_kept, ends = _stand_out(poses, votes), np.cumsum([len(each.votes) for each in guesses]).tolist()
    return [each.where(is_kept[end - len(each.votes) : end]) for each, end in zip(guesses, ends, strict=True)]


@kernel
def _stand_out(poses: Array, votes: Array) -> Array:
    is_kept, order = np.ones(len(votes), np.bool_), np.argsort(poses[:, 0, 2])
    across = poses[:, 0, 2][order]
    for strong in range(len(votes)):
        x, y, reach = (
            poses[strong, 0, 2],
            poses[strong, 1, 2],
            LOBE * np.hypot(poses[strong, 0, 0], poses[strong, 1, 0]),
        )
        for n in order[np.searchsorted(across, x - reach) : np.searchsorted(across, x + reach)]:
            is_kept[n] &= votes[n] >= SIDE_LOBE * votes[strong] or abs(poses[n, 1, 2] - y) > reach
    return is_kept


def votes_at(tally: Tally, poses: Array) -> Array:
    """The most votes on or beside the centre of each pose."""
    return _votes_at(tally.totals, poses, *tally.corner, float(2**tally.octave))


@kernel
def _votes_at(totals: Array, poses: Array, left: int, top: int, step: float) -> Array:
    found = np.zeros(len(poses))
    for n in range(len(poses)):
        x = int(((poses[n, 0, 2] + 0.5) / step - 0.5 - left) / CELL_PX + 2.5)
        y = int(((poses[n, 1, 2] + 0.5) / step - 0.5 - top) / CELL_PX + 2.5)
        for row in range(max(y - 1, 0), min(y + 2, totals.shape[0])):
            for column in range(max(x - 1, 0), min(x + 2, totals.shape[1])):
                found[n] = max(found[n], totals[row, column])
    return found


@kernel
def _cast(
    pixels: Array, leaves: Array, votes: Array, left: int, top: int, rows: int, columns: int
) -> tuple[Array, Array, Array]:
    """Each vote's pixel, number and forerunner in its cell; each cell's total; and its latest vote."""
    cast, count = np.empty((leaves.size * VOTES_A_LEAF, 3), np.int32), 0
    totals, latest = np.zeros((rows, columns), f32), np.empty((rows, columns), np.int32)
    latest[:] = -1
    table, own = votes.reshape(-1), np.empty((len(leaves), VOTES_A_LEAF, 3, _BLOCK), f32)
    for first in range(0, len(pixels), _BLOCK):
        block = min(_BLOCK, len(pixels) - first)
        # Fetched apart from the counting, whose branches would make each miss of the cache wait its turn.
        for tree in range(len(leaves)):
            for n in range(block):
                start = np.uint32(leaves[tree, first + n]) * np.uint32(8 * VOTES_A_LEAF)
                for k in range(VOTES_A_LEAF):
                    for column in range(3):
                        own[tree, k, column, n] = table[start + np.uint32(8 * k + column)]
        for n in range(block):
            i = first + n
            from_left, from_top, cos, sin = (
                pixels[i, 0] - left,
                pixels[i, 1] - top,
                pixels[i, 2],
                pixels[i, 3],
            )
            for tree in range(len(leaves)):
                for k in range(VOTES_A_LEAF):
                    weight, across, along = own[tree, k, 0, n], own[tree, k, 1, n], own[tree, k, 2, n]
                    x = int((from_left + across * cos - along * sin) / CELL_PX + 2.5)
                    y = int((from_top + across * sin + along * cos) / CELL_PX + 2.5)
                    if (weight > 0) & (x >= 1) & (x < columns - 1) & (y >= 1) & (y < rows - 1):
                        totals[y, x] += weight / len(leaves)
                        cast[count, 0], cast[count, 1] = i, leaves[tree, i] * VOTES_A_LEAF + k
                        cast[count, 2], latest[y, x] = latest[y, x], count
                        count += 1
    return cast, totals, latest


@kernel
def _peaks(totals: Array, least: float) -> tuple[Array, Array]:
    """Row and column, and height, of each cell that is the highest for two cells around."""
    rows, columns = totals.shape
    peaks, heights = np.empty((rows * columns // 4 + 1, 2), np.int32), np.empty(rows * columns // 4 + 1)
    count = 0
    for y in range(2, rows - 2):
        row, above = totals[y], 0
        for x in range(columns):
            above += row[x] > least
        for x in range(2, (columns - 2) * (above > 0)):
            here = totals[y, x]
            if here <= least:
                continue
            beaten = False
            for v in range(-2, 3):
                for u in range(-2, 3):
                    other = totals[y + v, x + u]
                    beaten |= other > here or (other == here and 5 * v + u < 0)
            if not beaten:
                peaks[count, 0], peaks[count, 1], heights[count] = y, x, here
                count += 1
    return peaks[:count], heights[:count]


@kernel
def _poses(
    peaks: Array,
    cast: Array,
    latest: Array,
    pixels: Array,
    votes: Array,
    shapes: int,
    rotation: float,
    step: float,
) -> tuple[Array, Array, Array]:
    """At each peak, the likeliest shapes and turns, each fitted to the pixels that voted for it."""
    most = len(peaks) * GUESSES_A_PEAK
    found, poses, owners = np.empty(most, np.int64), np.empty((most, 2, 3)), np.empty(most, np.int64)
    tally, members, turns = np.empty((2 * shapes, TURNS)), np.empty(len(cast), np.int32), np.empty(len(cast))
    count, angles = 0, np.empty(len(pixels), f32)
    for i in range(len(pixels) * (len(peaks) > 0)):
        angles[i] = np.arctan2(pixels[i, 3], pixels[i, 2])
    for peak in range(len(peaks)):
        tally[:] = 0
        voters = 0
        for y in range(peaks[peak, 0] - 2, peaks[peak, 0] + 3):
            for x in range(peaks[peak, 1] - 2, peaks[peak, 1] + 3):
                at = latest[y, x]
                while at >= 0:
                    i, number = cast[at, 0], cast[at, 1]
                    turn = _wrapped(angles[i] + votes[number, 5])
                    if abs(turn) <= rotation:
                        middle = int((turn / (2 * np.pi) + 1) * TURNS + 0.5)
                        for side in range(-1, 2):
                            share = votes[number, 0] * (0.6 if side else 1.0)
                            tally[int(votes[number, 4]), (middle + side) % TURNS] += share
                        members[voters], turns[voters] = at, turn
                        voters += 1
                    at = cast[at, 2]
        needed = 1e-9
        for _ in range(GUESSES_A_PEAK):
            variant, middle = divmod(int(tally.argmax()), TURNS)
            if tally[variant, middle] < needed:
                break
            needed = max(needed, RIVAL_SHARE * tally[variant, middle])
            for side in range(-2, 3):
                tally[variant, (middle + side) % TURNS] = 0
            turn = middle * 2 * np.pi / TURNS
            _fit(poses[count], members[:voters], turns, cast, pixels, votes, variant, turn)
            for axis in range(2):
                poses[count, axis, 0] *= -step if variant & 1 else step
                poses[count, axis, 1] *= step
                poses[count, axis, 2] = (poses[count, axis, 2] + 0.5) * step - 0.5
            found[count], owners[count] = variant >> 1, peak
            count += 1
    return found[:count], poses[:count], owners[:count]


@kernel
def _fit(
    pose: Array,
    members: Array,
    turns: Array,
    cast: Array,
    pixels: Array,
    votes: Array,
    variant: int,
    turn: float,
) -> None:
    """The similarity that takes the voters' places on the object to their pixels, as complex numbers."""
    total, spread, on_object, in_picture, product, voted = 0.0, 0.0, 0j, 0j, 0j, 0j
    for k in range(len(members)):
        i, number, off = cast[members[k], 0], cast[members[k], 1], _wrapped(turns[k] - turn)
        if int(votes[number, 4]) == variant and abs(off) < 4 * np.pi / TURNS:
            weight = votes[number, 0]
            own, seen = complex(votes[number, 6], votes[number, 7]), complex(pixels[i, 0], pixels[i, 1])
            total, spread = total + weight, spread + weight * (own.real**2 + own.imag**2)
            on_object, in_picture = on_object + weight * own, in_picture + weight * seen
            product += weight * seen * own.conjugate()
            voted += weight * votes[number, 3] * complex(1 - 0.5 * off * off, off)
    voted *= complex(np.cos(turn), np.sin(turn))
    on_object, in_picture = on_object / total, in_picture / total
    # Where the voters are too close together to tell, the turn and size that they voted for hold.
    prior = 0.05
    linear = (product / total - in_picture * on_object.conjugate() + prior * voted / total) / (
        spread / total - abs(on_object) ** 2 + prior
    )
    centre = in_picture - linear * on_object
    pose[0, 0], pose[0, 1], pose[0, 2] = linear.real, -linear.imag, centre.real
    pose[1, 0], pose[1, 1], pose[1, 2] = linear.imag, linear.real, centre.imag


@kernel
def _wrapped(angle: float) -> float:
    return angle - 2 * np.pi * np.floor(angle / (2 * np.pi) + 0.5)
