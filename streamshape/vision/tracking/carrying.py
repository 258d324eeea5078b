"""Following a small deformable object before a still camera by what has moved, with no edges and no MRF."""

import numpy as np

from streamshape.arrays import Affine
from streamshape.geometry.affine import compose, scale_of
from streamshape.model.types import EdgeModels
from streamshape.vision.alignment.edge_fit import place_edges
from streamshape.vision.candidate import CLEAR_ODDS, Candidate, Continuation, Target
from streamshape.vision.movement import is_small, moved_shares, on_movement
from streamshape.vision.tracks import Track

LEAST_MOVED = 0.3  # share of its inside
LEAST_APART = 0.2  # and by this much more than of its surroundings, or something larger has moved there
HIDDEN_FRAMES = 10  # after which it must be found afresh
NATS = 4.0  # for the whole of its inside


def carry(target: Target, tracks: list[Track]) -> tuple[list[Candidate], list[Track]]:
    """A candidate for each track that movement explains; and the other tracks."""
    model, motion, carried, left = target.model, target.pyramid.motion, [], []
    if not (motion and model.deformable and model.voting and tracks):
        return [], tracks
    boxes, is_present = np.array([t.expected_box for t in tracks]), np.array([not t.missed for t in tracks])
    for n, track in enumerate(tracks):
        if track.has_moved and is_small(track.pose) and track.missed <= HIDDEN_FRAMES:
            shape, others = model.shapes[track.shape], boxes[is_present & (np.arange(len(tracks)) != n)]
            pose = on_movement(motion, shape, track.expected(track.pose), others)
            inside, outside = moved_shares(motion, shape, pose, others)
            if inside > LEAST_MOVED and inside - outside > LEAST_APART:
                carried.append(_candidate(model.voting.edge_models, track, pose, inside))
                continue
        left.append(track)
    return carried, left


def _candidate(models: EdgeModels, track: Track, pose: Affine, inside: float) -> Candidate:
    own = compose(pose, models.to_crop[track.shape])
    points, normals = place_edges(models.border, np.array([track.shape]), own[None])
    border = np.column_stack([points, normals, models.border[track.shape, :, 4] * np.float32(scale_of(own))])
    (x0, y0), (x1, y1), past = points.min(0).tolist(), points.max(0).tolist(), Continuation(track, [], 0.0)
    odds = CLEAR_ODDS + NATS * inside
    return Candidate(
        track.model,
        track.shape,
        pose,
        (x0, y0, x1, y1),
        odds,
        inside,
        border,
        continues=past,
        is_carried=True,
    )
