import csv

import pytest
from counted import message_of, square_at

from streamshape.errors import InputError
from streamshape.outline import Flaw, Measured
from streamshape.streaming.counting.counters import open_counters
from streamshape.streaming.counting.options import CountingOptions


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_rows_are_there_at_once_and_names_stay_text(tmp_path):
    risky = ["=1+1", "+x", "-x", "007", "1e5", "3/4", "12:30", "MAR1", "true", "'x"]
    plain = ["gate", "lane 2", "2nd", "e5", "march", 'a,"b";=c', "entrée 入口"]
    path, line = tmp_path / "events.csv", dict.fromkeys(risky + plain, (300, 0, 300, 480))
    more = {"measured": Measured(90, 10, 9, "mm"), "flaws": [Flaw("extra", (3, 4), 1.5)], "label": "@nut"}
    with open_counters(CountingOptions.checked(["=belt"], [], line, events=path), [], 0.5) as counters:
        counters.count(message_of(0, [square_at(350, 200, **more)], "=belt"))
        assert path.read_bytes().startswith(b"\xef\xbb\xbfclock,source,") and not rows(path)
        counters.count(message_of(1, [square_at(250, 200, **more)], "=belt"))
        written = rows(path)
    assert [row["name"] for row in written] == [f"'{name}" for name in risky] + plain
    expected = {"source": "'=belt", "frame": "1", "time": "0.1", "type": "crossed", "direction": "-1"}
    expected |= {
        "track": "1",
        "label": "'@nut",
        "x": "250.0",
        "length": "10.0",
        "flaws": "1",
        "flaw_depth": "1.5",
    }
    assert {key: written[0][key] for key in expected} == expected


def test_it_needs_a_place_and_replaces_no_input(tmp_path):
    (video := tmp_path / "belt.mp4").write_bytes(b"frames")
    with pytest.raises(InputError, match="add --line or --zone"):
        CountingOptions.checked(["belt"], [], events="events.csv")
    options = CountingOptions.checked(["belt"], [video], "a=0,0,9,9", events=video)
    with pytest.raises(InputError, match="give --events another name"), open_counters(options, [], 0.5):
        pass
    assert video.read_bytes() == b"frames"
