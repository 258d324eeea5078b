"""Compiling every kernel ahead of the first frame, and knowing whether that is needed.

Run as a program, it compiles the second half of the kernels, while its parent compiles the first.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2

from streamshape.model.storage import load, shipped_names
from streamshape.model.types import Model
from streamshape.vision.kernel import KERNELS
from streamshape.vision.warming import first_half, second_half


def warm_up(model: Model) -> None:
    with _second_half_alongside():
        first_half(model)
    second_half(model)
    mark_kernels_cached()


def can_cache_kernels() -> bool:
    return all(compiled.stats.cache_path for compiled in KERNELS)


def kernels_are_cached() -> bool:
    """Whether the first search will load its kernels from disk, rather than compile them."""
    return can_cache_kernels() and all(
        any(index.stat().st_mtime >= source.stat().st_mtime for index in indexes)
        for source, indexes in _cache_indexes().items()
    )


def mark_kernels_cached() -> None:
    """numba keeps a kernel whose file is newer but unchanged, so its index would look stale for good."""
    if can_cache_kernels() and not kernels_are_cached():
        for indexes in _cache_indexes().values():
            for index in indexes:
                with suppress(OSError):
                    os.utime(index)


def _cache_indexes() -> dict[Path, list[Path]]:
    homes = {Path(compiled.py_func.__code__.co_filename): compiled.stats.cache_path for compiled in KERNELS}
    return {source: list(Path(folder).glob(f"{source.stem}.*.nbi")) for source, folder in homes.items()}


@contextmanager
def _second_half_alongside() -> Iterator[None]:
    """If the other process fails, nothing is lost but time: what it didn't cache is compiled here."""
    if kernels_are_cached() or not can_cache_kernels() or cv2.getNumberOfCPUs() < 2:
        yield
        return
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        [sys.executable, "-m", __name__], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet
    ) as other:
        yield
        other.wait()


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the parent closes the pipe, or dies
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    second_half(load(shipped_names()[0]))
