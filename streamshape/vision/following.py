"""Carrying a track into the next frame by optical flow, and refitting it there."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy import float32 as f32

from streamshape.arrays import Affine, Array, Points
from streamshape.model.types import Model, Shape
from streamshape.vision.affine import compose, invert, transform
from streamshape.vision.cues import likeness
from streamshape.vision.deformation import bend, complete_shifts, fit_affine
from streamshape.vision.registration import Crop, refit
from streamshape.vision.scene import Scene
from streamshape.vision.search import Candidate, judge
from streamshape.vision.tracks import Track

FLOW_WINDOW_PX = 9
FLOW_POINTS = 48
FLOW_ERROR = 12.0  # grey levels at which a point's flow counts half
_FLOW_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05)


@dataclass(frozen=True)
class Followed:
    track: Track
    candidate: Candidate
    carried: list[Points]  # the last outline, moved on to this frame
    continuity: float  # from 0 to 1: how like the last frame's picture of it this one's is


def follow(model: Model, scene: Scene, track: Track) -> Followed:
    shape = model.shapes[track.shape]
    guess = track.crop_pose.copy()
    guess[:, 2] += track.velocity * (track.missed + 1)
    own_to_crop = compose(invert(track.crop_pose), track.pose)
    outline = transform(invert(track.crop_pose), np.concatenate(track.rings)).astype(f32)
    points = transform(own_to_crop, bend(shape.flow_points, shape.landmarks, track.bending)).astype(f32)
    before, after = (cv2.cvtColor(c, cv2.COLOR_BGR2GRAY) for c in (track.crop, scene.crop(guess, shape.size_wh)))
    window = FLOW_WINDOW_PX, FLOW_WINDOW_PX
    moved, found, errors = cv2.calcOpticalFlowPyrLK(before, after, points, points.copy(), winSize=window, maxLevel=2, criteria=_FLOW_STOP)
    found = found.ravel() > 0
    shifts = np.where(found[:, None], moved - points, f32(0))
    weights = np.where(found, 1 / (1 + (np.where(found, errors.ravel(), 0) / FLOW_ERROR) ** 2), 0)
    certainty = np.outer(weights, (1, 0, 1)).astype(f32)
    motion = fit_affine(points, shifts, certainty, 1.0, 0.02)
    to_frame = compose(guess, motion)
    if model.pliable:
        outline = bend(outline, points, complete_shifts(points, shifts, certainty, motion, 0.5))
    carried = np.split(transform(to_frame, outline), np.cumsum([len(ring) for ring in track.rings[:-1]], dtype=int))
    fit = refit(shape, Crop.at(scene, compose(to_frame, own_to_crop), shape.size_wh), track.bending * f32(0.8))
    inside = bend(shape.inside, shape.landmarks, track.bending)
    continuity = likeness(fit.crop.image, inside, track.crop, transform(own_to_crop, inside).astype(f32))
    return Followed(track, judge(model, scene, track.shape, fit), carried, continuity)
