"""What a search returns, and its form as a message. Importing this needs NumPy alone."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from streamshape.arrays import Affine, Array, Image, Mask, Points

MESSAGE_VERSION = 1
Message = dict[str, Any]
_FINE_STEPS = 1_000_000  # for what may be in millimetres, under a microscope


def _listed(values: Any, decimals: int = 2) -> Any:
    """Rounded as np.round does, which takes three times as long over so few."""
    return (np.rint(np.multiply(values, 10.0**decimals, dtype=np.float64)) / 10.0**decimals).tolist()


def _rounded(value: float, steps: int = 1000) -> float:
    """To a whole number of `steps` to the unit. Several times as fast as `round` with decimals."""
    return round(float(value) * steps) / steps


def _box(points: list[list[float]]) -> tuple[float, float, float, float]:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


@dataclass(frozen=True, eq=False)
class Pose:
    """The affine map from a view's own coordinates to the frame."""

    matrix: Affine

    @property
    def x(self) -> float:
        return float(self.matrix[0, 2])

    @property
    def y(self) -> float:
        return float(self.matrix[1, 2])

    @property
    def _determinant(self) -> float:
        (a, b, _), (c, d, _) = self.matrix.tolist()
        return float(a * d - b * c)

    @property
    def scale(self) -> float:
        return math.sqrt(abs(self._determinant))

    @property
    def mirrored(self) -> bool:
        return self._determinant < 0

    @property
    def angle(self) -> float:
        """Degrees clockwise on screen: the nearest turn, after any left-right mirroring."""
        (a, b, _), (c, d, _) = self.matrix.tolist()
        if self.mirrored:
            a, c = -a, -c
        return math.degrees(math.atan2(c - b, a + d))

    def to_message(self) -> Message:
        return {
            "x": round(self.x, 3),
            "y": round(self.y, 3),
            "scale": round(self.scale, 5),
            "angle": round(self.angle, 3),
            "mirrored": self.mirrored,
            "matrix": _listed(self.matrix, 5),
        }


@dataclass(frozen=True)
class Measured:
    """An object's area, and the sides of the smallest turned box round it."""

    area: float
    length: float
    width: float
    unit: str = "px"  # or "mm"; the area is in its square

    def to_message(self) -> Message:
        return {
            "area": _rounded(self.area, _FINE_STEPS),
            "length": _rounded(self.length, _FINE_STEPS),
            "width": _rounded(self.width, _FINE_STEPS),
            "unit": self.unit,
        }

    @classmethod
    def from_message(cls, message: Message) -> Measured:
        return cls(message["area"], message["length"], message["width"], message["unit"])


@dataclass(frozen=True)
class Flaw:
    """A place where a rigid part differs from what was taught."""

    kind: str  # "missing" or "extra" material
    at: tuple[float, float]  # always in the frame's pixels
    depth: float  # how far its edge lies from the taught one, in the unit of the outline's `measured`

    def to_message(self) -> Message:
        at = [_rounded(self.at[0], 100), _rounded(self.at[1], 100)]
        return {"kind": self.kind, "at": at, "depth": _rounded(self.depth, _FINE_STEPS)}

    @classmethod
    def from_message(cls, message: Message) -> Flaw:
        x, y = message["at"]
        return cls(message["kind"], (x, y), message["depth"])


@dataclass(frozen=True, eq=False)
class Pose3d:
    """The map from an object's own coordinates, in metres, to the camera's: x right, y down, z ahead."""

    rotation: Array  # (3, 3)
    translation: Array  # (3,)
    covariance: Array | None = None  # (6, 6): the translation, then turns round the camera's axes, in radians
    axes: Points | None = None  # the pixels of the origin, and of a point on each of x, y and z

    def apply(self, points: Any) -> Array:
        """Points (..., 3) of the object, in the camera's coordinates."""
        return np.asarray(points, float) @ self.rotation.T + self.translation

    def to_message(self) -> Message:
        message = {"rotation": _listed(self.rotation, 9), "translation": _listed(self.translation, 9)}
        if self.covariance is not None:
            message["covariance"] = self.covariance.tolist()  # rounded, it might not be positive definite
        if self.axes is not None:
            message["axes"] = _listed(self.axes)
        return message

    @classmethod
    def from_message(cls, message: Message) -> Pose3d:
        keys = "rotation", "translation", "covariance", "axes"
        return cls(**{key: np.array(message[key], float) for key in keys if key in message})


@dataclass(frozen=True, eq=False)
class Outline:
    """One object in one frame. Positions are the frame's pixels, (0, 0) at the top-left one's centre."""

    label: str
    score: float
    track: int | None
    rings: list[Points]
    landmarks: Points  # NaN where hidden
    pose: Pose
    view: int
    coverage: float
    fit_error: float
    frame_size_wh: tuple[int, int]
    points: dict[str, tuple[float, float]] = field(default_factory=dict)
    measured: Measured | None = None
    flaws: list[Flaw] | None = None  # None unless the model is rigid
    pose3d: Pose3d | None = None  # None without a camera and the object's size
    view_box: tuple[float, float, float, float] | None = None  # round the taught object, where `pose` starts

    @property
    def box(self) -> tuple[float, float, float, float]:
        return _box(np.concatenate(self.rings).tolist())

    def mask(self) -> Mask:
        """The frame's pixels whose centres lie inside the rings."""
        from streamshape.geometry.polygons import fill_rings

        return fill_rings(self.rings, self.frame_size_wh)

    def crop(self, frame: Any, margin: float = 0.05, scale: float = 1.0) -> Array:
        """The object as it was taught: upright, and of one size and place for every instance of its view.

        `margin` is a share of its longer side, and `scale` the crop's pixels to a taught one. `frame` may be
        the outline's frame at another size. The crop has its type and channels, and is black beyond it.
        """
        from streamshape.geometry.affine import invert, transform
        from streamshape.geometry.cropping import upright_crop

        matrix = self.pose.matrix
        # Messages of earlier releases have no view_box.
        box = self.view_box or _box(transform(invert(matrix), np.concatenate(self.rings)).tolist())
        return upright_crop(frame, self.frame_size_wh, matrix, box, margin, scale)

    def to_message(self) -> Message:
        points = _listed(np.concatenate([*self.rings, self.landmarks]))
        ends = list(accumulate(map(len, self.rings), initial=0))
        message = {
            "label": self.label,
            "score": round(self.score, 6),
            "track": self.track,
            "box": list(_box(points[: ends[-1]])),
            "rings": [points[start:end] for start, end in pairwise(ends)],
            "landmarks": [None if math.isnan(point[0]) else point for point in points[ends[-1] :]],
            "pose": self.pose.to_message(),
            "view": self.view,
            "coverage": round(self.coverage, 3),
            "fit_error": round(self.fit_error, 3),
        }
        if self.view_box:
            message["view_box"] = list(self.view_box)
        return message | _findings_to_message(self)

    @classmethod
    def from_message(cls, message: Message, frame_size_wh: tuple[int, int]) -> Outline:
        return cls(
            label=message["label"],
            score=message["score"],
            track=message["track"],
            rings=[np.array(ring, float) for ring in message["rings"]],
            landmarks=np.array([point or (np.nan, np.nan) for point in message["landmarks"]]).reshape(-1, 2),
            view=message["view"],
            coverage=message["coverage"],
            fit_error=message["fit_error"],
            frame_size_wh=frame_size_wh,
            view_box=tuple(message["view_box"]) if "view_box" in message else None,
            **_findings_from_message(message),
        )


@dataclass(frozen=True, eq=False)
class Event:
    """An object crossed a line, or entered or left a zone. From `track` on, the fields are its outline's."""

    id: str
    type: str  # "crossed", "entered" or "left"
    name: str  # of the line or zone
    source: str
    frame: int
    time: float
    track: int
    label: str
    score: float
    pose: Pose
    points: dict[str, tuple[float, float]] = field(default_factory=dict)
    measured: Measured | None = None
    flaws: list[Flaw] | None = None
    pose3d: Pose3d | None = None
    direction: int | None = None  # of a crossing: 1 is left to right over a line drawn downwards
    lost: bool = False  # it left by vanishing, and the outline is its last
    captured: int | None = None

    def to_message(self) -> Message:
        return {
            **{name: getattr(self, name) for name in _EVENT_KEYS},
            **{name: value for name in _OPTIONAL_EVENT_KEYS if (value := getattr(self, name))},
            "pose": self.pose.to_message(),
            **_findings_to_message(self),
        }

    @classmethod
    def from_message(cls, message: Message) -> Event:
        return cls(
            **{name: message[name] for name in _EVENT_KEYS},
            **{name: message[name] for name in _OPTIONAL_EVENT_KEYS if name in message},
            **_findings_from_message(message),
        )


def _findings_to_message(found: Outline | Event) -> Message:
    message: Message = {}
    if found.points:
        message["points"] = {name: _listed(point, 3) for name, point in found.points.items()}
    if found.measured:
        message["measured"] = found.measured.to_message()
    if found.flaws is not None:
        message["flaws"] = [flaw.to_message() for flaw in found.flaws]
    if found.pose3d:
        message["pose3d"] = found.pose3d.to_message()
    return message


def _findings_from_message(message: Message) -> dict[str, Any]:
    return {
        "pose": Pose(np.array(message["pose"]["matrix"], float)),
        "points": {name: (x, y) for name, (x, y) in message.get("points", {}).items()},
        "measured": Measured.from_message(message["measured"]) if "measured" in message else None,
        "flaws": [Flaw.from_message(flaw) for flaw in message["flaws"]] if "flaws" in message else None,
        "pose3d": Pose3d.from_message(message["pose3d"]) if "pose3d" in message else None,
    }


@dataclass(frozen=True, eq=False)
class Place:
    """A line or a zone, with what has been counted there so far."""

    name: str
    corners: Points  # two of a line, or more of a zone
    counts: dict[str, dict[str, int]]  # by label: forward and back, or entered, left and inside
    frame_size_wh: tuple[int, int]


def counts_in_words(name: str, by_label: dict[str, dict[str, int]]) -> str:
    """Such as "gate: mug 7 forward, 0 back". Once anything is counted, labels with nothing are left out."""
    labels = [label for label, counts in by_label.items() if any(counts.values())] or list(by_label)
    numbers = (", ".join(f"{count} {kind}" for kind, count in by_label[label].items()) for label in labels)
    return f"{name}: " + "; ".join(f"{label} {words}" for label, words in zip(labels, numbers, strict=True))


@dataclass(frozen=True, eq=False)
class Result:
    """The outlines of one frame."""

    source: str
    frame: int
    time: float
    width: int
    height: int
    outlines: list[Outline]
    image: Image | None = None  # None for a subscriber
    error: str | None = None
    captured: int | None = None  # Unix nanoseconds; this and the next two are for live sources
    run: str | None = None
    dropped: int | None = None
    events: list[Event] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)

    @property
    def counts(self) -> dict[str, dict[str, dict[str, int]]]:
        """The source's running counts, by line or zone and then by label."""
        return {place.name: place.counts for place in self.places}

    def to_supervision(self, classes: Sequence[str] | None = None) -> Any:
        """The outlines as `supervision.Detections`."""
        from streamshape.detections import to_supervision

        return to_supervision(self.outlines, classes)

    def to_message(self) -> Message:
        optional = {name: getattr(self, name) for name in _OPTIONAL_KEYS}
        if self.places:
            optional["events"], optional["counts"] = (
                [event.to_message() for event in self.events],
                self.counts,
            )
            optional["places"] = {place.name: place.corners.tolist() for place in self.places}
        return {
            "version": MESSAGE_VERSION,
            "type": "outlines",
            **{name: getattr(self, name) for name in _REQUIRED_KEYS},
            "outlines": [outline.to_message() for outline in self.outlines],
            **{name: value for name, value in optional.items() if value is not None},
        }

    @classmethod
    def from_message(cls, message: Message, image: Image | None = None) -> Result:
        size_wh = message["width"], message["height"]
        return cls(
            outlines=[Outline.from_message(outline, size_wh) for outline in message["outlines"]],
            image=image,
            events=[Event.from_message(event) for event in message.get("events", ())],
            places=[
                Place(name, np.array(corners, float), message.get("counts", {}).get(name, {}), size_wh)
                for name, corners in message.get("places", {}).items()
            ],
            **{name: message[name] for name in _REQUIRED_KEYS},
            **{name: message[name] for name in _OPTIONAL_KEYS if name in message},
        )


_REQUIRED_KEYS = ("source", "frame", "time", "width", "height")
_OPTIONAL_KEYS = ("error", "captured", "run", "dropped")
_EVENT_KEYS = ("id", "type", "name", "source", "frame", "time", "track", "label", "score")
_OPTIONAL_EVENT_KEYS = ("direction", "lost", "captured")
