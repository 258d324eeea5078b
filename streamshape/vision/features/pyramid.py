"""One frame at every resolution that is asked for. All models share what is computed here."""

import math
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from streamshape.arrays import Affine, Array, Image
from streamshape.geometry.affine import compose, scale_of, zoom
from streamshape.model.types import GRIDS, SAMPLING
from streamshape.vision.features.edge_pixels import Grids, list_edge_pixels, on_cells
from streamshape.vision.features.edges import faint_gradient, find_edges, halve, working_octave
from streamshape.vision.features.probes import Level, probe_grid, probe_planes, tally
from streamshape.vision.kernel import plain
from streamshape.vision.options import Box

LEVELS_PER_OCTAVE = 4
CELL_RANGE_PX = (3.0, 10.0)  # a level reads the edge map in which its cells have about this size
CONTEXT_CELLS = 4  # round what has moved, for the probes to read
GREY_LEVELS = 12  # between a pixel's channels, which compression and noise can account for
FINEST_LEVEL = math.ceil(LEVELS_PER_OCTAVE * math.log2(CELL_RANGE_PX[0]))


@dataclass(frozen=True)
class Motion:
    """What a still camera tells of a frame, on square cells."""

    moved: Array  # uint8: how surely each cell differs from the standing scene
    searched: Array | None  # uint8: not 0 where edges are worth sorting; None for everywhere
    cell: int  # pixels


class Pyramid:
    """`edges` is the frame's edge map, if the caller has it. Edges are found in `region` only."""

    def __init__(self, image: Image, edges: Array | None = None, region: Box | None = None) -> None:
        self.size_wh = image.shape[1], image.shape[0]
        self.octave = working_octave(image)
        self.region = region
        self.motion: Motion | None = None
        self._images = [plain(image)]
        self.faint = faint_gradient(self._images[0])
        self._given_edges = edges
        self._forget_edges()

    def _forget_edges(self) -> None:
        self._windows: dict[int, tuple[slice, slice]] = {}
        self._edges: dict[int, Array] = {}
        self._tallies: dict[int, Array] = {}
        self._grids: dict[int, Array] = {}
        self._joined_grids: dict[int, Grids] = {}
        self._pixels: dict[tuple[int, int], Array] = {}
        self._levels: dict[int, Level] = {}

    @cached_property
    def is_grey(self) -> bool:
        blue, green, red = cv2.split(self.image(self.octave + 1))
        return max(cv2.norm(green, other, cv2.NORM_INF) for other in (blue, red)) < GREY_LEVELS

    def with_motion(self, motion: Motion) -> "Pyramid":
        """The same frame, with edges only where `motion` says to search."""
        other = copy(self)
        other.motion = motion
        if motion.searched is not None:
            x, y, width, height = cv2.boundingRect(motion.searched)
            room = CONTEXT_CELLS * bool(width)
            own = x - room, y - room, x + width + room, y + height + room
            x0, y0, x1, y1 = self.region or (0, 0, *self.size_wh)
            left, top, right, bottom = (
                min(max(value * motion.cell, low), high)
                for value, low, high in zip(own, (x0, y0) * 2, (x1, y1) * 2, strict=True)
            )
            other.region = left, top, right, bottom
            other._forget_edges()
        return other

    def image(self, octave: int = 0) -> Image:
        """The frame, halved `octave` times."""
        while len(self._images) <= octave:
            self._images.append(halve(self._images[-1]))
        return self._images[octave]

    def window(self, octave: int) -> tuple[slice, slice]:
        """The rows and columns of `image(octave)` that are searched."""
        if octave not in self._windows:
            self._windows[octave] = self._window(octave)
        return self._windows[octave]

    def _window(self, octave: int) -> tuple[slice, slice]:
        height, width = self.image(octave).shape[:2]
        if not self.region:
            return slice(0, height), slice(0, width)
        x0, y0, x1, y1 = (value / 2**octave for value in self.region)
        top, left = min(max(int(y0), 0), height - 1), min(max(int(x0), 0), width - 1)
        return slice(top, max(math.ceil(y1), top + 1)), slice(left, max(math.ceil(x1), left + 1))

    def edges(self, octave: int) -> Array:
        """The edge map of the searched window."""
        if octave not in self._edges:
            window = self.window(octave)
            if octave == self.octave and self._given_edges is not None:
                self._edges[octave] = plain(self._given_edges[window])
            elif octave == self.octave:
                # Cut from the whole map, so that it is the same whoever makes that.
                self._edges[octave] = np.ascontiguousarray(find_edges(self.image(octave), self.faint)[window])
            else:
                self._edges[octave] = find_edges(self.image(octave)[window], self.faint)
        return self._edges[octave]

    def octave_for(self, level: int) -> int:
        cell = 2 ** (level / LEVELS_PER_OCTAVE)
        finest, coarsest = (math.floor(math.log2(cell / size)) for size in CELL_RANGE_PX)
        return max(min(max(self.octave, coarsest + 1), finest), 0)

    def level(self, level: int) -> Level:
        """Probes on cells of `2 ** (level / LEVELS_PER_OCTAVE)` pixels of the frame."""
        if level not in self._levels:
            octave, cell = self.octave_for(level), 2 ** (level / LEVELS_PER_OCTAVE)
            x, y = (start * 2**octave + (cell - 1) / 2 for start in self.corner(octave))
            self._levels[level] = Level(probe_planes(self._tallied(octave), cell / 2**octave), cell, (x, y))
        return self._levels[level]

    def edge_pixels(self, octave: int, sampling: int = SAMPLING) -> Array:
        """As the cascade takes them."""
        if (octave, sampling) not in self._pixels:
            pixels = list_edge_pixels(self.edges(octave), self.corner(octave), sampling)
            if self.motion and (searched := self.motion.searched) is not None:
                pixels = on_cells(pixels, searched, 2**octave / self.motion.cell)
            self._pixels[octave, sampling] = pixels
        return self._pixels[octave, sampling]

    def grids(self, octave: int) -> Grids:
        """What the cascade reads about that octave's edge pixels."""
        if octave not in self._joined_grids:
            grids, layout, start = [], [], 0
            for coarser in range(octave, octave + GRIDS):
                if coarser not in self._grids:
                    self._grids[coarser] = probe_grid(self._tallied(coarser))
                grids.append(grid := self._grids[coarser])
                layout.append((start, grid.shape[1], grid.shape[0], *self.corner(coarser)))
                start += grid.size
            self._joined_grids[octave] = Grids(np.concatenate(grids, axis=None), np.array([layout], np.int64))
        return self._joined_grids[octave]

    def corner(self, octave: int) -> tuple[int, int]:
        rows, columns = self.window(octave)
        return columns.start, rows.start

    def _tallied(self, octave: int) -> Array:
        if octave not in self._tallies:
            self._tallies[octave] = tally(self.edges(octave), plain(self.image(octave)[self.window(octave)]))
        return self._tallies[octave]

    def sampled_at(self, step: float) -> tuple[Image, Affine]:
        """The image to read at steps of `step` frame pixels, and the map into it from the frame."""
        octave = max(math.floor(math.log2(step) + 0.25), 0)
        return self.image(octave), zoom(0.5**octave)

    def crop(self, pose: Affine, size_wh: tuple[int, int]) -> Image:
        """The picture whose pixels `pose` maps into the frame."""
        image, to_image = self.sampled_at(scale_of(pose))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, compose(to_image, pose), size_wh, None, flags, cv2.BORDER_REPLICATE)
