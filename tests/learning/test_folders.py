from pathlib import Path

import cv2
import numpy as np
import pytest
from scenes import BRACKET, backdrop, overlap, paint, placed, taught_photo

from streamshape.errors import InputError, MissingFileError
from streamshape.geometry.polygons import fill_rings
from streamshape.learning.example import MAX_EXAMPLE_PIXELS
from streamshape.learning.examples.folders import MAX_EXAMPLES, read_training_set
from streamshape.learning.examples.footage import MAX_FRAMES
from streamshape.media.pictures import write_picture

PHOTO, MASK = taught_photo()
DRAWING = paint(np.full_like(PHOTO, 255), placed(BRACKET, 160.5, 120.5))


def write(folder, files):
    for name, picture in files.items():
        write_picture(folder / name, picture.astype(np.uint8) * 255 if picture.dtype == bool else picture)
    return folder


def test_drawings_photos_and_backgrounds_together(tmp_path):
    files = {"sketch.png": DRAWING, "images/a.jpg": PHOTO, "masks/a.png": MASK, "backgrounds/b.jpg": PHOTO}
    folder = write(tmp_path / "bracket", {**files, ".removed/old.png": DRAWING})
    for stray in "Thumbs.db", "._sketch.png", "images/.DS_Store", "bracket.shape":
        (folder / stray).write_bytes(b"\0")
    (folder / "sketch.txt").write_text("Drawn in 2020")
    taught = read_training_set(folder)
    assert (taught.label, taught.notes, len(taught.backgrounds)) == ("bracket", [], 1)
    assert [(Path(one.source).name, one.is_drawing) for one in taught.examples] == [
        ("sketch.png", True),
        ("a.jpg", False),
    ]
    assert overlap(taught.examples[0].mask, MASK) > 0.98
    assert np.array_equal(taught.examples[1].mask, MASK)


def test_what_is_passed_over_is_named(tmp_path):
    two = np.hstack([DRAWING, DRAWING])
    write(
        tmp_path, {"two.png": two, "blank.png": DRAWING * 0, "images/bare.jpg": PHOTO, "masks/lone.png": MASK}
    )
    (tmp_path / "phone.heic").touch()
    notes = "\n".join(read_training_set(tmp_path).notes)
    for expected in (
        "two.png: it has several shapes",
        "blank.png: it is blank",
        "bare.jpg",
        "lone.png",
        "phone.heic",
    ):
        assert expected in notes


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "nothing to learn from; put drawings"),
        ({"a.png": DRAWING * 0}, "a.png: it is blank"),
        ({"images/a.png": PHOTO}, "want of a mask.*a.png"),
        ({"images/a.png": PHOTO, "masks/a.png": MASK & False}, "a.png: the mask is blank"),
        ({"images/a.png": PHOTO, "masks/a.png": MASK | True}, "a.png: the mask is blank"),
        ({"images/a.png": PHOTO, "masks/a.png": MASK[::2, ::2]}, "160x120.*320x240"),
        ({"images/a.png": PHOTO, "masks/a.png": MASK.T}, "upright"),
        ({"images/a.png": PHOTO, "masks/a.png": MASK, "masks/a.bmp": MASK}, "two masks"),
    ],
)
def test_bad_folders_name_the_cause(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        read_training_set(write(tmp_path, files))


def test_missing_folder(tmp_path):
    with pytest.raises(MissingFileError, match="absent"):
        read_training_set(tmp_path / "absent")


def test_pictures_in_memory():
    assert np.array_equal(read_training_set([PHOTO], [MASK * 0.9]).examples[0].mask, MASK)
    assert np.array_equal(read_training_set(PHOTO, MASK, backgrounds=PHOTO).backgrounds[0], PHOTO)
    cut_out = np.dstack([PHOTO, MASK.astype(np.uint8) * 255])
    for drawn in read_training_set([DRAWING, cut_out, MASK]).examples:
        assert drawn.is_drawing and overlap(drawn.mask, MASK) > 0.98
    for masks, cause in ([], "0 masks"), ([MASK[1:]], "320x239"), ([MASK & False], "blank"):
        with pytest.raises(InputError, match=cause):
            read_training_set([PHOTO], masks)


def test_large_photo_is_cut_down_and_maps_back():
    size_wh = 3000, 2000
    rings = placed(BRACKET, 2100.3, 900.7, angle=20, scale=5)
    mask = fill_rings(rings, size_wh)
    (example,) = read_training_set([np.where(mask, 200, 40).astype(np.uint8)], [mask]).examples
    assert example.mask.size <= MAX_EXAMPLE_PIXELS and example.mask.mean() < 0.25
    assert overlap(example.picture[..., 0] > 120, example.mask) > 0.995
    assert np.array_equal(fill_rings(example.source_rings, size_wh), mask)


def test_two_objects_in_one_mask_are_two_examples():
    left, right = read_training_set([np.hstack([PHOTO, PHOTO])], [np.hstack([MASK, MASK])]).examples
    assert np.array_equal(left.others, right.mask) and left.mask.sum() == MASK.sum()


def test_too_many_examples_are_sampled():
    taught = read_training_set([PHOTO[::4, ::4]] * 2 * MAX_EXAMPLES, [MASK[::4, ::4]] * 2 * MAX_EXAMPLES)
    assert len(taught.examples) == MAX_EXAMPLES and "sample" in taught.notes[0]


def test_background_video_is_sampled_from_end_to_end(tmp_path):
    write(tmp_path, {"a.png": DRAWING, "backgrounds/still.png": backdrop()})
    video = cv2.VideoWriter(
        str(tmp_path / "backgrounds/v.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 30, (64, 48)
    )
    for level in range(250):
        video.write(np.full((48, 64, 3), level, np.uint8))
    video.release()
    frames = read_training_set(tmp_path).backgrounds
    assert MAX_FRAMES / 2 <= len(frames) <= MAX_FRAMES
    assert frames[0].shape == (480, 640, 3) and frames[1].mean() < 10 and frames[-1].mean() > 235


@pytest.mark.parametrize("name", ["bottle", "car", "chair", "hand", "mug", "person"])
def test_shipped_drawings_are_all_usable(name):
    taught = read_training_set(Path(__file__).parents[2] / "models/drawings" / name)
    assert (taught.label, len(taught.examples), taught.notes) == (name, 8 if name == "person" else 5, [])
