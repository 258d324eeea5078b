"""Outlines of known shape, for tests of what happens after detection."""

import numpy as np

from streamshape.outline import Outline, Pose


def outline_of(rings, score=0.9, label="bracket", track=None, size_wh=(320, 240)):
    return Outline(label, score, track, rings, rings[0], Pose(np.eye(2, 3)), 0, 1.0, 0.0, size_wh)
