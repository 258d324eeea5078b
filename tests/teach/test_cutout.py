import av
import cv2
import numpy as np
import pytest
from pointing import write_video
from scenes import BRACKET, backdrop, overlap, paint, placed
from true_results import outline_at, result_of, where_colour

from streamshape.errors import InputError
from streamshape.geometry.polygons import fill_rings
from streamshape.teach.cutout import clutter_patch, one_object, propose_mask


@pytest.mark.parametrize(
    ("size_wh", "scale", "box"),
    [
        ((640, 480), 1, (230, 170, 410, 310)),
        ((640, 480), 1, (410, 170, 230, 310)),
        ((1920, 1080), 5, (560, 230, 1370, 850)),
        ((200, 160), 1, (-30, -30, 500, 500)),
    ],
)
def test_the_proposal_is_the_part_with_its_hole(size_wh, scale, box):
    rings = placed(BRACKET, size_wh[0] / 2, size_wh[1] / 2, scale=scale)
    mask = propose_mask(paint(backdrop(size_wh, shapes=3), rings), box)
    assert overlap(mask, fill_rings(rings, size_wh)) > 0.95
    x, y = rings[1].mean(0).astype(int)
    assert not mask[y, x]


@pytest.mark.parametrize("shapes", [0, 60])
def test_holes_that_show_the_ground_stay_open_however_small(shapes):
    holes = [(230, 190, 6), (410, 190, 9), (240, 285, 14), (350, 260, 30)]
    plate = cv2.rectangle(np.zeros((480, 640), np.uint8), (200, 160), (440, 320), 1, -1)
    for x, y, radius in holes:
        cv2.circle(plate, (x, y), radius, 0, -1)
    scene = np.where(plate[..., None], (60, 60, 200), backdrop(shapes=shapes))
    noisy = (scene + np.random.default_rng(0).normal(0, 3, scene.shape)).clip(0, 255).astype(np.uint8)
    mask = propose_mask(noisy, (188, 148, 452, 332))
    assert overlap(mask, plate > 0) > 0.95
    assert not any(mask[y, x] for x, y, _ in holes)


def test_a_videos_ripples_on_a_flat_wall_are_no_part_of_the_object(tmp_path):
    rings = placed(BRACKET, 180, 160)
    write_video(tmp_path / "part.mp4", [paint(backdrop((360, 640), shapes=6), rings)] * 5)
    with av.open(str(tmp_path / "part.mp4")) as video:
        *_, frame = (frame.to_ndarray(format="bgr24") for frame in video.decode())
    assert overlap(propose_mask(frame, (95, 90, 270, 230)), fill_rings(rings, (360, 640))) > 0.94


def test_a_patch_of_another_colour_than_the_ground_is_no_hole():
    rings = placed(BRACKET[:1], 320, 240)
    scene = cv2.circle(paint(backdrop(shapes=3), rings), (300, 265), 18, (30, 200, 230), -1)
    assert propose_mask(scene, (230, 170, 410, 310))[265, 300]


@pytest.mark.parametrize(
    ("mark", "is_kept"),
    [(np.s_[45:55, 63:68], True), (np.s_[150:170, 150:170], False), (np.s_[10:60, 210:260], False)],
    ids=["a piece beyond a finger", "a dab far off in the box", "a larger blot outside the box"],
)
def test_an_example_is_one_object(mark, is_kept):
    part = np.zeros((300, 300), bool)
    part[20:60, 20:60] = True
    marked = part.copy()
    marked[mark] = True
    assert np.array_equal(one_object(marked, (10, 10, 200, 200)), marked if is_kept else part)


@pytest.mark.parametrize("box", [(5, 5, 9, 200), (700, 10, 900, 200), (-90, -90, -20, -20)])
def test_a_box_with_no_room_in_it_is_explained(box):
    with pytest.raises(InputError, match="too small"):
        propose_mask(backdrop(), box)


def test_clutter_leaves_out_the_real_object_beside_it():
    wrong, real = outline_at(300, 200), outline_at(300, 330)
    image = paint(result_of(0, outlines=[real]).image, wrong.rings, (0, 0, 200))
    assert where_colour(clutter_patch(image, wrong, []), (140, 60, 30)).any()
    patch = clutter_patch(image, wrong, [real])
    assert not where_colour(patch, (140, 60, 30)).any()
    assert where_colour(patch, (0, 0, 200)).sum() == pytest.approx(np.sum(wrong.mask()), rel=0.05)
