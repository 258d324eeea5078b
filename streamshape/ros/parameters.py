"""The node's ROS parameters, checked."""

import array
import math
from dataclasses import dataclass
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from streamshape.errors import InputError
from streamshape.streaming.counting.broker import PASSWORD_VARIABLE

# These may change while the node runs.
SEARCH_PARAMETERS = ("threshold", "size", "region", "max_outlines", "mm_per_pixel")
_DESCRIPTIONS = {
    "model": "a .shape file or a shipped model's name, or a list of them",
    "threshold": "least score reported, from 0 to 1",
    "size": "[min, max]: roughly, the range of the longer side of the object's box, in pixels",
    "region": "[x0, y0, x1, y1]: search only there",
    "max_outlines": "report only this many of the best; 0 for all",
    "mm_per_pixel": "millimetres to a pixel, for measurements and flaws; 0 for pixels",
    "camera": "a calibration's YAML file, to use in place of CameraInfo",
    "part_size": "metres along the longer side of a flat part's box in its first example; one a model",
    "line": "NAME=X0,Y0,X1,Y1, or a list of them: count what crosses it",
    "zone": "NAME=X,Y,X,Y,X,Y..., or a list of them: count what enters and leaves it",
    "events": "a CSV file, for a row for each event",
    "mqtt": "a broker's URL, for events, counts and health",
    "compressed": "true if the topic carries CompressedImage",
    "rectified": "true if the images are free of lens distortion",
}


@dataclass(frozen=True)
class Parameters:
    models: list[str]
    search: dict[str, Any]
    camera: str | None
    part_sizes: tuple[float, ...] | None  # metres, one a model; 0 where it isn't given
    compressed: bool
    rectified: bool
    counting: dict[str, Any]


def declare_parameters(node: Node, defaults: dict[str, Any], image_topic: str) -> Parameters:
    """`defaults` come from the command line, and ROS's own settings override them."""
    # These are the names that image_transport and image_proc give their topics.
    defaults = {
        "compressed": image_topic.endswith("/compressed"),
        "rectified": "image_rect" in image_topic,
        **defaults,
    }
    given_broker = defaults.pop("mqtt", None)  # any node can read a parameter, and this may hold a password
    values = {}
    for name, description in _DESCRIPTIONS.items():
        # Untyped, so that 1 serves for 1.0, and one model for a list of one.
        kind = ParameterDescriptor(
            description=description, dynamic_typing=True, read_only=name not in SEARCH_PARAMETERS
        )
        values[name] = node.declare_parameter(name, defaults.get(name), kind).value
    models = _listed(values["model"])
    if not models:
        raise InputError("no model; add `--model MODEL`, or set the parameter `model`")
    _require("model", all(isinstance(model, str) for model in models))
    sizes = _numbers("part_size", values["part_size"] or [0.0] * len(models), len(models))
    _require("part_size", min(sizes) >= 0)
    for name in ("compressed", "rectified"):
        _require(name, isinstance(values[name], bool))
    search = {name: search_keyword(name, values[name]) for name in SEARCH_PARAMETERS}
    camera = values["camera"] or None
    _require("camera", isinstance(camera, str | None))
    counting = {name: values[name] or None for name in ("line", "zone", "events", "mqtt")}
    for name in ("events", "mqtt"):
        _require(name, isinstance(counting[name], str | None))
    if counting["mqtt"] and ":" in counting["mqtt"].partition("://")[2].rpartition("@")[0]:
        raise InputError(f"any node can read the parameter `mqtt`; put its password in {PASSWORD_VARIABLE}")
    counting["mqtt"] = counting["mqtt"] or given_broker
    part_sizes = sizes if any(sizes) else None
    return Parameters(models, search, camera, part_sizes, values["compressed"], values["rectified"], counting)


def search_keyword(name: str, value: Any) -> Any:
    """A parameter's value in the form that `Detector` takes, and checks further."""
    if name == "threshold":
        return _numbers(name, value, 1)[0]
    if name == "mm_per_pixel":
        return _numbers(name, value, 1)[0] if value else None
    if name == "max_outlines":
        return value or None
    return _numbers(name, value, 2 if name == "size" else 4) if _listed(value) else None


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple | array.array) else [value]


def _numbers(name: str, value: Any, count: int) -> tuple[float, ...]:
    values = _listed(value)
    _require(name, len(values) == count and all(type(v) in (int, float) and math.isfinite(v) for v in values))
    return tuple(map(float, values))


def _require(name: str, holds: bool) -> None:
    if not holds:
        raise InputError(f"can't use the parameter `{name}`; it is {_DESCRIPTIONS[name]}")
