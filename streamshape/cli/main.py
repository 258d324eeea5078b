"""Chooses the command, and turns its errors into a line and an exit status."""

import argparse
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from streamshape.cli.signals import EXIT_INTERRUPTED
from streamshape.cli.standard_streams import prepare_streams
from streamshape.errors import StreamshapeError, is_closed_pipe

# Each is a module beside this one, with `add_arguments(parser)` and `run(args)`.
COMMANDS = {
    "demo": "follow and count mugs in a generated scene; needs no camera or file",
    "train": "learn a model from drawings, photos or a mesh",
    "teach": "learn a model by pointing at the object, in a browser",
    "detect": "outline objects in pictures",
    "run": "outline objects in cameras, streams, videos or folders of frames",
    "archive": "outline objects in many video files, on a Dask cluster",
    "ros": "run as a ROS 2 node",
    "inspect": "show what a model learned",
    "evaluate": "score a model on labelled pictures",
    "export": "turn results into COCO or YOLO labels",
    "ingest": "on its own: hand frames to workers and publish their results",
    "worker": "on its own: work on an ingest's frames",
    "watch": "print or show published results",
    "keys": "make the keys that other machines need to connect",
}
EXIT_FAILED = 1
# The work is spread over processes, and threads inside each would only fight over the cores.
# The libraries read these as they load, and child processes inherit them.
_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
_OPENCV_SETTINGS = {
    "OPENCV_LOG_LEVEL": "SILENT",  # or each of its back ends complains of a missing camera, at every try
    "OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS": "0",  # or some webcams take a minute to open on Windows
}
_OPENCV_SYSTEM_LIBRARIES = ("libGL.so", "libglib-2.0.so", "libgthread-2.0.so", "libxcb.so")


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    prepare_streams(argv)
    for name, value in (dict.fromkeys(_THREAD_COUNTS, "1") | _OPENCV_SETTINGS).items():
        os.environ.setdefault(name, value)
    warnings.filterwarnings("ignore", module="PIL")  # about odd metadata, and sizes that are refused anyway
    logging.basicConfig(format="%(message)s")
    logging.getLogger("streamshape").setLevel(logging.INFO)
    try:
        status = _run_command(argv)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except SystemError as error:
        # numba wraps an interrupt that arrives as a kernel returns.
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            return EXIT_INTERRUPTED
        raise
    except (StreamshapeError, OSError, ImportError, MemoryError) as error:
        if is_closed_pipe(error):
            # The reader has what it wanted. Python flushes again as it exits, and would complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
        print(f"streamshape: {_explain(error)}", file=sys.stderr)
        return EXIT_FAILED


def _run_command(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="streamshape",
        description="Outline an object in every frame of a camera feed, from drawings, photos or a mesh.",
        epilog="Start with `streamshape demo`. `streamshape COMMAND --help` lists a command's options.",
    )
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, job in COMMANDS.items():
        options = commands.add_parser(name, help=job, description=f"{job[0].upper()}{job[1:]}.")
        if name in argv[:1]:
            command = import_module(f"streamshape.cli.{name}")
            command.add_arguments(options)
    args = parser.parse_args(argv)
    if args.version:
        from importlib.metadata import version

        print(f"streamshape {version('streamshape')}")
        return 0
    if args.command not in argv[:1]:
        parser.error("name a command; `streamshape --help` lists them")
    return command.run(args) or 0


def _explain(error: Exception) -> str:
    if isinstance(error, StreamshapeError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory; use smaller pictures or fewer workers"
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror or error}"
    if any(library in str(error) for library in _OPENCV_SYSTEM_LIBRARIES):
        return (
            f"OpenCV can't load a system library ({error}).\n"
            "Run `apt install libgl1 libglib2.0-0`, or, where no window is needed, "
            "`pip uninstall -y opencv-python && pip install opencv-python-headless`."
        )
    return f"the installation is incomplete ({error}); install streamshape again"
