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
# A colour is one of the object's if, paler or deeper, it comes this near in chromaticity: a share of its own
# saturation, but no less than a change of white balance makes.
PALLOR, HUE_SPREAD, LEAST_SPREAD = (0.35, 2.0), 0.3, 0.12
RARE = 0.03  # share of the object's pixels
DARK = 56  # a colour with no brighter channel has no hue to speak of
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


def foreign_colours(specimens: list[NormalisedExample]) -> Array | None:
    """1 for each colour that no light makes of the object's. Grey photos say nothing of its hue."""
    if all(specimen.pyramid.is_grey for specimen in specimens):
        return None
    pixels = np.concatenate(_object_pixels(specimens))
    colours = (np.argwhere(np.ones((COLOUR_LEVELS,) * 3)) + 0.5) * 256 / COLOUR_LEVELS
    seen, taught = _chromaticities(colours)[:, None], _chromaticities(pixels[:: 1 + len(pixels) // 300])
    nearest = taught * np.clip((seen * taught.conj()).real / (np.abs(taught) ** 2 + 1e-9), *PALLOR)
    is_alike = np.abs(seen - nearest) < np.maximum(HUE_SPREAD * np.abs(nearest), LEAST_SPREAD)
    return (
        ((is_alike.mean(1) < RARE) & (colours.max(1) > DARK)).astype(np.uint8).reshape((COLOUR_LEVELS,) * 3)
    )


def _chromaticities(colours: Array) -> Array:
    """Complex, with the hue as the angle. The constant calms dark colours."""
    return colours @ np.exp(2j * np.pi * np.arange(3) / 3) / (colours.sum(1) + 30.0)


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
