"""A candidate, as the outline that users get."""

import cv2
import numpy as np

from streamshape.arrays import Array, Points
from streamshape.geometry.affine import compose, transform
from streamshape.model.types import Model
from streamshape.outline import Outline, Pose
from streamshape.vision.candidate import Candidate
from streamshape.vision.refinement.tracing import Traced
from streamshape.vision.registration.deformation import bend

HIDDEN_SUPPORT = 0.2  # a landmark whose arms have less is hidden
SIMPLIFY_PX = 0.25  # how far a ring may move in losing needless points


def report(
    model: Model, candidate: Candidate, traced: Traced, track: int | None, frame_wh: tuple[int, int]
) -> Outline:
    shape, limit = model.shapes[candidate.shape], np.array(frame_wh) - 0.5

    def placed(points: Points) -> Points:
        if traced.bending is None:
            return transform(traced.pose, points)
        return bend(points.astype(np.float32), shape.landmarks, traced.bending, candidate.pose)

    landmarks = placed(shape.landmarks)
    landmarks[(traced.support < HIDDEN_SUPPORT) | ((landmarks < -0.5) | (landmarks > limit)).any(1)] = np.nan
    named = {
        name: placed(transform(shape.from_view, np.array([point])))[0]
        for name, point in model.views[shape.view].points.items()
    }
    return Outline(
        label=model.label,
        score=candidate.score,
        track=track,
        rings=_tidied(traced.rings, limit),
        landmarks=landmarks,
        pose=Pose(compose(traced.pose, shape.from_view)),
        view=shape.view,
        coverage=traced.coverage,
        fit_error=traced.fit_error,
        frame_size_wh=frame_wh,
        points={name: (float(x), float(y)) for name, (x, y) in named.items()},
    )


def _tidied(rings: list[Points], limit: Array) -> list[Points]:
    """Clipped to the frame and simplified. The points are dense, so clamping them is clipping."""
    clipped = [np.minimum(np.maximum(ring, -0.5), limit).astype(np.float32) for ring in rings]
    simplified = (cv2.approxPolyDP(ring, SIMPLIFY_PX, True).reshape(-1, 2) for ring in clipped)
    return [ring for ring in simplified if len(ring) > 2] or clipped[:1]
