"""One object's way past one line or zone.

An event comes in the first frame in which the object's point is over the border. The next can come only
once the point has been clear of the border, by a margin, on either side. So jitter counts nothing twice.
"""

from collections.abc import Iterator

from streamshape.streaming.counting import figures
from streamshape.streaming.counting.figures import Corners, Point


class _Side:
    """The side of a border on which an object was last counted."""

    def __init__(self, is_over: bool, has_been_clear: bool) -> None:
        self.is_over, self._has_been_clear = is_over, has_been_clear

    def changes(self, distance: float, margin: float) -> bool:
        """`distance` is how far over the border the object now is."""
        is_clear = abs(distance) > margin
        if (distance > 0) == self.is_over:
            self._has_been_clear |= is_clear
        elif is_clear or self._has_been_clear:
            self.is_over, self._has_been_clear = not self.is_over, is_clear
            return True
        return False


class LinePassage:
    def __init__(self, line: Corners, start: Point) -> None:
        self._line = line
        self._side = _Side(figures.beyond(line, start) > 0, has_been_clear=False)
        self._went_through = False  # when it last changed sides, and not round an end

    def move(self, start: Point, end: Point, margin: float) -> Iterator[str]:
        """The names of the counts that this step adds to."""
        distance = figures.beyond(self._line, end)
        if (distance > 0) != (figures.beyond(self._line, start) > 0):
            self._went_through = figures.meeting((start, end), self._line) is not None
        if self._side.changes(distance, margin) and self._went_through:
            yield "forward" if self._side.is_over else "back"

    def vanish(self) -> Iterator[str]:
        yield from ()


class ZonePassage:
    """An object that is first seen inside has entered, and one that vanishes there has left."""

    def __init__(self, zone: Corners) -> None:
        self._zone = zone
        self._side = _Side(is_over=False, has_been_clear=True)

    def move(self, start: Point, end: Point, margin: float) -> Iterator[str]:
        # A fast object may be in and out again between two frames.
        for point in figures.waypoints((start, end), self._zone):
            if self._side.changes(figures.within(self._zone, point), margin):
                yield "entered" if self._side.is_over else "left"

    def vanish(self) -> Iterator[str]:
        if self._side.is_over:
            yield "left"
        self._side = _Side(is_over=False, has_been_clear=True)
