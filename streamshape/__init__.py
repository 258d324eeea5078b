"""Outline an object in every frame of a camera feed, from a few drawings or masked photos."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamshape.detections import to_supervision
    from streamshape.detector import Detector
    from streamshape.display.overlay import draw
    from streamshape.errors import StreamshapeError
    from streamshape.evaluation.scoring import evaluate
    from streamshape.geometry.camera import Camera
    from streamshape.labels.export import export_coco, export_yolo
    from streamshape.learning.training import train
    from streamshape.model.storage import load
    from streamshape.model.types import Model
    from streamshape.outline import Event, Flaw, Measured, Outline, Place, Pose, Pose3d, Result
    from streamshape.streaming.stream import stream
    from streamshape.streaming.subscriber import subscribe

# Names load on first use, so that `subscribe` and `--help` pay for neither OpenCV nor numba.
_HOMES = {
    "Camera": "geometry.camera",
    "Detector": "detector",
    "Event": "outline",
    "Flaw": "outline",
    "Measured": "outline",
    "Model": "model.types",
    "Outline": "outline",
    "Place": "outline",
    "Pose": "outline",
    "Pose3d": "outline",
    "Result": "outline",
    "StreamshapeError": "errors",
    "draw": "display.overlay",
    "evaluate": "evaluation.scoring",
    "export_coco": "labels.export",
    "export_yolo": "labels.export",
    "load": "model.storage",
    "stream": "streaming.stream",
    "subscribe": "streaming.subscriber",
    "to_supervision": "detections",
    "train": "learning.training",
}
__all__ = [
    "Camera",
    "Detector",
    "Event",
    "Flaw",
    "Measured",
    "Model",
    "Outline",
    "Place",
    "Pose",
    "Pose3d",
    "Result",
    "StreamshapeError",
    "draw",
    "evaluate",
    "export_coco",
    "export_yolo",
    "load",
    "stream",
    "subscribe",
    "to_supervision",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'streamshape' has no attribute {name!r}")
    return getattr(import_module(f"streamshape.{_HOMES[name]}"), name)
