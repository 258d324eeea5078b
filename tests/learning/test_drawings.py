import cv2
import numpy as np
import pytest
from scenes import BRACKET, overlap, paint, placed

from streamshape.errors import InputError
from streamshape.geometry.morphology import pieces
from streamshape.geometry.polygons import fill_rings, resample_ring
from streamshape.learning.drawings.contour import find_contour
from streamshape.learning.drawings.snake import gradient_vector_flow, settle

SIZE = 480, 400
RINGS = placed(BRACKET, 240, 180, angle=8, scale=2)
FILLED, OUTLINED = fill_rings(RINGS, SIZE), fill_rings(RINGS[:1], SIZE)
BLACK = 0, 0, 0


def paper(colour=(250, 250, 250)):
    return np.full((SIZE[1], SIZE[0], 3), colour, np.uint8)


def ruled(colour=(220, 180, 140), squared=False):
    sheet = paper()
    for at in range(-20, 500, 24):
        cv2.line(sheet, (0, at), (SIZE[0], at + 9), colour, 1, cv2.LINE_AA)
        if squared:
            cv2.line(sheet, (at, 0), (at - 8, SIZE[1]), colour, 1, cv2.LINE_AA)
    return sheet


def penned(sheet, colour=(90, 30, 20), width=3, strokes=5, gap=14):
    parts = np.array_split(resample_ring(RINGS[0], 1000).round().astype(np.int32), strokes)
    return cv2.polylines(sheet, [part[gap:] for part in parts], False, colour, width, cv2.LINE_AA)


def photographed(sheet):
    """Dimmer to one side, under a hand's shadow, grainy and compressed."""
    hand = cv2.GaussianBlur(cv2.circle(np.zeros(sheet.shape), (400, 400), 170, (1, 1, 1), -1), (0, 0), 10)
    lit = sheet * np.linspace(0.65, 1, SIZE[0])[:, None] * (1 - 0.35 * hand)
    noisy = lit + np.random.default_rng(0).normal(0, 3, sheet.shape)
    return cv2.imdecode(cv2.imencode(".jpg", noisy.clip(0, 255).astype(np.uint8))[1], cv2.IMREAD_COLOR)


def on_a_table(sheet):
    showing = fill_rings([np.array([(35, 20), (450, 12), (465, 380), (20, 370)])], SIZE)
    return np.where(showing[..., None], sheet, paper((50, 85, 130)))


def chalked():
    grain = cv2.GaussianBlur(np.random.default_rng(1).normal(0.7, 1, (SIZE[1], SIZE[0])), (0, 0), 0.8).clip(
        0, 1
    )
    chalk = penned(paper(BLACK), (180, 165, 190), width=6) * grain[..., None]
    return (paper((55, 70, 45)) + chalk).astype(np.uint8)


def captioned(sheet):
    return cv2.putText(sheet, "my bracket", (120, 340), cv2.FONT_HERSHEY_SIMPLEX, 1.2, BLACK, 2, cv2.LINE_AA)


def shadowed(y):
    return cv2.ellipse(paper(), (250, y), (170, 14), 0, 0, 360, (150, 150, 150), -1, cv2.LINE_AA)


def chequered():
    rows, columns = np.indices(FILLED.shape) // 10
    return paper() - (45 * ((rows + columns) % 2)).astype(np.uint8)[..., None]


def found(picture, alpha=None):
    return fill_rings(find_contour(picture, alpha).rings, picture.shape[1::-1])


FILLED_DRAWINGS = {
    "on white": lambda: paint(paper(), RINGS),
    "white on black": lambda: paint(paper(BLACK), RINGS, (255, 255, 255)),
    "pale": lambda: paint(paper(), RINGS, (215, 225, 225)),
    "caption": lambda: captioned(paint(paper(), RINGS)),
    "shadow beneath": lambda: paint(shadowed(335), RINGS),
    "shadow touching": lambda: paint(shadowed(312), RINGS),
    "ruled": lambda: paint(ruled(), RINGS),
    "chequerboard": lambda: paint(chequered(), RINGS),
    "framed": lambda: cv2.rectangle(paint(paper(), RINGS), (0, 0), (479, 399), BLACK, 6),
    "phone photo": lambda: photographed(on_a_table(paint(paper(), RINGS))),
}
LINE_DRAWINGS = {
    "gaps": lambda: penned(paper()),
    "one wide gap": lambda: penned(paper(), strokes=1, gap=60),
    "dashed": lambda: penned(paper(), strokes=40, gap=10),
    "marker": lambda: penned(paper(), width=11, strokes=1, gap=0),
    "caption": lambda: captioned(penned(paper())),
    "yellow paper": lambda: penned(paper((120, 225, 250))),
    "ruled": lambda: penned(ruled()),
    "pencil on squares": lambda: photographed(penned(ruled((185, 175, 170), squared=True), (110, 110, 110))),
    "chalk": chalked,
    "phone photo": lambda: photographed(on_a_table(penned(paper()))),
}


@pytest.mark.parametrize("kind", FILLED_DRAWINGS)
def test_filled_shape_keeps_its_hole(kind):
    assert overlap(found(FILLED_DRAWINGS[kind]()), FILLED) > 0.97


@pytest.mark.parametrize("kind", LINE_DRAWINGS)
def test_paper_inside_a_line_is_the_object(kind):
    assert overlap(found(LINE_DRAWINGS[kind]()), OUTLINED) > 0.96


def test_transparency_marks_a_white_object():
    assert overlap(found(paper((255, 255, 255)), FILLED.astype(np.uint8) * 255), FILLED) > 0.99


@pytest.mark.parametrize("zoom", [0.15, 5])
def test_rings_are_in_the_pictures_own_pixels(zoom):
    size_wh = round(SIZE[0] * zoom), round(SIZE[1] * zoom)
    picture = cv2.resize(paint(paper(), RINGS), size_wh, interpolation=cv2.INTER_AREA)
    rings = [(ring + 0.5) / zoom - 0.5 for ring in find_contour(picture).rings]
    centres = [np.argwhere(mask).mean(0) for mask in (fill_rings(rings, SIZE), FILLED)]
    assert centres[0] == pytest.approx(centres[1], abs=0.6)


def test_small_drawing_on_a_large_page_keeps_its_detail():
    page = np.pad(paint(paper(), RINGS), ((900, 1100), (2000, 700), (0, 0)), constant_values=250)
    assert overlap(found(page)[900:1300, 2000:2480], FILLED) > 0.995


def test_white_card_on_a_transparent_page_is_paper():
    card = np.pad(np.full((360, 440), 255, np.uint8), 20)
    assert overlap(found(paint(paper((255, 255, 255)), RINGS), card), FILLED) > 0.99


def test_pieces_parted_by_thin_gaps_are_one_object():
    car = cv2.rectangle(paper(), (40, 130), (440, 240), BLACK, -1)
    for x in 120, 360:
        cv2.circle(car, (x, 240), 52, (250, 250, 250), -1)
        cv2.circle(car, (x, 240), 40, BLACK, -1)
    mask = found(car)
    assert mask[270, 120] and mask[270, 360] and mask[194, 120] and not mask[260, 240]
    assert len(pieces(mask)[1]) == 2


def test_white_part_inside_an_outline_is_no_hole():
    penguin = cv2.circle(paper(), (240, 200), 150, BLACK, 2)
    cv2.ellipse(penguin, (240, 200), (150, 150), 0, 180, 360, BLACK, -1)
    assert found(penguin)[280, 240]


def test_a_washer_is_not_a_line_drawing():
    mask = found(cv2.circle(paper(), (240, 200), 140, BLACK, 40))
    assert mask[200, 100] and not mask[200, 240]


@pytest.mark.parametrize(
    ("draw", "reason"),
    [
        (paper, "blank"),
        (lambda: cv2.line(paper(), (30, 40), (400, 300), BLACK, 3), "enclose nothing"),
        (lambda: np.random.default_rng(0).integers(0, 255, (300, 300, 3), np.uint8), "photo"),
    ],
)
def test_unusable_drawings_give_the_reason(draw, reason):
    with pytest.raises(InputError, match=reason):
        find_contour(draw())


@pytest.mark.parametrize("start", [37, 43])
def test_snake_reaches_an_edge_beyond_its_gradient(start):
    radii = np.hypot(*(np.indices((120, 120)) - 60))
    flow = gradient_vector_flow(np.exp(-((radii - 40) ** 2) / 1.5))
    turns = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    ring = settle(60 + start * np.column_stack([np.cos(turns), np.sin(turns)]), flow)
    assert np.abs(np.hypot(*(ring - 60).T) - 40).max() < 0.3
