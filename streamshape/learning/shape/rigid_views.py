"""Which examples of a rigid part show the same side of it, and exactly how each lies."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from streamshape.arrays import Affine, Array
from streamshape.geometry.affine import about, compose, invert, turn
from streamshape.learning.example import Example
from streamshape.learning.examples.normalised import NormalisedExample, as_photo, normalise
from streamshape.learning.shape.edge_models import learn_edge_models
from streamshape.learning.shape.grouping import Member, distinct, overlap
from streamshape.learning.synthesis.scenes import Variation
from streamshape.model.types import EdgeModels, TrainingOptions
from streamshape.outline import Pose
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.refinement.placing import exact_poses
from streamshape.vision.refinement.tracing import reading_step

SAME_SIDE = 0.8  # overlap of two masks, at their best turn
STEP_DEGREES = 2


@dataclass(frozen=True)
class _Side:
    first: NormalisedExample
    edge_models: EdgeModels


def group_rigid(
    examples: list[Example], options: TrainingOptions
) -> tuple[list[list[Member]], list[int], list[Affine]]:
    """As `group_examples`; and for every example, the map into its picture from that of its view's first."""
    variation = Variation.of(options, drawn=False, deformable=False, coloured=False)
    sides: list[_Side] = []
    view_of, placings, masks = [], [], []
    for example in examples:
        guesses = [_best_turn(side.first, example, options) for side in sides]
        view = max(range(len(sides)), key=lambda n: guesses[n][0], default=0)
        if sides and guesses[view][0] >= SAME_SIDE:
            placing = _placed(sides[view], example, guesses[view][1])
        else:
            view, placing, first = len(sides), np.eye(2, 3), normalise(example)
            sides.append(_Side(first, learn_edge_models([first], variation)))
        view_of.append(view)
        placings.append(placing)
        masks.append(_in_crop(sides[view].first, example, compose(placing, sides[view].first.to_picture)))
    likeness = np.array(
        [
            [overlap(a, b) if m == n else 0 for b, n in zip(masks, view_of, strict=True)]
            for a, m in zip(masks, view_of, strict=True)
        ]
    )
    kept = {*distinct(likeness, [False] * len(examples)), *map(view_of.index, range(len(sides)))}
    groups: list[list[Member]] = [[] for _ in sides]
    for index in sorted(kept):
        pose = Pose(placings[index])
        groups[view_of[index]].append(Member(index, pose.mirrored, pose.angle))
    return groups, view_of, placings


def _best_turn(first: NormalisedExample, example: Example, options: TrainingOptions) -> tuple[float, Affine]:
    """The overlap of their masks, and the map from the first's crop into the example's picture."""
    moments = cv2.moments(example.mask.view(np.uint8), True)
    centroid = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    scale, most = math.sqrt(moments["m00"] / max(first.mask.sum(), 1)), int(options.rotation // STEP_DEGREES)
    poses = [
        about(scale * turn(STEP_DEGREES * step) * (side, 1), first.to_crop[:, 2], centroid)
        for side in (1, -1)[: 1 + options.mirror]
        for step in sorted(range(-most, most + 1), key=abs)
    ]
    return max(
        ((overlap(first.mask, _in_crop(first, example, pose)), pose) for pose in poses),
        key=lambda pair: pair[0],
    )


def _in_crop(first: NormalisedExample, example: Example, pose: Affine) -> Array:
    return cv2.warpAffine(example.mask.view(np.uint8), pose, first.size_wh, flags=cv2.WARP_INVERSE_MAP)


def _placed(side: _Side, example: Example, pose: Affine) -> Affine:
    pyramid, thickness = Pyramid(as_photo(example)), side.first.thickness
    exact, _ = exact_poses(
        side.edge_models.of_any_size(), 0, thickness, pyramid, pose[None], reading_step(pose)
    )
    return compose(exact[0], invert(side.first.to_picture))
