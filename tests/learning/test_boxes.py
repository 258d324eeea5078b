import cv2
import numpy as np
import pytest
from scenes import BRACKET, backdrop, overlap, paint, placed, taught_photo

from streamshape.errors import InputError
from streamshape.geometry.morphology import bounds
from streamshape.geometry.polygons import fill_rings
from streamshape.learning.examples.folders import read_training_set
from streamshape.media.pictures import write_picture

PHOTO, MASK = taught_photo()
SIZE = 320, 240
BOX = 88, 63, 238, 178


def noisy(picture, level=2.0):
    return (picture + np.random.default_rng(0).normal(0, level, picture.shape)).clip(0, 255).astype(np.uint8)


def disc(x, y, radius):
    turns = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    return np.column_stack([x + radius * np.cos(turns), y + radius * np.sin(turns)])


def wall(colour=(185, 190, 195)):
    return np.full((240, 320, 3), colour, np.uint8)


def box_of(mask, loose=0):
    rows, columns = bounds(mask, loose)
    return columns.start, rows.start, columns.stop - 1, rows.stop - 1


def found(picture, box):
    taught = read_training_set(picture, boxes=box)
    (example,) = taught.examples
    assert not example.is_drawing and not taught.notes
    return fill_rings(example.source_rings, picture.shape[1::-1])


@pytest.mark.parametrize("loose", [0, 4, 8])
def test_the_part_is_found_with_its_hole(loose):
    assert overlap(found(noisy(PHOTO), box_of(MASK, loose)), MASK) > 0.985


def test_a_large_part_is_outlined_to_the_pixel():
    rings = placed(BRACKET, 500, 400, angle=20, scale=5)
    mask = fill_rings(rings, (1000, 800))
    assert overlap(found(noisy(paint(backdrop((1000, 800), shapes=0), rings)), box_of(mask)), mask) > 0.998


@pytest.mark.parametrize("angle", [0, 30])
def test_a_tight_crop_may_have_more_part_than_ground_on_its_rim(angle):
    rings = placed(BRACKET, 160.5, 120.5, angle)
    mask = fill_rings(rings, SIZE)
    crop = bounds(mask)
    assert overlap(found(noisy(paint(wall(), rings))[crop], "all"), mask[crop]) > 0.98


def test_a_thin_part_among_its_like_is_not_shrunk_away():
    pin = [np.array([(-60, -3), (50, -3), (50, -8), (60, -8), (60, 8), (50, 8), (50, 3), (-60, 3)], float)]
    rings, picture = placed(pin, 160, 120, 40), wall()
    for x, y in (215, 95), (105, 150), (160, 55):
        picture = paint(picture, placed(pin, x, y, 30), (110, 110, 110))
    mask = fill_rings(rings, SIZE)
    assert overlap(found(noisy(paint(picture, rings, (110, 110, 110)), 6), box_of(mask, 2)), mask) > 0.9


@pytest.mark.parametrize("distance", [79, 86], ids=["touching", "reaching in"])
def test_a_washer_is_parted_from_its_neighbours(distance):
    def washer(x, y):
        return [disc(x, y, 40), disc(x, y, 18)]

    picture, step = wall(), distance / np.sqrt(2)
    for x, y in (160, 120), (160 + step, 120 + step), (160 - distance, 120):
        picture = paint(picture, washer(x, y))
    mask = fill_rings(washer(160, 120), SIZE)
    assert overlap(found(noisy(picture), box_of(mask, 3)), mask) > 0.96


@pytest.mark.parametrize("has_mark", [False, True])
def test_the_box_stands_for_an_object_that_is_like_its_ground(has_mark):
    picture = noisy(paint(wall(), [disc(150, 110, 14)]) if has_mark else wall())
    taught = read_training_set(picture, boxes=BOX)
    assert box_of(taught.examples[0].mask) == BOX and taught.examples[0].mask.sum() == 151 * 116
    (note,) = taught.notes
    assert "picture 0 at 88,63,238,178" in note and "the box's own edges" in note


def test_each_picture_has_one_box_or_several():
    pair, second = np.hstack([PHOTO, PHOTO]), np.add(BOX, (320, 0, 320, 0))
    one, left, right = read_training_set([PHOTO, pair], boxes=[BOX, np.array([BOX, second])]).examples
    assert [one.source, left.source] == ["picture 0", "picture 1"] and one.others is None
    assert overlap(right.mask[:, 320:], MASK) > 0.98
    assert left.others[right.mask].all() and not left.others[left.mask].any()


@pytest.mark.parametrize(
    ("boxes", "cause"),
    [
        ((400, 10, 500, 90), "is outside the picture.*320x240"),
        ((250, 10, 500, 90), "mostly outside"),
        ((100, 100, 60, 40), "100,100,60,40 is empty.*not a size"),
        ((0.1, 0.2, 0.6, 0.7), "fractions"),
        ((10, 10, 15, 15), "under 12 pixels"),
        ((10.2, 10, 10.4, 90), "covers no pixel"),
        ((10, 10, 50), "a box is"),
        ((10, 10, np.nan, 50), "a box is"),
        ("whole", "a box is"),
        ([], "no box"),
    ],
)
def test_bad_boxes_name_the_cause(boxes, cause):
    with pytest.raises(InputError, match=cause):
        read_training_set(PHOTO, boxes=boxes)


def test_boxes_go_with_their_own_pictures_and_nothing_else(tmp_path):
    for source, more, cause in [
        (tmp_path, {}, "is a folder"),
        (PHOTO, {"masks": MASK}, "not both"),
        ([PHOTO] * 3, {}, "3 pictures and boxes for 2"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_training_set(source, boxes=[BOX, BOX], **more)


RINGS = placed(BRACKET, 160.5, 120.5)
LIGHT = np.linspace(0.7, 1, 320)[:, None]
SHEET = [np.array([(20, 15), (300, 10), (308, 228), (14, 222)], float)]


@pytest.mark.parametrize(("ground", "part"), [((70,) * 3, (190,) * 3), ((185, 190, 195), (140, 60, 30))])
def test_a_part_on_a_plain_ground_is_a_photo_unless_it_is_among_drawings(tmp_path, ground, part):
    for name in "part.jpg", "drawings/part.jpg":
        write_picture(tmp_path / name, noisy(paint(wall(ground), RINGS, part)))
    taught = read_training_set(tmp_path)
    photo, drawing = taught.examples
    assert not photo.is_drawing and overlap(photo.mask, MASK) > 0.98 and drawing.is_drawing
    (note,) = taught.notes
    assert "part.jpg: taken as a photo" in note


@pytest.mark.parametrize(
    "picture",
    [
        noisy(cv2.polylines(wall(), [RINGS[0].astype(np.int32)], True, (60, 60, 60), 2)),
        noisy(paint(wall((245, 245, 245)), RINGS, (30, 30, 30))),
        noisy(paint(paint(wall((50, 85, 130)), SHEET, (200, 200, 200)), RINGS) * LIGHT),
        paint(wall((70, 70, 70)), RINGS, (190, 190, 190)),
    ],
    ids=["photographed line", "scan", "sheet on a table", "painted"],
)
def test_drawings_are_not_taken_for_photos(picture):
    (example,) = read_training_set(picture).examples
    assert example.is_drawing
