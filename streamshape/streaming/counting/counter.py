"""From one source's outline messages to its events and counts.

It reads what is published, after the workers. So a frame that is worked on twice is still counted once.
"""

import math
import uuid
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from streamshape.outline import Message
from streamshape.streaming.counting.figures import Point
from streamshape.streaming.counting.passages import LinePassage, ZonePassage
from streamshape.streaming.counting.places import Places

LEAST_SCORE = 0.5  # below it an outline has a provisional id, under which its object would count again
MARGIN_SHARE = 0.1  # of the object's length: a wobble of its point that is no movement
LEAST_MARGIN = 3.0  # pixels
# An object is lost when it has been absent for both of these, by when its track has ended.
LOST_SECONDS, LOST_FRAMES = 2.0, 10
LOST_KEPT = 1000  # objects whose sides of the lines are remembered, in case one does come back
HEIR_REACH = 0.5  # of its length: how far from where an object is expected a new id may take its place
_DIRECTIONS = {"forward": 1, "back": -1}
_CARRIED_KEYS = ("track", "label", "score", "pose", "points", "measured", "flaws", "pose3d")


@dataclass
class _Followed:
    """An object when it was last seen. Positions are pixels of the source's first frame."""

    passages: dict[str, LinePassage | ZonePassage]
    carried: Message  # what its events say of it
    point: Point
    time: float
    length: float = 0.0
    velocity: Point = (0.0, 0.0)  # a second
    missed: int = 0  # frames
    may_be_renamed: bool = False

    def expected(self, time: float) -> Point:
        (x, y), (across, down) = self.point, self.velocity
        return x + across * (time - self.time), y + down * (time - self.time)


class Counter:
    """A frame of another size than the first is taken to show the same view."""

    def __init__(self, places: Places, labels: Sequence[str]) -> None:
        self._places = places
        self._counts = {name: {label: self._zeros(name) for label in labels} for name in places}
        self._present: dict[int, _Followed] = {}
        self._lost: OrderedDict[int, _Followed] = OrderedDict()
        self._size_wh: tuple[int, int] = (0, 0)

    def count(self, message: Message) -> Message:
        """The keys that the source's next outline message gains."""
        size_wh = message["width"], message["height"]
        self._size_wh = self._size_wh if all(self._size_wh) else size_wh
        if message.get("error"):
            # It says nothing of the scene, and tracking may have to start afresh after it.
            events = []
            for followed in self._present.values():
                followed.may_be_renamed = True
        else:
            events = list(self._events(message))
        return {
            "events": events,
            "counts": {
                name: {label: dict(counts) for label, counts in by_label.items()}
                for name, by_label in self._counts.items()
            },
            "places": {
                name: [list(_resized(corner, self._size_wh, size_wh)) for corner in corners]
                for name, corners in self._places.items()
            },
        }

    def _events(self, message: Message) -> Iterator[Message]:
        size_wh, time = (message["width"], message["height"]), message["time"]
        seen = {o["track"]: o for o in message["outlines"] if o["track"] and o["score"] >= LEAST_SCORE}
        for track in sorted(seen):
            outline = seen[track]
            point = _resized((outline["pose"]["x"], outline["pose"]["y"]), size_wh, self._size_wh)
            followed = (
                self._present.get(track)
                or self._lost.pop(track, None)
                or self._renamed(outline["label"], point, time, seen)
                or _Followed(self._new_passages(point), {}, point, time)
            )
            self._present[track], start = followed, followed.point
            self._update(followed, outline, point, time, self._size_wh[0] / size_wh[0])
            margin = max(MARGIN_SHARE * followed.length, LEAST_MARGIN)
            for name, passage in followed.passages.items():
                for change in passage.move(start, point, margin):
                    yield self._record(message, name, change, followed)
        for track in [track for track in self._present if track not in seen]:
            followed = self._present[track]
            followed.missed += 1
            if self._is_lost(followed, time):
                self._lost[track] = self._present.pop(track)
                for name, passage in followed.passages.items():
                    for change in passage.vanish():
                        yield {**self._record(message, name, change, followed), "lost": True}
        while len(self._lost) > LOST_KEPT:
            self._lost.popitem(last=False)

    def _new_passages(self, start: Point) -> dict[str, LinePassage | ZonePassage]:
        return {
            name: LinePassage(corners, start) if len(corners) == 2 else ZonePassage(corners)
            for name, corners in self._places.items()
        }

    def _renamed(self, label: str, point: Point, time: float, seen: dict[int, Message]) -> _Followed | None:
        """The object from before a failed frame that a new id most likely belongs to, if any."""
        distances = [
            (math.dist(followed.expected(time), point) / followed.length, track)
            for track, followed in self._present.items()
            if followed.may_be_renamed and track not in seen and followed.carried["label"] == label
        ]
        distance, track = min(distances, default=(math.inf, 0))
        return self._present.pop(track) if distance < HEIR_REACH else None

    @staticmethod
    def _update(followed: _Followed, outline: Message, point: Point, time: float, scale: float) -> None:
        if (seconds := time - followed.time) > 0:
            x, y = followed.point
            followed.velocity = (point[0] - x) / seconds, (point[1] - y) / seconds
        x0, y0, x1, y1 = outline["box"]
        followed.length = scale * max(x1 - x0, y1 - y0, 1)
        followed.carried = {key: outline[key] for key in _CARRIED_KEYS if key in outline}
        followed.point, followed.time, followed.missed, followed.may_be_renamed = point, time, 0, False

    def _is_lost(self, followed: _Followed, time: float) -> bool:
        if followed.missed >= LOST_FRAMES and time - followed.time >= LOST_SECONDS:
            return True
        # One that was seen going out of the frame need not be waited for.
        reach = followed.length
        return any(
            (last < reach and now < -reach) or (last > side - reach and now > side + reach)
            for last, now, side in zip(followed.point, followed.expected(time), self._size_wh, strict=True)
        )

    def _record(self, message: Message, name: str, change: str, followed: _Followed) -> Message:
        """Count it, and return its event."""
        counts = self._counts[name].setdefault(followed.carried["label"], self._zeros(name))
        counts[change] += 1
        if change in _DIRECTIONS:
            kind = {"type": "crossed", "direction": _DIRECTIONS[change]}
        else:
            kind = {"type": change}
            counts["inside"] = counts["entered"] - counts["left"]
        frame: Message = {
            key: message[key] for key in ("source", "frame", "time", "captured") if key in message
        }
        return {"id": str(uuid.uuid4()), **kind, "name": name, **frame, **followed.carried}

    def _zeros(self, name: str) -> dict[str, int]:
        return dict.fromkeys(
            _DIRECTIONS if len(self._places[name]) == 2 else ("entered", "left", "inside"), 0
        )


def _resized(point: Point, from_wh: tuple[int, int], to_wh: tuple[int, int]) -> Point:
    if from_wh == to_wh:
        return point
    return (point[0] + 0.5) * to_wh[0] / from_wh[0] - 0.5, (point[1] + 0.5) * to_wh[1] / from_wh[1] - 0.5
