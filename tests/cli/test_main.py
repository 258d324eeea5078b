import os
import subprocess
import sys

import pytest

from streamshape.cli.main import COMMANDS, main

STREAMSHAPE = [sys.executable, "-m", "streamshape"]


def run(*arguments, before=(), **options):
    return subprocess.run(
        [sys.executable, *before, "-m", "streamshape", *arguments], capture_output=True, text=True, **options
    )


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_loads_nothing_heavy(command):
    done = run(*command.split(), "--help", before=["-X", "importtime"])
    assert done.returncode == 0 and done.stdout.startswith(f"usage: streamshape {command}")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numpy", "cv2", "numba", "zmq", "av", "scipy", "PIL", "flask"}


@pytest.mark.parametrize("arguments", [[], ["dance"], ["demo", "--frames", "0"], ["demo", "--loud"]])
def test_wrong_usage_exits_2(arguments):
    done = run(*arguments)
    assert done.returncode == 2 and "error:" in done.stderr


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("URL", 2),
        ("run a.mp4 --model mug --frames URL", 2),
        ("demo URL", 2),
        ("run a.mp4 --model mug --size=URL", 2),
        ("detect URL --model mug", 1),
        ("train URL -o part.shape", 1),
        ("inspect URL", 1),
        ("watch URL", 1),
    ],
)
def test_no_error_shows_a_password(tmp_path, command, status):
    url = "rtsp://admin:Sek//ret@camera.invalid/live?loginpas=Sekret"
    done = run(*command.replace("URL", url).split(), cwd=tmp_path)
    assert done.returncode == status and "camera.invalid" in done.stderr
    assert "Sek" not in done.stdout + done.stderr and "ret@" not in done.stderr


def test_version():
    assert run("--version").stdout.startswith("streamshape 0.")


def test_bad_input_is_a_line_and_exits_1(tmp_path):
    done = run("train", "nowhere", "-o", "part.shape", cwd=tmp_path)
    assert done.returncode == 1 and "nowhere" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


def test_a_missing_system_library_is_explained(tmp_path):
    (tmp_path / "cv2.py").write_text('raise ImportError("libGL.so.1: cannot open shared object file")')
    done = run("demo", cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(tmp_path)})
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 2
    assert "apt install libgl1" in done.stderr


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*STREAMSHAPE, "--version"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_libraries_keep_to_one_thread():
    code = """
from streamshape.cli.main import main
main(["--version"])
import cv2, threadpoolctl
print({cv2.getNumThreads(), *(pool["num_threads"] for pool in threadpoolctl.threadpool_info())})
"""
    env = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True).endswith("{1}\n")


def test_an_interrupt_inside_a_kernel_is_an_interrupt(monkeypatch):
    def interrupted(argv):
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    monkeypatch.setattr("streamshape.cli.main._run_command", interrupted)
    assert main(["run"]) == 130
