"""The paper's texture term: earth mover's distance between the Gabor textons inside and outside."""

import math
from functools import cache
from itertools import product

import cv2
import numpy as np

from streamshape.arrays import Array, Image, Points
from streamshape.errors import MissingExtraError
from streamshape.vision.features.edges import halve

ORIENTATIONS = 6
SCALES_PX = (0.9, 1.4, 2.0)  # of the halved crop
WAVELENGTHS = (2.5, 3.5, 5.0)  # in scales


def gabor_responses(crop: Image) -> Array:
    """float32 (height / 2, width / 2, 54): the energy in each filter."""
    grey = cv2.cvtColor(halve(crop), cv2.COLOR_BGR2GRAY).astype(np.float32)
    return np.sqrt(np.abs(np.dstack([cv2.filter2D(grey, -1, gabor) for gabor in _filters()])))


def texture_contrast(crop: Image, inside: Points, outside: Points, textons: Array) -> float:
    try:
        import pyemd  # slow to import, and most models never need it
    except ImportError:
        raise MissingExtraError("this model's texture term needs pyemd: pip install pyemd") from None
    responses = gabor_responses(crop)

    def histogram(points: Points) -> Array:
        columns, rows = np.clip(points / 2, 0, np.array(responses.shape[1::-1]) - 1).astype(int).T
        nearest = ((textons**2).sum(1) - 2 * responses[rows, columns] @ textons.T).argmin(1)
        return np.bincount(nearest, minlength=len(textons)) / len(points)

    # Euclidean, so a true metric, as pyemd needs.
    ground = np.linalg.norm(textons[:, None] - textons, axis=2).astype(np.float64)
    return float(pyemd.emd(histogram(inside), histogram(outside), ground) / ground.mean())


@cache
def _filters() -> list[Array]:
    gabors = [
        cv2.getGaborKernel((9, 9), scale, math.pi * turn / ORIENTATIONS, scale * wavelength, 1.0, math.pi / 4)
        for turn, scale, wavelength in product(range(ORIENTATIONS), SCALES_PX, WAVELENGTHS)
    ]
    return [((gabor - gabor.mean()) / np.abs(gabor).sum()).astype(np.float32) for gabor in gabors]
