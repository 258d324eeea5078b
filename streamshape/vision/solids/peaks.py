"""The peaks of a solid's votes, each with a first, cheap look at the surface there."""

import math
from typing import NamedTuple

import numpy as np

from streamshape.arrays import Array, Image
from streamshape.model.solid import PEAK_CUES, Viewpoints
from streamshape.model.types import COLOUR_LEVELS
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.kernel import f32, occasional_kernel
from streamshape.vision.proposal.sizes import CASCADE_SIZES
from streamshape.vision.proposal.votes import cast_all_votes, guess_places

VOTES_BLUR = 2.5  # cells, as its views disagree on where its centre is
MIDDLE, SURROUND = (0.0, 0.45), (0.9, 1.4)  # radii from a peak


class Peak(NamedTuple):
    pixel: Array
    radius_px: float  # in the middle of the octave of sizes that it stands for
    cues: Array  # PEAK_CUES
    odds: float

    @property
    def votes(self) -> float:
        return math.exp(self.cues[-1])


def ring_points(least: float, most: float, count: int) -> Array:
    """float32 (count, 2), spread evenly between two distances from the origin."""
    places = np.sqrt(np.linspace(least**2, most**2, count)) * np.exp(2.39996j * np.arange(count))
    return np.column_stack([places.real, places.imag]).astype(f32)


_MIDDLE, _SURROUND = ring_points(*MIDDLE, 60), ring_points(*SURROUND, 40)


def find_peaks(views: Viewpoints, colours: Array, pyramid: Pyramid, pixels: dict[int, Array]) -> list[Peak]:
    """The likeliest first."""
    peaks: list[Peak] = []
    for tally in cast_all_votes(views.ballot, pyramid, pixels):
        radius, step = math.sqrt(math.prod(CASCADE_SIZES)) / views.size, 2**tally.octave
        found = guess_places(tally, views.ballot.least_votes, VOTES_BLUR)
        surfaces = _surfaces(
            pyramid.image(tally.octave), colours, found[:, :2] / step, radius, _MIDDLE, _SURROUND
        )
        cues = np.column_stack([surfaces, np.log(found[:, 2])])
        odds = views.peak_score.odds(cues, PEAK_CUES).tolist()
        peaks += map(Peak, found[:, :2], [radius * step] * len(found), cues, odds)
    return sorted(peaks, key=lambda peak: -peak.odds)


@occasional_kernel
def _surfaces(
    image: Image, colours: Array, places: Array, radius: float, middle: Array, surround: Array
) -> Array:
    cues, tones = np.zeros((len(places), 6)), np.empty((len(middle) + len(surround), 3))
    step, typical = 256 // COLOUR_LEVELS, np.empty(3)
    for n in range(len(places)):
        typical[:] = 0
        for i in range(len(tones)):
            u, v = middle[i] if i < len(middle) else surround[i - len(middle)]
            x = min(max(int(places[n, 0] + radius * u), 0), max(image.shape[1] - 3, 0))
            y = min(max(int(places[n, 1] + radius * v), 0), max(image.shape[0] - 3, 0))
            blue, green, red = f32(image[y, x, 0]), f32(image[y, x, 1]), f32(image[y, x, 2])
            total = blue + green + red + f32(60)
            tones[i, 0], tones[i, 1], tones[i, 2] = (
                np.log(total),
                (red - green) / total,
                (blue - (red + green) / 2) / total,
            )
            if i < len(middle):
                right, below, slope = min(x + 2, image.shape[1] - 1), min(y + 2, image.shape[0] - 1), f32(0)
                for c in range(3):
                    slope += abs(f32(image[y, right, c]) - f32(image[y, x, c])) + abs(
                        f32(image[below, x, c]) - f32(image[y, x, c])
                    )
                    typical[c] += tones[i, c] / len(middle)
                cues[n, 0] -= slope / (slope + 0.4 * total) / len(middle)
                cues[n, 1] += colours[
                    image[y, x, 0] // step, image[y, x, 1] // step, image[y, x, 2] // step
                ] / len(middle)
        for i in range(len(tones)):
            shade = ((tones[i, 0] - typical[0]) / 0.4) ** 2
            tint = ((tones[i, 1] - typical[1]) ** 2 + (tones[i, 2] - typical[2]) ** 2) / 0.05**2
            if i < len(middle):
                cues[n, 2] += 1 / (1 + shade) / len(middle)
                cues[n, 3] += 1 / (1 + tint) / len(middle)
            else:
                cues[n, 4] -= 1 / (1 + 4 * shade + tint) / len(surround)
                cues[n, 5] -= 1 / (1 + 4 * tint) / len(surround)
    return cues
