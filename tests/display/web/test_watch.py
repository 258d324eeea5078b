"""The page of a real `watch`, fed by publishers that need no detector."""

import os
import signal
import time
from contextlib import contextmanager

import numpy as np
import pytest
from guides import alongside, eventually, started
from looking import picture_in, pixels_of
from pipelines import free_endpoint, posix_only
from true_results import WALL, result_of

from streamshape.display.overlay import TRACK_COLOURS
from streamshape.display.shot import BLANK_GREY
from streamshape.streaming.transport.publisher import Publisher
from streamshape.streaming.transport.sockets import parse_endpoint

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)

RED, BLUE = (40, 40, 200), (200, 40, 40)
FIGURES = {"live": True, "total": None, "rate": 120.0, "latency": 0.0, "dropped": 0, "registered": 0.0}


def running(results, previews=None, sources=("door",), ground=WALL, state="running"):
    """A run that ends without a word, as a killed one does."""
    run = os.urandom(6).hex()

    def publish(frames):
        with Publisher(parse_endpoint(results), previews and parse_endpoint(previews)) as publisher:
            for frame in frames:
                error = None if state == "running" else "the camera is unplugged"
                entries = [
                    {"source": s, "state": state, "error": error, "frames": frame, **FIGURES} for s in sources
                ]
                publisher.send({"version": 1, "type": "health", "run": run, "sources": entries})
                for source in sources if state == "running" else ():
                    result = result_of(frame, source)
                    publisher.send(result.to_message())
                    publisher.preview(source, frame, np.full_like(result.image, ground), time.monotonic())

    return alongside(publish)


@contextmanager
def watching(page, folder, *arguments, env=None):
    with started(["streamshape", "watch", *arguments, "--follow", "--web", "0"], folder, env) as watch:
        page.goto(watch.wait_for(r"http://\S+"))
        yield watch
        assert watch.interrupt() == 130


def test_only_the_current_run_is_shown_and_a_killed_one_blames_no_camera(page, tmp_path):
    results = free_endpoint()
    with watching(page, tmp_path, results):
        with running(results, sources=["door", "dock"], state="reconnecting"):
            expect(page.locator(".tile h2")).to_have_text(["door", "dock"])
            expect(page.locator(".trouble")).to_contain_text(["unplugged"] * 2)
        expect(page.locator(".trouble")).to_have_text([f"unreachable nothing comes from {results}"] * 2)
        with running(results, sources=["gate"]):
            expect(page.locator(".tile h2")).to_have_text(["gate"])
            expect(page.locator(".state")).to_have_text("running")
            expect(page.locator(".figures")).to_contain_text("120 fps")  # the run's, and not what arrives
            for layer in ("Edges", "Survivors"):
                expect(page.get_by_label(layer)).to_be_disabled()


def test_a_run_without_previews_is_drawn_on_the_plain_ground_with_a_hint(page, tmp_path):
    results, previews = free_endpoint(), free_endpoint()
    with watching(page, tmp_path, results, "--previews", previews):
        with running(results):
            expect(page.locator(".figures")).to_contain_text("give the run the same --previews")
            assert np.median(picture_in(page)) == BLANK_GREY and pixels_of(page, TRACK_COLOURS[0]) > 500
        with running(results, previews, ground=RED):
            eventually(lambda: pixels_of(page, RED) > 100_000, 30)
            expect(page.locator(".figures")).not_to_contain_text("--previews")


def test_sources_of_one_name_have_a_tile_and_pictures_each(page, tmp_path):
    one, other, one_previews, other_previews = (free_endpoint() for _ in range(4))
    arguments = one, other, "--previews", other_previews, "--previews", one_previews
    with watching(page, tmp_path, *arguments), running(one, one_previews, ["camera 0"], RED):
        expect(page.locator(".tile h2")).to_have_text(["camera 0"])
        with running(other, other_previews, ["camera 0"], BLUE):
            expect(page.locator(".tile h2")).to_have_text(["camera 0", f"camera 0 at {other[6:]}"])
            tiles = page.locator(".tile").all()
            eventually(lambda: all(map(pixels_of, tiles, (RED, BLUE))), 30)
            for _ in range(10):
                assert not any(map(pixels_of, tiles, (BLUE, RED)))


def test_frames_go_on_while_the_edge_layer_is_compiled(page, tmp_path):
    results, previews = free_endpoint(), free_endpoint()
    (tmp_path / "sitecustomize.py").write_text(
        """import os, sys, time
def hold(event, arguments):
    while event == "import" and arguments[0] == "numba" and not os.path.exists("compiled"):
        time.sleep(0.05)
sys.addaudithook(hold)"""
    )
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    with (
        watching(page, tmp_path, results, "--previews", previews, env={"PYTHONPATH": path}),
        running(results, previews),
    ):
        page.get_by_label("Edges").check()
        expect(page.locator(".preparing")).to_have_text("Edges")
        expect(page.locator(".figures")).not_to_have_text(page.locator(".figures").inner_text())
        expect(page.locator(".state")).to_have_text("running")
        assert np.median(picture_in(page)) > 150
        (tmp_path / "compiled").touch()
        expect(page.locator(".preparing")).to_have_count(0, timeout=180_000)
        eventually(lambda: np.median(picture_in(page)) < 100, 30)  # the scene is dimmed under its edges


@posix_only
def test_a_hung_server_is_not_shown_as_running(page, tmp_path):
    results = free_endpoint()
    with watching(page, tmp_path, results) as watch, running(results):
        expect(page.locator(".state")).to_have_text("running")
        watch.process.send_signal(signal.SIGSTOP)
        expect(page.locator(".state")).to_have_text("unknown", timeout=15_000)
        watch.process.send_signal(signal.SIGCONT)
        expect(page.locator(".state")).to_have_text("running")
        expect(page.get_by_role("alert")).to_be_hidden()
