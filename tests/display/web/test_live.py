from urllib.parse import urlsplit

import numpy as np
import pytest
from guides import alongside, eventually
from looking import cut_off, picture_in, pixels_of
from pointing import press
from screens import chromium_options
from true_results import outline_at, result_of

from streamshape.display.overlay import FLAW_COLOUR, SURVIVOR_COLOUR, TAG_HEIGHT, TRACK_COLOURS
from streamshape.display.viewers import open_viewers
from streamshape.display.web import live, server
from streamshape.errors import InputError
from streamshape.outline import Flaw, Measured, Place

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)

MARKUP = "<img src=x onerror=alert(1)> & café"
TIMES = "\N{MULTIPLICATION SIGN}"


def playing(viewers, *results, **keywords):
    """Shows the same frames again and again, so that they never grow old."""

    def play(ticks):
        for _ in ticks:
            for result in results:
                viewers.show(result, **keywords)

    return alongside(play)


@pytest.fixture
def token(monkeypatch):
    """Asked for on loopback too, as it is at any other address."""
    monkeypatch.setattr(server, "_is_loopback", lambda host: False)
    monkeypatch.setenv(server.TOKEN_VARIABLE, "a+b/c&d=")
    return "a+b/c&d="


def assert_nothing_seems_to_run(page, states):
    expect(page.locator(".state")).to_have_text(states)
    expect(page.locator(".tile.old")).to_have_count(len(states))
    assert not any(word in page.locator("main").inner_text() for word in ("fps", " ms", "bracket"))


def health(source, state="running", error=None):
    figures = {"live": True, "frames": 90, "dropped": 3, "failed": 0, "registered": 0.25}
    return {"type": "health", "sources": [{"source": source, "state": state, "error": error, **figures}]}


def test_sources_are_a_grid_with_health_and_names_stay_text(page, served_url):
    sources = [MARKUP, "dock/left.mp4", "yard/left.mp4"]
    with open_viewers(web="0", sources=sources) as viewers:
        page.goto(served_url())
        expect(page.locator(".tile h2")).to_have_text(sources)
        expect(page.locator(".trouble")).to_have_text(["starting"] * 3)
        viewers.health(health(MARKUP))
        viewers.health(health(sources[1], "reconnecting", MARKUP))
        first, second, third = page.locator(".tile").all()
        gate = Place(MARKUP, np.array([(9, 0), (9, 99)]), {"nut": {"forward": 7, "back": 1}}, (640, 480))
        result = result_of(7, MARKUP, outlines=[outline_at(200, 200, label=MARKUP)], places=[gate])
        with playing(viewers, result, rate=15, latency=0.02):
            expect(first.locator(".found")).to_have_text(f"{MARKUP} #1 · 0.90")
            expect(first.locator(".figures")).to_have_text(
                "frame 7 · 15 fps · 20 ms · 3 dropped · 25% registered"
            )
        expect(second.locator(".trouble")).to_have_text(f"reconnecting {MARKUP}")
        assert page.locator("main img").count() == 3
        assert first.bounding_box()["y"] == second.bounding_box()["y"] == third.bounding_box()["y"]
        page.set_viewport_size({"width": 900, "height": 900})
        eventually(
            lambda: first.bounding_box()["y"] == second.bounding_box()["y"] < third.bounding_box()["y"], 30
        )
        expect(first.locator(".trouble")).to_contain_text("no frame for")
        assert_nothing_seems_to_run(page, ["waiting", "reconnecting", "waiting"])
        expect(page.locator(".counts:visible")).to_have_text([f"{MARKUP}: nut 7 forward, 1 back"])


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


def test_in_full_screen_the_page_says_when_the_run_stops_and_picks_up_the_next(page, served_url):
    with (
        pytest.raises(KeyboardInterrupt),
        open_viewers(web="0", threshold=0.8) as viewers,
        playing(viewers, result_of(0, "first")),
    ):
        page.goto(served_url())
        expect(page.locator(".figures")).to_contain_text("fps")
        press(page, "Full screen")
        expect(page.locator("header")).to_be_hidden()
        raise KeyboardInterrupt
    expect(page.locator(":fullscreen").get_by_role("alert")).to_contain_text("has stopped")
    assert_nothing_seems_to_run(page, ["unknown"])
    weak = result_of(0, "second", outlines=[outline_at(200, 200, score=0.4)])
    with open_viewers(web=str(urlsplit(served_url()).port), threshold=0.3) as viewers, playing(viewers, weak):
        expect(page.locator(".tile h2")).to_have_text(["second"])
        expect(page.get_by_role("alert")).to_be_hidden()
        # Nobody touched the slider, so it is this run's threshold.
        expect(page.locator("#threshold-value")).to_have_text("0.30")
        expect(page.locator(".found > span")).to_be_visible()


def test_a_raised_slider_stays_in_sight_in_full_screen(page, served_url):
    with open_viewers(web="0", threshold=0.5):
        page.goto(served_url())
        expect(page.locator("#threshold-value")).to_have_text("0.50")
        page.get_by_label("Threshold").fill("0.7")
        press(page, "Full screen")
        expect(page.locator(":fullscreen h1")).to_have_css("display", "none")
        expect(page.get_by_text("Weaker outlines are hidden")).to_be_in_viewport()
        page.get_by_label("Threshold").fill("0.5")
        expect(page.locator("header")).to_be_hidden()


def test_the_page_learns_how_the_last_sources_ended(page, served_url, monkeypatch):
    monkeypatch.setattr(live, "FAREWELL_SECONDS", 30)
    monkeypatch.setattr(live, "LOOKING_SECONDS", 30)
    with pytest.raises(InputError), open_viewers(web="0", sources=list("abc")) as viewers:
        with playing(viewers, *(result_of(0, source) for source in "abc")):
            page.goto(served_url())
            expect(page.locator(".figures")).to_contain_text(["fps"] * 3)
        viewers.health(health("a", "ended"))
        viewers.health(health("b", "failed", "b: cut off"))
        raise InputError("b: cut off")
    page.wait_for_event("requestfailed")
    expect(page.get_by_role("alert")).to_contain_text("The run has ended")
    expect(page.locator(".trouble")).to_have_text(["ended", "failed b: cut off", "stopped"])
    assert_nothing_seems_to_run(page, ["ended", "failed", "stopped"])


def test_a_refused_token_is_not_shown_as_running(page, served_url, token):
    with open_viewers(web="0") as viewers, playing(viewers, result_of(0)):
        page.goto(served_url().replace(f"${server.TOKEN_VARIABLE}", token))
        expect(page.locator(".state")).to_have_text("running")
        page.context.clear_cookies()
        expect(page.get_by_role("alert")).to_contain_text("with its token")
        assert_nothing_seems_to_run(page, ["unknown"])


def test_a_display_stays_admitted_when_its_browser_restarts(browser, served_url, token, tmp_path):
    with open_viewers(web="0"):
        address = served_url().partition("?")[0]
        for query, status in [("?token=a+b", 403), (f"?token={token}", 200), ("", 200)]:
            with browser.browser_type.launch_persistent_context(tmp_path, **chromium_options()) as display:
                assert display.pages[0].goto(address + query).status == status


@pytest.mark.parametrize("device", ["page", "phone"])
def test_seven_crowded_tiles_can_be_read(device, request, served_url):
    page = request.getfixturevalue(device)
    sources = [f"rtsp://192.0.2.7/the_camera_over_the_loading_dock_of_the_north_hall/{n}" for n in range(7)]
    crowd = [
        outline_at(80 + 40 * n, 200, label="washer" if n % 3 else "hex nut", track=n + 1) for n in range(12)
    ]
    results = [
        result_of(123456, source, outlines=crowd[: 3 + 9 * (n % 2)]) for n, source in enumerate(sources)
    ]
    with open_viewers(web="0", sources=sources) as viewers, playing(viewers, *results, rate=30, latency=0.1):
        page.goto(served_url())
        for source in sources:
            viewers.health(health(source))
        expect(page.locator(".figures")).to_contain_text(["100 ms · 3 dropped · 25% registered"] * 7)
        expect(page.locator(".found").nth(1).locator("span")).to_have_text(
            [f"4 {TIMES} hex nut", f"8 {TIMES} washer"]
        )
        assert cut_off(page, "h2, .found > span, .figures, .state") == []
        height = page.locator(".screen").first.bounding_box()["height"]
        eventually(lambda: TAG_HEIGHT * height / len(picture_in(page)) >= 14, 30)


def test_a_browser_plays_saved_video(browser, tmp_path):
    with open_viewers(save=tmp_path / "out.mp4") as viewers:
        for frame in range(75):
            viewers.show(result_of(frame))
    (tmp_path / "index.html").write_text('<video src="out.mp4" muted autoplay></video>')
    with browser.new_page() as page:
        page.goto((tmp_path / "index.html").as_uri())
        page.wait_for_function("document.querySelector('video').currentTime > 0.2")
        assert page.locator("video").evaluate("v => [v.videoWidth, v.duration, v.error]") == [640, 3, None]


def test_flaws_are_marked_and_named_and_stay_text(page, served_url):
    flaws = [Flaw(MARKUP, (130, 200), 1.0), Flaw("missing", (200, 255), 2.14)]
    flawed = outline_at(200, 200, flaws=flaws, measured=Measured(1, 1, 1, MARKUP))
    good = outline_at(450, 200, track=2, flaws=[])
    with open_viewers(web="0", sources=["belt.mp4"]) as viewers:
        page.goto(served_url())
        with playing(viewers, result_of(1, outlines=[good, flawed])):
            expect(page.locator(".flawed")).to_have_text(f"#1 flawed: missing 2.1 {MARKUP} and 1 more")
            assert pixels_of(page, FLAW_COLOUR) > 100 and page.locator("main img").count() == 1
        with playing(viewers, result_of(2, outlines=[flawed] * 5)):
            expect(page.locator(".found > span")).to_have_text([f"5 {TIMES} bracket", "5 flawed"])
        with playing(viewers, result_of(3, outlines=[good])):
            expect(page.locator(".found > span")).to_have_text(["bracket #2 · 0.90"])
            assert not pixels_of(page, FLAW_COLOUR)
