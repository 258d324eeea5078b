import json
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from guides import eventually, started
from looking import PHONE, cut_off
from pointing import box_round, drag, on_screen, press, write_video
from scenes import BRACKET, backdrop, overlap, paint, placed
from true_results import where_colour

import streamshape
from streamshape.display.overlay import TRACK_COLOURS
from streamshape.display.web.server import MAX_REQUEST_BYTES
from streamshape.geometry.polygons import fill_rings
from streamshape.learning.examples.folders import read_training_set
from streamshape.media.pictures import read_picture, write_picture

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)

TRAINING_MILLISECONDS = 240_000
RED = (40, 40, 200)
PART = placed(BRACKET, 200, 240)
SCENE = paint(backdrop(shapes=8), PART)
SILHOUETTE = paint(np.full((240, 320, 3), 255, np.uint8), placed(BRACKET, 160, 120), (0, 0, 0))


@contextmanager
def teaching(page, folder, scene=SCENE, label="part", port=None, options=()):
    """With a `port`, the server is the next one behind a page that is already open."""
    write_video(folder / "scene.mp4", [scene] * 10)
    command = ["streamshape", "teach", "scene.mp4", "--label", label, "--web", port or 0, "--no-browser"]
    with started([*command, *options], folder) as server:
        url = server.wait_for(r"http://\S+")
        if not port:
            page.goto(url)
        page.locator(".screen > img[src]").wait_for()
        yield server
        assert server.interrupt() == 130


def drop(page, files):
    script = """files => {
        const dataTransfer = new DataTransfer();
        for (const [name, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(script, [[name, list(content)] for name, content in files.items()])


def png(picture):
    return cv2.imencode(".png", picture)[1].tobytes()


def saved_mask(folder, name="view.png"):
    return read_picture(folder / "part/masks" / name)[..., 0] > 0


def painted_pixels(page):
    script = "c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.filter(Boolean).length"
    return page.locator("canvas").evaluate(script)


def test_a_box_and_the_brush_give_a_training_folder_that_outlives_a_reload(page, tmp_path):
    with teaching(page, tmp_path):
        press(page, "Freeze")
        box_round(page, PART)
        drag(page, [(260, 280), (320, 280)])
        drag(page, [(150, 200), (150, 140)])
        for button in ("Undo", "Undo", "Redo"):
            press(page, button)
        page.get_by_label("Erase").check()
        drag(page, [(230, 270)])
        page.get_by_role("button", name="Add example").dblclick()
        expect(page.locator("#examples figcaption")).to_have_text(["view.png"])
        page.reload()
        box_round(page, PART)
        drag(page, [(500, 400), (560, 400)])  # a slip of the brush
        drag(page, [(260, 280), (320, 280)])
        press(page, "Undo")
        page.keyboard.press("Enter")
        expect(page.locator("#message")).to_contain_text("without the marks that lay apart")
        expect(page.locator("#examples figcaption")).to_have_text(["view.png", "view-2.png"])

        brushed, plain = saved_mask(tmp_path), saved_mask(tmp_path, "view-2.png")
        assert overlap(plain, fill_rings(PART, (640, 480))) > 0.9 and not plain[:, 300:].any()
        assert brushed[280, 310] and not brushed[150, 150] and plain[270, 230] and not brushed[270, 230]
        assert np.abs(read_picture(tmp_path / "part/images/view.png").astype(int) - SCENE).mean() < 3

        # The second click comes once the next example has moved under the pointer.
        cross = page.get_by_role("button", name="Remove view.png")
        cross.hover()
        for clicks in (1, 2):
            page.mouse.down(click_count=clicks)
            page.mouse.up(click_count=clicks)
            expect(page.locator("#examples figcaption")).to_have_text(["view-2.png"])
        page.get_by_text("Landmarks").click()
        page.keyboard.press("Space")
        expect(page.locator("#stage")).to_have_attribute("data-mode", "frozen")
        expect(page.get_by_label("Landmarks")).to_be_checked()
        page.keyboard.press("Shift+Tab")  # the keyboard's own users still press what they have reached
        page.get_by_label("Landmarks").press("Space")
        expect(page.get_by_label("Landmarks")).not_to_be_checked()
        box_round(page, PART)
        press(page, "Add example")
        expect(page.locator("#examples figcaption")).to_have_text(["view-2.png", "view-3.png"])
        press(page, "Restore view.png")
        expect(page.locator("#examples figcaption")).to_have_text(["view.png", "view-2.png", "view-3.png"])
        expect(page.locator("#removed-section")).to_be_hidden()
    assert np.array_equal(saved_mask(tmp_path), brushed)
    lesson = read_training_set(tmp_path / "part")
    assert (len(lesson.examples), lesson.notes) == (3, [])


def test_a_mask_is_only_lost_after_asking_and_outlives_other_tabs_and_the_server(page, tmp_path):
    asked, scene = [], paint(backdrop(shapes=0), PART)
    page.on("dialog", lambda dialog: asked.append(dialog.type) or dialog.dismiss())
    with teaching(page, tmp_path, scene):
        drag(page, [(400, 20), (440, 60)])  # bare wall
        expect(page.locator("#hint")).to_contain_text("Nothing in the box stands out")
        press(page, "Discard")
        box_round(page, PART)
        expect(page.locator("#hint")).to_contain_text("Green is the object")
        press(page, "Discard")
        with page.expect_event("dialog"):
            page.evaluate("setTimeout(() => location.reload())")
        drag(page, [(260, 280), (320, 280)])
        press(page, "New box")
        assert asked == ["confirm", "beforeunload", "confirm"]
        for _ in range(6):
            assert page.request.post(f"{page.url}freeze", form={"serial": 0}).ok
    press(page, "Add example")
    expect(page.locator("#message")).to_contain_text("didn't answer")
    expect(page.locator("#offline")).to_be_visible()
    with teaching(page, tmp_path, backdrop(), port=urlsplit(page.url).port):
        expect(page.locator("#message")).to_be_hidden()
        press(page, "Add example")
        expect(page.locator("#examples figcaption")).to_have_text(["view.png"])
    assert saved_mask(tmp_path)[280, 310]
    assert np.abs(read_picture(tmp_path / "part/images/view.png").astype(int) - scene).mean() < 3


def test_sketches_and_dropped_drawings_are_kept_or_refused_by_name(page, tmp_path):
    label = "<b>pièce"
    with teaching(page, tmp_path, label=label):
        expect(page.locator("#label")).to_have_text(label)
        press(page, "Sketch instead")
        press(page, "Add example")
        expect(page.locator("#message")).to_contain_text("blank")
        outline = placed(BRACKET, 400, 300, scale=3)[0]
        drag(page, [*outline, outline[0]], (800, 600))
        expect(page.locator("#message")).to_be_hidden()
        press(page, "Add example")
        expect(page.locator("#examples figcaption")).to_have_text(["sketch.png"])
        good = png(SILHOUETTE)
        drop(page, {"<i>.png": b"junk", "../é & co.png": good, "notes.txt": b"", "sketch.png": good})
        expect(page.locator("#examples figcaption")).to_have_text(
            ["sketch.png", "sketch-2.png", "é & co.png"]
        )
        expect(page.locator("#message")).to_contain_text("<i>.png: not a picture")
        expect(page.locator("#message")).to_contain_text("notes.txt: not a drawing")
        for thumbnail in page.locator("#examples img").all():
            expect(thumbnail).to_have_js_property("naturalWidth", 200)
        # Only the browser's own drop can hold a folder.
        (tmp_path / "shots").mkdir()
        with (tmp_path / "scan.png").open("wb") as large:
            large.truncate(MAX_REQUEST_BYTES + 1)
        data = {
            "items": [],
            "files": [str(tmp_path / "shots"), str(tmp_path / "scan.png")],
            "dragOperationsMask": 1,
        }
        devtools = page.context.new_cdp_session(page)
        for kind in ("dragEnter", "dragOver", "drop"):
            devtools.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 300, "data": data})
        expect(page.locator("#message")).to_contain_text("shots: this is a folder")
        expect(page.locator("#message")).to_contain_text("scan.png: past the limit of 100 MB")
        assert page.request.get(f"{page.url}thumbnail?path=../scene.mp4").status == 400
    assert (tmp_path / "_b_pièce/é & co.png").read_bytes() == good
    sketch = read_training_set(tmp_path / "_b_pièce").examples[0]
    assert overlap(sketch.mask, fill_rings([outline], (800, 600))) > 0.9


def test_a_red_look_alike_is_marked_as_clutter_and_the_model_outlives_a_restart(page, tmp_path):
    scene = paint(SCENE, placed(BRACKET, 480, 240), RED)
    write_picture(tmp_path / "part/part.png", SILHOUETTE)

    def scores():
        found = streamshape.Detector(streamshape.load(tmp_path / "part/part.shape"), threshold=0).detect(
            scene
        )
        return [max((o.score for o in found if abs(o.pose.x - x) < 50), default=0) for x in (200, 480)]

    with teaching(page, tmp_path, scene):
        press(page, "Train")
        expect(page.locator("progress")).to_be_visible()
        expect(page.locator(".found > span")).to_have_count(2, timeout=TRAINING_MILLISECONDS)
        press(page, "Freeze")
        page.get_by_role("button", name="Mark as clutter").last.click()
        expect(page.locator("#clutter figcaption")).to_have_text(["clutter.png"])
        expect(page.locator("#progress")).to_have_text("Trained and saved.", timeout=TRAINING_MILLISECONDS)
    blue, red = scores()
    # Both score near 1 at first, so either may have been last.
    marked_red = where_colour(read_picture(tmp_path / "part/backgrounds/clutter.png"), RED, 15).mean() > 0.05
    assert (red < 0.5 < blue) if marked_red else (blue < 0.5 < red)
    with teaching(page, tmp_path, scene):
        expect(page.locator(".found")).to_contain_text("part #1", timeout=TRAINING_MILLISECONDS)


def test_the_page_keeps_the_models_options_and_says_only_what_holds_for_them(page, tmp_path):
    progress, model_file = page.locator("#progress"), tmp_path / "part/part.shape"
    write_picture(tmp_path / "part/blank.png", SILHOUETTE * 0)
    with teaching(page, tmp_path, options=["--scale", "0.9:1.1"]):
        press(page, "Train")
        expect(progress).to_contain_text("nothing to learn from", timeout=TRAINING_MILLISECONDS)
        drop(page, {"part.png": png(SILHOUETTE)})
        expect(progress).to_have_text("One example is enough to start.")
        page.get_by_label("It turns").select_option("60")
        page.get_by_label("A made part").check()
        press(page, "Train")
        expect(progress).to_have_text("Trained and saved.", timeout=TRAINING_MILLISECONDS)
        expect(page.locator("#notes")).to_contain_text("blank.png")
        page.get_by_label("A made part").uncheck()
        expect(progress).to_have_text("The options have changed. Train again.")
    first = streamshape.load(model_file)
    with teaching(page, tmp_path):
        expect(progress).to_have_text("Trained and saved.", timeout=TRAINING_MILLISECONDS)
        expect(page.get_by_label("It turns")).to_have_value("60")
        expect(page.get_by_label("A made part")).to_be_checked()
        expect(page.locator("#scale option:checked")).to_have_text("0.9 to 1.1 of that taught")
        press(page, "Remove part.png")
        expect(progress).to_have_text("The examples have changed. Train again.")
        press(page, "Restore part.png")
        expect(progress).to_have_text("Trained and saved.")
        (tmp_path / "part/blank.png").unlink()
        expect(progress).to_have_text("The examples have changed. Train again.")
        expect(page.locator("#notes")).to_be_hidden()
        press(page, "Train again")
        expect(progress).to_have_text("Trained and saved.", timeout=TRAINING_MILLISECONDS)
        second = streamshape.load(model_file)
        assert first.options == second.options
        assert (second.options.rotation, second.options.rigid, second.options.scale) == (60, True, (0.9, 1.1))
        assert first.notes != second.notes

        model_file.unlink()
        expect(progress).to_have_text("One example is enough to start.")
        options = replace(second.options, rotation=45.0, scale=None)
        replace(second, options=options).save(model_file)  # as `streamshape train` might
        expect(page.locator("#scale option:checked")).to_have_text("any")
        expect(page.get_by_label("It turns")).to_have_value("45")
        expect(progress).to_have_text("Trained and saved.", timeout=TRAINING_MILLISECONDS)


def test_a_labelme_folder_is_shown_as_training_reads_it(page, tmp_path):
    shapes = [{"label": "part", "shape_type": "polygon", "points": PART[0].tolist()}]
    for name in ("one", "two", "unlabelled"):
        write_picture(tmp_path / f"part/{name}.png", backdrop(shapes=0))
    for name in ("one", "two"):
        (tmp_path / f"part/{name}.json").write_text(
            json.dumps({"shapes": shapes, "imagePath": f"{name}.png"})
        )
    with teaching(page, tmp_path):
        expect(page.locator("#examples small")).to_have_text(["", "", "no mask or labels"])
        thumbnail = page.request.get(page.url + page.locator("#examples img").first.get_attribute("src"))
        picture = cv2.imdecode(np.frombuffer(thumbnail.body(), np.uint8), cv2.IMREAD_COLOR)
        assert where_colour(picture, TRACK_COLOURS[0]).sum() > 500
        press(page, "Remove two.png")
        expect(page.locator("#removed span")).to_have_text(["two.png"])
        drop(page, {"drawn.png": png(SILHOUETTE)})
        expect(page.locator("#examples figcaption")).to_have_text(["one.png", "drawn.png", "unlabelled.png"])
    sources = [example.source for example in read_training_set(tmp_path / "part").examples]
    assert [Path(source).name for source in sources] == ["drawn.png", "one.png"]


def test_on_a_phone_all_is_in_sight_and_a_pinch_zooms(phone, tmp_path, bracket_model):
    size_wh, parts = (360, 640), [placed(BRACKET, 180, y) for y in (110, 320, 530)]
    bracket_model.save(tmp_path / "part/part.shape")
    with teaching(phone, tmp_path, reduce(paint, parts, backdrop(size_wh, shapes=0))):
        expect(phone.locator(".found > span")).to_have_count(3, timeout=TRAINING_MILLISECONDS)
        phone.set_viewport_size({"width": 1024, "height": 664})
        assert cut_off(phone, "#hint, #caption, .found > span") == []
        phone.set_viewport_size(PHONE["viewport"])
        assert cut_off(phone, "#hint, #caption, .found > span") == []
        area = phone.locator(".screen").bounding_box()
        assert area["height"] * size_wh[0] / size_wh[1] > 200
        press(phone, "Freeze")
        expect(phone.locator("#wrong button")).to_have_count(3)
        for button in phone.locator("#wrong button").all():
            expect(button).to_be_in_viewport(ratio=1)
        assert phone.locator(".screen").bounding_box() == area

        box_round(phone, parts[1], size_wh=size_wh)
        assert int(phone.get_by_label("Size", exact=True).input_value()) <= 12
        drop(phone, {"notes.txt": b""})
        expect(phone.locator("#message")).to_be_in_viewport(ratio=1)
        before = painted_pixels(phone)
        ((x, y),) = on_screen(phone.locator(".screen").bounding_box(), [(180, 200)], size_wh)
        devtools = phone.context.new_cdp_session(phone)

        def touch(kind, *offsets):
            points = [{"x": x + offset, "y": y, "id": finger} for finger, offset in enumerate(offsets)]
            devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

        touch("touchStart", -20)
        eventually(lambda: painted_pixels(phone) > before, 30)
        touch("touchStart", -20, 20)
        for spread in range(30, 130, 10):
            touch("touchMove", -spread, spread)
        touch("touchEnd")
        eventually(lambda: phone.evaluate("visualViewport.scale") > 1.5, 30)
        assert painted_pixels(phone) == before


def test_adapting_watches_a_frozen_feed_and_says_what_came_of_it(page, tmp_path):
    with teaching(page, tmp_path, backdrop(shapes=0)):
        page.set_viewport_size({"width": 1024, "height": 560})
        page.get_by_label("It turns").select_option("180")
        page.get_by_label("A made part").check()  # which trains soonest
        expect(page.get_by_role("button", name="Adapt to the feed")).to_be_disabled()
        drop(page, {"part.png": png(SILHOUETTE)})
        press(page, "Freeze")
        press(page, "Adapt to the feed")
        expect(page.locator("progress")).to_be_visible()
        expect(page.locator("#progress")).to_have_text("Trained and saved.", timeout=TRAINING_MILLISECONDS)
        expect(page.locator("#notes li").last).to_contain_text("not adapted: too few")
        expect(page.locator("#notes li").last).to_be_in_viewport()
    assert streamshape.load(tmp_path / "part/part.shape").notes[-1].startswith("not adapted")


def test_ctrl_c_during_training_ends_cleanly_and_keeps_the_examples(page, tmp_path):
    write_picture(tmp_path / "part/part.png", SILHOUETTE)
    with teaching(page, tmp_path):
        press(page, "Train")
        expect(page.locator("progress")).to_be_visible()
        page.wait_for_timeout(1500)
    assert (tmp_path / "part/part.png").exists()


def test_a_source_that_cannot_be_read_leaves_nothing_behind(tmp_path):
    (tmp_path / "empty.mp4").touch()
    with started(["streamshape", "teach", "empty.mp4", "--web", "0", "--no-browser"], tmp_path) as server:
        assert server.process.wait(60) == 1
        assert server.output.startswith("streamshape: empty.mp4")
    assert [path.name for path in tmp_path.iterdir()] == ["empty.mp4"]
