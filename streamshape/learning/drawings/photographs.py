"""Telling a photo of a part on a plain ground from a filled drawing."""

import cv2
import numpy as np

from streamshape.arrays import Array, Image, Mask
from streamshape.geometry.morphology import grown, shrunk, without_holes
from streamshape.learning.drawings.paper import is_chequered, is_stationery

CAMERA_GRAIN = 0.1  # grey levels by which most pixels differ from their neighbours; a drawn fill has none
CLEAR_OF_EDGES = 5  # pixels, over which JPEG rings
FLAT_INK = 0.25  # the range of greys in a fill, as a share of its contrast with the paper
SCANNED_PAPER = 225  # a camera exposes a sheet of paper darker than this
CLIPPED = 3, 252  # greys past which a camera shows no grain either


def is_photograph(picture: Image, shape: Mask) -> bool:
    """Whether the filled `shape` is a thing in front of a camera, and not paint, or ink on paper."""
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY).astype(np.float32)
    grain = np.abs(grey - cv2.blur(grey, (5, 5)))
    inside = _first_marked(shrunk(shape, CLEAR_OF_EDGES), shape)
    ground = _first_marked(~grown(without_holes(shape), CLEAR_OF_EDGES), ~shape, shape)
    dark, fill, light = np.percentile(grey[inside], (10, 50, 90))
    is_painted = np.median(grain[inside]) < CAMERA_GRAIN and CLIPPED[0] < fill < CLIPPED[1]
    if is_painted or np.median(grain[ground]) < CAMERA_GRAIN or is_chequered(picture):
        return False
    paper = np.median(grey[ground])
    is_ink = light - dark < FLAT_INK * (paper - fill)
    return not (is_ink and (paper > SCANNED_PAPER or is_stationery(picture)))


def _first_marked(*masks: Array) -> Mask:
    return next((mask for mask in masks if mask.any()), masks[-1])
