"""A camera's calibration, from the YAML that ROS or OpenCV save."""

import json
import os
import re
from pathlib import Path
from typing import Any

import yaml

from streamshape.errors import InputError, MissingFileError
from streamshape.geometry.camera import Camera
from streamshape.media.sources import printable

MAX_BYTES = 16 << 20  # OpenCV's samples also save every corner that they found
MOST_NUMBERS = 14  # in anything that is read
# OpenCV leaves the names to its caller. These are ROS's, and those of OpenCV's samples and tutorials.
_MATRIX = ("cameramatrix", "k", "mtx", "intrinsicmatrix")
_DISTORTION = ("distortioncoefficients", "distcoeffs", "distcoeff", "distcoefs", "distortion", "dist", "d")
_WIDTH, _HEIGHT = ("imagewidth", "width"), ("imageheight", "height")
_SIZE = ("cameraresolution", "imagesize", "resolution")


def read_calibration(path: str | os.PathLike[str]) -> Camera:
    """The camera behind frames as they come, not rectified."""
    name = os.fspath(path)
    entries = _entries(name)

    def numbers(keys: tuple[str, ...]) -> list[float] | None:
        return next((_numbers(name, *entries[key]) for key in keys if key in entries), None)

    def word(key: str) -> str:
        value = entries.get(key, ("", ""))[1]
        return value.strip().lower() if isinstance(value, str) else "unreadable"

    matrix, distortion = numbers(_MATRIX), numbers(_DISTORTION)
    if matrix is None:
        raise InputError(f"{name} has no camera_matrix; give a calibration as ROS or OpenCV save it in YAML")
    if distortion is None:
        raise InputError(f"{name} has no distortion_coefficients; if the lens has none, give them as []")
    size = [*(numbers(_WIDTH) or ()), *(numbers(_HEIGHT) or ())] or numbers(_SIZE)
    if size is not None and not (len(size) == 2 and all(side.is_integer() for side in size)):
        raise InputError(f"{name}: give both image_width and image_height, in whole pixels")
    region = entries.get("roi", ("", None))[1]
    if isinstance(region, dict) and any(region.get(side, "0") != "0" for side in ("width", "height")):
        raise InputError(f"{name} is for a region of the sensor (`roi`); calibrate the frames as they come")
    lens = word("distortionmodel")
    if lens == "fisheye" or word("fisheyemodel") in ("1", "true"):
        lens = "equidistant"
    size_wh = (int(size[0]), int(size[1])) if size else None
    return Camera.from_matrix(matrix, distortion, size_wh, lens, printable(name))


def _entries(name: str) -> dict[str, tuple[str, Any]]:
    """Each key as it is written, and its value, by the key's letters in lower case."""
    if not Path(name).exists() or Path(name).is_dir():
        raise MissingFileError(f"{name}: no such calibration file; check the path")
    with Path(name).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{name} is too large for a calibration; give its YAML file")
    try:
        # OpenCV's `%YAML:1.0` is not YAML. The base loader passes over its tags, and leaves values as text.
        text = re.sub(r"%YAML[: ][\d.]+", "", content.decode(json.detect_encoding(content), "replace"))
        # `ros2 topic echo` ends each message with `---`.
        document = next(filter(None, yaml.load_all(text, yaml.BaseLoader)), None)
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"{name} is not YAML ({cause}); give a calibration as ROS or OpenCV save it"
        ) from None
    pairs = document.items() if isinstance(document, dict) else ()
    return {re.sub(r"[\W_]", "", key).lower(): (key, value) for key, value in pairs}


def _numbers(name: str, key: str, value: Any) -> list[float]:
    """Of a number, a list, a list of rows, or a matrix with `data`."""
    matrix = value if isinstance(value, dict) else {"data": value}
    rows = [_listed(row) for row in _listed(matrix.get("data"))]
    count = sum(map(len, rows))  # before they are read, since aliases can make them as many as they like
    try:
        stated = float(matrix["rows"]) * float(matrix["cols"]) if {"rows", "cols"} <= set(matrix) else count
        if count == stated and count <= MOST_NUMBERS:
            return [float(cell) for row in rows for cell in row]
    except (TypeError, ValueError):
        raise InputError(f"{name}: `{key}` must hold only numbers, written like 612.5") from None
    raise InputError(
        f"{name}: `{key}` has {count} numbers, which is not its size; write each like 612.5, with a point"
    )


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
