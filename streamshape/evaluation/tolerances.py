"""How many good and flawed pictures each tolerance rejects, and which to choose."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

LEAST_TOLERANCE = 0.5  # taught pixels; below this, every edge's noise is a flaw
USUAL_TOLERANCES = (0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0, 24.0, 32.0, 48.0, 64.0)


@dataclass(frozen=True)
class Inspected:
    """One picture's result. Its worst part speaks for it."""

    source: str
    is_flawed: bool  # as the user sorted it
    parts: int  # that were found
    depth: float  # of the deepest flaw, in taught pixels; 0 if none reaches the least tolerance
    rejected: bool  # by the model as it is


def summarise(cases: Sequence[Inspected], own_tolerance: float | None) -> dict[str, Any]:
    """The figures that docs/evaluation.md defines."""
    found = [case for case in cases if case.parts]
    suggested = suggested_tolerance(found)
    deepest = max((case.depth for case in found), default=0.0)
    # The table ends with the first tolerance that passes everything.
    count = sum(tolerance <= deepest for tolerance in USUAL_TOLERANCES) + 1
    tolerances = sorted({*USUAL_TOLERANCES[:count], *([suggested] if suggested else [])})
    return {
        "good": sum(not case.is_flawed for case in cases),
        "flawed": sum(case.is_flawed for case in cases),
        "good_not_found": sum(not (case.parts or case.is_flawed) for case in cases),
        "flawed_not_found": sum(case.is_flawed and not case.parts for case in cases),
        "model": _row(own_tolerance, [case for case in found if case.rejected]),
        "tolerances": [row_at(tolerance, found) for tolerance in tolerances],
        "suggested_tolerance": suggested,
    }


def row_at(tolerance: float, found: Sequence[Inspected]) -> dict[str, Any]:
    return _row(tolerance, [case for case in found if case.depth >= tolerance])


def _row(tolerance: float | None, rejected: Sequence[Inspected]) -> dict[str, Any]:
    caught = sum(case.is_flawed for case in rejected)
    return {"tolerance": tolerance, "flawed_caught": caught, "good_rejected": len(rejected) - caught}


def suggested_tolerance(found: Sequence[Inspected]) -> float | None:
    """Where the share of flawed pictures caught most exceeds that of good ones rejected, if it ever does.

    It lies in the middle, by ratio, of the widest gap between depths that does so, which leaves room for
    the parts to come.
    """
    flawed = sum(case.is_flawed for case in found)
    good = len(found) - flawed
    depths = sorted({LEAST_TOLERANCE, *(case.depth for case in found if case.depth > LEAST_TOLERANCE)})
    choices = []
    for low, high in pairwise(depths):
        row = row_at(high, found)
        gain = row["flawed_caught"] * good - row["good_rejected"] * flawed
        choices.append((gain, high / low, low, high))
    gain, _, low, high = max(choices, default=(0, 0, 0, 0))
    if gain <= 0:
        return None
    middle = math.sqrt(low * high)
    rounded = (float(f"{middle:.{digits}g}") for digits in range(2, 8))
    return next((tolerance for tolerance in rounded if low < tolerance < high), middle)
