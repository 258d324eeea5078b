"""Checks on the parts of a loaded model. Each raises ValueError, naming the part."""

import numpy as np

from streamshape.arrays import Array

ANY = -1


def checked_array(name: str, array: Array, dtype: str, *shape: int) -> Array:
    fits = array.ndim == len(shape) and all(
        wanted in (ANY, got) for wanted, got in zip(shape, array.shape, strict=True)
    )
    expect(name, fits and array.dtype == dtype and bool(np.isfinite(array).all()))
    return array


def within(name: str, values: Array, limit: Array | float) -> None:
    expect(name, bool(((values >= 0) & (values < limit)).all()))


def expect(name: str, holds: bool) -> None:
    if not holds:
        raise ValueError(f"wrong: {name}")
