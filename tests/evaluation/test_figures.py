import numpy as np
import pytest
from made_outlines import outline_of
from scenes import BRACKET, placed

from streamshape.evaluation.figures import Candidate, Case, boundary_score, match, summarise

NOWHERE = np.zeros((240, 320), bool)


def bracket(x, y, score=0.9):
    return outline_of(placed(BRACKET, x, y), score)


def test_an_object_is_found_once_and_by_the_best_score():
    outlines = [bracket(90, 70, 0.6), bracket(96, 70, 0.8), bracket(240, 170, 0.7)]
    first, stray, duplicate = match(outlines, [bracket(90, 70).mask()], NOWHERE)
    assert first.score == 0.8 and 0.8 < first.overlap < 0.95
    assert stray.overlap == duplicate.overlap == 0


def test_an_outline_on_a_crowd_is_neither_right_nor_wrong():
    assert match([bracket(90, 70)], [], ~NOWHERE) == []


def test_boundary_score_falls_with_distance():
    truth = bracket(90, 70).mask()
    assert boundary_score(bracket(91, 71).mask(), truth) == 1
    assert boundary_score(bracket(100, 80).mask(), truth) < 0.2


def test_figures_against_a_worked_example():
    cases = [
        Case("a", 2, [Candidate(0.9, 0.8, 1.0), Candidate(0.4, 0.6, 0.5)]),
        Case("b", 1, [Candidate(0.8, 0, 0), Candidate(0.7, 0.6, 0.5)]),
        Case("c", 1, []),
        Case("d", 0, [Candidate(0.1, 0, 0)]),
    ]
    assert summarise(cases, 0.5) == pytest.approx(
        {
            **{"pictures": 4, "objects": 4, "threshold": 0.5, "found": 2, "false": 1},
            **{
                "recall": 0.5,
                "precision": 2 / 3,
                "false_per_picture": 0.25,
                "overlap": 0.7,
                "boundary": 0.75,
            },
            **{"average_precision": (1 + 0.75 + 0.75) / 4, "best_threshold": 0.4},
        },
        abs=1e-4,
    )
    assert [case.errors(0.5) for case in cases] == [(1, 0), (0, 1), (1, 0), (0, 0)]


def test_nothing_to_measure_is_none():
    figures = summarise([Case("a", 0, [])], 0.5)
    assert figures["recall"] is figures["precision"] is figures["best_threshold"] is None
