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
    "yolo predictions": ({"a.png": PHOTO, "a.txt": f"0 {YOLO_LINE} 0.9", "classes.txt": "bracket\n"}, SOLID),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_labels_give_the_same_example_as_the_mask(tmp_path, layout):
    files, truth = LAYOUTS[layout]
    taught = read_training_set(write(tmp_path, files))
    (example,) = taught.examples
    assert taught.label == "bracket" and np.array_equal(example.picture, PHOTO)
    assert overlap(example.mask, truth) > 0.999


def test_labelme_circle_and_rectangle(tmp_path):
    shapes = (
        shape([[100, 100], [130, 140]], "disc", "circle"),
        shape([[250, 90], [200, 50]], "box", "rectangle"),
    )
    write(tmp_path, {"a.png": PHOTO, "a.json": labelme(*shapes)})
    assert only_mask(tmp_path, "disc").sum() == pytest.approx(np.pi * 50**2, rel=0.005)
    boxed = read_training_set(tmp_path, label="box")
    assert boxed.examples[0].mask.sum() == 2000 and "rectangle" in boxed.notes[0]


def test_one_split_finds_the_names_above_it(tmp_path):
    files = {"valid/images/a.png": PHOTO, "valid/labels/a.txt": f"0 {YOLO_LINE}", "data.yaml": "names: [clé]"}
    assert read_training_set(write(tmp_path, files) / "valid").label == "clé"


def test_held_out_split(tmp_path):
    (photo,) = read_dataset(write(tmp_path, LAYOUTS["yolo splits"][0])).split(training=False)
    assert photo.path.parent.name == "val"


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
        ({"a.json": labelme(shape(OUTER), imageWidth=640)}, "640x240.*320x240"),
        ({"b.json": labelme(shape(OUTER), imagePath="gone.jpg")}, "gone.jpg is missing"),
        ({"x.json": coco({"bbox": [5, 5, 50, 50], "segmentation": []})}, "boxes are not outlines"),
        ({"x.json": coco({"segmentation": {"size": [240, 320], "counts": [5, 5]}})}, "run lengths"),
        ({"x.json": coco({"segmentation": compressed(MASK[1:])})}, "320x239"),
        ({"x.json": coco(polygon(np.add(OUTER, 900)))}, "covers no pixel"),
        ({"a.txt": "0 0.5 0.5 0.2 0.2"}, "boxes are not outlines"),
        ({"a.txt": "0 10 10 200 10 200 200"}, "line 1.*from 0 to 1"),
        ({"a.txt": "\n0 0,1 0,1 0,9 0,1 0,9 0,9"}, "a.txt, line 2.*0,1"),
    ],
)
def test_bad_labels_name_the_file_and_cause(tmp_path, files, cause):
    with pytest.raises(StreamshapeError, match=cause):
        read_training_set(write(tmp_path, {"a.png": PHOTO, **files}))
