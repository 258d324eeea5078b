"""Starting our own modules as processes, and the standard streams on both sides."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any


def start_module(name: str, **popen: Any) -> "subprocess.Popen[bytes]":
    """`python -m`, with this process's import path, and a pipe to its standard input."""
    # Not multiprocessing: its spawn runs the user's script again, and forking is unsafe with threads.
    return subprocess.Popen(
        [sys.executable, "-m", name],
        stdin=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path)), "PYTHONSAFEPATH": "1"},
        # Ctrl-C is for the parent, which then ends its children.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        **popen,
    )


def take_standard_input() -> int:
    """Move it to a descriptor of its own. On Windows, a read that waits on it blocks libraries' loading."""
    pipe = os.dup(0)
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
    return pipe


def end_with_parent(tidy: Callable[[], object] = lambda: None) -> None:
    """However the parent ends, the system closes its end of our standard input."""
    pipe = take_standard_input()

    def wait() -> None:
        while os.read(pipe, 1):
            pass
        tidy()
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


def open_closed_streams() -> None:
    """After `>&-`, the next file to be opened would otherwise become the standard output."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
            os.set_inheritable(getattr(sys, name).fileno(), True)
