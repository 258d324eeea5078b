import numpy as np
import pytest
from scenes import BRACKET, backdrop, overlap, paint, placed
from true_results import outline_at, result_of, where_colour

from streamshape.errors import InputError
from streamshape.geometry.polygons import fill_rings
from streamshape.teach.cutout import clutter_patch, propose_mask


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
