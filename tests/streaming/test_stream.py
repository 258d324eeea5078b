"""`stream()`, with real workers."""

import subprocess
import sys
import time
from itertools import islice

import cv2
import numpy as np
import pytest
from pipelines import SMALL, posix_only, sabotage
from scenes import backdrop, moving_part, overlap, paint

import streamshape
from streamshape.errors import InputError
from streamshape.geometry.polygons import fill_rings


def children():
    return pytest.importorskip("psutil").Process().children()


def test_the_gate_registers_ambiguous_regions_only(bracket_model, images):
    """From the workers' own counters, which health adds up for each source."""
    wall = backdrop(SMALL, shapes=0)
    alone = [paint(wall, truth) for _, truth in moving_part(60, SMALL)]
    hidden = [cv2.rectangle(frame.copy(), (180, 0), (320, 240), (90, 170, 120), -1) for frame in alone[:1]]
    sources = {"empty": [wall] * 30, "hidden": hidden, "steady": alone, "cluttered": images[:60]}
    health = []
    results = list(streamshape.stream(sources, bracket_model, workers=1, on_health=health.append))
    empty, hidden, steady, cluttered = (source["counters"] for source in health[-1]["sources"])
    assert (
        empty["edge_pixels"] == empty["alignments"] == empty["registrations"] == 0 < hidden["registrations"]
    )
    assert (steady["registrations"], steady["confirmed"]) == (0, 59)
    assert cluttered["edge_pixels"] > cluttered["phase_1_survivors"] > cluttered["phase_2_survivors"] > 0
    assert cluttered["registrations"] <= cluttered["ambiguous"] and cluttered["confirmed"] == 59
    assert all(bool(result.outlines) == (result.source != "empty") for result in results)


def test_the_callers_frames_may_share_a_buffer_and_keep_their_times(bracket_model, images):
    def camera():
        buffer = np.empty_like(images[0])
        for number in range(12):
            buffer[:] = images[number]
            yield buffer, 1_700_000_000 + number // 2

    results = list(streamshape.stream(camera(), bracket_model, name="sdk"))
    assert np.array_equal([result.image for result in results], images[:12])
    assert [result.time for result in results] == [1_700_000_000 + number // 2 for number in range(12)]
    assert {(result.source, type(result.time), len(result.outlines)) for result in results} == {
        ("sdk", int, 1)
    }


def test_coordinates_are_the_sources_own_as_its_size_and_kind_change(bracket_model):
    sizes = [(641, 359), (3840, 2160), SMALL]
    scenes = [next(moving_part(1, size_wh)) for size_wh in sizes]
    frames = [
        scenes[0][0],
        scenes[1][0],
        cv2.cvtColor(scenes[2][0], cv2.COLOR_BGR2GRAY).astype(np.uint16) << 2,
    ]
    results = list(streamshape.stream(frames, bracket_model))
    assert [(result.width, result.height) for result in results] == sizes
    for result, (_, truth), size_wh in zip(results, scenes, sizes, strict=True):
        assert overlap(result.outlines[0].mask(), fill_rings(truth, size_wh)) > 0.85


def test_the_callers_error_comes_after_its_frames(bracket_model, images):
    def camera():
        yield from images[:3]
        raise KeyError("the SDK's own")

    results = streamshape.stream(camera(), bracket_model)
    assert [result.frame for result in islice(results, 3)] == [0, 1, 2]
    with pytest.raises(KeyError, match="SDK"):
        next(results)


def test_leaving_early_ends_the_workers(bracket_model, long_clip):
    before = children()
    for result in streamshape.stream(long_clip, bracket_model, workers=2):
        assert len(children()) == len(before) + 2 and result.frame == 0
        break
    assert children() == before


def test_bad_options_raise_and_leave_no_process(bracket_model, clip):
    before = children()
    with pytest.raises(InputError):
        next(streamshape.stream(clip, bracket_model, threshold=7))
    assert children() == before


def run_script(folder, code, *arguments):
    """Its exit status, output and errors."""
    (folder / "script.py").write_text(f"import os, sys, threading, streamshape\n{code}")
    command = [sys.executable, "-W", "ignore:This process", "script.py", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    return done.returncode, done.stdout, done.stderr


def test_a_script_needs_no_main_guard_and_may_abandon_its_stream(tmp_path, clip, bracket_file):
    code = "print('top')\nresults = streamshape.stream(*sys.argv[1:])\nprint(next(results).frame)"
    assert run_script(tmp_path, code, clip, bracket_file) == (0, "top\n0\n", "")


def test_a_script_may_exit_while_a_daemon_thread_streams(tmp_path, long_clip, bracket_file):
    code = """
flowing = threading.Event()
def watch():
    while True:
        for result in streamshape.stream(*sys.argv[1:]):
            if result.frame == 5:
                flowing.set()
threading.Thread(target=watch, daemon=True).start()
flowing.wait()
"""
    assert run_script(tmp_path, code, long_clip, bracket_file) == (0, "", "")


@posix_only
def test_a_forked_child_exits_and_leaves_the_stream_whole(tmp_path, clip, bracket_file):
    code = """
import glob, tempfile
tempfile.tempdir = os.getcwd()
for result in streamshape.stream(*sys.argv[1:]):
    if result.frame == 3:
        if os.fork() == 0:
            sys.exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]), len(glob.glob("streamshape-*/*.shape")))
print(result.frame, glob.glob("streamshape-*"))
"""
    assert run_script(tmp_path, code, clip, bracket_file) == (0, "7 1\n59 []\n", "")


def test_slow_workers_get_the_newest_frame(tmp_path, monkeypatch, bracket_model, long_clip):
    processing, frame = 10 / 30, 1 / 30
    monkeypatch.syspath_prepend(sabotage(tmp_path, f"sleep({processing})")["PYTHONPATH"])
    ages, results = [], []
    for result in streamshape.stream(long_clip, bracket_model, realtime=True, frames=8):
        ages.append((time.time_ns() - result.captured) / 1e9)
        results.append(result)
    assert len(results) == 8 and np.median(ages) < 2 * processing + frame
    assert results[-1].frame > 60 and results[-1].dropped == results[-1].frame - 7
    # Played at its own pace: a frame is captured when its time has come.
    assert (results[-1].captured - results[0].captured) / 1e9 == pytest.approx(results[-1].time, abs=0.5)


def test_a_slow_caller_gets_a_frame_from_after_its_pause(bracket_model, long_clip):
    results = streamshape.stream(long_clip, bracket_model, realtime=True, frames=2)
    first = next(results)
    time.sleep(1)
    assert [result.time - first.time > 0.6 for result in results] == [True]


@pytest.mark.parametrize("workers", [1, 3])
def test_a_slow_caller_gets_fresh_frames_from_each_live_source_in_turn(bracket_model, long_clip, workers):
    pause, ages, sources = 1.0, [], []
    cameras = dict.fromkeys("abc", long_clip)
    for result in streamshape.stream(cameras, bracket_model, realtime=True, frames=2, workers=workers):
        ages.append((time.time_ns() - result.captured) / 1e9)
        sources.append(result.source)
        time.sleep(pause)
    assert set(sources[:4]) == set("abc") and len(sources) == 6
    assert max(ages[1:]) < pause


def test_more_recordings_than_are_read_at_once(bracket_model, clip):
    results = list(streamshape.stream([clip] * 40, bracket_model, frames=2, workers=2))
    assert len({(result.source, result.frame) for result in results}) == len(results) == 80
    assert len({result.outlines[0].track for result in results}) == 40
