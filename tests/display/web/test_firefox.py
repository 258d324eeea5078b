"""One pass through each page in Firefox. The other tests use Chromium."""

import firefox as remote
import numpy as np
import pytest
from guides import eventually, started
from looking import CUT_OFF, decoded
from pointing import on_screen, write_video
from scenes import BRACKET, backdrop, overlap, paint, placed
from screens import program
from true_results import outline_at, result_of, where_colour

from streamshape.display.overlay import TRACK_COLOURS
from streamshape.display.viewers import open_viewers
from streamshape.geometry.polygons import fill_rings
from streamshape.media.pictures import read_picture


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    pytest.importorskip("flask")
    with remote.opened(program("firefox-esr", "firefox"), tmp_path_factory.mktemp("profile")) as firefox:
        yield firefox


def test_the_live_view(firefox, served_url):
    sources = [f"the camera over the loading dock, number {number}" for number in range(7)]
    with open_viewers(web="0", sources=sources, threshold=0.5) as viewers:
        firefox.ask("Navigate", url=served_url())

        def shown():
            viewers.show(result_of(3, sources[0], outlines=[outline_at(200, 200)]))
            return firefox.texts(".found > span") == ["bracket #1 · 0.90"]

        eventually(shown, 60)
        firefox.expect("#threshold-value", "0.50")
        picture = decoded(firefox.evaluate("document.querySelector('.screen > img').src"))
        assert where_colour(picture, TRACK_COLOURS[0], 50).sum() > 200
        assert firefox.evaluate(f"({CUT_OFF})('h2, .figures, .state')") == []
        firefox.click("#full-screen")
        firefox.expect("header")
    eventually(lambda: firefox.texts("#offline"), 60)
    assert set(firefox.texts(".state")) <= {"stopped", "unknown"} and not firefox.texts(".found > span")


def test_teaching(firefox, tmp_path):
    part = placed(BRACKET, 200, 240)
    write_video(tmp_path / "scene.mp4", [paint(backdrop(shapes=8), part)] * 10)

    def drag(*points):
        area = firefox.evaluate("document.querySelector('.screen').getBoundingClientRect().toJSON()")
        firefox.drag(on_screen(area, points))

    with started(["streamshape", "teach", "scene.mp4", "--web", "0", "--no-browser"], tmp_path) as server:
        firefox.ask("Navigate", url=server.wait_for(r"http://\S+"))
        eventually(lambda: firefox.texts(".screen > img[src]"), 60)
        drag((115, 170), (290, 310))
        firefox.expect("#keep", "Add example")
        drag((260, 280), (320, 280))
        drag((150, 200), (150, 140))
        firefox.press(remote.CONTROL, "z")
        firefox.click("#undo")
        firefox.press(remote.CONTROL, remote.SHIFT, "z")
        firefox.click("#discard")
        firefox.ask("DismissAlert")
        firefox.press(remote.ENTER)
        firefox.expect("#examples figcaption", "view.png")
        firefox.click("#examples button")
        firefox.expect("#examples figcaption")
        firefox.click("#removed button")
        firefox.expect("#examples figcaption", "view.png")
    mask = read_picture(tmp_path / "object/masks/view.png")[..., 0] > 0
    assert mask[280, 310] and not mask[150, 150] and overlap(mask, fill_rings(part, (640, 480))) > 0.85
    assert np.ptp(read_picture(tmp_path / "object/images/view.png")) > 100
