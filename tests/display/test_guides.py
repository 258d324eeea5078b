"""The webcam and live display guides, with a video file in the camera's place."""

import json
import socket

import av
import numpy as np
import pytest
from guides import Guide
from pointing import box_round, press, press_in_window, write_video
from scenes import BRACKET, backdrop, paint, placed

from streamshape.media.pictures import write_picture

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)  # the setting is global, so every module has the same

START_MILLISECONDS = 240_000  # room for training or compiling


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    """A minute in which the part sways by a few pixels."""
    path, wall = tmp_path_factory.mktemp("camera") / "camera.mp4", backdrop(shapes=10)
    sway = [paint(wall, placed(BRACKET, 320 + 6 * np.sin(n * np.pi / 10), 240)) for n in range(20)]
    write_video(path, sway * 30, fps=10)
    return path.as_posix()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def test_webcam_guide(page, xvfb, camera, tmp_path):
    swaps = {
        "teach 0": f"teach {camera} --web 0 --no-browser",
        "run 0": f"run {camera}",
        "--show": "--show --realtime",
        "stream(0": f"stream({camera!r}",
    }
    guide = Guide("webcam.md", tmp_path, swaps, env={"DISPLAY": xvfb})
    guide.skip("pip install")
    with guide.started("streamshape teach") as teach:
        page.goto(teach.wait_for(r"http://\S+"))
        box_round(page, placed(BRACKET, 320, 240), margin=20)
        press(page, "Add example")
        press(page, "Train")
        expect(page.locator(".found")).to_contain_text("stapler #", timeout=START_MILLISECONDS)
        expect(page.locator("#command")).to_contain_text("--model stapler/stapler.shape --show")
    with guide.started("--show") as run:
        press_in_window("q", xvfb)
        assert run.process.wait(30) == 0
    guide.run("--save")
    messages = [json.loads(line) for line in (tmp_path / "stapler.jsonl").read_text().splitlines()]
    assert sum(len(message["outlines"]) == 1 for message in messages) > 140
    with av.open(str(tmp_path / "stapler.mp4")) as video:
        assert video.streams.video[0].frames == len(messages) == 150
    assert "frame 149: stapler at 3" in guide.run("streamshape.stream")
    guide.assert_all_tried()


def test_live_display_guide(page, camera, tmp_path):
    swaps = {
        "run 0": f"run --realtime {camera}",
        "door=0 dock=rtsp://192.0.2.7/stream": f"--realtime door={camera} dock={camera}",
        "--web\n": "--web 0\n",
        "0.0.0.0:8642": "127.0.0.1:0",  # the token is tried in a network namespace, with the server
        "5555": str(free_port()),
        "5557": str(free_port()),
    }
    guide = Guide("live-display.md", tmp_path, swaps)
    guide.skip("pip install")
    paper = np.full((240, 320, 3), 255, np.uint8)
    write_picture(tmp_path / "parcel/drawing.png", paint(paper, placed(BRACKET, 160, 120), (0, 0, 0)))
    guide.run("streamshape train")

    def look_at(server, titles):
        page.goto(server.wait_for(r"http://\S+"))
        expect(page.locator(".tile h2")).to_have_text(titles)
        expect(page.locator(".found")).to_contain_text(["parcel #"] * len(titles), timeout=START_MILLISECONDS)

    for text, titles in [
        ("run 0 --model parcel.shape --web\n", ["camera.mp4"]),
        ("door=", ["door", "dock"]),
        ("0.0.0.0", ["camera.mp4"]),
    ]:
        with guide.started(text) as run:
            look_at(run, titles)
    with guide.started("--publish"), guide.started("streamshape watch") as watch:
        look_at(watch, ["camera.mp4"])
        with guide.started("streamshape.subscribe") as program:
            program.wait_for(r"parcel #\d+ has 2 ring")
            program.process.kill()
    guide.assert_all_tried()
