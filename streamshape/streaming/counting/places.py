"""Lines and zones as users write them, checked."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from streamshape.errors import InputError
from streamshape.media.urls import without_secrets
from streamshape.streaming.counting import figures
from streamshape.streaming.counting.figures import Corners

# "NAME=X,Y,X,Y", a list of those, or a map from NAME to numbers or points. NAME@SOURCE is for one source.
Written = str | Sequence[str] | Mapping[str, Any] | None
Places = dict[str, Corners]  # by name

LEAST_LENGTH = 2.0  # pixels; anything smaller was meant as shares of the frame
FARTHEST = 1 << 20  # pixels
_EXAMPLES = {"line": "gate=320,0,320,480", "zone": "bin=100,100,300,100,300,250,100,250"}


def places_by_source(line: Written, zone: Written, sources: Sequence[str]) -> dict[str, Places]:
    """Sources that have none are left out."""
    places: dict[str, Places] = {}
    for kind, written in ("line", line), ("zone", zone):
        for key, numbers in _entries(kind, written):
            name, is_for_one, source = (part.strip() for part in key.partition("@"))
            if not (name and name.isprintable()):
                raise InputError(f"a {kind} needs a printable name; write it like {_EXAMPLES[kind]}")
            corners = _corners(kind, name, numbers)
            if is_for_one and source not in sources and (source := without_secrets(source)) not in sources:
                raise InputError(
                    f"{kind} {name}: no source is named {source!r}; the sources are {', '.join(sources)}"
                )
            for each in [source] if is_for_one else sources:
                if name in places.setdefault(each, {}):
                    raise InputError(f"{each} has two lines or zones named {name!r}; give each its own name")
                places[each][name] = corners
    return places


def check_in_frame(places: Places, size_wh: tuple[int, int]) -> None:
    width, height = size_wh
    for name, corners in places.items():
        if not figures.overlap(corners, [(-1, -1), (width, -1), (width, height), (-1, height)]):
            raise InputError(
                f"{name} lies outside the {width}x{height} frame; give its pixels from the top-left corner"
            )


def _entries(kind: str, written: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(written, Mapping):
        yield from ((str(key), numbers) for key, numbers in written.items())
    elif written is not None:
        for text in written if isinstance(written, list | tuple) else [written]:
            if not (isinstance(text, str) and "=" in text):
                raise InputError(f"a {kind} needs a name and its points; write it like {_EXAMPLES[kind]}")
            key, _, numbers = text.rpartition("=")  # a source's name may hold one too
            yield key, numbers


def _corners(kind: str, name: str, numbers: Any) -> Corners:
    def refusal(fault: str) -> InputError:
        return InputError(f"{kind} {name}: {fault}; write it like {_EXAMPLES[kind]}")

    try:
        values = np.array(numbers.split(",") if isinstance(numbers, str) else numbers, float).reshape(-1, 2)
    except (TypeError, ValueError):
        raise refusal("it needs pairs of numbers, x and y") from None
    if not (np.abs(values) <= FARTHEST).all():
        raise refusal("its numbers must be pixels of the frame")
    corners = [(x, y) for x, y in values.tolist()]
    if kind == "line":
        if len(corners) != 2:
            raise refusal(f"it needs 2 points, not {len(corners)}")
        if math.dist(*corners) < LEAST_LENGTH:
            raise refusal(f"its ends are under {LEAST_LENGTH:g} pixels apart")
        return corners
    corners = [corner for corner, _ in groupby(corners)]
    corners = corners[:-1] if corners[:1] == corners[-1:] else corners  # some tools close their polygons
    if len(corners) < 3:
        raise refusal(f"it needs 3 or more corners, not {len(corners)}")
    if figures.crosses_itself(corners):
        raise refusal("its sides cross, so its corners are not in order round it")
    if figures.area(corners) < LEAST_LENGTH**2:
        raise refusal(f"it covers under {LEAST_LENGTH**2:g} pixels")
    return corners
