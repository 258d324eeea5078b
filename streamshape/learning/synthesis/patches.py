"""The pictures of an example that are pasted into scenes."""

import cv2
import numpy as np

from streamshape.arrays import Image
from streamshape.geometry.affine import about, turn
from streamshape.learning.examples.normalised import PATCH_ZOOM, NormalisedExample

SAME_OUTLINE = 0.85  # share of the mask that a flip or turn leaves covered
GROUND_LEVELS = (
    8.0,
    22.0,
)  # colour distances from an even ground, between which a pixel becomes the object's
LEAST_OPACITY = 0.1  # so that what shows the ground still counts as the instance's own area
_SURROUND = np.ones((13, 13), np.uint8)


def patches_of(example: NormalisedExample) -> list[Image]:
    """Its patch; and each flip or turn of it that keeps the outline, but moves highlights and threads."""
    patch, alpha = _matted(example), example.patch[..., 3] > 127
    centre, _, angle = cv2.minAreaRect(np.concatenate(example.rings).astype(np.float32))
    middle = (np.array(centre) + 0.5) * PATCH_ZOOM - 0.5
    flips = [turn(angle) @ np.diag(sides) @ turn(-angle) for sides in ((1, -1), (-1, 1))]
    maps = [about(linear, middle, middle) for linear in (*flips, *map(turn, (60, 120, 180, 240, 300)))]
    size_wh = patch.shape[1::-1]
    return [patch] + [
        cv2.warpAffine(patch, each, size_wh)
        for each in maps
        if cv2.warpAffine(alpha.view(np.uint8), each, size_wh)[alpha].sum() > SAME_OUTLINE * alpha.sum()
    ]


def _matted(example: NormalisedExample) -> Image:
    """A mask often takes in a hole or a bay. Where the photo's ground shows, so will any other."""
    patch, alpha = example.patch.copy(), example.patch[..., 3] > 127
    around = patch[cv2.dilate(alpha.view(np.uint8), _SURROUND).view(bool) & ~alpha][:, :3]
    if example.example.is_drawing or not len(around) or not alpha.any():
        return patch
    ground = np.median(around, axis=0)
    opacity = np.interp(np.linalg.norm(patch[..., :3] - ground, axis=2), GROUND_LEVELS, (LEAST_OPACITY, 1))
    if opacity[alpha].mean() > 0.4:  # or else the object itself is faint
        patch[..., 3] = patch[..., 3] * opacity
    return patch
