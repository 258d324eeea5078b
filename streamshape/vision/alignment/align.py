"""From guesses to scored poses, coarse to fine."""

from functools import partial
from typing import NamedTuple

import numpy as np

from streamshape.arrays import Array
from streamshape.geometry.affine import rescaled_poses
from streamshape.model.types import EdgeModels
from streamshape.vision.alignment.cues import measure_alignments
from streamshape.vision.alignment.edge_fit import fit_edges, unslipped, within_sizes
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.proposal.votes import Tally, votes_at
from streamshape.vision.scoring.colour_cues import surface_cues

WIDENING = 0.2
FEW_VOTES = 0.3


class Alignments(NamedTuple):
    """Each array has a row for each."""

    shapes: Array
    poses: Array  # from the shape's edge model to the frame
    cues: Array
    borders: Array  # float32 (n, points, 5): place in the frame, outward normal, and supported length


def align(
    models: EdgeModels, colours: Array | None, pyramid: Pyramid, tally: Tally, shapes: Array, poses: Array
) -> Alignments:
    """`tally` is of the octave at which the cascade reads objects of these sizes."""
    octave, finer = tally.octave, max(tally.octave - 1, 0)
    coarse, image, limits = pyramid.image(octave), pyramid.image(finer), models.size_limits[shapes]
    fit = partial(fit_edges, shapes=shapes, step=1.0, stiffness=models.stiffness)
    poses, coarse_limits = rescaled_poses(within_sizes(poses, limits), 0.5**octave), limits / 2**octave
    for reach, widening in (3, WIDENING), (2, WIDENING / 2), (2, 0.0):
        poses = fit(coarse, models.rough, poses=poses, reach=reach, widening=widening, is_rough=True)
        poses = within_sizes(poses, coarse_limits)
        if widening == WIDENING:
            poses = unslipped(coarse, models.rough, models.slips, shapes, poses)
    surface = surface_cues(coarse, models.inside, models.tones, colours, shapes, poses)
    poses = fit(image, models.border, poses=rescaled_poses(poses, 2 ** (octave - finer)), reach=2)
    poses = within_sizes(poses, limits / 2**finer)
    cues, borders = measure_alignments(image, pyramid.faint, models, shapes, poses, finer)
    poses = rescaled_poses(poses, 2**finer)
    return Alignments(
        shapes, poses, np.column_stack([cues, surface, np.log(votes_at(tally, poses) + FEW_VOTES)]), borders
    )
