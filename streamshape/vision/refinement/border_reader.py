"""Fitting and judging a rigid part's exact border, on the frame's own pixels."""

from functools import partial

import numpy as np

from streamshape.arrays import Array
from streamshape.geometry.affine import compose_each, scale_of
from streamshape.vision.alignment.edge_fit import SIMILARITY, fit_edges, place_edges
from streamshape.vision.features.profiles import edge_support
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.kernel import kernel

SUPPORTED = 0.3
EXACT_STEPS = 0.5  # the deviation of an edge that lies exactly on the border
SIZE_ERROR = 0.15  # of log size: how far a neighbour's edge, a thread or a broken end may pull a fit
FREEDOM_GAIN = 0.15  # share of the border more that a freer pose must place, to be believed


class BorderReader:
    """One shape's exact border, against one image."""

    def __init__(
        self, pyramid: Pyramid, spacing: float, edges: Array, is_solid: bool, reaches: tuple[int, ...]
    ) -> None:
        self._is_solid, self._reaches = is_solid, reaches
        self.image, self.to_image = pyramid.sampled_at(spacing)
        self.step, self._faint, self._edges = spacing * scale_of(self.to_image), pyramid.faint, edges
        self._sparse = edges[:, :: 1 + edges.shape[1] // 100].copy()

    def fitted(self, poses: Array, stiffness: float = SIMILARITY, keeps_size: bool = False) -> Array:
        fit = partial(
            fit_edges,
            self.image,
            shapes=np.zeros(len(poses), np.int64),
            step=self.step,
            stiffness=stiffness,
            keeps_size=keeps_size,
        )
        for reach in self._reaches:
            poses = fit(self._sparse, poses=poses, reach=reach, is_solid=self._is_solid)
        return fit(self._edges, poses=poses, reach=2)

    def best_of(self, starts: Array, keeps_size: bool = False) -> tuple[Array, Array]:
        """For each row of `starts` (n, tries, 2, 3): the best fit from any of them, and its `figures`."""
        poses = self.fitted(starts.reshape(-1, 2, 3), keeps_size=keeps_size)
        figures = self.figures(poses)
        best = figures[:, 0].reshape(starts.shape[:2]).argmax(1) + starts.shape[1] * np.arange(len(starts))
        return poses[best], figures[best]

    def at_size(self, poses: Array, growths: Array) -> tuple[Array, Array]:
        """`best_of`, with each pose's growth undone. Either end, or the middle, may be in its place."""
        places = self._sparse[0, :, :2]
        first = places[((places - places.mean(0)) ** 2).sum(1).argmax()]
        anchors = np.array([first, places[((places - first) ** 2).sum(1).argmax()], places.mean(0)])
        shrinking = np.zeros((len(poses), len(anchors), 2, 3))
        shrinking[..., 0, 0] = shrinking[..., 1, 1] = 1 / growths[:, None]
        shrinking[..., 2] = anchors * (1 - 1 / growths[:, None, None])
        return self.best_of(compose_each(poses[:, None], shrinking), keeps_size=True)

    def support(self, edges: Array, poses: Array, step: float = 1.0) -> tuple[Array, Array]:
        """(poses, edges) each: support, and the offset in steps."""
        points, normals = place_edges(edges, np.zeros(len(poses), np.int64), poses)
        support, offsets, _, _ = edge_support(self.image, points, normals, step * self.step, self._faint)
        return support.reshape(len(poses), -1), offsets.reshape(len(poses), -1)

    def figures(self, poses: Array) -> Array:
        """For each pose: the border's share exactly on edges, its share on any, and the RMS miss in steps.

        Then each edge's own miss, or 0 where it isn't seen.
        """
        return _figures(*self.support(self._edges, poses), self._edges[0])


@kernel
def _figures(support: Array, offsets: Array, edges: Array) -> Array:
    figures, whole = np.empty((len(support), 3 + len(edges))), 0.0
    for k in range(len(edges)):
        whole += edges[k, 4] + 1e-9
    for n in range(len(support)):
        exact = coverage = missed = 0.0
        for k in range(len(edges)):
            seen, square = (
                min(support[n, k] / SUPPORTED, 1) * (edges[k, 4] + 1e-9) / whole,
                offsets[n, k] ** 2,
            )
            exact += seen / (1 + square / (2 * EXACT_STEPS**2))
            coverage, missed = coverage + seen, missed + seen * square
            figures[n, 3 + k] = offsets[n, k] * (support[n, k] > SUPPORTED)
        figures[n, 0], figures[n, 1], figures[n, 2] = exact, coverage, np.sqrt(missed / (coverage + 1e-9))
    return figures
