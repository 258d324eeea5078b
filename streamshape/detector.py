"""Outlines from frames, in the caller's own process."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamshape.arrays import Array, Image, Points
from streamshape.media.frames import as_bgr
from streamshape.media.levels import Levels
from streamshape.model.packing import pack, unpack
from streamshape.model.storage import ModelOrName, listed_models, load
from streamshape.model.types import Model
from streamshape.outline import Outline
from streamshape.vision.advance import Advance, advance
from streamshape.vision.explanation import Explanation, explain
from streamshape.vision.features.edge_pixels import in_frame
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.kernel_cache import warm_up
from streamshape.vision.metric.sizes import check_sizes
from streamshape.vision.options import Box, CameraOrFile, PartSize, SearchOptions
from streamshape.vision.tracks import Tracks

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

    `models` are models, their files or shipped names. `threshold` is the least score reported; a lower one
    only adds outlines. `size` is roughly the range of the object's longer side, and `region` the box
    x0, y0, x1, y1 to search, both in pixels. `rgb` says that frames are RGB or RGBA, not OpenCV's BGR.

    With `mm_per_pixel`, `measured` and the depths of `flaws` are in millimetres. With `camera`, a calibration
    or its file, outlines have `pose3d` if their size is known: from a DXF drawing, or from `part_size`, the
    metres along the longer side of a flat part's box in its first example, one for each model.
    """

    def __init__(
        self,
        models: ModelOrName | Sequence[ModelOrName],
        *,
        threshold: float = 0.5,
        size: tuple[float, float] | None = None,
        region: Box | None = None,
        max_outlines: int | None = None,
        mm_per_pixel: float | None = None,
        camera: CameraOrFile | None = None,
        part_size: PartSize | None = None,
        rgb: bool = False,
    ) -> None:
        self.models = [m if isinstance(m, Model) else load(m) for m in listed_models(models)]
        self.options = SearchOptions.checked(
            threshold, size, region, max_outlines, mm_per_pixel, camera, part_size
        )
        check_sizes(self.models, self.options)
        self._rgb = rgb
        self.reset()

    def reset(self) -> None:
        """Forget the stream so far: `track` starts afresh, with ids from 1."""
        self._tracks, self._time, self._levels = Tracks(), 0.0, Levels()

    def detect(self, frame: Any) -> list[Outline]:
        """Search one picture afresh. The best outline comes first."""
        return self._advance(as_bgr(frame, self._rgb), None, None, 0.0).outlines

    def track(self, frame: Any, time: float | None = None) -> list[Outline]:
        """Take the next frame of a stream, at `time` seconds. Outlines keep their `track` ids."""
        now = self._time + 1 / ASSUMED_RATE if time is None else float(time)
        found = self._advance(as_bgr(frame, self._rgb, self._levels), None, self._tracks, now)
        self._tracks, self._time = found.tracks, now
        return found.outlines

    def explain(self, frame: Any) -> Explanation:
        """Search one picture afresh, keeping each step, and each edge pixel as object or clutter."""
        return explain(
            self.models, self.options, Pyramid(as_bgr(frame, self._rgb), None, self.options.region)
        )

    def advance(self, image: Image, edges: Array, state: bytes | None, time: float) -> Step:
        """`track` for a worker, which keeps nothing: the edge map and the state come with the frame."""
        found = self._advance(image, edges, Tracks() if state is None else unpack(state, Tracks), float(time))
        # Each model's finest octave, as the coarser ones repeat it.
        left = [each.ambiguity.pixels for each in found.searches]
        survivors = np.concatenate(
            [in_frame(pixels[min(pixels)], min(pixels)) for pixels in left if pixels] or [np.zeros((0, 2))]
        )
        return Step(found.outlines, pack(found.tracks), found.counters, survivors)

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that no frame has to wait for one."""
        for model in self.models:
            warm_up(model)

    def _advance(self, image: Image, edges: Array | None, tracks: Tracks | None, time: float) -> Advance:
        self.options.check_frame(image)
        return advance(self.models, self.options, Pyramid(image, edges, self.options.region), tracks, time)
