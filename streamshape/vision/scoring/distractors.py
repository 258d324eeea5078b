"""Recognising the things in a fixed scene that were taken for the object during training."""

import cv2
import numpy as np

from streamshape.arrays import Array
from streamshape.geometry.affine import about
from streamshape.model.types import GLIMPSE_SIDE, Model
from streamshape.vision.features.pyramid import Pyramid

SAME_THING = 0.5  # of the way from a distractor's limit to perfect likeness
PENALTY = 20.0  # nats, for the same thing


def familiarity(model: Model, pyramid: Pyramid, box: Array) -> float:
    """Log odds to take off an outline whose box looks like one of the model's distractors."""
    if not len(model.distractors):
        return 0.0
    excess = (model.distractors @ glimpse(pyramid, box) - model.distractor_limits) / (
        1 - model.distractor_limits
    )
    return PENALTY * min(max(float(excess.max()) / SAME_THING, 0), 1)


def glimpse(pyramid: Pyramid, box: Array) -> Array:
    """What is in and just round the box, as a short unit vector that ignores exposure."""
    side = 4 * GLIMPSE_SIDE
    scales = np.maximum(box[2:] - box[:2], 1) * 1.2 / side
    crop = pyramid.crop(
        about(np.diag(scales), np.full(2, (side - 1) / 2), (box[:2] + box[2:]) / 2), (side, side)
    )
    values = cv2.resize(crop, (GLIMPSE_SIDE,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32).ravel()
    values -= values.mean()
    return values / max(float(np.linalg.norm(values)), 1)
