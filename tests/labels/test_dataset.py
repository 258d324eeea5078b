import base64
import json

import cv2
import numpy as np
import pytest
from pycocotools import mask as run_lengths
from scenes import BRACKET, overlap, placed, taught_photo

from streamshape.errors import InputError, StreamshapeError
from streamshape.labels.dataset import read_dataset
from streamshape.learning.examples.folders import read_training_set
from streamshape.media.pictures import write_picture

PHOTO, MASK = taught_photo()
SOLID = taught_photo(BRACKET[:1])[1]
OUTER, HOLE = (ring.tolist() for ring in placed(BRACKET, 161, 121))  # from the corner, as label tools count
TRIANGLE = [[5, 5], [60, 5], [5, 60]]
YOLO_LINE = " ".join(map(str, (np.array(OUTER) / (320, 240)).ravel()))


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            write_picture(folder / name, content)
        else:
            (folder / name).write_bytes(
                (content if isinstance(content, str) else json.dumps(content)).encode()
            )
    return folder


def only_mask(folder, label=None):
    (example,) = read_training_set(folder, label=label).examples
    return example.mask


def encoded(picture):
    return base64.b64encode(cv2.imencode(".png", picture)[1]).decode()


def shape(points, label="bracket", shape_type="polygon", **more):
    return {"label": label, "points": points, "group_id": None, "shape_type": shape_type, "flags": {}, **more}


def labelme(*shapes, **more):
    size = {"imageHeight": 240, "imageWidth": 320}
    return {"version": "5.5.0", "shapes": shapes, "imagePath": "a.png", "imageData": None, **size, **more}


def coco(*annotations, file_name="a.png"):
    return {
        "images": [{"id": 7, "file_name": file_name, "width": 320, "height": 240}],
        "categories": [{"id": 0, "name": "parts"}, {"id": 3, "name": "bracket"}, {"id": 4, "name": "shim"}],
        "annotations": [{"image_id": 7, "category_id": 3, "iscrowd": 0, **one} for one in annotations],
    }


def polygon(points):
    return {"segmentation": [np.ravel(points).tolist()]}


def compressed(mask):
    return {
        "size": mask.shape,
        "counts": run_lengths.encode(np.asfortranarray(mask, np.uint8))["counts"].decode(),
    }


def uncompressed(mask):
    changes = np.flatnonzero(np.diff(mask.T.ravel(), prepend=False))
    return {"size": mask.shape, "counts": np.diff([0, *changes, mask.size]).tolist()}


PATCH = encoded(MASK[60:180, 80:240].astype(np.uint8))
PANOPTIC = {**coco(), "annotations": [{"image_id": 7, "file_name": "a.png", "segments_info": []}]}
ROBOFLOW_CLASSES = "Pixel Value, Class\n0, background\n1, bracket\n2, shim\n"
ALIASES = "l0: &l0 x\n" + "".join(f"l{n + 1}: &l{n + 1} [{f'*l{n}, ' * 10}]\n" for n in range(12))
LAYOUTS = {
    "labelme": ({"a.png": PHOTO, "a.json": labelme(shape(OUTER), shape([[9, 9]], "grip", "point"))}, SOLID),
    "labelme from Windows": (
        {"images/a.png": PHOTO, "labels/x.json": labelme(shape(OUTER), imagePath="..\\images\\A.PNG")},
        SOLID,
    ),
    "labelme embedded": ({"a.json": labelme(shape(OUTER), imageData=encoded(PHOTO))}, SOLID),
    "labelme cut-out": ({"a.png": PHOTO, "a.json": labelme(shape(OUTER), shape(HOLE, "_background_"))}, MASK),
    "labelme mask": (
        {"a.png": PHOTO, "a.json": labelme(shape([[80, 60], [239, 179]], shape_type="mask", mask=PATCH))},
        MASK,
    ),
    "labelme group": (
        {"a.png": PHOTO, "a.json": labelme(shape(OUTER, group_id=1), shape(HOLE, group_id=1))},
        SOLID,
    ),
    "coco flat": (
        {"a.png": PHOTO, "other.png": PHOTO, "_annotations.coco.json": coco(polygon(OUTER))},
        SOLID,
    ),
    "coco compressed": (
        {"images/a.png": PHOTO, "annotations/instances.json": coco({"segmentation": compressed(MASK)})},
        MASK,
    ),
    "coco from CVAT": (
        {
            "images/default/a.png": PHOTO,
            "annotations/x.json": coco({"segmentation": uncompressed(MASK), "iscrowd": 1}),
        },
        MASK,
    ),
    "coco with a crowd": (
        {
            "a.png": PHOTO,
            "x.json": coco(polygon(OUTER), {"segmentation": uncompressed(~SOLID), "iscrowd": 1}),
        },
        SOLID,
    ),
    "coco moved": (
        {"images/a.png": PHOTO, "result.json": coco(polygon(OUTER), file_name="C:\\old\\a.png")},
        SOLID,
    ),
    "yolo": (
        {
            "images/a.png": PHOTO,
            "labels/a.txt": f"\ufeff1 {YOLO_LINE}\r\n\r\n",
            "data.yaml": "names: [no, bracket]",
        },
        SOLID,
    ),
    "yolo splits": (
        {
            **{f"images/{split}/a.png": PHOTO for split in ("train", "val")},
            **{"labels/train/a.txt": f"4 {YOLO_LINE}", "labels/val/a.txt": "4 0 0 1 0 1 1"},
            "set.yaml": "names:\n  4: bracket",
        },
        SOLID,
    ),
    "yolo tracks": (
        {"a.png": PHOTO, "a.txt": f"0 {YOLO_LINE} 0.9 1\n0 0.5 0.5 0.5 0.5 0.8 2", "classes.txt": "bracket"},
        SOLID,
    ),
    "yolo with aliases": (
        {"a.png": PHOTO, "a.txt": f"0 {YOLO_LINE}", "data.yaml": f"{ALIASES}x: &x bracket\nnames: [*x]"},
        SOLID,
    ),
    "coco beside its other tasks": (
        {
            "images/a.png": PHOTO,
            "annotations/boxes.json": coco({"bbox": [5, 5, 50, 50]}),
            "annotations/captions.json": {**coco(), "annotations": [{"image_id": 7, "caption": "A part."}]},
            "annotations/empty.json": coco(),
            "annotations/instances.json": coco(polygon(OUTER)),
            "annotations/keypoints.json": coco({**polygon(OUTER), "keypoints": [9, 9, 2]}),
            "annotations/panoptic.json": PANOPTIC,
        },
        SOLID,
    ),
    "mask beside the photo": (
        {"a.png": PHOTO, "a_mask.png": MASK.astype(np.uint8), "_classes.csv": ROBOFLOW_CLASSES},
        MASK,
    ),
    "yolo predictions": ({"a.png": PHOTO, "a.txt": f"0 {YOLO_LINE} 0.9", "classes.txt": "bracket\n"}, SOLID),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_labels_give_the_same_example_as_the_mask(tmp_path, layout):
    files, truth = LAYOUTS[layout]
    taught = read_training_set(write(tmp_path, files))
    (example,) = taught.examples
    assert taught.label == "bracket" and np.array_equal(example.picture, PHOTO)
    assert overlap(example.mask, truth) > 0.999


def test_labelme_circle_and_a_rectangle_with_a_hole_are_outlines(tmp_path):
    shapes = (
        shape([[100, 100], [130, 140]], "disc", "circle"),
        shape([[250, 90], [200, 50]], "plate", "rectangle"),
        shape([[210, 60], [220, 70]], "_background_", "rectangle"),
    )
    write(tmp_path, {"a.png": PHOTO, "a.json": labelme(*shapes)})
    assert only_mask(tmp_path, "disc").sum() == pytest.approx(np.pi * 50**2, rel=0.005)
    assert only_mask(tmp_path, "plate").sum() == 1900


TURNED_BOX = placed([np.array([(-78, -61), (78, -61), (78, 61), (-78, 61)])], 163, 121, angle=3)[0]
BOXES = {
    "coco": {"x.json": coco({"bbox": [88, 63, 151, 116], "segmentation": []})},
    "labelme": {"a.json": labelme(shape([[239, 179], [88, 63]], shape_type="rectangle"))},
    "labelme, turned": {"a.json": labelme(shape(TURNED_BOX.tolist(), shape_type="oriented_rectangle"))},
    "yolo": {"a.txt": "0 0.51 0.5 0.48 0.49"},
    "yolo tracks": {"a.txt": "0 0.51 0.5 0.48 0.49 0.9 2"},
    "yolo, turned": {"a.txt": "0 " + " ".join(f"{n:.4f}" for n in (TURNED_BOX / (320, 240)).ravel())},
}


@pytest.mark.parametrize("layout", BOXES)
def test_boxes_give_the_object_inside(tmp_path, layout):
    taught = read_training_set(write(tmp_path, {"a.png": PHOTO, **BOXES[layout]}))
    (example,) = taught.examples
    assert overlap(example.mask, MASK) > 0.98 and not example.is_drawing and not taught.notes


def test_a_traced_quadrilateral_is_no_turned_box(tmp_path):
    write(tmp_path, {"a.png": PHOTO, "a.txt": "0 0.2 0.2 0.8 0.25 0.8 0.75 0.2 0.8"})
    assert only_mask(tmp_path).sum() == pytest.approx(0.6 * 0.55 * 320 * 240, rel=0.01)


def test_one_split_finds_the_names_above_it(tmp_path):
    files = {"valid/images/a.png": PHOTO, "valid/labels/a.txt": f"0 {YOLO_LINE}", "data.yaml": "names: [clé]"}
    assert read_training_set(write(tmp_path, files) / "valid").label == "clé"


def test_held_out_split(tmp_path):
    (photo,) = read_dataset(write(tmp_path, LAYOUTS["yolo splits"][0])).split(training=False)
    assert photo.path.parent.name == "val"


def test_a_first_track_is_told_from_a_corner_on_the_bottom_edge(tmp_path):
    line = "0 0.25 0.25 0.75 0.25 0.75 0.5 0.25 1"
    tracked = read_training_set(write(tmp_path, {"a.png": PHOTO, "a.txt": line}))
    assert tracked.examples[0].mask.sum() == pytest.approx(160 * 60 / 2, rel=0.01)
    assert "a.txt, line 1: the last two numbers were taken for a confidence" in tracked.notes[0]
    by_hand = read_training_set(write(tmp_path, {"b.png": PHOTO, "b.txt": f"0 {YOLO_LINE}"}))
    assert by_hand.examples[0].mask.sum() == pytest.approx(160 * (60 + 180) / 2, rel=0.01)
    assert not by_hand.notes


def squares(*lefts):
    mask = np.zeros((240, 320), bool)
    for left in lefts:
        mask[150:190, left : left + 40] = True
        mask[150:170, left : left + 20] = False
    return mask


@pytest.mark.parametrize(
    ("lefts", "individuals", "more", "outlines"),
    [
        ([100], 1, {}, 2),
        ([100, 145], 1, {"attributes": {"occluded": False}}, 2),
        ([100, 145], 1, {}, 1),
        ([100, 140, 180, 220, 260], 1, {}, 1),
        ([100], 5, {}, 5),
    ],
)
def test_a_brush_mask_is_told_from_a_crowd(tmp_path, lefts, individuals, more, outlines):
    marked = {"segmentation": uncompressed(squares(*lefts)), "iscrowd": 1, **more}
    others = [polygon(np.add(TRIANGLE, (60 * place, 0))) for place in range(individuals)]
    write(tmp_path, {"a.png": PHOTO, "x.json": coco(*others, marked)})
    assert len(read_training_set(tmp_path).examples) == outlines


def test_a_panoptic_file_alone_is_named(tmp_path):
    with pytest.raises(InputError, match=r"x\.json: it holds COCO's panoptic segments"):
        read_training_set(write(tmp_path, {"images/a.png": PHOTO, "x.json": PANOPTIC}))


def test_coco_files_may_each_have_a_class(tmp_path):
    shims = coco({**polygon(TRIANGLE), "category_id": 4})
    write(tmp_path, {"a.png": PHOTO, "1.json": shims, "2.json": coco(polygon(OUTER))})
    assert overlap(only_mask(tmp_path, "bracket"), SOLID) > 0.999
    assert only_mask(tmp_path, "shim").sum() == pytest.approx(55 * 55 / 2, rel=0.02)


@pytest.mark.parametrize("given", ["", "train"])
def test_a_roboflow_export_of_masks(tmp_path, given):
    files = {f"train/{name}_jpg.rf.1.jpg": PHOTO for name in "abc"} | {
        "train/_classes.csv": ROBOFLOW_CLASSES,
        "train/a_jpg.rf.1_mask.png": (squares(100, 145) + 2 * squares(200)).astype(np.uint8),
        "train/b_jpg.rf.1_mask.png": 2 * squares(200).astype(np.uint8),
        "train/c_jpg.rf.1_mask.png": squares().astype(np.uint8),
    }
    taught = read_training_set(write(tmp_path, files) / given, label="bracket")
    assert [example.mask.tolist() for example in taught.examples] == [squares(x).tolist() for x in (100, 145)]
    assert not taught.notes


def test_several_classes_are_listed(tmp_path):
    write(tmp_path, {"a.png": PHOTO, "x.json": coco(polygon(OUTER), {**polygon(TRIANGLE), "category_id": 4})})
    for label in None, "mug":
        with pytest.raises(InputError, match=r"--label: bracket \(1\), shim \(1\)"):
            read_training_set(tmp_path, label=label)
    assert overlap(only_mask(tmp_path, "Bracket"), SOLID) > 0.999


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.json": json.dumps(labelme(shape(OUTER)))[:90]}, "a.json: not valid JSON"),
        ({"a.json": labelme({"label": "x"})}, "a.json.*'points' is missing"),
        ({"a.json": labelme(shape(OUTER), shape(TRIANGLE, ""))}, "a.json.*a shape has no label"),
        (
            {"a_mask.png": PHOTO, "_classes.csv": "Class, Value\nbracket, 1"},
            "_classes.csv: it lists no class",
        ),
        ({"a_mask.png": PHOTO, "_classes.csv": "1;bracket"}, "_classes.csv, line 1.*a comma"),
        ({"a.json": labelme(shape(OUTER), imageWidth=640)}, "640x240.*320x240"),
        ({"b.json": labelme(shape(OUTER), imagePath="gone.jpg")}, "gone.jpg is missing"),
        ({"x.json": coco({"bbox": [500, 5, 50, 50], "segmentation": []})}, "covers no pixel"),
        ({"x.json": coco({"segmentation": {"size": [240, 320], "counts": [5, 5]}})}, "run lengths"),
        ({"x.json": coco({"segmentation": compressed(MASK[1:])})}, "320x239"),
        ({"x.json": coco(polygon(np.add(OUTER, 900)))}, "covers no pixel"),
        ({"a.txt": f"0 {YOLO_LINE}", "data.yaml": f"{ALIASES}names: *l12"}, "data.yaml.*a list of names"),
        ({"a.txt": f"0 {YOLO_LINE}", "data.yaml": "- a\n" * 300_000}, "data.yaml: past the limit"),
        ({"a.txt": f"0 {YOLO_LINE}", "data.yaml": "names: " + "[" * 5000}, "data.yaml: not valid YAML"),
        (
            {"a.txt": f"0 {YOLO_LINE}", "data.yaml": "kpt_shape: [4, 2]\nnames: [a]"},
            "keypoints are not outlines",
        ),
        ({"a.txt": "0 .5 .5 .4 .4 .4 .4 1 .6 .4 1 .5 .6 2"}, "line 1.*keypoints are not outlines"),
        ({"a.txt": "0 0.5 0.5 0.02 0.02"}, "a.txt: an object is under 12 pixels"),
        ({"a.txt": "0 10 10 200 10 200 200"}, "line 1.*from 0 to 1"),
        ({"a.txt": "\n0 0,1 0,1 0,9 0,1 0,9 0,9"}, "a.txt, line 2.*0,1"),
    ],
)
def test_bad_labels_name_the_file_and_cause(tmp_path, files, cause):
    with pytest.raises(StreamshapeError, match=cause):
        read_training_set(write(tmp_path, {"a.png": PHOTO, **files}))
