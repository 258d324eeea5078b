"""Non-maximum suppression: one outline for one object."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from streamshape.arrays import Affine, Array
from streamshape.geometry.affine import invert
from streamshape.geometry.boxes import SAME_PLACE, box_overlap
from streamshape.model.types import Model
from streamshape.vision.candidate import Candidate, rings_of
from streamshape.vision.kernel import kernel
from streamshape.vision.refinement.silhouette import cover_of

CLAIMED = 0.4  # share of an alignment's edges whose material others claim, beyond which it is no other object
ALIKE = 0.85  # and beyond which, both ways, only a close look tells which of two it is
PARTIAL = 0.75  # coverage
EVEN_QUALITY = 2.0  # what an edge of an alignment at even odds counts for; each nat adds 1
LOYALTY = 1.3  # a factor
SURE_ODDS = 20.0  # beyond which an alignment is no surer
SHARED = 0.5  # of the smaller one's area, which two separate objects don't exceed
SHARED_IF_UNSURE = 0.15  # and which a doubtful outline beside a better one mustn't
UNSURE_ODDS = 2.0
RIVAL_OVERLAP = 0.22  # of their boxes: a fit to only part of the object has its say in the outline too
MOST_RIVALS = 6
MOST_POOR = 20  # of each model's alignments that are surely clutter, which a low threshold reports
_RASTER = 40  # pixels along the longer side of the two outlines' joint box


def resolve_rivals(
    models: Sequence[Model], candidates: list[Candidate], least_odds: float
) -> list[Candidate]:
    """Those that repeat no better one, best first. Any at even odds or better ignore `least_odds`."""
    ranked = sorted(candidates, key=lambda candidate: -candidate.belief)
    accepted = [candidate for candidate in ranked if candidate.belief >= 0]
    aligned = _best_explanation(models, [candidate for candidate in accepted if not candidate.fit])
    winners: list[Candidate] = []
    registered: list[Candidate] = []
    for candidate in accepted:
        others = winners if candidate.fit else registered
        if (candidate.fit or candidate in aligned) and not any(
            _repeats(models, candidate, w) for w in others
        ):
            winners.append(candidate)
            registered += [candidate] * bool(candidate.fit)
    poor = 0
    for candidate in ranked[len(accepted) :] if least_odds < 0 else ():
        poor += not candidate.fit and candidate.belief < -SURE_ODDS / 4
        is_wanted = candidate.belief >= least_odds and (candidate.fit or poor <= MOST_POOR * len(models))
        if is_wanted and not any(_repeats(models, candidate, winner) for winner in winners):
            winners.append(candidate)
    fits = [candidate for candidate in ranked if candidate.fit]
    for winner in winners:
        winner.rivals = _rivals(winner, fits) if winner.fit else ()
        winner.look_alikes = tuple(aligned.get(winner, ()))
    return winners


def _best_explanation(models: Sequence[Model], aligned: list[Candidate]) -> dict[Candidate, list[Candidate]]:
    """The alignments that together explain the most edges, with no material claimed twice.

    With each come its look-alikes: the best fit of each other rigid model that has nearly the same outline.

    The smallest come first, and each must outweigh all that it would displace: so a long screw beats the
    short ones that fit along it, but four cartons beat the large one that fits round them.
    """
    if len(aligned) < 2:
        return {candidate: [] for candidate in aligned}
    borders = np.array([candidate.border for candidate in aligned])
    lengths = borders[..., 4].sum(1)
    evidence = (lengths * [_quality(candidate) for candidate in aligned]).tolist()
    claims: dict[int, dict[int, float]] = defaultdict(dict)
    for own, other, share in _claims_among(models, aligned, borders):
        claims[own][other] = share
        claims[other].setdefault(own, 0.0)
    chosen: set[int] = set()
    smallest_first = np.argsort(lengths, kind="stable").tolist()
    # A second round lets back in what lost only to a later loser.
    for n in smallest_first * 2:
        if n not in chosen:
            near = {m: share for m, share in claims[n].items() if m in chosen}
            is_claimed = sum(near.values()) > CLAIMED
            rivals = [
                m
                for m, share in near.items()
                if claims[m][n] > CLAIMED or (is_claimed and share > CLAIMED / 3)
            ]
            if evidence[n] > sum(evidence[m] * _loyalty(aligned[m], aligned[n]) for m in rivals):
                chosen.difference_update(rivals)
                chosen.add(n)

    chosen -= _borrowers(models, aligned, borders, sorted(chosen))

    def look_alikes(n: int) -> list[Candidate]:
        alike = [
            m for m, share in claims[n].items() if min(share, claims[m][n], lengths[m] / lengths[n]) > ALIKE
        ]
        best = {
            aligned[m].model: aligned[m] for m in sorted(alike, key=evidence.__getitem__) if m not in chosen
        }
        return [
            each for model, each in best.items() if model != aligned[n].model and models[model].views[0].gauge
        ]

    return {
        aligned[n]: look_alikes(n) if len(models) > 1 and models[aligned[n].model].options.rigid else []
        for n in chosen
    }


def _borrowers(
    models: Sequence[Model], aligned: list[Candidate], borders: Array, chosen: list[int]
) -> set[int]:
    """Partial fits to others' edges from the wrong side, as of a ring to the hole in a larger one."""
    if len(chosen) < 2 or min(aligned[n].coverage for n in chosen) > PARTIAL:
        return set()
    borrowed: dict[int, float] = defaultdict(float)
    for own, other, share in _claims_among(models, [aligned[n] for n in chosen], borders[chosen], side=-1):
        borrowed[chosen[own]] += share * (aligned[chosen[other]].odds > aligned[chosen[own]].odds)
    return {n for n, share in borrowed.items() if share > 1 - CLAIMED / 2 and aligned[n].coverage <= PARTIAL}


def _loyalty(held: Candidate, challenger: Candidate) -> float:
    """A track's own pose beats its model's others, so that a symmetric part's angle doesn't flip."""
    return LOYALTY ** ((held.model == challenger.model) * (bool(held.continues) - bool(challenger.continues)))


def _quality(candidate: Candidate) -> float:
    return EVEN_QUALITY + min(candidate.own_odds, SURE_ODDS)


def _claims_among(
    models: Sequence[Model], aligned: list[Candidate], borders: Array, side: int = 1
) -> list[tuple[int, int, float]]:
    """As `_claims`; or with a `side` of -1, for the material just outside."""
    found = [_cover(models[candidate.model], candidate) for candidate in aligned]
    kinds = {id(cover): cover for cover, _, _ in found}
    starts = dict(
        zip(kinds, np.cumsum([0, *(cover.size for cover in kinds.values())]).tolist(), strict=False)
    )
    layout = np.array([(starts[id(cover)], *cover.shape[::-1]) for cover, _, _ in found], np.int64)
    to_crops = np.array([to_crop for _, to_crop, _ in found])
    depths = side * np.minimum(np.array([thickness for _, _, thickness in found]) / 4, 3.0)
    covers = np.concatenate(list(kinds.values()), axis=None)
    return _claims(borders, np.array([c.box for c in aligned]), to_crops, depths, covers, layout)


def _cover(model: Model, candidate: Candidate) -> tuple[Array, Affine, float]:
    """As `cover_of`. A solid has its own, as the nearest taught view's wires may lie beside the true ones."""
    if model.solid and candidate.solid:
        return cover_of(model.solid, candidate.solid)
    shape = model.shapes[candidate.shape]
    return shape.cover, invert(candidate.pose), shape.thickness


@kernel
def _claims(
    borders: Array, boxes: Array, to_crops: Array, depths: Array, covers: Array, layout: Array
) -> list[tuple[int, int, float]]:
    """For pairs that meet: the share of the first's edges, just inside which lies the second's material."""
    claims = [(0, 0, 0.0) for _ in range(0)]
    order = np.argsort(boxes[:, 0])
    for place in range(len(order)):
        for later in range(place + 1, len(order)):
            first, second = order[place], order[later]
            if boxes[second, 0] > boxes[first, 2]:
                break
            if boxes[second, 1] > boxes[first, 3] or boxes[first, 1] > boxes[second, 3]:
                continue
            for own, other in (first, second), (second, first):
                to_crop, (start, width, height) = to_crops[other], layout[other]
                area = to_crops[own, 0, 0] * to_crops[own, 1, 1] - to_crops[own, 0, 1] * to_crops[own, 1, 0]
                depth, claimed, total = depths[own] / np.sqrt(abs(area)), 0.0, 1e-6
                for x, y, normal_x, normal_y, length in borders[own]:
                    x, y, total = x - depth * normal_x, y - depth * normal_y, total + length
                    column = to_crop[0, 0] * x + to_crop[0, 1] * y + to_crop[0, 2] + 0.5
                    row = to_crop[1, 0] * x + to_crop[1, 1] * y + to_crop[1, 2] + 0.5
                    if 0 <= column < width and 0 <= row < height:
                        claimed += length * covers[start + int(row) * width + int(column)]
                if claimed > 0:
                    claims.append((own, other, claimed / total))
    return claims


def _rivals(winner: Candidate, fits: list[Candidate]) -> tuple[Candidate, ...]:
    return tuple(
        other
        for other in fits
        if other is not winner
        and other.model == winner.model
        and other.belief <= winner.belief
        and not (other.is_poor and winner.belief >= 0)
        and box_overlap(other.box, winner.box) > RIVAL_OVERLAP
    )[:MOST_RIVALS]


def _repeats(models: Sequence[Model], weaker: Candidate, stronger: Candidate) -> bool:
    """For a pair with a bent or doubtful fit in it, whose edges can't be relied on."""
    boxes = box_overlap(weaker.box, stronger.box)
    if boxes == 0 or boxes > SAME_PLACE:
        return boxes > 0
    if weaker.model != stronger.model:
        return False  # a wheel within a car is another object
    if weaker.continues and weaker.continues is stronger.continues:
        return True
    is_unsure = weaker.belief < UNSURE_ODDS and stronger.belief > 0
    return _shared(models[weaker.model], weaker, stronger) > (SHARED_IF_UNSURE if is_unsure else SHARED)


def _shared(model: Model, a: Candidate, b: Candidate) -> float:
    low = np.minimum(a.box[:2], b.box[:2])
    scale = _RASTER / max((np.maximum(a.box[2:], b.box[2:]) - low).max(), 1)

    def silhouette(candidate: Candidate) -> Array:
        """Every piece, with its holes filled."""
        filled = np.zeros((_RASTER + 1, _RASTER + 1), np.uint8)
        for ring in rings_of(model, candidate):
            cv2.fillPoly(filled, [((ring[::3] - low) * scale).astype(np.int32)], (1,))
        return filled

    # Eroded, since the fill is half a pixel generous and touching outlines would seem to overlap.
    first, second = silhouette(a), silhouette(b)
    both = cv2.countNonZero(cv2.erode(cv2.bitwise_and(first, second), np.ones((2, 2), np.uint8)))
    return both / max(min(cv2.countNonZero(first), cv2.countNonZero(second)), 1)
