"""Compiling every kernel ahead of the first frame, and knowing whether that is needed.

Run as a program, it compiles the second half of the kernels, while its parent compiles the first.
"""

import hashlib
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numba

from streamshape.children import end_with_parent, start_module
from streamshape.model.storage import load, shipped_names
from streamshape.model.types import Model
from streamshape.vision.kernel import KERNELS
from streamshape.vision.warming import first_half, second_half, with_every_stage


def warm_up(model: Model) -> None:
    if can_cache_kernels() and not kernels_are_cached():
        # Every kernel, whichever this model needs, so that the mark is true for the next model too.
        whole = with_every_stage(load(shipped_names()[0]))
        with _second_half_alongside():
            first_half(whole)
        second_half(whole)
        mark_kernels_cached()
    first_half(model)
    second_half(model)


def can_cache_kernels() -> bool:
    return all(compiled.stats.cache_path for compiled in KERNELS)


def kernels_are_cached() -> bool:
    """Whether the first search will load its kernels from disk, rather than compile them."""
    return can_cache_kernels() and all(
        mark.exists()
        and mark.stat().st_mtime >= source.stat().st_mtime
        and any(mark.parent.glob(f"{source.stem}.*.nbi"))
        for source, mark in _marks().items()
    )


def mark_kernels_cached() -> None:
    if can_cache_kernels() and not kernels_are_cached():
        for mark in _marks().values():
            with suppress(OSError):
                mark.touch()


def _marks() -> dict[Path, Path]:
    """For each file of kernels, an empty file that says when it was compiled for this processor.

    numba's own index says so too, but only as a pickle.
    """
    target = KERNELS[0].targetctx.codegen().magic_tuple(), numba.__version__, sys.version_info[:2]
    digest = hashlib.sha256(repr(target).encode()).hexdigest()[:16]
    homes = {Path(compiled.py_func.__code__.co_filename): compiled.stats.cache_path for compiled in KERNELS}
    return {source: Path(folder, f"{source.stem}.{digest}.compiled") for source, folder in homes.items()}


@contextmanager
def _second_half_alongside() -> Iterator[None]:
    """If the other process fails, nothing is lost but time: what it didn't cache is compiled here."""
    if cv2.getNumberOfCPUs() < 2:
        yield
        return
    with start_module(__name__, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as other:
        yield
        other.wait()


if __name__ == "__main__":
    end_with_parent()
    second_half(with_every_stage(load(shipped_names()[0])))
