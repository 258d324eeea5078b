"""Which examples show the same view, and which way each faces."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from streamshape.arrays import Array
from streamshape.geometry.affine import about, turn
from streamshape.learning.example import Example

THUMBNAIL = 32  # pixels a side
MOST_SHAPES = 36  # beyond this the least distinct examples add no shape, so cost stops growing
SAME_VIEW = {
    True: (0.45, 2.0),
    False: (0.85, 1.15),
}  # by "is a drawing": least overlap, most change of aspect
REPEAT = 0.95  # overlap at which a photo adds nothing to one already kept
AFFINE_ALIKE = 0.92  # overlap, after the best affine map, of outlines that differ by that map alone


@dataclass(frozen=True)
class Member:
    index: int  # of the example
    mirrored: bool
    angle: float = 0.0  # degrees by which it is turned from the view's first example


def group_examples(examples: list[Example], mirror: bool) -> tuple[list[list[Member]], list[int]]:
    """The members of each view, in the examples' order; and the view of every example, kept or not."""
    thumbnails, aspects = zip(*map(_thumbnail, examples), strict=True)
    likeness = np.array(
        [
            [_likeness(a, p, b, q) for b, q in zip(thumbnails, aspects, strict=True)]
            for a, p in zip(thumbnails, aspects, strict=True)
        ]
    )
    kept = distinct(likeness, [example.is_drawing for example in examples])
    groups: list[list[Member]] = []
    for index in kept:
        least, stretch = SAME_VIEW[examples[index].is_drawing]
        options = [
            (
                np.mean(
                    [
                        overlap(_facing(thumbnails[m.index], m.mirrored), _facing(thumbnails[index], flip))
                        for m in group
                    ]
                ),
                -number,
                not flip,
            )
            for number, group in enumerate(groups)
            if examples[group[0].index].is_drawing == examples[index].is_drawing
            and abs(aspects[index] - np.mean([aspects[m.index] for m in group])) < math.log(stretch)
            for flip in ((False, True) if mirror else (False,))
        ]
        best, number, upright = max(options, default=(0.0, 0, True))
        if best >= least:
            groups[-number].append(Member(index, not upright))
        else:
            groups.append([Member(index, False)])
    view_of = {member.index: number for number, group in enumerate(groups) for member in group}
    nearest = np.array(kept)[likeness[:, kept].argmax(1)]
    return groups, [view_of.get(index, view_of[nearest[index]]) for index in range(len(examples))]


def differ_beyond_affine(examples: list[Example]) -> bool:
    """Whether the typical example's outline is no affine image of the first's."""
    first = _whitened(examples[0], 0)
    overlaps = [
        max(overlap(first, _whitened(example, angle)) for angle in range(0, 360, 10))
        for example in examples[1:9]
    ]
    return bool(overlaps) and float(np.median(overlaps)) < AFFINE_ALIKE


def distinct(likeness: Array, is_drawing: list[bool]) -> list[int]:
    """The first example, then whichever is least like those kept so far."""
    kept, nearest = [0], likeness[0].copy()
    while len(kept) < min(MOST_SHAPES, len(likeness)):
        nearest[kept] = np.inf
        index = int(nearest.argmin())
        if nearest[index] > REPEAT and not is_drawing[index]:
            break
        kept.append(index)
        nearest = np.maximum(nearest, likeness[index])
    return sorted(kept)


def _thumbnail(example: Example) -> tuple[Array, float]:
    """The mask stretched over a square, and the log of its aspect."""
    mask = example.mask.astype(np.uint8)
    x, y, width, height = cv2.boundingRect(mask)
    box = mask[y : y + height, x : x + width].astype(np.float32)
    if example.is_drawing:
        # One artist's windows are another's paint.
        cv2.fillPoly(box, [np.round(example.rings[0] - (x, y)).astype(np.int32)], (1.0,))
    return cv2.resize(box, (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA), math.log(width / height)


def _whitened(example: Example, angle: float) -> Array:
    """The mask with its second moments made those of a disc, then turned."""
    mask = example.mask.view(np.uint8)
    moments = cv2.moments(mask, True)
    covariance = (
        np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]) / moments["m00"]
    )
    side = 3 * THUMBNAIL
    linear = turn(angle) @ np.linalg.inv(np.linalg.cholesky(covariance + np.eye(2) / 12)) * side / 6
    centroid = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    return cv2.warpAffine(mask, about(linear, centroid, np.full(2, side / 2)), (side, side))


def _facing(thumbnail: Array, mirrored: bool) -> Array:
    return thumbnail[:, ::-1] if mirrored else thumbnail


def overlap(a: Array, b: Array) -> float:
    return float(np.minimum(a, b).sum() / max(np.maximum(a, b).sum(), 1e-6))


def _likeness(a: Array, a_aspect: float, b: Array, b_aspect: float) -> float:
    return overlap(a, b) * math.exp(-abs(a_aspect - b_aspect))
