import itertools
import subprocess
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from guides import eventually
from PIL import ImageGrab
from pointing import press_in_window as press
from true_results import WALL, result_of, where_colour

from streamshape.display.overlay import EDGE_COLOUR, LIGHT, SURVIVOR_COLOUR, TRACK_COLOURS
from streamshape.display.viewers import open_viewers
from streamshape.display.window import WARNING_COLOUR, NoWindowError
from streamshape.media.pictures import read_picture

PATIENCE = 30  # seconds


@pytest.fixture
def display(xvfb, monkeypatch, tmp_path):
    monkeypatch.setenv("DISPLAY", xvfb)
    monkeypatch.chdir(tmp_path)
    return xvfb


def xdotool(*arguments):
    return subprocess.run(["xdotool", *arguments], capture_output=True, text=True, timeout=PATIENCE).stdout


def screenshot():
    return np.asarray(ImageGrab.grab())[..., ::-1]


def pixels_of(colour, tolerance=12):
    return where_colour(screenshot(), colour, tolerance).sum()


@contextmanager
def playing(live):
    """Yields the viewers, and the list of frames that they have taken."""
    taken = []

    def play():
        for frame in itertools.takewhile(lambda _: not viewers.quit_requested, itertools.count()):
            viewers.show(result_of(frame, captured=time.time_ns() if live else None))
            taken.append(frame)
            time.sleep(0.02)

    with open_viewers(show=True) as viewers:
        player = threading.Thread(target=play)
        player.start()
        eventually(lambda: pixels_of(WALL) > 200_000, PATIENCE)
        yield viewers, taken
    player.join()


def saved_frame(folder):
    for old in folder.glob("streamshape-*"):
        old.unlink()
    press("s")
    path = eventually(lambda: next(folder.glob("streamshape-belt-*.png"), None), PATIENCE)
    frame = int(path.stem[-6:])
    assert where_colour(read_picture(path), TRACK_COLOURS[0])[160, 175 + 8 * (frame % 16)]
    return frame


def test_pausing_holds_a_file_back_and_steps_through_it(display, tmp_path):
    with playing(live=False) as (viewers, taken):
        press("space")
        saved_frame(tmp_path)  # by now the pause has been taken up
        time.sleep(0.3)
        held = taken[-1]
        assert saved_frame(tmp_path) == held
        press("n")
        eventually(lambda: taken[-1] > held, PATIENCE)
        time.sleep(0.3)
        assert saved_frame(tmp_path) == taken[-1] == held + 1
        press("space")
        eventually(lambda: taken[-1] > held + 5, PATIENCE)
        press("space")
        press("q")
        eventually(lambda: viewers.quit_requested, PATIENCE)


def test_a_live_source_runs_on_behind_its_paused_picture(display, tmp_path):
    with playing(live=True) as (viewers, taken):
        press("space")
        held = saved_frame(tmp_path)
        eventually(lambda: taken[-1] > held + 10, PATIENCE)
        assert saved_frame(tmp_path) == held
        press("n")
        assert saved_frame(tmp_path) > held + 10
        press("Escape")
        eventually(lambda: viewers.quit_requested, PATIENCE)


@pytest.mark.parametrize(("key", "colour"), [("l", LIGHT), ("e", EDGE_COLOUR), ("c", SURVIVOR_COLOUR)])
def test_keys_switch_layers_on_and_off(display, key, colour):
    edges = np.zeros((480, 640, 2), np.uint8)
    edges[300:310, 100:200, 0] = 255
    result = result_of(0, captured=time.time_ns())
    result.image[280:330] = 0

    def count():
        viewers.show(result, edges=edges, survivors=np.mgrid[400:420, 300:320].T, rate=30, latency=0)
        picture = screenshot()
        rows, columns = np.nonzero(where_colour(picture, WALL, 2))
        # The frame alone, without its title bar and the row of keys.
        frame = picture[rows.min() :, columns.min() :][:440, :640] if len(rows) else picture
        return where_colour(frame, colour, 5).sum()

    with open_viewers(show=True) as viewers:
        eventually(lambda: count() == 0 and pixels_of(WALL) > 200_000, PATIENCE)
        press(key)
        eventually(lambda: count() > 50, PATIENCE)
        press(key)
        eventually(lambda: count() == 0, PATIENCE)


def test_sources_share_the_window_and_a_lost_one_is_marked(display):
    def count(colour, sources="abc"):
        for track, source in enumerate(sources):
            viewers.show(result_of(track, source))
        return pixels_of(colour, 2)

    with open_viewers(show=True, sources=list("abc")) as viewers:
        eventually(lambda: count(WALL) > 550_000 and count(WARNING_COLOUR) == 0, PATIENCE)
        viewers.health({"sources": [{"source": "b", "state": "reconnecting"}]})
        eventually(lambda: count(WALL, "ac") < 450_000 and count(WARNING_COLOUR, "ac") > 500, PATIENCE)
        eventually(lambda: count(WARNING_COLOUR) == 0, PATIENCE)


def test_minimising_the_window_goes_on_and_closing_it_quits(display):
    with playing(live=True) as (viewers, taken):
        window = xdotool("getactivewindow").strip()
        xdotool("windowminimize", "--sync", window)
        eventually(lambda: pixels_of(WALL) < 1000, PATIENCE)
        hidden_at = taken[-1]
        eventually(lambda: taken[-1] > hidden_at + 25, PATIENCE)
        xdotool("windowactivate", "--sync", window)
        eventually(lambda: pixels_of(WALL) > 200_000, PATIENCE)
        xdotool("key", "alt+F4")
        eventually(lambda: viewers.quit_requested, PATIENCE)


def test_without_a_display_the_error_says_what_to_do(monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    with pytest.raises(NoWindowError, match=r"no display.*--web"), open_viewers(show=True):
        pytest.fail("opened")


def test_a_display_that_does_not_work_is_an_error_and_not_an_abort(display, monkeypatch):
    monkeypatch.setenv("DISPLAY", "not a display")
    with pytest.raises(NoWindowError, match="check DISPLAY"), open_viewers(show=True):
        pytest.fail("opened")
