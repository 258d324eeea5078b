import argparse
import json
import re

import cv2
import numpy as np
import pytest
from guides import Guide
from parts import filmed
from pipelines import write_video
from posed_scenes import write_calibration
from scenes import BRACKET, backdrop, paint, placed, taught_photo
from true_results import where_colour

from streamshape.cli import train
from streamshape.cli.main import main
from streamshape.display.overlay import FLAW_COLOUR
from streamshape.media.pictures import write_picture


def notched(depth):
    """In the middle of its longest side. A negative depth is a burr."""
    notch = [(12, 55), (9, 55 - depth), (-9, 55 - depth), (-12, 55)]
    return [np.vstack([BRACKET[0][:-1], notch, BRACKET[0][-1:]]), BRACKET[1]]


def on_the_belt(*parts):
    return filmed(
        paint(backdrop(shapes=0), [ring for part in parts for ring in part]), np.random.default_rng(0)
    )


def test_the_guide(tmp_path, monkeypatch, capsys):
    write_picture(tmp_path / "good.png", taught_photo()[0])
    write_picture(tmp_path / "sample.png", on_the_belt(placed(notched(8), 320, 240, 90)))
    samples = {"good": [BRACKET, BRACKET, None], "flawed": [notched(5), notched(-8)]}
    for kind, parts in samples.items():
        for number, rings in enumerate(parts):
            picture = (
                on_the_belt(placed(rings, 300, 250, 40 + 70 * number, 1.2)) if rings else backdrop(shapes=0)
            )
            write_picture(tmp_path / "samples" / kind / f"{number}.png", picture)
    belt = [
        on_the_belt(placed(BRACKET, x + 210, 130, 30), placed(notched(8), x, 340, -100))
        for x in range(90, 290, 10)
    ]
    write_video(tmp_path / "belt.mp4", belt)
    write_calibration(tmp_path / "camera.yaml")
    guide = Guide("parts.md", tmp_path, swaps={"run 0": "run belt.mp4", "stream(0": "stream('belt.mp4'"})

    monkeypatch.chdir(tmp_path)

    def here(text):
        """In this process, which has the kernels loaded already."""
        assert not any(main(command[1:]) for command in guide.commands(text))
        return capsys.readouterr().out

    here("streamshape inspect")
    printed = here("marked.png")
    found = re.search(r"\[(\S+) x (\S+) mm; flawed: missing (\S+) mm at \((\d+), (\d+)\)\]", printed)
    assert found, printed
    length, width, depth, x, y = map(float, found.groups())
    assert (length, width, depth) == pytest.approx((72.5, 55, 4), abs=0.5)
    assert (x, y) == pytest.approx((269, 240), abs=9)
    assert where_colour(cv2.imread(str(tmp_path / "marked.png")), FLAW_COLOUR)[220:260, 250:290].any()

    table = here("streamshape evaluate")
    assert re.search(r"2 of 2 +0 of 2 +suggested", table) and re.search(r"\n6 +1 of 2 +0 of 2\n", table)
    assert re.search(r"learned +2 of 2 +0 of 2", table) and "0 flawed and 1 good pictures" in table
    assert {path.name for path in (tmp_path / "evaluation").iterdir()} == {"tolerance.png", "worst.png"}
    # A second training would show nothing new.
    parser = argparse.ArgumentParser()
    train.add_arguments(parser)
    assert parser.parse_args(guide.commands("--tolerance 2")[0][2:]).tolerance == 2

    guide.run("parts.jsonl")
    for line in (tmp_path / "parts.jsonl").read_text().splitlines():
        outlines = sorted(json.loads(line)["outlines"], key=lambda outline: outline["pose"]["y"])
        assert [[flaw["kind"] for flaw in outline["flaws"]] for outline in outlines] == [[], ["missing"]]
    verdicts = re.findall(r"part \d+: (\w+), (\S+) mm long", guide.run("judged"))
    assert [verdict for verdict, _ in verdicts] == ["pass", "FAIL"]
    assert [float(length) for _, length in verdicts] == pytest.approx([72.5, 72.5], abs=0.5)
    (failed,) = tmp_path.glob("failed-*.png")
    crop = cv2.imread(str(failed), cv2.IMREAD_GRAYSCALE)
    assert crop[113, 77] > 150 and crop[113, 110] < 100  # the notch, and the side next to it

    distance = re.search(r"(\S+) m[;\]]", here("--camera"))
    assert float(distance[1]) == pytest.approx(0.3, abs=0.01)
    guide.assert_all_tried()
