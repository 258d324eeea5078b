"""Whether the photos agree on the object's colours, and which colours those are."""

import cv2
import numpy as np
from scipy import ndimage

from streamshape.arrays import Array, Image
from streamshape.learning.examples.normalised import NormalisedExample
from streamshape.learning.synthesis.scenes import relit
from streamshape.model.types import COLOUR_LEVELS

AGREEMENT = 0.55  # Bhattacharyya coefficient between a photo's colours and the next one's
LIGHTS = 12
MOST_ODDS = 3.0  # nats, either way: no colour alone decides


def colour_odds(
    specimens: list[NormalisedExample], clutter: list[Image], random: np.random.Generator
) -> Array:
    """Log odds of each colour on the object against clutter, under many lights."""
    pixels = _object_pixels(specimens)
    on_object = np.mean(
        [
            _histogram(relit(p[:, None], random))
            for p in pixels
            for _ in range(max(4 * LIGHTS // len(pixels), 2))
        ],
        axis=0,
    )
    elsewhere = np.mean([_histogram(relit(picture[::4, ::4].copy(), random)) for picture in clutter], axis=0)
    floor = 0.1 / COLOUR_LEVELS**3
    return (
        np.log((on_object + floor * 0.3) / (elsewhere + floor)).clip(-MOST_ODDS, MOST_ODDS).astype(np.float32)
    )


def photos_agree(specimens: list[NormalisedExample]) -> bool:
    """False for an object that comes in any colour."""
    roots = [np.sqrt(_histogram(pixels[:, None])).ravel() for pixels in _object_pixels(specimens)]
    if len(roots) == 1:
        return True
    agreement = np.array(roots) @ np.array(roots).T
    return bool(np.median(agreement[np.triu_indices(len(roots), 1)]) > AGREEMENT)


def _object_pixels(specimens: list[NormalisedExample]) -> list[Array]:
    return [s.patch[s.patch[..., 3] >= s.patch[..., 3].max()][::3, :3].copy() for s in specimens]


def _histogram(picture: Image) -> Array:
    counts = cv2.calcHist([picture], [0, 1, 2], None, [COLOUR_LEVELS] * 3, [0, 256] * 3)
    counts = ndimage.gaussian_filter(np.asarray(counts).reshape((COLOUR_LEVELS,) * 3), 0.6)
    return counts / counts.sum()
