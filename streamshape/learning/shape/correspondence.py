"""Finding the same points on every example of a view, by merging their contours in a balanced tree."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import distance

from streamshape.arrays import Array, Points
from streamshape.geometry.affine import about, transform
from streamshape.geometry.polygons import split_rings
from streamshape.learning.examples.normalised import NormalisedExample, framed
from streamshape.learning.shape.evidence import contour_normals
from streamshape.learning.shape.shapes import Form, Prior, build_view, carry, silhouette
from streamshape.model.landmarks import CROP_MARGIN, Terms
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.registration.fit import Crop, register

MERGING_PRIOR = Prior(6.0, 2.0, 0.12)
PASSES = 3
SNAP_PX = 7.0  # a registered point further than this from a like-facing contour has no partner
SHARED = 0.7  # share of a hole's points that must have partners for the mean shape to have the hole


@dataclass(frozen=True)
class _Merged:
    """Anchors (members, n, 2) about each member's centre; they make rings as the first member's do."""

    anchors: Array
    ring_ends: Array
    partnered: Array  # (n,): share of the members that have the point

    def mean_rings(self) -> list[Points]:
        rings = split_rings(self.anchors.mean(0), self.ring_ends)
        shares = split_rings(self.partnered, self.ring_ends)
        shared = [rings[0]] + [
            r for r, share in zip(rings[1:], shares[1:], strict=True) if share.mean() > SHARED
        ]
        return [ndimage.gaussian_filter1d(ring, 1.0, axis=0, mode="wrap") for ring in shared]


def correspond(specimens: list[NormalisedExample], with_mean: bool) -> tuple[list[Form], Array]:
    """A form for each specimen, then perhaps their mean; and the ends of the rings that the anchors make."""
    merged = _merge_all(specimens)
    forms = [
        Form(s.rings, s.size_wh, a + s.centre, s) for s, a in zip(specimens, merged.anchors, strict=True)
    ]
    if with_mean and len(specimens) > 1:
        forms.append(_mean_form(merged))
    return forms, merged.ring_ends


def _mean_form(merged: _Merged) -> Form:
    to_crop, rings, size_wh = framed(merged.mean_rings())
    return Form(rings, size_wh, transform(to_crop, merged.anchors.mean(0)), None)


def _merge_all(specimens: list[NormalisedExample]) -> _Merged:
    if len(specimens) == 1:
        contour = np.concatenate(specimens[0].rings) - specimens[0].centre
        return _Merged(contour[None], np.cumsum([len(r) for r in specimens[0].rings]), np.ones(len(contour)))
    half = (len(specimens) + 1) // 2
    return _merge(_merge_all(specimens[:half]), _merge_all(specimens[half:]))


def _merge(first: _Merged, second: _Merged) -> _Merged:
    source, target = _mean_form(first), _mean_form(second)
    found = _registered(source, target, first.ring_ends)
    contour = np.concatenate(target.rings)
    facing = contour_normals(split_rings(found, first.ring_ends)) @ contour_normals(target.rings).T
    cost = distance.cdist(found, contour) + 4 * (1 - facing)
    partnered = cost.min(1) < SNAP_PX
    snaps = np.where(partnered[:, None], contour[cost.argmin(1)] - found, 0)
    found = found + np.concatenate(
        [
            ndimage.gaussian_filter1d(ring, 1.5, axis=0, mode="wrap")
            for ring in split_rings(snaps, first.ring_ends)
        ]
    )
    carried = [carry(found, target.anchors, anchors) for anchors in second.anchors]
    share = len(first.anchors) / (len(first.anchors) + len(carried))
    return _Merged(
        np.concatenate([first.anchors, carried]),
        first.ring_ends,
        share * first.partnered + (1 - share) * partnered,
    )


def _registered(source: Form, target: Form, ring_ends: Array) -> Points:
    """The source's anchors, registered by its MRF on the ideal image of the target."""
    view, (shape,) = build_view([source], ring_ends, MERGING_PRIOR)
    ideal = Pyramid(silhouette(target.rings, target.size_wh))
    own, other = np.array(source.size_wh), np.array(target.size_wh)
    pose = about(np.diag((other - 2 * CROP_MARGIN) / (own - 2 * CROP_MARGIN)), (own - 1) / 2, (other - 1) / 2)
    for _ in range(PASSES):
        fit = register(shape, view, Terms(), Crop.at(ideal, pose, shape.size_wh))
        pose = fit.pose
    return fit.in_frame(source.anchors.astype(np.float32))
