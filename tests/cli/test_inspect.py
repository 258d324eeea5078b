import json

import numpy as np
from scenes import backdrop, moving_part, overlap, taught_photo

from streamshape import Detector
from streamshape.cli.main import main
from streamshape.geometry.polygons import fill_rings
from streamshape.media.pictures import read_picture, write_picture


def test_json_has_each_examples_rings_in_its_own_pixels(bracket_file, capsys):
    assert main(["inspect", str(bracket_file), "--json"]) == 0
    (example,) = json.loads(capsys.readouterr().out)["examples"]
    assert (
        overlap(fill_rings([np.array(ring) for ring in example["rings"]], (320, 240)), taught_photo()[1])
        > 0.995
    )


def test_the_summary_and_the_sheet(tmp_path, capsys):
    assert main(["inspect", "mug", "--save", str(tmp_path / "mug.png")]) == 0
    assert "mirrored too" in capsys.readouterr().out
    assert (read_picture(tmp_path / "mug.png").max(2) > 200).mean() > 0.01


def test_explain_saves_a_different_picture_for_each_step(bracket_file, tmp_path):
    write_picture(tmp_path / "belt.png", next(moving_part(1))[0])
    assert (
        main(["detect", str(tmp_path / "belt.png"), "--model", str(bracket_file), "--explain", str(tmp_path)])
        == 0
    )
    saved = sorted((tmp_path / "0000-belt").iterdir())
    names = [
        "1-edges",
        *(f"2-phase-{n}" for n in range(1, 3)),
        "3-regions",
        "4-candidates",
        "5-object-edges",
        "6-outlines",
    ]
    assert [path.stem for path in saved] == names and len({path.read_bytes() for path in saved}) == len(names)


def test_nothing_found_gives_the_best_rejected_score_and_what_to_try(bracket_file, tmp_path, capsys):
    write_picture(tmp_path / "clutter.png", backdrop())
    (best,) = Detector(bracket_file, threshold=0, max_outlines=1).detect(
        read_picture(tmp_path / "clutter.png")
    )
    assert main(["detect", str(tmp_path / "clutter.png"), "--model", str(bracket_file)]) == 0
    said = capsys.readouterr().out
    assert "nothing found" in said and f"scores {best.score:.2f}" in said and "--rotation 180" in said
