import csv
import re

from brokers import Mosquitto
from counted import belt
from guides import Guide, eventually
from pipelines import write_video


def test_the_guide(tmp_path, bracket_model):
    bracket_model.save(tmp_path / "bracket.shape")
    write_video(tmp_path / "belt.mp4", belt(26))
    with Mosquitto(tmp_path) as broker, broker.start().listening() as heard:
        guide = Guide("counting.md", tmp_path, swaps={"localhost": f"127.0.0.1:{broker.port}"})
        guide.skip("streamshape teach")  # the teaching page has its own tests
        guide.skip("pip install")
        guide.run("first.png")
        assert (tmp_path / "first.png").exists()

        assert "counted in belt.mp4: gate: bracket 2 forward, 0 back\n" in guide.run("counted.mp4")
        with (tmp_path / "events.csv").open(encoding="utf-8-sig") as file:
            rows = [(row["frame"], row["track"], row["direction"]) for row in csv.DictReader(file)]
        assert rows == [("7", "1", "1"), ("22", "2", "1")] and (tmp_path / "counted.mp4").exists()

        assert "station: bracket 2 entered, 1 left, 1 inside" in guide.run("--mqtt")
        eventually(lambda: any(not health["online"] for health in heard("factory/health")))
        assert [event["type"] for event in heard("factory/belt/events")] == ["entered", "left", "entered"]
        assert heard("factory/belt/counts")[-1] == {
            "station": {"bracket": {"entered": 2, "left": 1, "inside": 1}}
        }

    printed = guide.run("import streamshape")
    assert re.findall(r"bracket (\d) crossed gate, 14\d px", printed) == ["1", "2"]
    assert "{'gate': {'bracket': {'forward': 2, 'back': 0}}}" in printed
    guide.assert_all_tried()
