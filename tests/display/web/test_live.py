import base64
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from guides import eventually
from true_results import outline_at, result_of, where_colour

from streamshape.display.overlay import SURVIVOR_COLOUR, TRACK_COLOURS
from streamshape.display.viewers import open_viewers

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)

MARKUP = "<img src=x onerror=alert(1)> & café"


def pixels_of(page, colour):
    source = page.locator(".screen > img[src]").first.get_attribute("src")
    picture = cv2.imdecode(np.frombuffer(base64.b64decode(source.split(",")[1]), np.uint8), cv2.IMREAD_COLOR)
    return where_colour(picture, colour).sum()


def health(source, state="running", error=None):
    figures = {"live": True, "frames": 90, "dropped": 3, "failed": 0, "registered": 0.25}
    return {"type": "health", "sources": [{"source": source, "state": state, "error": error, **figures}]}


def test_sources_are_a_grid_with_health_and_names_stay_text(page, served_url):
    sources = [MARKUP, "dock/left.mp4", "yard/left.mp4"]
    with open_viewers(web="0", sources=sources) as viewers:
        page.goto(served_url())
        expect(page.locator(".tile h2")).to_have_text(sources)
        expect(page.locator(".trouble")).to_have_text(["starting"] * 3)
        viewers.show(
            result_of(7, MARKUP, outlines=[outline_at(200, 200, label=MARKUP)]), rate=15, latency=0.02
        )
        viewers.health(health(MARKUP))
        viewers.health(health(sources[1], "reconnecting", MARKUP))
        first, second, third = page.locator(".tile").all()
        expect(first.locator(".found")).to_have_text(f"{MARKUP} #1 · 0.90")
        expect(first.locator(".figures")).to_have_text(
            "frame 7 · 15 fps · 20 ms · 3 dropped · 25% registered"
        )
        expect(second.locator(".trouble")).to_have_text(f"reconnecting {MARKUP}")
        assert page.locator("main img").count() == 3
        assert first.bounding_box()["y"] == second.bounding_box()["y"] < third.bounding_box()["y"]
        expect(first.locator(".trouble")).to_contain_text("no frame for")


def test_switches_and_the_slider_redraw_even_a_still_source(page, served_url):
    outlines = [outline_at(200, 200), outline_at(450, 200, score=0.6, track=2)]
    with open_viewers(web="0", threshold=0.5) as viewers:
        viewers.show(result_of(0, outlines=outlines), survivors=np.mgrid[100:140, 300:340].T)
        page.goto(served_url())
        expect(page.locator("#threshold-value")).to_have_text("0.50")
        assert pixels_of(page, TRACK_COLOURS[1]) > 500 and pixels_of(page, SURVIVOR_COLOUR) < 50
        page.get_by_label("Threshold").fill("0.7")
        expect(page.locator(".found > span")).to_have_text(["bracket #1 · 0.90"])
        assert pixels_of(page, TRACK_COLOURS[1]) == 0 and pixels_of(page, TRACK_COLOURS[0]) > 500
        page.get_by_label("Survivors").check()
        eventually(lambda: pixels_of(page, SURVIVOR_COLOUR) > 1000, 30)
        for layer in ("Landmarks", "Edges"):
            before = page.locator(".screen > img").get_attribute("src")
            page.get_by_label(layer).check()
            expect(page.locator(".screen > img")).not_to_have_attribute("src", before, timeout=120_000)


def test_the_page_says_when_the_run_stops_and_picks_up_the_next(page, served_url):
    with open_viewers(web="0") as viewers:
        viewers.show(result_of(0, "first"))
        page.goto(served_url())
        expect(page.locator(".tile h2")).to_have_text(["first"])
    expect(page.get_by_role("alert")).to_contain_text("has stopped")
    with open_viewers(web=str(urlsplit(served_url()).port)) as viewers:
        viewers.show(result_of(0, "second"))
        expect(page.locator(".tile h2")).to_have_text(["second"])
        expect(page.get_by_role("alert")).to_be_hidden()


def test_a_browser_plays_saved_video(browser, tmp_path):
    with open_viewers(save=tmp_path / "out.mp4") as viewers:
        for frame in range(75):
            viewers.show(result_of(frame))
    (tmp_path / "index.html").write_text('<video src="out.mp4" muted autoplay></video>')
    with browser.new_page() as page:
        page.goto((tmp_path / "index.html").as_uri())
        page.wait_for_function("document.querySelector('video').currentTime > 0.2")
        assert page.locator("video").evaluate("v => [v.videoWidth, v.duration, v.error]") == [640, 3, None]
