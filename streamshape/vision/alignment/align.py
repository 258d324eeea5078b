"""From guesses to scored poses: coarse to fine, dropping at each step what is clearly clutter."""

from typing import NamedTuple

import numpy as np

from streamshape.arrays import Array
from streamshape.geometry.affine import rescaled_poses
from streamshape.model.types import EdgeModels
from streamshape.vision.alignment.cues import measure_alignments
from streamshape.vision.alignment.edge_fit import fit_edges
from streamshape.vision.features.pyramid import Pyramid

STIFFNESS = 0.05
WIDENING = 0.2


class Alignments(NamedTuple):
    """Each array has a row for each."""

    shapes: Array
    poses: Array  # from the shape's edge model to the frame
    cues: Array
    borders: Array  # float32 (n, points, 5): place in the frame, outward normal, and the length that an edge supports


def align(
    models: EdgeModels, colours: Array | None, pyramid: Pyramid, octave: int, shapes: Array, poses: Array
) -> Alignments:
    """`octave` is the one at which the cascade reads objects of these sizes."""
    finer = max(octave - 1, 0)
    poses = rescaled_poses(poses, 0.5**octave)
    sparse = np.ascontiguousarray(models.border[:, ::2])
    for reach, widening in (3, WIDENING), (3, WIDENING), (2, 0.0):
        poses = fit_edges(
            pyramid.image(octave),
            sparse,
            shapes,
            poses,
            reach=reach,
            step=1.0,
            stiffness=STIFFNESS,
            widening=widening,
        )
    poses, image = rescaled_poses(poses, 2 ** (octave - finer)), pyramid.image(finer)
    poses = fit_edges(image, models.border, shapes, poses, reach=2, step=1.0, stiffness=STIFFNESS)
    cues, borders = measure_alignments(image, pyramid.faint, models, colours, shapes, poses)
    borders[..., :2] = (borders[..., :2] + 0.5) * 2**finer - 0.5
    borders[..., 4] *= 2**finer
    return Alignments(shapes, rescaled_poses(poses, 2**finer), cues, borders)
