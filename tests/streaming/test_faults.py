"""Workers that die or hang, and every way for a run to be ended."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest
from guides import eventually
from pipelines import alive, free_endpoint, posix_only, require, sabotage

import streamshape
from streamshape.media.opening import read_frames

pytestmark = posix_only


def once(frame, action):
    """Code for `sabotage` that acts the first time that a worker gets this frame."""
    return f"""
if round(30 * time) == {frame} and not os.path.exists("done-{frame}"):
    open("done-{frame}", "w").close()
    {action}"""


def test_a_killed_worker_and_a_hung_one_are_replaced_and_nothing_changes(
    start, clip, bracket_file, tracked, tmp_path
):
    code = once(20, "os.kill(os.getpid(), signal.SIGKILL)") + once(40, "os.kill(os.getpid(), signal.SIGSTOP)")
    # The part passes this line in the frame that kills the worker.
    x = (tracked[19][0]["pose"]["x"] + tracked[20][0]["pose"]["x"]) / 2
    options = "--jsonl", "-", "--timeout", 2, "--line", f"gate={x},0,{x},240"
    run = start("run", clip, "--model", bracket_file, *options, env=sabotage(tmp_path, code))
    assert [message["outlines"] for message in run.finish().messages] == tracked
    events = [(event["frame"], event["direction"]) for message in run.messages for event in message["events"]]
    assert events[0] == (20, 1) and [direction for _, direction in events].count(1) == 1
    assert "gate: bracket 1 forward" in run.log
    assert len(run.workers) == 3 and run.log.count("has stopped answering") == 1


def test_a_frame_that_kills_every_worker_or_raises_is_given_up(start, clip, bracket_file, tmp_path):
    code = """
        if round(30 * time) == 20: os.kill(os.getpid(), signal.SIGKILL)
        if round(30 * time) == 40: raise IndexError("a slip")"""
    run = start(
        "run", clip, "--model", bracket_file, "--jsonl", "-", "--workers", 2, env=sabotage(tmp_path, code)
    )
    messages = run.finish(1).messages
    assert [message["frame"] for message in messages] == list(range(60))
    assert {message["frame"]: message["error"] for message in messages if "error" in message} == {
        20: "given up: 3 workers died or hung on this frame",
        40: "IndexError: a slip",
    }
    assert {outline["track"] for message in messages for outline in message["outlines"]} == {1}
    assert "2 of 60 frames were given up" in run.log


def test_a_stalled_detector_does_not_look_like_an_empty_scene(start, long_clip, bracket_file):
    endpoint = free_endpoint()
    run = start(
        "run", long_clip, "--realtime", "--model", bracket_file, "--publish", endpoint, "--timeout", 4
    )
    states = []
    results = streamshape.subscribe(endpoint, timeout=120, on_health=lambda h: states.append(h["sources"][0]))
    before = next(results)
    os.kill(run.workers[0], signal.SIGSTOP)
    after = next(result for result in results if result.frame > before.frame + 90)
    stalled = [source for source in states if source["state"] == "stalled"]
    assert stalled and "no worker answers" in stalled[-1]["error"] and stalled[-1]["dropped"] > 60
    assert after.dropped > 60 and "no worker answers" in run.interrupt().log


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_whole_outputs(start, long_clip, bracket_file, tmp_path, how):
    arguments = "run", long_clip, "--realtime", "--model", bracket_file, "--jsonl", "-", "--save", "seen.mp4"
    run = start(*arguments, start_new_session=True)
    run.until_frames(10)
    run.process.send_signal(how)
    time.sleep(0.005)
    os.killpg(run.process.pid, how)  # `timeout` sends both
    run.finish(130, seconds=10)
    assert run.output.endswith("\n") and run.complaint == []
    assert len(list(read_frames(tmp_path / "seen.mp4"))) >= len(run.messages) - 1


def test_a_killed_parent_leaves_nothing_behind(start, long_clip, bracket_file, tmp_path):
    # So long a path can't be a socket's, and the run then uses TCP with keys of its own, as on Windows.
    scratch = tmp_path / ("long" * 30)
    scratch.mkdir()
    arguments = (
        "run",
        long_clip,
        "--realtime",
        "--model",
        bracket_file,
        "--jsonl",
        "-",
        "--publish",
        free_endpoint(),
    )
    run = start(*arguments, "--workers", 2, env={"TMPDIR": str(scratch)})
    run.until_frames()
    assert list(scratch.glob("streamshape-*/*.shape"))
    run.process.kill()
    eventually(lambda: not any(map(alive, run.workers)), seconds=5)
    assert not list(scratch.glob("streamshape-*/*.shape"))
    assert len(start(*arguments, "--frames", 2).finish().messages) == 2


def test_a_read_only_home_and_install(start, clip, bracket_file, tracked, tmp_path):
    require(shutil.which("unshare") and os.geteuid() == 0, "read-only mounts need root and unshare")
    package, home = Path(streamshape.__file__).parent, tmp_path / "home"
    home.mkdir()
    script = 'for d in "$1" "$2"; do mount --bind -o ro "$d" "$d" || exit 9; done; shift 2; exec "$@"'
    run = start(
        *("run", clip, "--model", bracket_file, "--jsonl", "-"),
        prefix=["unshare", "--mount", "sh", "-c", script, "sh", package, home],
        env={"HOME": str(home), "XDG_CACHE_HOME": str(home)},
    )
    assert [len(message["outlines"]) for message in run.finish().messages] == list(map(len, tracked))
