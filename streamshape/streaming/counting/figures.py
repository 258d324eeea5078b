"""The geometry of a line and of a zone, in plain floats: it runs for every outline of every frame."""

import math
from collections.abc import Sequence
from itertools import combinations, pairwise

Point = tuple[float, float]
Corners = Sequence[Point]  # two of a line, or more of a zone


def sides(corners: Corners) -> list[tuple[Point, Point]]:
    return list(pairwise(corners if len(corners) == 2 else [*corners, corners[0]]))


def beyond(line: Corners, point: Point) -> float:
    """How far the point is on the forward side of the endless line: the right, if that is drawn downwards."""
    (x0, y0), (x1, y1) = line
    return ((point[0] - x0) * (y1 - y0) - (point[1] - y0) * (x1 - x0)) / math.dist(*line)


def within(zone: Corners, point: Point) -> float:
    """How far the point is inside the zone's border; negative outside."""
    (x, y), is_inside, nearest = point, False, math.inf
    for (x0, y0), (x1, y1) in sides(zone):
        dx, dy = x1 - x0, y1 - y0
        along = min(max(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy), 0), 1)
        nearest = min(nearest, math.hypot(x0 + along * dx - x, y0 + along * dy - y))
        is_inside ^= (y0 > y) != (y1 > y) and x < x0 + (y - y0) * dx / dy
    return nearest if is_inside else -nearest


def meeting(step: Corners, side: Corners) -> float | None:
    """The share of the step after which it passes through the side, if it does."""
    before, after = beyond(side, step[0]), beyond(side, step[1])
    if (before > 0) == (after > 0) or beyond(step, side[0]) * beyond(step, side[1]) > 0:
        return None
    return before / (before - after)


def waypoints(step: Corners, zone: Corners) -> list[Point]:
    """A point in each stretch of the step that lies between two crossings of the border, and its end."""
    (x0, y0), (x1, y1) = step
    shares = sorted(share for side in sides(zone) if (share := meeting(step, side)) is not None)
    middles = [(first + second) / 2 for first, second in pairwise(shares)]
    return [*((x0 + share * (x1 - x0), y0 + share * (y1 - y0)) for share in middles), (x1, y1)]


def area(zone: Corners) -> float:
    return abs(sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in sides(zone))) / 2


def crosses_itself(zone: Corners) -> bool:
    apart = (pair for pair in combinations(sides(zone), 2) if not set(pair[0]) & set(pair[1]))
    return any(meeting(*pair) is not None for pair in apart)


def overlap(corners: Corners, zone: Corners) -> bool:
    """Whether any part of a line or zone lies in another zone."""
    return (
        any(within(zone, corner) >= 0 for corner in corners)
        or any(meeting(one, other) is not None for one in sides(corners) for other in sides(zone))
        or (len(corners) > 2 and within(corners, zone[0]) >= 0)
    )
