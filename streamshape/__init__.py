"""Outline an object in every frame of a camera feed, from a few drawings or masked photos."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamshape.detector import Detector
    from streamshape.display.overlay import draw
    from streamshape.errors import StreamshapeError
    from streamshape.learning.training import train
    from streamshape.model.storage import load
    from streamshape.model.types import Model
    from streamshape.outline import Outline, Pose, Result
    from streamshape.streaming.stream import stream
    from streamshape.streaming.subscriber import subscribe

# Names load on first use, so that `subscribe` and `--help` pay for neither OpenCV nor numba.
_HOMES = {
    "Detector": "detector",
    "Model": "model.types",
    "Outline": "outline",
    "Pose": "outline",
    "Result": "outline",
    "StreamshapeError": "errors",
    "draw": "display.overlay",
    "load": "model.storage",
    "stream": "streaming.stream",
    "subscribe": "streaming.subscriber",
    "train": "learning.training",
}
__all__ = [
    "Detector",
    "Model",
    "Outline",
    "Pose",
    "Result",
    "StreamshapeError",
    "draw",
    "load",
    "stream",
    "subscribe",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'streamshape' has no attribute {name!r}")
    return getattr(import_module(f"streamshape.{_HOMES[name]}"), name)
