"""The early phases, which run on every frame, and what they leave for anything costlier."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamshape.arrays import Array, Points
from streamshape.model.types import SAMPLING, Model, Phase
from streamshape.vision.features.edge_pixels import in_frame
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.kernel import kernel
from streamshape.vision.options import Box
from streamshape.vision.proposal.cascade import survivors
from streamshape.vision.proposal.sizes import octave_of, sizes_sought

BOX_SLACK = 0.05  # of a box's sides, for the edges that lie on it
BARE = 0.006  # sampled edge pixels for each pixel of an octave, below which dropping some saves nothing


@dataclass(frozen=True)
class Ambiguity:
    """What the early phases leave of one frame, for one model."""

    pixels: dict[int, Array]  # by octave
    counts: list[int]  # of edge pixels: before the first phase, and after each
    least_size: float  # that was sought

    @property
    def counters(self) -> dict[str, int]:
        after = {f"phase_{n}_survivors": count for n, count in enumerate(self.counts[1:], 1)}
        return {"edge_pixels": self.counts[0], **after}

    def outside(self, boxes: Sequence[Box]) -> dict[int, Points]:
        """By octave, the positions in the frame of those that none of the boxes holds."""
        listed = np.array(boxes, float).reshape(-1, 4)
        return {octave: _outside(listed, in_frame(pixels, octave)) for octave, pixels in self.pixels.items()}


def run_early_phases(model: Model, pyramid: Pyramid, hint: tuple[float, float] | None) -> Ambiguity:
    least, most = sizes_sought(model, pyramid, hint)
    if pyramid.motion and (searched := pyramid.motion.searched) is not None and not searched.any():
        return Ambiguity({}, [0], least)
    left = {
        octave: sift(model.early_phases, pyramid, octave, model.edge_sampling)
        for octave in range(octave_of(least), octave_of(most) + 1)
    }
    counts = [sum(map(len, after)) for after in zip(*left.values(), strict=True)]
    return Ambiguity({octave: after[-1] for octave, after in left.items()}, counts, least)


def sift(phases: list[Phase], pyramid: Pyramid, octave: int, sampling: int = SAMPLING) -> list[Array]:
    """An octave's edge pixels, and then what each phase in turn leaves ambiguous."""
    pixels = pyramid.edge_pixels(octave, sampling)
    if _is_bare(pyramid, octave, sampling):
        return [pixels] * (1 + len(phases))
    return survivors(phases, pyramid.grids(octave), pixels)


def phases_at(model: Model, pyramid: Pyramid, octave: int) -> list[Phase]:
    """The early phases as `sift` applies them there."""
    is_bare = _is_bare(pyramid, octave, model.edge_sampling)
    return [replace(phase, cut=0.0) for phase in model.early_phases] if is_bare else model.early_phases


def _is_bare(pyramid: Pyramid, octave: int, sampling: int) -> bool:
    """There the phases keep every pixel, so that a faint or oddly coloured object is not their loss."""
    height, width = pyramid.edges(octave).shape[:2]
    return bool(len(pyramid.edge_pixels(octave, sampling)) < BARE * height * width)


@kernel
def _outside(boxes: Array, points: Array) -> Array:
    """`points` run down the frame, so each box looks only at its own rows."""
    is_out, rows = np.ones(len(points), np.bool_), points[:, 1]
    for x0, y0, x1, y1 in boxes:
        dx, dy = BOX_SLACK * (x1 - x0), BOX_SLACK * (y1 - y0)
        for i in range(np.searchsorted(rows, y0 - dy), np.searchsorted(rows, y1 + dy)):
            is_out[i] &= not x0 - dx < points[i, 0] < x1 + dx
    return points[is_out]
