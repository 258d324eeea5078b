import pytest

from streamshape.evaluation.tolerances import Inspected, suggested_tolerance, summarise


def cases(good, flawed):
    """From depths, or None where no part is found. The model itself rejects a depth of 3."""
    return [
        Inspected("a.png", is_flawed, int(depth is not None), depth or 0.0, (depth or 0) >= 3)
        for is_flawed, depths in ((False, good), (True, flawed))
        for depth in depths
    ]


def test_each_tolerance_counts_the_pictures_with_a_flaw_that_deep():
    figures = summarise(cases([0, 0.6, 1.0, None], [2.5, 4, None, None]), None)
    assert [figures[key] for key in ("good", "flawed", "good_not_found", "flawed_not_found")] == [4, 4, 1, 2]
    rows = {row["tolerance"]: (row["flawed_caught"], row["good_rejected"]) for row in figures["tolerances"]}
    assert rows == {
        **{0.5: (2, 2), 0.75: (2, 1), 1: (2, 1), 1.5: (2, 0), 1.6: (2, 0)},
        **{2: (2, 0), 3: (1, 0), 4: (1, 0), 6: (0, 0)},
    }
    assert figures["model"] == {"tolerance": None, "flawed_caught": 1, "good_rejected": 0}


@pytest.mark.parametrize(
    ("good", "flawed", "expected"),
    [
        ([0, 1], [4, 9], 2),
        ([0, 0], [8], 2),
        ([1, 1, 1, 20], [4, 5], 2),  # one dirty good part doesn't let the flawed ones through
        ([1.001], [1.003], 1.002),
        ([3], [0, 2], None),
        ([0], [0], None),
        ([], [3], None),
    ],
)
def test_the_suggestion_is_in_the_middle_of_the_best_gap(good, flawed, expected):
    assert suggested_tolerance(cases(good, flawed)) == expected
