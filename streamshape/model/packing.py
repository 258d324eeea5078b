"""Dataclasses of arrays and plain values, to msgpack and back. Nothing in the bytes is ever run."""

from typing import Any, TypeVar

import msgspec
import numpy as np

Value = TypeVar("Value")
_ARRAY_TYPES = ("|u1", "<i2", "<i4", "<i8", "<f4", "<f8")


def pack(value: Any) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_pack_array)


def unpack(packed: bytes, kind: type[Value]) -> Value:
    """Raises ValueError unless the bytes hold a whole value of that kind."""
    try:
        return msgspec.msgpack.decode(packed, type=kind, dec_hook=lambda _, array: as_array(array))
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None


def _pack_array(array: Any) -> Any:
    if isinstance(array, np.generic):
        return array.item()
    return array.dtype.str, array.shape, array.tobytes()


def as_array(packed: Any) -> Any:
    dtype, shape, content = packed
    if dtype not in _ARRAY_TYPES:
        raise ValueError(f"an array of type {dtype!r}")
    # A copy is writable, which is what the kernels are compiled for.
    return np.frombuffer(content, dtype).reshape(shape).copy()
