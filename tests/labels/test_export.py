import json

import cv2
import numpy as np
import pytest
import supervision
from made_outlines import outline_of
from pycocotools.coco import COCO
from scenes import BRACKET, backdrop, overlap, placed

import streamshape
from streamshape.cli.main import main
from streamshape.errors import InputError
from streamshape.learning.examples.folders import read_training_set
from streamshape.media.pictures import read_picture, write_picture
from streamshape.outline import Result

OUTLINES = [
    outline_of(placed(BRACKET, 90.3, 80.2, angle=15), track=4),
    outline_of(placed(BRACKET, 235.3, 170.6, angle=-10), 0.6, "écrou: no", track=9),
]


def jsonl(path, results):
    path.write_text("".join(json.dumps(result.to_message()) + "\n" for result in results))
    return str(path)


@pytest.fixture
def results_file(tmp_path):
    """Two pictures of the same name, the second with nothing in it."""
    sources = [tmp_path / folder / "a.jpg" for folder in ("one", "two")]
    for source in sources:
        write_picture(source, backdrop((320, 240)))
    found = zip(sources, (OUTLINES, []), strict=True)
    return jsonl(
        tmp_path / "r.jsonl", [Result(str(path), 0, 0, 320, 240, outlines) for path, outlines in found]
    )


def export(results_file, kind, folder, *options):
    return main(["export", results_file, "--format", kind, "-o", str(folder), *options])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pycocotools_reads_the_coco_export(results_file, tmp_path):
    assert export(results_file, "coco", tmp_path / "set") == 0
    coco = COCO(tmp_path / "set/annotations.json")
    assert [image["file_name"] for image in coco.imgs.values()] == ["a.jpg", "a-2.jpg"]
    assert (tmp_path / "set/images/a.jpg").read_bytes() == (tmp_path / "one/a.jpg").read_bytes()
    for annotation, outline in zip(coco.imgToAnns[1], OUTLINES, strict=True):
        assert coco.cats[annotation["category_id"]]["name"] == outline.label
        assert overlap(coco.annToMask(annotation) > 0, outline.mask()) > 0.99
        assert annotation["bbox"][:2] == pytest.approx(np.add(outline.box[:2], 0.5), abs=0.02)


def test_supervision_reads_the_yolo_export(results_file, tmp_path):
    folder = tmp_path / "set"
    assert export(results_file, "yolo", folder, "--classes", "nut") == 0
    paths = (str(folder / name) for name in ("images", "labels", "data.yaml"))
    dataset = supervision.DetectionDataset.from_yolo(*paths, force_masks=True)
    empty, found = sorted((detections for _, _, detections in dataset), key=len)
    assert dataset.classes == ["nut", "bracket", "écrou: no"]
    assert found.class_id.tolist() == [1, 2] and not len(empty)
    for mask, outline in zip(found.mask, OUTLINES, strict=True):
        assert overlap(mask, outline.mask()) > 0.95


@pytest.mark.parametrize("kind", ["coco", "yolo"])
def test_an_export_trains_again(results_file, tmp_path, kind):
    export(results_file, kind, tmp_path / "set")
    (example,) = read_training_set(tmp_path / "set", label="bracket").examples
    assert overlap(example.mask, OUTLINES[0].mask()) > 0.995 and len(example.rings) == 2


@pytest.fixture
def belt(tmp_path):
    """Each frame is 30 grey levels brighter than the last."""
    video = cv2.VideoWriter(str(tmp_path / "belt.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 30, (320, 240))
    for frame in range(7):
        video.write(np.full((240, 320, 3), 30 * frame, np.uint8))
    video.release()
    return tmp_path / "belt.avi"


def grey_levels(folder):
    return {path.stem: read_picture(path).mean() for path in (folder / "images").iterdir()}


def test_video_results_bring_their_own_frames(tmp_path, belt):
    results = [Result(str(belt), frame, frame / 30, 320, 240, OUTLINES) for frame in range(7)]
    assert export(jsonl(tmp_path / "r.jsonl", results), "yolo", tmp_path / "set", "--every", "3") == 0
    levels = grey_levels(tmp_path / "set")
    assert levels == pytest.approx({"belt-000000": 0, "belt-000003": 90, "belt-000006": 180}, abs=4)


def test_named_sources_are_exported_from_their_recordings(tmp_path, belt, capsys):
    results = [Result(name, frame, 0, 320, 240, OUTLINES) for frame in (1, 4) for name in ("in", "gate 2.1")]
    results_file = jsonl(tmp_path / "r.jsonl", results)
    assert export(results_file, "coco", tmp_path / "set", "--source", f"in={belt}") == 1
    assert '--source "gate 2.1=FILE"' in capsys.readouterr().err
    named = "--source", f"in={belt}", "--source", f"gate 2.1={belt}"
    assert export(results_file, "coco", tmp_path / "set", *named) == 0
    expected = {f"{name}-00000{frame}": 30 * frame for frame in (1, 4) for name in ("in", "gate-2-1")}
    assert grey_levels(tmp_path / "set") == pytest.approx(expected, abs=4)


def test_every_hole_of_a_perforated_plate_is_exported(tmp_path):
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    holes = [4 * square + (x - 0.5, y - 0.5) for x in range(16, 300, 8) for y in range(16, 220, 8)]
    plate = outline_of([square * (300, 220) + 9.5, *holes])
    streamshape.export_coco([Result("0", 0, 0, 320, 240, [plate], backdrop((320, 240)))], tmp_path)
    assert np.array_equal(read_training_set(tmp_path).examples[0].mask, plate.mask())


def test_a_live_result_uses_its_image(tmp_path):
    streamshape.export_coco([Result("0", 5, 0.2, 320, 240, OUTLINES, backdrop((320, 240)))], tmp_path)
    assert (tmp_path / "images/0-000005.jpg").is_file()


def test_nothing_is_overwritten_or_half_written(results_file, tmp_path, capsys):
    assert export(results_file, "coco", tmp_path / "one") == 1
    assert "already exists" in capsys.readouterr().err
    with (tmp_path / "r.jsonl").open("a") as file:
        file.write('{"version": 1, "ty')
    assert export(results_file, "coco", tmp_path / "set") == 1
    assert "r.jsonl, line 3" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["one", "r.jsonl", "two"]


def test_detections_annotate_and_keep_their_class_ids():
    both = Result("a", 0, 0, 320, 240, OUTLINES).to_supervision()
    assert both.tracker_id.tolist() == [4, 9] and both["class_name"].tolist() == ["bracket", "écrou: no"]
    assert both.confidence == pytest.approx([0.9, 0.6]) and both.xyxy[0] == pytest.approx(OUTLINES[0].box)
    painted = supervision.MaskAnnotator().annotate(np.zeros((240, 320, 3), np.uint8), both)
    assert np.array_equal(painted.any(2), OUTLINES[0].mask() | OUTLINES[1].mask())
    assert streamshape.to_supervision(OUTLINES[1:]).class_id[0] == both.class_id[1] != both.class_id[0]
    assert streamshape.to_supervision(OUTLINES[:1], ["nut", "bracket"]).class_id[0] == 1
    with pytest.raises(InputError, match="bracket"):
        streamshape.to_supervision(OUTLINES, ["nut"])


def test_empty_detections_have_every_column_and_annotate():
    empty = streamshape.to_supervision([])
    assert len(empty) == 0 and len(empty["class_name"]) == 0
    assert len(empty.tracker_id) == len(empty.class_id) == len(empty.confidence) == 0
    assert not supervision.LabelAnnotator().annotate(np.zeros((9, 9, 3), np.uint8), empty).any()
