"""`streamshape run` and `detect`: what comes out, and what bad input gets."""

import json
import os
import shutil
import socket
import subprocess
import sys
from importlib.resources import files

import cv2
import msgpack
import pytest
import zmq
from guides import Guide, eventually
from pipelines import free_endpoint, posix_only, require, write_video

import streamshape
from streamshape.media.opening import read_frames


def check_schema(messages):
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads(files("streamshape.streaming").joinpath("message.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for message in messages:
        validator.validate(message)
        assert not validator.is_valid(
            {key: message[key] for key in message if key not in ("source", "sources")}
        )


def without_tracks(outlines):
    return [{**outline, "track": None} for outline in outlines]


def test_a_file_gives_what_the_detector_gives(start, clip, bracket_file, tracked, tmp_path):
    run = start("run", clip, "--model", bracket_file, "--jsonl", "-", "--save", "seen.mp4").finish()
    assert [message["frame"] for message in run.messages] == list(range(60))
    assert [message["outlines"] for message in run.messages] == tracked
    assert len(run.workers) == 1 and run.complaint == []
    assert len(list(read_frames(tmp_path / "seen.mp4"))) == 60


def test_several_files_are_served_fairly_and_alike_by_any_number_of_workers(
    start, clip, bracket_file, tracked
):
    sources = [f"{name}={clip}" for name in "abc"]
    runs = [start("run", *sources, "--model", bracket_file, "--jsonl", "-", "--workers", n) for n in (1, 3)]
    one, three = (sorted(run.finish().messages, key=lambda m: m["source"]) for run in runs)
    assert one == three
    assert [without_tracks(m["outlines"]) for m in one] == [without_tracks(found) for found in tracked] * 3
    assert len({message["outlines"][0]["track"] for message in one if message["outlines"]}) == 3
    first_half = [message["source"] for message in runs[0].messages[:90]]
    assert min(map(first_half.count, "abc")) >= 20


def test_waiting_subscribers_get_everything_and_a_stuck_one_holds_up_nobody(
    start, clip, bracket_file, tmp_path
):
    endpoint = free_endpoint()
    guide = Guide("messages.md", tmp_path, swaps={"tcp://127.0.0.1:5555": endpoint})
    results = streamshape.subscribe(endpoint, timeout=120)
    with zmq.Context() as context, context.socket(zmq.SUB) as raw, context.socket(zmq.SUB) as stuck:
        stuck.rcvhwm, stuck.rcvbuf = 1, 1024
        for subscriber in (raw, stuck):
            subscriber.subscribe(b"")
            subscriber.connect(endpoint)
        with guide.started("import msgpack") as example:
            run = start("run", clip, "--model", bracket_file, "--jsonl", "-", "--publish", endpoint).finish()
            assert example.process.wait(30) == 0
            assert sum("bracket" in line for line in example.output.splitlines()) > 55
        published = []
        while raw.poll(200):
            published.append(msgpack.unpackb(raw.recv()))
    assert [message for message in published if message["type"] == "outlines"] == run.messages
    assert [result.frame for result in results] == list(range(60))
    *_, health, end = published
    assert (end["type"], end["reason"], end["frames"]) == ("end", "finished", 60)
    assert (health["sources"][0]["state"], health["sources"][0]["frames"]) == ("ended", 60)
    assert health["sources"][0]["rate"] > 0 and health["sources"][0]["latency"] > 0
    check_schema(published[:6] + published[-4:])


def test_subscribing_needs_neither_opencv_nor_numba_and_can_time_out():
    script = f"""import sys, streamshape
try:
    next(streamshape.subscribe({free_endpoint()!r}, timeout=0.1))
except TimeoutError:
    print(sorted({{"cv2", "numba", "av"}} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60) == "[]\n"


def test_a_damaged_file_gives_its_frames_and_spares_the_others(start, images, clip, bracket_file, tmp_path):
    cut = write_video(tmp_path / "cut.mp4", images[:90], movflags="faststart")
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    run = start("run", "cut.mp4", clip, "--model", bracket_file, "--jsonl", "-").finish(1)
    sources = [message["source"] for message in run.messages]
    assert sources.count(str(clip)) == 60 and sources.count("cut.mp4") > 20
    assert len(run.complaint) == 1 and "cut.mp4: cut short" in run.complaint[0]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("absent.mp4", "no such file"),
        ("kept.jsonl", "can't be read"),
        ("/dev/video-absent", "can't open the camera"),
    ],
)
def test_a_bad_source_is_named_and_overwrites_nothing(start, bracket_file, tmp_path, source, cause):
    (tmp_path / "kept.jsonl").write_text("earlier results")
    (tmp_path / "kept.mp4").write_text("an earlier video")
    run = start("run", source, "--model", bracket_file, "--jsonl", "kept.jsonl", "--save", "kept.mp4").finish(
        1
    )
    assert len(run.complaint) == 1 and source in run.complaint[0] and cause in run.complaint[0]
    assert (tmp_path / "kept.jsonl").read_text() == "earlier results"
    assert (tmp_path / "kept.mp4").read_text() == "an earlier video"


def test_a_cut_off_model_is_named(start, clip, bracket_file, tmp_path):
    (tmp_path / "cut.shape").write_bytes(bracket_file.read_bytes()[:200])
    run = start("run", clip, "--model", "cut.shape").finish(1)
    assert len(run.complaint) == 1 and "cut.shape" in run.complaint[0]


def test_a_taken_port_is_named(start, clip, bracket_file):
    with socket.create_server(("127.0.0.1", 0)) as owner:
        port = owner.getsockname()[1]
        run = start("run", clip, "--model", bracket_file, "--publish", port).finish(1)
    assert len(run.complaint) == 1 and f"{port}: Address already in use" in run.complaint[0]


@posix_only
def test_more_files_than_may_be_open_are_read_and_saved(start, images, bracket_file, tmp_path):
    content = write_video(tmp_path / "0.mp4", images[:1]).read_bytes()
    names = [f"{number}.mp4" for number in range(300)]
    for name in names:
        (tmp_path / name).write_bytes(content)
    arguments = "--model", bracket_file, "--jsonl", "-", "--save", "seen/out.mp4", "--workers", 1
    run = start("run", *names, *arguments, prefix=["sh", "-c", 'ulimit -n 256; exec "$@"', "sh"]).finish()
    assert sorted(message["source"] for message in run.messages) == sorted(names)
    assert [len(list(read_frames(tmp_path / f"seen/out-{name}"))) for name in names] == [1] * 300


@posix_only
def test_a_full_disk_leaves_whole_lines(start, clip, bracket_file, tracked, tmp_path):
    require(shutil.which("unshare") and os.geteuid() == 0, "a small disk needs root and unshare")
    script = 'mkdir disk && mount -t tmpfs -o size=16k none disk && "$@"; s=$?; cp disk/out.jsonl .; exit $s'
    prefix = ["unshare", "--mount", "sh", "-c", script, "sh"]
    run = start("run", clip, "--model", bracket_file, "--jsonl", "disk/out.jsonl", prefix=prefix).finish(1)
    lines = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert lines and [line["outlines"] for line in lines] == tracked[: len(lines)]
    assert (
        len(run.complaint) == 1
        and f"out.jsonl: No space left on device after {len(lines)} lines" in run.complaint[0]
    )


@posix_only
def test_a_terminal_shows_a_bar_for_a_file_and_a_line_for_a_feed(start, long_clip, bracket_file):
    import fcntl
    import struct
    import termios

    for option, expected in (([], b"/2512 ["), (["--realtime"], b"ms behind")):
        screen, terminal = os.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 200, 0, 0))
        run = start("run", long_clip, "--model", bracket_file, *option, stderr=terminal)
        os.close(terminal)
        shown = bytearray()
        eventually(lambda: shown.extend(os.read(screen, 9999)) or expected in shown)  # noqa: B023
        run.process.terminate()
        run.process.wait()
        os.close(screen)


def test_detect_gives_a_message_a_picture_in_the_order_given(start, images, bracket_file, tmp_path):
    (tmp_path / "folder").mkdir()
    for name in ("z.png", "folder/10.png", "folder/9.png"):
        cv2.imwrite(str(tmp_path / name), images[0])
    (tmp_path / "folder/bad.png").write_text("no picture")
    (tmp_path / "out.jsonl").write_text("replaced\n" * 9999)
    run = start(
        "detect", "z.png", "folder", "--model", bracket_file, "--jsonl", "out.jsonl", "--save", "seen"
    )
    assert len(run.finish(1).complaint) == 1 and "bad.png" in run.log
    messages = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [m["source"] for m in messages] == ["z.png", f"folder{os.sep}9.png", f"folder{os.sep}10.png"]
    assert [[outline["track"] for outline in m["outlines"]] for m in messages] == [[None]] * 3
    assert sum(path.is_file() for path in (tmp_path / "seen").rglob("*")) == 3
    check_schema(messages[:1])


def test_output_never_replaces_an_input(start, images, bracket_file, tmp_path):
    cv2.imwrite(str(tmp_path / "only.png"), images[0])
    assert (
        "being read"
        in start("detect", "only.png", "--model", bracket_file, "--jsonl", "only.png").finish(1).log
    )
    assert (cv2.imread(str(tmp_path / "only.png")) == images[0]).all()


@pytest.mark.parametrize(
    "option",
    ["--size=9", "--size=90:10", "--region=5,5,1,9", "--threshold=nan", "--workers=0", "--frames=1.5"],
)
def test_wrong_usage(start, option):
    assert (
        option.split("=")[0]
        in start("run", "any.mp4", "--model", "any", option).finish(2).log.splitlines()[-1]
    )


def test_one_source_is_counted_and_a_line_off_the_frame_is_refused(start, clip, bracket_file):
    arguments = "run", f"a={clip}", f"b={clip}", "--model", bracket_file, "--workers", 1, "--frames", 20
    places = "--line", "gate@b=175,0,175,240", "--zone", "all@b=0,0,320,0,320,240,0,240"
    messages = start(*arguments, *places, "--jsonl", "-").finish().messages
    check_schema(messages)
    assert {message["source"] for message in messages if "counts" in message} == {"b"}
    assert [event["type"] for message in messages for event in message.get("events", ())] == [
        "entered",
        "crossed",
    ]
    assert (
        "gate lies outside the 320x240 frame"
        in start(*arguments, "--line", "gate=400,0,400,240").finish(1).log
    )
