"""How the hot loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np

from streamshape.arrays import Array

Function = TypeVar("Function", bound=Callable[..., Any])
# Everything that lets sums vectorise, without the flags that assume away infinities.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp", "afn"}
_kernels: list[Any] = []
# Keeps a kernel's arithmetic single. Untyped, since to numba a float32 is a float like any other.
f32: Any = np.float32


def kernel(function: Function) -> Function:
    """Compile on first use, and cache on disk where anything is writable.

    numba's cache misses changes in other files, so a kernel calls only kernels of its own file.
    """
    compiled = numba.njit(fastmath=_FAST_MATH, error_model="numpy", nogil=True)(function)
    with suppress(RuntimeError):  # raised when no folder is writable
        compiled.enable_caching()
    _kernels.append(compiled)
    return cast(Function, compiled)


def plain(array: Array) -> Array:
    """Contiguous and writable. Any other kind of array would have a kernel compiled again, mid-stream."""
    return array if array.flags.c_contiguous and array.flags.writeable else np.array(array, order="C")


def can_cache_kernels() -> bool:
    return all(compiled.stats.cache_path for compiled in _kernels)


def kernels_are_cached() -> bool:
    """Whether the first search will load its kernels from disk, rather than compile them."""
    import streamshape.vision.advance  # noqa: F401  (defines every kernel)

    homes = {Path(compiled.py_func.__code__.co_filename): compiled.stats.cache_path for compiled in _kernels}
    return can_cache_kernels() and all(_is_fresh(source, Path(folder)) for source, folder in homes.items())


def _is_fresh(source: Path, cache: Path) -> bool:
    indexes = cache.glob(f"{source.stem}.*.nbi")
    return any(index.stat().st_mtime >= source.stat().st_mtime for index in indexes)
