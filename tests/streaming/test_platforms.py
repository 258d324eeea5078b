"""What differs between operating systems. These run on Windows too."""

import json
import os
import subprocess
import sys

import cv2
import pytest
import zmq
from guides import eventually
from pipelines import posix_only, write_video

from streamshape.errors import InputError
from streamshape.streaming.jsonl import JsonLines
from streamshape.streaming.transport.keys import throwaway_keys
from streamshape.streaming.transport.sockets import Endpoint, Link, Listener, parse_endpoint


def starting(folder, code):
    """An environment in which each worker runs `code` as it starts; `number` counts them from 0."""
    (folder / "site").mkdir()
    (folder / "site/sitecustomize.py").write_text(
        "import glob, os, sys\nif sys.orig_argv[-1].endswith('.workers.process'):\n"
        f"    number = len(glob.glob('started-*'))\n    open(f'started-{{number}}', 'w').close()\n    {code}"
    )
    return {"PYTHONPATH": str(folder / "site")}


def test_workers_that_are_killed_as_they_start_are_replaced(start, clip, bracket_file, tmp_path):
    env = starting(tmp_path, "if number < 2: os.kill(os.getpid(), 9)")
    run = start("run", clip, "--model", bracket_file, "--jsonl", "-", "--frames", 2, env=env).finish()
    assert (len(run.workers), len(run.messages)) == (3, 2) and "install" not in run.log


def test_workers_that_cannot_start_end_the_run(start, clip, bracket_file, tmp_path):
    run = start("run", clip, "--model", bracket_file, env=starting(tmp_path, "os._exit(3)")).finish(1)
    assert len(run.workers) == 3 and "could not start (status 3)" in run.log


def test_a_closed_pipe_ends_the_run_quietly(start, long_clip, bracket_file):
    run = start("run", long_clip, "--model", bracket_file, "--jsonl", "-", stdout=subprocess.PIPE)
    assert run.process.stdout.readline()
    run.process.stdout.close()
    assert run.finish(0).complaint == []


@posix_only
@pytest.mark.parametrize("closing", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_standard_streams_may_be_closed(start, clip, bracket_file, tmp_path, closing):
    arguments = "run", clip, "--model", bracket_file, "--jsonl", "out.jsonl", "--frames", 3
    assert start(*arguments, prefix=["sh", "-c", f'exec "$@" {closing}', "sh"]).finish().complaint == []
    assert [json.loads(line)["frame"] for line in (tmp_path / "out.jsonl").read_text().splitlines()] == [
        0,
        1,
        2,
    ]


def test_a_name_in_any_script_can_be_redirected(start, images, bracket_file, tmp_path):
    (tmp_path / "部品.png").write_bytes(cv2.imencode(".png", images[0])[1].tobytes())
    run = start("detect", "部品.png", "--model", bracket_file, env={"PYTHONIOENCODING": "cp1252"})
    assert run.finish().output.startswith("部品.png: bracket")


def test_a_second_run_is_refused_the_file_that_the_first_is_writing(start, clip, bracket_file, tmp_path):
    path = tmp_path / "out.jsonl"
    with JsonLines(str(path)) as first:
        first.write({"frame": 0})
        second = start("run", clip, "--model", bracket_file, "--jsonl", "out.jsonl").finish(1)
        first.write({"frame": 1})
        assert path.read_text().splitlines() == ['{"frame":0}', '{"frame":1}']  # and it can be read meanwhile
    assert len(second.complaint) == 1 and "out.jsonl: another run is writing" in second.log
    with JsonLines(str(path)) as later:
        later.write({"frame": 2})
    assert path.read_text() == '{"frame":2}\n'


def test_a_piped_recording_loses_nothing(start, images, bracket_file, tmp_path):
    content = write_video(tmp_path / "raw.h264", images[:40]).read_bytes()
    run = start("run", "-", "--model", bracket_file, "--jsonl", "-", stdin=subprocess.PIPE)
    run.process.communicate(content)
    assert [message["frame"] for message in run.finish().messages] == list(range(40))


def test_only_a_listed_key_is_admitted():
    ours, listed = throwaway_keys()
    stranger = throwaway_keys()[1]
    stranger.peers = listed.peers
    with Listener(zmq.ROUTER, Endpoint("tcp://127.0.0.1:0", keys=ours), 999) as listener:
        with Link(zmq.DEALER, Endpoint(listener.address, keys=stranger), 999) as link:
            eventually(listener.count_disconnected)
            assert not link.socket.poll(0, zmq.POLLOUT)
        with Link(zmq.DEALER, Endpoint(listener.address, keys=listed), 999) as link:
            assert link.socket.poll(60_000, zmq.POLLOUT)
            link.socket.send(b"in")
            assert listener.socket.poll(60_000) and listener.socket.recv_multipart()[1] == b"in"


@pytest.mark.skipif(os.name != "nt", reason="other systems have it")
def test_ipc_is_refused_with_the_remedy():
    with pytest.raises(InputError, match=r"Windows has no ipc.*port"):
        parse_endpoint("ipc://results")


def test_kernels_compiled_for_another_processor_are_not_taken_for_cached():
    ask = "from streamshape.vision.kernel_cache import kernels_are_cached; print(kernels_are_cached())"
    warm = "import streamshape; streamshape.Detector('mug').warm_up(); "
    assert subprocess.check_output([sys.executable, "-c", warm + ask]).strip() == b"True"
    elsewhere = {**os.environ, "NUMBA_CPU_NAME": "generic"}
    assert subprocess.check_output([sys.executable, "-c", ask], env=elsewhere).strip() == b"False"
