import unicodedata
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import BRACKET, placed
from true_results import outline_at, result_of, where_colour

import streamshape
from streamshape.display import overlay
from streamshape.display.lettering import paste, tag, wrapped
from streamshape.display.overlay import DARK, LIGHT, SURVIVOR_COLOUR, TRACK_COLOURS, colour_of
from streamshape.display.places import PLACE_COLOUR
from streamshape.display.shot import Shot
from streamshape.geometry.polygons import fill_rings
from streamshape.outline import Flaw, Measured, Place, Pose3d

GREEN = TRACK_COLOURS[0]
TIMES = "\N{MULTIPLICATION SIGN}"


def plain(level, size_wh=(640, 480)):
    return np.full((size_wh[1], size_wh[0], 3), level, np.uint8)


def test_the_inside_is_tinted_but_not_the_hole_or_the_callers_frame():
    image = plain(100)
    picture = streamshape.draw(image, [outline_at(300, 200)])
    assert (image == 100).all()
    assert picture[230, 330, 1] > 115
    assert (picture[227, 257] == 100).all()
    assert (picture[300:] == 100).all()


@pytest.mark.parametrize("ground", [0, 128, 255, GREEN])
def test_a_line_has_a_light_core_in_a_dark_casing_on_any_ground(ground):
    across = streamshape.draw(plain(ground), [outline_at(300, 200)])[250:261, 320:321]
    assert where_colour(across, GREEN, 10)[5].all()
    assert across[:5].max(axis=2).min() < 70 and across[6:].max(axis=2).min() < 70


def test_lines_move_by_fractions_of_a_pixel():
    def centre(y):
        column = streamshape.draw(plain(DARK), [outline_at(300, y)])[250:262, 320, 1].astype(float) - 70
        return np.average(np.arange(250, 262), weights=column.clip(0))

    assert [centre(200 + shift) - 255 for shift in (0, 0.3, 0.6)] == pytest.approx([0, 0.3, 0.6], abs=0.2)


def test_a_track_keeps_its_colour_and_its_neighbours_differ():
    assert colour_of(outline_at(0, 0, track=4)) == colour_of(outline_at(9, 9, track=4, score=0.6))
    assert len({colour_of(outline_at(0, 0, track=track)) for track in range(20, 28)}) == 8


def test_accented_letters_have_glyphs_of_their_own():
    def lettered(text):
        return tag(text, 22, DARK, LIGHT).tobytes()

    letters = "eéèêëệlłcčçsßğЖλ\U000f0000"
    assert len(set(map(lettered, letters))) == len(letters)
    assert lettered(unicodedata.normalize("NFD", "café")) == lettered("café")


def test_a_label_stays_in_the_picture():
    picture = streamshape.draw(plain(0), [outline_at(690, 20)])
    assert where_colour(picture[:22, 520:600], GREEN).mean() > 0.4


@pytest.mark.parametrize("size_wh", [(1, 1), (31, 17), (3840, 2160)])
@pytest.mark.parametrize("label", ["", "a\nb", "x" * 5000])
def test_any_size_and_label_can_be_drawn(size_wh, label):
    outline = outline_at(10, 10, size_wh, label=label, points={"grip": (0.0, 0.0), "gone": (-50.0, 9.0)})
    picture = streamshape.draw(plain(0, size_wh), [outline], landmarks=True, caption=label)
    assert picture.shape == (size_wh[1], size_wh[0], 3) and picture.any()


def test_grey_and_rgb_frames():
    outlines = [outline_at(300, 200)]
    expected = streamshape.draw(plain(90), outlines)
    assert np.array_equal(streamshape.draw(plain(90)[..., 0], outlines), expected)
    assert np.array_equal(streamshape.draw(plain(90), outlines, rgb=True), expected[..., ::-1])


def test_layers_land_on_their_places_in_a_reduced_picture():
    outline = outline_at(300, 200)
    outline = replace(outline, landmarks=np.array([(400, 400), (np.nan, np.nan)]))
    edges = np.zeros((120, 160, 2), np.uint8)
    edges[:, 140, 0] = 255
    shot = Shot(replace(result_of(0, outlines=[outline]), image=plain(0)), edges, np.array([(100.0, 300.0)]))

    def layer(name):
        with_it, without = (shot.render(names, within_wh=(320, 320), caption="") for names in ([name], []))
        return with_it, np.argwhere((with_it.astype(int) - without).max(axis=2) > 100).mean(axis=0)[::-1]

    assert layer("landmarks")[1] == pytest.approx((200, 200), abs=1)
    assert layer("survivors")[1] == pytest.approx((50, 150), abs=1)
    assert layer("edges")[1][0] == pytest.approx(280.5, abs=1)
    assert tuple(layer("survivors")[0][150, 50]) == SURVIVOR_COLOUR


def test_a_subscriber_without_the_frame_still_sees_outlines_at_the_sources_size():
    result = result_of(0)
    for image in (None, cv2.resize(result.image, (160, 120))):
        picture = Shot(replace(result, image=image)).render()
        assert picture.shape == (480, 640, 3)
        assert where_colour(picture, GREEN)[175, 100]


@pytest.fixture
def lettered(monkeypatch):
    """Call it to draw, and get the text and the covered pixels of each tag."""

    def draw(size_wh, outlines, **keywords):
        texts, covers = [], []
        with monkeypatch.context() as patch:
            patch.setattr(overlay, "tag", lambda text, *more: texts.append(text) or tag(text, *more))
            patch.setattr(overlay, "paste", lambda *pasted: covers.append(covered(*pasted)))
            streamshape.draw(plain(128, size_wh), outlines, **keywords)
        return texts, covers

    def covered(picture, patch, x, y):
        cover = np.zeros(picture.shape[:2], np.uint8)
        paste(cover, np.ones(patch.shape[:2], np.uint8), x, y)
        return cover

    return draw


def crowd(size_wh, scale, count=300):
    step = size_wh[0] / 20
    return [
        replace(
            outline_at(0, 0, size_wh, "washer" if n % 3 else "nut", track=n + 1),
            rings=placed(BRACKET, (n % 20 + 0.5) * step, (n // 20 + 0.6) * step * 0.92, 37 * n, scale),
        )
        for n in range(count)
    ]


@pytest.mark.parametrize(
    ("size_wh", "scale", "least_tags"), [((640, 480), 0.16, 0), ((1280, 960), 0.17, 100)]
)
def test_in_a_crowd_tags_give_way_and_each_label_is_counted(lettered, size_wh, scale, least_tags):
    outlines = crowd(size_wh, scale)
    (*tags, caption), (*covers, caption_cover) = lettered(size_wh, outlines)
    assert caption == f"100 {TIMES} nut · 200 {TIMES} washer"
    assert not {caption, ""} & set(lettered(size_wh, outlines, counts=False)[0])
    tagged = sum(covers, np.zeros_like(caption_cover))
    assert len(tags) >= least_tags and (tagged + caption_cover).max() == 1
    assert not tagged[fill_rings([outline.rings[0] for outline in outlines], size_wh)].any()


def test_a_small_outline_leaves_its_inside_in_sight():
    small = replace(outline_at(0, 0, (1920, 1080)), rings=placed(BRACKET, 500, 500, scale=0.2))
    inside = streamshape.draw(plain(128, (1920, 1080)), [small])[504:508, 498:508]
    assert where_colour(inside, 0.8 * 128 + 0.2 * np.array(GREEN), 3).all()


def test_among_a_few_the_best_keeps_its_place_and_no_tag_covers_another(lettered):
    outlines = [outline_at(300 + 5 * n, 200, score=0.9 - n / 10, track=n + 1) for n in range(4)]
    texts, covers = lettered((640, 480), outlines, caption="frame 7")
    assert texts == ["bracket #1 · 0.90", "bracket #2 · 0.80", f"frame 7 · 4 {TIMES} bracket"]
    assert covers[0][130, 240] and sum(covers).max() == 1


def test_a_long_caption_is_broken_into_lines_that_fit():
    parts = [f"{n} {TIMES} socket screw M{n}" for n in range(13)]
    lines = wrapped(" · ".join(parts), 22, 640)
    assert " · ".join(lines).split(" · ") == parts and len(lines) < 6
    assert all(tag(line, 22, DARK, LIGHT).shape[1] <= 640 for line in lines)


def test_the_caption_has_rate_latency_and_a_frames_error():
    shot = Shot(result_of(12, error="gave up"), rate=29.97, latency=0.0124)
    assert shot.caption == "frame 12 · 30 fps · 12 ms · not searched: gave up"
    assert where_colour(shot.render()[-22:, :200], DARK).mean() > 0.5


@pytest.mark.parametrize("zoom", [1, 0.5])
def test_a_flaw_is_ringed_at_its_pixel_whatever_its_unit_and_stays_in_sight(zoom):
    good = outline_at(200, 200, flaws=[], measured=Measured(1, 1, 1, "mm"))
    flawed = replace(good, flaws=[Flaw("missing", (200, 255), 0.25)])
    frame = plain(128, (round(640 * zoom), round(480 * zoom)))
    before, after = (streamshape.draw(frame, [outline]) for outline in (good, flawed))
    x, y, radius = round(200 * zoom), round(255 * zoom), overlay.FLAW_RADIUS
    is_red = where_colour(after, overlay.FLAW_COLOUR)
    assert is_red[[y, y, y - radius, y + radius], [x - radius, x + radius, x, x]].all()
    assert (before == after)[y - 4 : y + 5, x - 4 : x + 5].all()
    assert not where_colour(before, overlay.FLAW_COLOUR).any()
    assert overlay.flaw_in_words(flawed, flawed.flaws[0]) == "missing 0.25 mm"


def test_axes_are_red_green_and_blue_even_if_one_ends_far_away():
    axes = np.array([(200, 220), (260, 220), (200, 1e12), (160, 180)])
    outline = outline_at(200, 200, pose3d=Pose3d(np.eye(3), np.array([0, 0, 1.0]), axes=axes))
    picture = streamshape.draw(plain(128), [outline])
    for colour, (x, y) in zip(overlay.AXIS_COLOURS, [(240, 220), (200, 400), (180, 200)], strict=True):
        assert where_colour(picture, colour)[y, x]


def test_lines_and_zones_are_drawn_at_any_size_with_their_counts():
    counts = {"mug": {"forward": 7, "back": 0}, "nut": {"forward": 0, "back": 0}}
    line = Place("gate", np.array([(800, -5000), (800, 5000)], float), counts, (1280, 960))
    zone = Place("bin", np.array([(100, 500), (500, 500), (500, 900)], float), {}, (1280, 960))
    picture = streamshape.draw(plain(100), [], places=[line, zone])
    white = where_colour(picture, PLACE_COLOUR)
    assert white[:, 400].all() and white[260:440, 250].all() and white[350, 150]
    assert white[72, 402:420].all()  # the arrow points forward
    words = tag("gate: mug 7 forward, 0 back", overlay.TAG_HEIGHT, DARK, PLACE_COLOUR)
    assert (picture[: words.shape[0], : words.shape[1]] == words).all()
    assert (streamshape.draw(plain(100), [], places=[line], counts=False)[:50, :300] == 100).all()
