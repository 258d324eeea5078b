import itertools
import os
import sys
from contextlib import ExitStack
from pathlib import Path

import av
import numpy as np
import pytest
from guides import eventually, started
from true_results import WALL, result_of, where_colour

from streamshape.display.overlay import TRACK_COLOURS
from streamshape.display.viewers import open_viewers
from streamshape.errors import StreamshapeError
from streamshape.media.pictures import read_picture
from streamshape.outline import Result

ENDLESS_SAVE = """
import dataclasses, itertools, sys
from true_results import result_of
from streamshape.display.viewers import open_viewers
from streamshape.errors import StreamshapeError
results = [result_of(frame, size_wh=(320, 240)) for frame in range(4)]
try:
    with open_viewers(save="out.mp4") as viewers:
        for frame in itertools.count():
            viewers.show(dataclasses.replace(results[frame % 4], frame=frame, time=frame / 25))
            print("frame", frame)
except (KeyboardInterrupt, StreamshapeError) as error:
    sys.exit(repr(error))
"""
WITH_TESTS = {"PYTHONPATH": str(Path(__file__).parent.parent)}


def save(path, results, **options):
    with open_viewers(save=path, **options) as viewers:
        for result in results:
            viewers.show(result)


def decoded(path):
    with av.open(str(path)) as container:
        return [(frame.time, frame.to_ndarray(format="bgr24")) for frame in container.decode(video=0)]


def listing(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("suffix", [".mp4", ".MOV", ".mkv"])
def test_video_has_every_frame_at_its_own_time_under_its_own_outline(tmp_path, suffix):
    times = 7 + np.cumsum(np.random.default_rng(0).choice([0.02, 0.04, 0.3], 14))
    path = tmp_path / f"tasse à café{suffix}"
    save(path, (result_of(frame, time=time) for frame, time in enumerate(times)))
    frames = decoded(path)
    assert [time for time, _ in frames] == pytest.approx(times - times[0], abs=0.001)
    for number, (_, picture) in enumerate(frames):
        line = np.flatnonzero(where_colour(picture, TRACK_COLOURS[0], 60)[160])
        assert line.max() == pytest.approx(175 + 8 * number, abs=2)
        assert where_colour(picture, WALL, 4)[300, 500]
    with av.open(str(path)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")


def test_a_steady_source_keeps_its_rate_and_length(tmp_path):
    save(tmp_path / "out.mp4", (result_of(frame, time=frame / 15) for frame in range(30)))
    with av.open(str(tmp_path / "out.mp4")) as container:
        assert (container.streams.video[0].average_rate, container.duration) == (15, 2_000_000)


def test_odd_and_changing_sizes_and_a_restarted_clock(tmp_path):
    sizes = [(641, 359), (641, 359), (320, 240), (1280, 720)]
    save(tmp_path / "out.mp4", (result_of(n % 2, size_wh=size) for n, size in enumerate(sizes)))
    frames = decoded(tmp_path / "out.mp4")
    assert [picture.shape for _, picture in frames] == [(360, 642, 3)] * 4
    assert [time for time, _ in frames] == pytest.approx([0, 0.04, 0.08, 0.12])


@pytest.mark.parametrize(("size_wh", "saved_hw"), [((20_000, 10), (8, 16_384)), ((10, 20_000), (16_384, 8))])
def test_a_frame_too_long_for_the_encoder_is_reduced(tmp_path, size_wh, saved_hw):
    image = np.full((size_wh[1], size_wh[0], 3), 99, np.uint8)
    save(tmp_path / "out.mp4", (Result("line", n, n / 25, *size_wh, [], image) for n in range(2)))
    assert [picture.shape[:2] for _, picture in decoded(tmp_path / "out.mp4")] == [saved_hw] * 2


def test_a_video_that_cannot_take_its_place_is_kept_and_spares_the_others(tmp_path):
    old = tmp_path / "out-a.mp4"
    with ExitStack() as stack:
        if os.name == "nt":
            stack.enter_context(old.open("w"))  # as a player would
        else:
            old.mkdir()
        with pytest.raises(StreamshapeError, match=r"out-a\.mp4: can't be replaced") as raised:
            save(tmp_path / "out.mp4", (result_of(n, name) for n in range(3) for name in "ab"), sources="ab")
    (kept,) = tmp_path.glob("out-a.*.mp4")
    assert kept.name in str(raised.value)
    assert [len(decoded(path)) for path in (kept, tmp_path / "out-b.mp4")] == [3, 3]


@pytest.mark.parametrize(
    ("name", "sources", "frames", "stills", "expected"),
    [
        ("o.mp4", ["a.avi"], 1, False, ["o.mp4"]),
        (
            "o.mp4",
            ["x/a.avi", "y/A.avi", "rtsp://h:8/s?c=1"],
            2,
            False,
            ["o-A-2.mp4", "o-a.mp4", "o-h_8_s_c=1.mp4"],
        ),
        ("o.png", ["a.avi"], 1, False, ["o.png"]),
        ("o.png", ["a.avi"], 2, False, ["o-000000.png", "o-000001.png"]),
        ("new/o", ["a.avi"], 2, False, ["new/o/000000.jpg", "new/o/000001.jpg"]),
        ("o", ["..", "camera 0"], 1, False, ["o/_/000000.jpg", "o/camera 0/000000.jpg"]),
        ("o.png", ["a.jpg"], 1, True, ["o.png"]),
        ("o.png", ["a.jpg", "b.jpg"], 1, True, ["o-a.png", "o-b.png"]),
        ("o", ["a.jpg", "a.png"], 1, True, ["o/a-2.jpg", "o/a.jpg"]),
        ("o.mp4", ["a.jpg", "b.jpg"], 1, True, ["o.mp4"]),
    ],
)
def test_no_source_or_frame_takes_anothers_file(tmp_path, name, sources, frames, stills, expected):
    results = (result_of(frame, source) for frame in range(frames) for source in sources)
    save(tmp_path / name, results, sources=sources, stills=stills)
    assert listing(tmp_path) == expected


def test_a_saved_picture_is_the_overlay(tmp_path):
    save(tmp_path / "out.png", [result_of(0)], stills=True)
    assert where_colour(read_picture(tmp_path / "out.png"), TRACK_COLOURS[0])[175, 100]


def test_sources_not_known_in_advance_get_a_video_each(tmp_path):
    save(tmp_path / "out.mp4", (result_of(frame, source) for frame in range(3) for source in "ab"))
    assert [len(decoded(tmp_path / name)) for name in ("out.mp4", "out-b.mp4")] == [3, 3]


@pytest.mark.parametrize(("name", "stills"), [("in.jpg", True), (".", True), ("in.jpg", False)])
def test_an_input_is_never_overwritten(tmp_path, name, stills):
    (source := tmp_path / "in.jpg").write_text("precious")
    with pytest.raises(StreamshapeError, match="would overwrite"):
        save(tmp_path / name, [result_of(0, str(source))], inputs=[source], stills=stills)
    assert source.read_text() == "precious"


@pytest.mark.parametrize(
    ("name", "cause"), [("out.webm", "end the name in .mp4"), ("file/out.mp4", "can't be")]
)
def test_a_bad_path_is_refused_before_any_work(tmp_path, name, cause):
    (tmp_path / "file").touch()
    with pytest.raises(StreamshapeError, match=cause), open_viewers(save=tmp_path / name):
        pytest.fail("opened")


def test_without_a_frame_the_old_file_stays(tmp_path):
    (tmp_path / "out.mp4").write_text("old")
    save(tmp_path / "out.mp4", [])
    assert listing(tmp_path) == ["out.mp4"] and (tmp_path / "out.mp4").read_text() == "old"


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
def test_ctrl_c_leaves_every_frame_shown_in_a_whole_file(tmp_path):
    with started(["python", "-c", ENDLESS_SAVE], tmp_path, WITH_TESTS) as saving:
        saving.wait_for("frame 40")
        saving.interrupt()
        shown = saving.output.count("frame")
    assert listing(tmp_path) == ["out.mp4"]
    assert len(decoded(tmp_path / "out.mp4")) in (shown, shown + 1)


def test_a_kill_spares_the_old_file_and_leaves_a_playable_part(tmp_path):
    (tmp_path / "out.mp4").write_text("old")
    with started(["python", "-c", ENDLESS_SAVE], tmp_path, WITH_TESTS) as saving:
        saving.wait_for("frame 300")
        saving.process.kill()
    assert (tmp_path / "out.mp4").read_text() == "old"
    with av.open(str(eventually(lambda: next(tmp_path.glob(".out.*.mp4"), None)))) as container:
        assert sum(1 for _ in container.decode(video=0)) >= 120


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
def test_a_full_disk_is_explained_and_loses_neither_file(tmp_path):
    (tmp_path / "out.mp4").write_text("old")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))"
    with started(["python", "-B", "-c", limit + ENDLESS_SAVE], tmp_path, WITH_TESTS) as saving:
        saving.wait_for(r"out.mp4: can't be saved \(File too large\)")
        saving.process.wait(30)
        kept = saving.wait_for(r"(?<=kept as )\S+")
    assert listing(tmp_path) == sorted([kept, "out.mp4"]) and (tmp_path / "out.mp4").read_text() == "old"
    with av.open(str(tmp_path / kept)) as container:
        assert len(list(itertools.islice(container.decode(video=0), 60))) == 60
