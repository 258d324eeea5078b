from contextlib import contextmanager

import cv2
import numpy as np
import pytest
from guides import started
from pointing import box_round, drag, press, write_video
from scenes import BRACKET, backdrop, overlap, paint, placed
from true_results import where_colour

import streamshape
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
def teaching(page, folder, scene=SCENE, label="part"):
    write_video(folder / "scene.mp4", [scene] * 10)
    command = ["streamshape", "teach", "scene.mp4", "--label", label, "--web", "0", "--no-browser"]
    with started(command, folder) as server:
        page.goto(server.wait_for(r"http://\S+"))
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


def test_a_box_and_the_brush_give_a_training_folder_that_outlives_a_reload(page, tmp_path):
    with teaching(page, tmp_path):
        press(page, "Freeze")
        box_round(page, PART)
        drag(page, [(400, 100), (440, 100)])
        drag(page, [(500, 400)])
        press(page, "Undo")
        page.get_by_label("Erase").check()
        drag(page, [(230, 270)])
        page.get_by_role("button", name="Add example").dblclick()
        expect(page.locator("#examples figcaption")).to_have_text(["view.png"])
        page.reload()
        box_round(page, PART)
        page.keyboard.press("Enter")
        expect(page.locator("#examples figcaption")).to_have_text(["view.png", "view-2.png"])

        brushed, plain = (
            read_picture(tmp_path / "part/masks" / name)[..., 0] > 0 for name in ("view.png", "view-2.png")
        )
        assert overlap(plain, fill_rings(PART, (640, 480))) > 0.9
        assert brushed[100, 420] and not brushed[400, 500] and plain[270, 230] and not brushed[270, 230]
        assert np.abs(read_picture(tmp_path / "part/images/view.png").astype(int) - SCENE).mean() < 3

        press(page, "Remove view.png")
        expect(page.locator("#examples figcaption")).to_have_text(["view-2.png"])
    assert len(list((tmp_path / "part/.removed").rglob("view.png"))) == 2
    lesson = read_training_set(tmp_path / "part")
    assert (len(lesson.examples), lesson.notes) == (1, [])


def test_sketches_and_dropped_drawings_are_kept_or_refused_by_name(page, tmp_path):
    label = "<b>pièce"
    with teaching(page, tmp_path, label=label):
        expect(page.locator("#label")).to_have_text(label)
        press(page, "Sketch instead")
        press(page, "Add example")
        expect(page.locator("#problem")).to_contain_text("blank")
        outline = placed(BRACKET, 400, 300, scale=3)[0]
        drag(page, [*outline, outline[0]], (800, 600))
        press(page, "Add example")
        expect(page.locator("#examples figcaption")).to_have_text(["sketch.png"])
        good = png(SILHOUETTE)
        drop(page, {"<i>.png": b"junk", "../é & co.png": good, "notes.txt": b"", "sketch.png": good})
        expect(page.locator("#examples figcaption")).to_have_text(
            ["sketch.png", "sketch-2.png", "é & co.png"]
        )
        expect(page.locator("#problem")).to_contain_text("<i>.png: not a picture")
        expect(page.locator("#problem")).to_contain_text("notes.txt: not a drawing")
        for thumbnail in page.locator("#examples img").all():
            expect(thumbnail).to_have_js_property("naturalWidth", 200)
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
