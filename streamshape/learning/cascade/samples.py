"""The edge pixels of synthetic scenes, with their ground truth."""

from dataclasses import dataclass

import cv2
import numpy as np

from streamshape.arrays import Array
from streamshape.geometry.affine import invert, rescaled_poses, scale_of
from streamshape.learning.synthesis.crowds import CLUTTER, LEAST_VISIBLE, UNKNOWN, Crowd
from streamshape.model.types import ORIENTATIONS, SAMPLING
from streamshape.vision.features.edge_pixels import Grids, in_frame, list_edge_pixels
from streamshape.vision.features.pyramid import Pyramid

DENSER = 3  # than a search samples its edge pixels
MOST_OF_A_SCENE = 1200  # pixels of the object, and of clutter


@dataclass(frozen=True)
class Samples:
    grids: Grids
    pixels: Array
    votes: Array  # float32 (pixels, 8): the right vote of each, as `Voting` has them; weight 0 for clutter

    @property
    def is_object(self) -> Array:
        return self.votes[:, 0] > 0

    def where(self, chosen: Array) -> "Samples":
        return Samples(self.grids, self.pixels[chosen], self.votes[chosen])


def sample_crowds(crowds: list[Crowd], outline_only: bool, random: np.random.Generator) -> Samples:
    """With `outline_only`, edges within an instance are left out, as they are not the example's."""
    cells, layouts, pixels, votes, start = [], [], [], [], 0
    for number, crowd in enumerate(crowds):
        pyramid = Pyramid(crowd.picture)
        grids = pyramid.grids(crowd.octave)
        own = list_edge_pixels(pyramid.edges(crowd.octave), (0, 0), SAMPLING // DENSER)
        owners = _owners(crowd, own, outline_only)
        chosen = np.sort(
            np.concatenate(
                [
                    random.permutation(np.flatnonzero(side))[:MOST_OF_A_SCENE]
                    for side in (owners >= 0, owners == CLUTTER)
                ]
            )
        )
        own, owners = own[chosen], owners[chosen]
        # An edge has no front or back, so the trees see it either way round.
        own[:, 2:4] *= random.choice(np.array([-1, 1], np.float32), (len(own), 1))
        own[:, 4] %= ORIENTATIONS
        own[:, 5] = number
        cells.append(grids.cells)
        layouts.append(grids.layout + np.array([start, 0, 0, 0, 0]))
        pixels.append(own)
        votes.append(_right_votes(crowd, own, owners))
        start += len(grids.cells)
    return Samples(
        Grids(np.concatenate(cells), np.concatenate(layouts)), np.concatenate(pixels), np.concatenate(votes)
    )


def _owners(crowd: Crowd, pixels: Array, outline_only: bool) -> Array:
    brush = np.ones((2 * crowd.octave + 3,) * 2, np.uint8)
    columns, rows = (in_frame(pixels, crowd.octave) + 0.5).astype(int).T
    here, near = crowd.owners[rows, columns], cv2.dilate(crowd.owners, brush)[rows, columns]
    owners = np.where((here < 0) & (near >= 0), near, here)
    is_usable = [
        not i.is_decoy and share >= LEAST_VISIBLE
        for i, share in zip(crowd.instances, crowd.visible, strict=True)
    ]
    is_unknown = ~np.array([*is_usable, False, True])[owners]
    if outline_only:
        is_unknown |= cv2.erode(crowd.owners, brush)[rows, columns] >= 0
    return np.where(is_unknown, UNKNOWN, owners)


def _right_votes(crowd: Crowd, pixels: Array, owners: Array) -> Array:
    votes = np.zeros((len(pixels), 8), np.float32)
    for number, instance in enumerate(crowd.instances):
        own, pose = pixels[owners == number], rescaled_poses(instance.pose, 0.5**crowd.octave)
        is_mirrored = np.linalg.det(pose[:, :2]) < 0
        pose = pose * (-1 if is_mirrored else 1, 1, 1)
        normals, to_model = own[:, 2] + 1j * own[:, 3], invert(pose)
        offsets = (pose[0, 2] - own[:, 0] + 1j * (pose[1, 2] - own[:, 1])) / normals
        turns = np.angle(complex(pose[0, 0] + pose[1, 1], pose[1, 0] - pose[0, 1]) / normals)
        same = np.broadcast_to([scale_of(pose), 2 * instance.shape + is_mirrored], (len(own), 2))
        places = own[:, :2] @ to_model[:, :2].T + to_model[:, 2]
        votes[owners == number] = np.column_stack(
            [np.ones(len(own)), offsets.real, offsets.imag, same, turns, places]
        )
    return votes
