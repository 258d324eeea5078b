"""How outlines compare with labels, in one picture and over many."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamshape.arrays import Array, Mask
from streamshape.geometry.morphology import bounds, grown, shrunk
from streamshape.outline import Outline

LEAST_OVERLAP = 0.5  # intersection over union for an outline to count as finding an object
BOUNDARY_TOLERANCE = 0.02  # share of the diagonal of the object's box; never under two pixels


@dataclass(frozen=True)
class Candidate:
    score: float
    overlap: float  # with the object that it found; 0 for a false outline
    boundary: float


@dataclass(frozen=True)
class Case:
    """One picture's result."""

    source: str
    objects: int
    candidates: list[Candidate]  # best first

    def errors(self, threshold: float) -> tuple[int, int]:
        """Objects missed, and false outlines."""
        hits = [candidate.overlap > 0 for candidate in self.candidates if candidate.score >= threshold]
        return self.objects - sum(hits), len(hits) - sum(hits)

    def badness(self, threshold: float) -> float:
        """1 for each miss, its score for each false outline, and the lost overlap for each object found."""
        shown = [candidate for candidate in self.candidates if candidate.score >= threshold]
        return self.objects + sum(-one.overlap if one.overlap else one.score for one in shown)


def match(outlines: Sequence[Outline], objects: Sequence[Mask], unscored: Mask) -> list[Candidate]:
    """Each outline, best first, takes the free object that it overlaps most.

    One that finds nothing is false, unless it lies mostly on `unscored`: crowds, and objects with only a box.
    """
    free, candidates = [(truth, np.count_nonzero(truth)) for truth in objects], []
    for outline in sorted(outlines, key=lambda outline: -outline.score):
        mask = outline.mask()
        window = bounds(mask)
        area = np.count_nonzero(mask[window])
        shared = [np.count_nonzero(mask[window] & truth[window]) for truth, _ in free]
        overlaps = [both / (area + size - both) for both, (_, size) in zip(shared, free, strict=True)]
        if max(overlaps, default=0) >= LEAST_OVERLAP:
            truth, _ = free.pop(int(np.argmax(overlaps)))
            candidates.append(Candidate(outline.score, float(max(overlaps)), boundary_score(mask, truth)))
        elif np.count_nonzero(mask[window] & unscored[window]) <= area / 2:
            candidates.append(Candidate(outline.score, 0.0, 0.0))
    return candidates


def boundary_score(mask: Mask, truth: Mask) -> float:
    """The F-measure of the two borders lying near each other."""
    tolerance = max(BOUNDARY_TOLERANCE * float(np.hypot(*truth[bounds(truth)].shape)), 2)
    window = bounds(mask | truth)
    ours, theirs = (
        shape & ~shrunk(shape, 1) for shape in (np.pad(mask[window], 1), np.pad(truth[window], 1))
    )
    precision, recall = grown(theirs, tolerance)[ours].mean(), grown(ours, tolerance)[theirs].mean()
    return float(2 * precision * recall / max(precision + recall, 1e-9))


def operating_points(cases: Sequence[Case]) -> tuple[Array, Array, Array]:
    """Every distinct threshold, descending, with the objects found and the false outlines at each."""
    candidates = [candidate for case in cases for candidate in case.candidates]
    negated, ranks = np.unique([-candidate.score for candidate in candidates], return_inverse=True)
    hits = np.array([candidate.overlap > 0 for candidate in candidates], bool)
    found, false = (np.bincount(ranks[kind], minlength=len(negated)).cumsum() for kind in (hits, ~hits))
    return -negated, found, false


def summarise(cases: Sequence[Case], threshold: float) -> dict[str, Any]:
    """The figures that docs/evaluation.md defines. One with nothing to measure is None."""
    objects = sum(case.objects for case in cases)
    shown = [one for case in cases for one in case.candidates if one.score >= threshold]
    hits = [one for one in shown if one.overlap]
    thresholds, found, false = operating_points(cases)
    best_precision = np.maximum.accumulate((found / (found + false))[::-1])[::-1]
    return {
        "pictures": len(cases),
        "objects": objects,
        "threshold": threshold,
        "found": len(hits),
        "false": len(shown) - len(hits),
        "recall": _ratio(len(hits), objects),
        "precision": _ratio(len(hits), len(shown)),
        "false_per_picture": _ratio(len(shown) - len(hits), len(cases)),
        "overlap": _ratio(sum(one.overlap for one in hits), len(hits)),
        "boundary": _ratio(sum(one.boundary for one in hits), len(hits)),
        "average_precision": _ratio(float(np.diff(found, prepend=0) @ best_precision), objects),
        "best_threshold": float(thresholds[(found / (found + false + objects)).argmax()])
        if found.any()
        else None,
    }


def _ratio(part: float, whole: int) -> float | None:
    return round(float(part) / whole, 4) if whole else None
