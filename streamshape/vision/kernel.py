"""How the hot loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np

from streamshape.arrays import Array

Function = TypeVar("Function", bound=Callable[..., Any])
# Everything that lets sums vectorise, without the flags that assume away infinities.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp", "afn"}
KERNELS: list[Any] = []
# Keeps a kernel's arithmetic single. Untyped, since to numba a float32 is a float like any other.
f32: Any = np.float32

# glibc hands freed memory back to the system until it has once seen a larger block freed.
# Without this, every frame's arrays are mapped afresh, and the page faults cost a third of the time.
np.empty(30 * 2**20, np.uint8)


def kernel(function: Function) -> Function:
    """Compile on first use, and cache on disk where anything is writable.

    numba's cache misses changes in other files, so a kernel calls only kernels of its own file.
    """
    KERNELS.append(compiled := occasional_kernel(function))
    return compiled


def occasional_kernel(function: Function) -> Function:
    """A kernel that only training or a solid needs, and so that other starts do not wait for."""
    compiled = numba.njit(fastmath=_FAST_MATH, error_model="numpy", nogil=True)(function)
    with suppress(RuntimeError):  # raised when no folder is writable
        compiled.enable_caching()
    return cast(Function, compiled)


def plain(array: Array) -> Array:
    """Contiguous and writable. Any other kind of array would have a kernel compiled again, mid-stream."""
    return array if array.flags.c_contiguous and array.flags.writeable else np.array(array, order="C")


def inlined(function: Function) -> Function:
    """A part of kernels, for inner loops, where a call would spend its time counting references to arrays."""
    return cast(Function, numba.njit(inline="always", fastmath=_FAST_MATH, error_model="numpy")(function))
