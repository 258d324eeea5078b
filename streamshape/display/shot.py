"""One frame with all that is drawn on it, and the picture that viewers make of it."""

from __future__ import annotations

import time
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

import cv2
import numpy as np

from streamshape.arrays import Array, Image, Points
from streamshape.display.lettering import SEPARATOR
from streamshape.display.overlay import draw, rescaled
from streamshape.outline import Result

BLANK_GREY = 48  # stands in for the frame when a subscriber has no picture of it


@dataclass(frozen=True, eq=False)
class Shot:
    """It travels whole, so an outline is never drawn on another frame than its own."""

    result: Result
    edges: Array | None = None
    survivors: Points | None = None
    rate: float | None = None  # frames a second
    latency: float | None = None  # seconds
    hint: str = ""
    serial: int = 0  # counts a board's shots from 1
    posted: float = field(default_factory=time.monotonic)

    @property
    def caption(self) -> str:
        parts = [f"frame {self.result.frame}"]
        if self.rate is not None:
            parts.append(f"{self.rate:.{0 if self.rate >= 10 else 1}f} fps")
        if self.latency is not None:
            parts.append(f"{1000 * self.latency:.0f} ms")
        if self.result.error:
            parts.append(f"not searched: {self.result.error}")
        return SEPARATOR.join(filter(None, [*parts, self.hint]))

    @property
    def layers(self) -> set[str]:
        """Those that `render` can draw."""
        has = {
            "landmarks": True,
            "edges": self.edges is not None or self.result.image is not None,
            "survivors": self.survivors is not None,
        }
        return {layer for layer in has if has[layer]}

    def render(
        self,
        layers: Collection[str] = (),
        *,
        threshold: float = 0.0,
        within_wh: tuple[int, int] | None = None,
        caption: str | None = None,
        counts: bool = True,
    ) -> Image:
        """The overlay at the source's size, or resized first to fit `within_wh`, which keeps lines sharp."""
        result, edges, survivors = self.result, None, None
        size_wh = result.width, result.height
        if within_wh:
            size_wh = fitted(size_wh, within_wh)
        if result.image is None:
            image = np.full((size_wh[1], size_wh[0], 3), BLANK_GREY, np.uint8)
        else:
            image = resized(result.image, size_wh)
        if "edges" in layers:
            edges = self.edges
            if edges is None and result.image is not None:
                from streamshape.vision.features.edges import edge_map

                edges = edge_map(result.image)
        if "survivors" in layers and self.survivors is not None:
            survivors = rescaled(self.survivors, size_wh[0] / result.width)
        return draw(
            image,
            [outline for outline in result.outlines if outline.score >= threshold],
            places=result.places,
            landmarks="landmarks" in layers,
            edges=edges,
            survivors=survivors,
            caption=self.caption if caption is None else caption,
            counts=counts,
        )


def fitted(size_wh: tuple[int, int], within_wh: tuple[int, int]) -> tuple[int, int]:
    """The largest size of the same shape that fits."""
    scale = min(within_wh[0] / size_wh[0], within_wh[1] / size_wh[1])
    return max(round(size_wh[0] * scale), 1), max(round(size_wh[1] * scale), 1)


def resized(image: Image, size_wh: tuple[int, int]) -> Image:
    # Halving has a fast path in OpenCV, which averaging by any other factor lacks.
    while image.shape[1] >= 2 * size_wh[0] and image.shape[0] >= 2 * size_wh[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_AREA)
    return image if image.shape[1::-1] == size_wh else cv2.resize(image, size_wh)


def letterboxed(picture: Image, size_wh: tuple[int, int]) -> Image:
    """The picture at this size, with black bars where its shape differs."""
    width, height = fitted((picture.shape[1], picture.shape[0]), size_wh)
    across, down = size_wh[0] - width, size_wh[1] - height
    bars = down // 2, down - down // 2, across // 2, across - across // 2
    return cv2.copyMakeBorder(resized(picture, (width, height)), *bars, cv2.BORDER_CONSTANT)


def short_name(source: str) -> str:
    """A URL without its scheme, or the last part of a path, with either kind of slash."""
    return source.partition("://")[2] or PureWindowsPath(source).name or source
