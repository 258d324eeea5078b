"""Events from known paths."""

import pickle

import numpy as np
import pytest
from counted import message_of, square_at

from streamshape.errors import InputError
from streamshape.outline import Flaw, Measured, Result
from streamshape.streaming.counting.counter import LOST_KEPT, Counter
from streamshape.streaming.counting.places import check_in_frame, places_by_source

GATE = {"gate": [(300, 100), (300, 400)]}
BIN = {"bin": [(300, 100), (400, 100), (400, 400), (300, 400)]}
FAILED = object()


def count(places, steps):
    """A step is an x, a point, a list of outlines, None for an empty frame, or FAILED."""
    counter, messages = Counter(places, ["bracket"]), []
    for frame, step in enumerate(steps):
        if isinstance(step, int | tuple):
            step = [square_at(*(step if isinstance(step, tuple) else (step, 200)))]
        failed = step is FAILED
        message = message_of(frame, [] if failed else step or [], error="given up" if failed else None)
        messages.append(message | counter.count(message))
    return messages


def happenings(places, steps):
    events = [event for message in count(places, steps) for event in message["events"]]
    return [(e["frame"], "lost" if e.get("lost") else e.get("direction", e["type"])) for e in events]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([250, 290, 301, 350], [(2, 1)]),
        ([350, 250, 350], [(1, -1), (2, 1)]),
        ([250, 300, 300, 350], [(3, 1)]),
        ([250, *[304, 296] * 20, 350], [(1, 1)]),  # jitter
        ([250, 304, 296, 304, 250], [(1, 1), (4, -1)]),  # and back again
        ([298, 303] * 20, []),  # it was on the line from the start
        ([295, 305, 315], [(2, 1)]),
        ([20, 620], [(1, 1)]),
        ([250, 280, None, None, 370], [(4, 1)]),
        ([280, 320, None, None, 330], [(1, 1)]),
        ([280, *[None] * 40, 320], [(41, 1)]),
        ([(250, 50), (350, 50), (350, 200), (250, 200)], [(3, -1)]),  # round its end, and back through it
        ([(250, 0), (350, 300)], [(1, 1)]),
        ([(290, 0), (390, 300)], []),
    ],
)
def test_a_line(steps, expected):
    assert happenings(GATE, steps) == expected


def test_direction_turns_with_the_line():
    down = [(200, 100), (200, 300)]
    assert happenings({"a": [(400, 200), (0, 200)], "b": [(0, 200), (400, 200)]}, down) == [(1, 1), (1, -1)]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([250, 310, 390, 420], [(1, "entered"), (3, "left")]),
        ([250, *[304, 296] * 5, 350, *[404, 396] * 5, 450], [(1, "entered"), (12, "left")]),
        ([250, 450], [(1, "entered"), (1, "left")]),
        ([(250, 50), (450, 50)], []),
        ([350, *[None] * 15, 350], [(0, "entered")]),
        ([350, *[None] * 30], [(0, "entered"), (20, "lost")]),
        ([350, *[FAILED] * 30, 350], [(0, "entered")]),
        (
            [350, FAILED, FAILED, [square_at(355, 200, 2)], [square_at(450, 200, 2)]],
            [(0, "entered"), (4, "left")],
        ),
        ([350, [square_at(355, 200, 2)]], [(0, "entered"), (1, "entered")]),
    ],
)
def test_a_zone(steps, expected):
    assert happenings(BIN, steps) == expected


def test_a_zone_that_is_concave_or_narrow_or_at_the_frames_edge():
    cup = [(100, 100), (200, 100), (200, 300), (400, 300), (400, 100), (500, 100), (500, 400), (100, 400)]
    assert happenings({"cup": cup}, [150, 450]) == [(0, "entered"), (1, "left"), (1, "entered")]
    slit = {"slit": [(300, 100), (304, 100), (304, 400), (300, 400)]}
    assert happenings(slit, [280, 302, 306, 302, 320]) == [(1, "entered"), (4, "left")]
    edge = {"edge": [(500, 0), (640, 0), (640, 480), (500, 480)]}
    assert happenings(edge, [450, 530, 610, None, None, None]) == [(1, "entered"), (4, "lost")]


def test_a_crossing_during_failed_frames_is_counted_under_the_new_id():
    assert happenings(GATE, [220, 250, FAILED, FAILED, [square_at(340, 200, 2)]]) == [(4, 1)]


def test_provisional_outlines_are_not_counted():
    steps = [[square_at(x, 200, 1_000_001, score=0.3)] for x in (250, 350)] + [360]
    assert happenings(GATE | BIN, steps) == [(2, "entered")]


def test_counts_are_by_label_and_events_carry_their_outlines():
    more = {"measured": Measured(90.0, 10.0, 9.0, "mm"), "flaws": [Flaw("extra", (3.0, 4.0), 1.5)]}
    steps = [[square_at(x, 200, **more), square_at(600 - x, 300, 2, label="nut")] for x in (250, 350)]
    first, last = count(GATE | BIN, steps)
    assert first["counts"]["gate"] == {"bracket": {"forward": 0, "back": 0}}
    assert last["counts"] == {
        "gate": {"bracket": {"forward": 1, "back": 0}, "nut": {"forward": 0, "back": 1}},
        "bin": {
            "bracket": {"entered": 1, "left": 0, "inside": 1},
            "nut": {"entered": 1, "left": 1, "inside": 0},
        },
    }
    result = Result.from_message(last)
    event = result.events[0]
    assert (event.name, event.track, event.pose.x) == ("gate", 1, 350)
    assert (event.measured, event.flaws) == (more["measured"], more["flaws"])
    assert result.to_message() == last
    assert len({e["id"] for message in [last, *count(GATE, steps)] for e in message["events"]}) == 6


def test_places_follow_a_change_of_frame_size():
    counter = Counter(GATE, ["bracket"])
    counter.count(message_of(0, [square_at(400, 200)]))
    halved = counter.count(message_of(1, [square_at(200, 100)], size_wh=(320, 240)))
    assert not halved["events"] and halved["places"]["gate"][0] == [149.75, 49.75]
    assert counter.count(message_of(2, [square_at(140, 100)], size_wh=(320, 240)))["events"]


def test_an_endless_stream_is_not_remembered():
    counter, sizes, outline = Counter(GATE | BIN, ["bracket"]), [], square_at(350, 200).to_message()
    for frame in range(3 * LOST_KEPT):
        gained = counter.count(message_of(frame, []) | {"outlines": [outline | {"track": frame + 1}]})
        if frame in (2 * LOST_KEPT - 1, 3 * LOST_KEPT - 1):
            sizes.append(len(pickle.dumps(counter)))
    assert sizes[1] < 1.01 * sizes[0] and gained["counts"]["bin"]["bracket"]["entered"] == 3 * LOST_KEPT


def test_places_are_for_all_sources_or_one_in_any_form():
    sources = ["left", "rtsp://127.0.0.1/live?channel=2"]
    lines = ["gate=1,2,30,40", "door@rtsp://me:secret@127.0.0.1/live?channel=2= 5, 6, 70, 80"]
    closed = np.array([(0, 0), (9, 0), (9, 0), (9, 9), (0, 0)])
    assert places_by_source(lines, {"bin@left": closed}, sources) == {
        "left": {"gate": [(1, 2), (30, 40)], "bin": [(0, 0), (9, 0), (9, 9)]},
        sources[1]: {"gate": [(1, 2), (30, 40)], "door": [(5, 6), (70, 80)]},
    }


@pytest.mark.parametrize(
    ("line", "zone", "cause"),
    [
        ("1,2,30,40", None, "needs a name"),
        ((1, 2, 30, 40), None, "needs a name"),
        ("=1,2,30,40", None, "printable name"),
        ("a=1,2,30", None, "pairs of numbers"),
        ("a=1,2,x,4", None, "pairs of numbers"),
        ("a=1,2,nan,4", None, "must be pixels"),
        ("a=0.5,0,0.5,1", None, "under 2 pixels apart"),
        ("a=1,2,30,40,50,60", None, "2 points, not 3"),
        ("a@right=1,2,30,40", None, "no source is named 'right'; the sources are left"),
        ("a=1,2,30,40", "a@left=0,0,9,0,9,9", "two lines or zones named 'a'"),
        (None, "a=0,0,90,90", "3 or more corners, not 2"),
        (None, "a=0,0,10,10,20,20", "covers under"),
        (None, "a=0,0,90,0,0,90,90,90", "sides cross"),
    ],
)
def test_a_bad_place_is_explained(line, zone, cause):
    with pytest.raises(InputError, match=cause):
        places_by_source(line, zone, ["left"])


def test_a_place_may_overhang_the_frame_but_not_miss_it():
    around = [(-99, -99), (999, -99), (999, 999), (-99, 999)]
    check_in_frame({"through": [(300, -99), (300, 999)], "around": around}, (640, 480))
    with pytest.raises(InputError, match="gate lies outside the 280x240 frame"):
        check_in_frame(GATE, (280, 240))
