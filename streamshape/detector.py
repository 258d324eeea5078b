"""Outlines from frames, in the caller's own process."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from streamshape.arrays import Array, Image, Points
from streamshape.media.frames import as_bgr
from streamshape.model.packing import pack, unpack
from streamshape.model.storage import ModelOrName, listed_models, load
from streamshape.model.types import Model
from streamshape.outline import Outline
from streamshape.vision.advance import Advance, advance
from streamshape.vision.explanation import Explanation, explain
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.inquiry import Query
from streamshape.vision.kernel_cache import warm_up
from streamshape.vision.options import Box, SearchOptions
from streamshape.vision.tracking.tracks import Tracks

ASSUMED_RATE = 30  # frames a second, where the caller gives no times


@dataclass(frozen=True)
class Step:
    """What one frame of a stream gave."""

    outlines: list[Outline]
    state: bytes  # to hand back with the next frame
    counters: dict[str, int]
    survivors: Points  # the edge pixels that the early phases left ambiguous


class Detector:
    """Finds the objects of one or more models.

    `threshold` is the least score reported; with 0, the ten best candidates are. `size` is roughly the
    range of the object's longer side, and `region` the box x0, y0, x1, y1 to search, both in pixels.
    `rgb` says that frames are RGB or RGBA, not OpenCV's BGR.
    """

    def __init__(
        self,
        models: ModelOrName | Sequence[ModelOrName],
        *,
        threshold: float = 0.5,
        size: tuple[float, float] | None = None,
        region: Box | None = None,
        max_outlines: int | None = None,
        rgb: bool = False,
    ) -> None:
        self.models = [m if isinstance(m, Model) else load(m) for m in listed_models(models)]
        self.options = SearchOptions.checked(threshold, size, region, max_outlines)
        self._query = Query(self.models, self.options.threshold)
        self._rgb = rgb
        self._tracks = Tracks()
        self._time = 0.0

    def reset(self) -> None:
        """Forget the stream so far: `track` starts afresh, with ids from 1."""
        self._tracks, self._time = Tracks(), 0.0

    def detect(self, frame: Any) -> list[Outline]:
        """Search one picture afresh. The best outline comes first."""
        found = self._advance(as_bgr(frame, self._rgb), None, Tracks(), 0.0)
        return [replace(outline, track=None) for outline in found.outlines]

    def track(self, frame: Any, time: float | None = None) -> list[Outline]:
        """Take the next frame of a stream, at `time` seconds. Outlines keep their `track` ids."""
        now = self._time + 1 / ASSUMED_RATE if time is None else float(time)
        found = self._advance(as_bgr(frame, self._rgb), None, self._tracks, now)
        self._tracks, self._time = found.tracks, now
        return found.outlines

    def explain(self, frame: Any) -> Explanation:
        """Search one picture afresh, keeping each step, and each edge pixel as object or clutter."""
        return explain(self._query, self._pyramid(as_bgr(frame, self._rgb), None))

    def advance(self, image: Image, edges: Array, state: bytes | None, time: float) -> Step:
        """`track` for a worker, which keeps nothing: the edge map and the state come with the frame."""
        found = self._advance(image, edges, Tracks() if state is None else unpack(state, Tracks), float(time))
        inquiry = found.inquiry
        survivors = np.concatenate([ambiguity.pixels[:, :2] for ambiguity in inquiry.ambiguities])
        return Step(found.outlines, pack(found.tracks), inquiry.counters, survivors)

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that no frame has to wait for one."""
        for model in self._query.models:
            warm_up(model)

    def _advance(self, image: Image, edges: Array | None, tracks: Tracks, time: float) -> Advance:
        found = advance(self._query, self._pyramid(image, edges), tracks, time)
        return replace(found, outlines=found.outlines[: self.options.max_outlines])

    def _pyramid(self, image: Image, edges: Array | None) -> Pyramid:
        return Pyramid(image, edges, self.options.region, self.options.size)
