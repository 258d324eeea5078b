"""How the hot loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])
# Everything that lets sums vectorise, without the flags that assume away infinities.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp", "afn"}
_kernels: list[Any] = []


def kernel(function: Function) -> Function:
    """Compile on first use, and cache on disk where anything is writable.

    numba's cache misses changes in other files, so a kernel calls only kernels of its own file.
    """
    compiled = numba.njit(fastmath=_FAST_MATH, error_model="numpy", nogil=True)(function)
    with suppress(RuntimeError):  # raised when no folder is writable
        compiled.enable_caching()
    _kernels.append(compiled)
    return cast(Function, compiled)


def kernels_are_cached() -> bool:
    """Whether the first search will load its kernels from disk, rather than compile them."""
    import streamshape.vision.advance  # noqa: F401  (defines every kernel)

    folders = {compiled.stats.cache_path for compiled in _kernels}
    modules = {compiled.__module__.rpartition(".")[2] for compiled in _kernels}
    return None not in folders and all(
        any(any(Path(folder).glob(f"{module}.*.nbi")) for folder in folders) for module in modules
    )
