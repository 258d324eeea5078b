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
from streamshape.vision.solids.windows import judge_windows

VOTES_BLUR = 2.5  # cells, as its views disagree on where its centre is
RESOLVED_PX = 90.0  # a radius beyond which more pixels say no more
USUAL_SIZE = math.sqrt(math.prod(CASCADE_SIZES))  # in the middle of an octave
WINDOW_ODDS = (-5.0, 1.5)  # nats, beyond which the verdict on a window is not trusted
RESIZING = (0.75, 1.33)  # and the same of the size that it gives, against the usual
MIDDLE, SURROUND = (0.0, 0.45), (0.9, 1.4)  # radii from a peak


class Peak(NamedTuple):
    pixel: Array
    radius_px: float
    cues: Array  # PEAK_CUES
    odds: float


def resolution(radii_px: Array | float) -> Array:
    """The cue of that name."""
    return np.log(np.minimum(radii_px, RESOLVED_PX))


def ring_points(least: float, most: float, count: int) -> Array:
    """float32 (count, 2), spread evenly between two distances from the origin."""
    places = np.sqrt(np.linspace(least**2, most**2, count)) * np.exp(2.39996j * np.arange(count))
    return np.column_stack([places.real, places.imag]).astype(f32)


_MIDDLE, _SURROUND = ring_points(*MIDDLE, 60), ring_points(*SURROUND, 40)


def find_peaks(views: Viewpoints, colours: Array, pyramid: Pyramid, pixels: dict[int, Array]) -> list[Peak]:
    """The likeliest first."""
    peaks: list[Peak] = []
    for tally in cast_all_votes(views.ballot, pyramid, pixels):
        radius, step = USUAL_SIZE / views.size, 2**tally.octave
        found = guess_places(tally, views.ballot.least_votes, VOTES_BLUR)
        places, cues = (found[:, :2] + 0.5) / step - 0.5, np.empty((len(found), len(PEAK_CUES)))
        cues[:, :-3] = _surfaces(pyramid.image(tally.octave), colours, places, radius, _MIDDLE, _SURROUND)
        cues[:, -3], cues[:, -2], cues[:, -1] = np.log(found[:, 2]), WINDOW_ODDS[1], resolution(radius * step)
        # Most fall short whatever their windows hold, and those are not read.
        is_read, sizes = views.peak_score.odds(cues, PEAK_CUES) >= 0, np.ones(len(found))
        odds, places[is_read], sizes[is_read] = judge_windows(
            views.layers, pyramid.grids(tally.octave), places[is_read]
        )
        cues[:, -2], cues[is_read, -2] = WINDOW_ODDS[0], odds.clip(*WINDOW_ODDS)
        radii = (sizes.clip(*RESIZING) * radius * step).tolist()
        peaks += map(
            Peak, (places + 0.5) * step - 0.5, radii, cues, views.peak_score.odds(cues, PEAK_CUES).tolist()
        )
    return sorted(peaks, key=lambda peak: -peak.odds)


@occasional_kernel
def _surfaces(
    image: Image, colours: Array, places: Array, radius: float, middle: Array, surround: Array
) -> Array:
    cues, tones = np.zeros((len(places), 5)), np.empty((len(middle) + len(surround), 3))
    step, typical = 256 // COLOUR_LEVELS, np.empty(3)
    for n in range(len(places)):
        typical[:] = 0
        for i in range(len(tones)):
            u, v = middle[i] if i < len(middle) else surround[i - len(middle)]
            x = min(max(int(places[n, 0] + radius * u), 0), image.shape[1] - 1)
            y = min(max(int(places[n, 1] + radius * v), 0), image.shape[0] - 1)
            blue, green, red = f32(image[y, x, 0]), f32(image[y, x, 1]), f32(image[y, x, 2])
            total = blue + green + red + f32(60)
            tones[i, 0], tones[i, 1], tones[i, 2] = (
                np.log(total),
                (red - green) / total,
                (blue - (red + green) / 2) / total,
            )
            if i < len(middle):
                for c in range(3):
                    typical[c] += tones[i, c] / len(middle)
                cues[n, 0] += colours[
                    image[y, x, 0] // step, image[y, x, 1] // step, image[y, x, 2] // step
                ] / len(middle)
        for i in range(len(tones)):
            shade = ((tones[i, 0] - typical[0]) / 0.4) ** 2
            tint = ((tones[i, 1] - typical[1]) ** 2 + (tones[i, 2] - typical[2]) ** 2) / 0.05**2
            if i < len(middle):
                cues[n, 1] += 1 / (1 + shade) / len(middle)
                cues[n, 2] += 1 / (1 + tint) / len(middle)
            else:
                cues[n, 3] -= 1 / (1 + 4 * shade + tint) / len(surround)
                cues[n, 4] -= 1 / (1 + 4 * tint) / len(surround)
    return cues
