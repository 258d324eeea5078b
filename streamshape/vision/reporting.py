"""A candidate, as the outline that users get."""

from functools import lru_cache

import numpy as np

from streamshape.arrays import Points
from streamshape.geometry.affine import compose, transform
from streamshape.model.landmarks import View
from streamshape.model.types import Model
from streamshape.outline import Outline, Pose
from streamshape.vision.candidate import Candidate
from streamshape.vision.options import Box
from streamshape.vision.registration.deformation import bend
from streamshape.vision.traced import Traced


def report(
    model: Model, candidate: Candidate, traced: Traced, track: int | None, frame_wh: tuple[int, int]
) -> Outline:
    shape = model.shapes[candidate.shape]

    def placed(points: Points) -> Points:
        if traced.bending is None:
            return transform(traced.pose, points)
        return bend(points.astype(np.float32), shape.landmarks, traced.bending, candidate.pose)

    named = traced.points | {
        name: placed(transform(shape.from_view, np.array([point])))[0]
        for name, point in model.views[shape.view].points.items()
    }
    return Outline(
        label=model.label,
        score=candidate.score,
        track=track,
        rings=traced.outline,
        landmarks=traced.landmarks,
        pose=Pose(compose(traced.pose, shape.from_view)),
        view=shape.view,
        coverage=traced.coverage,
        fit_error=traced.fit_error,
        frame_size_wh=frame_wh,
        points={name: (float(x), float(y)) for name, (x, y) in named.items()},
        measured=traced.measured,
        flaws=traced.flaws,
        pose3d=traced.pose3d,
        view_box=_box_of(model.views[shape.view]),
    )


@lru_cache(maxsize=256)
def _box_of(view: View) -> Box:
    points = np.concatenate(view.rings).astype(float).round(2)
    (x0, y0), (x1, y1) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    return x0, y0, x1, y1
