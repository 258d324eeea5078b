"""Remembering whatever in the user's backgrounds comes near to passing for the object."""

from dataclasses import replace

import numpy as np

from streamshape.arrays import Image
from streamshape.learning.synthesis.scenes import Synthetic
from streamshape.model.types import GLIMPSE_SIDE, MOST_DISTRACTORS, Model
from streamshape.vision.candidate import Target
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.options import SearchOptions
from streamshape.vision.scoring.distractors import glimpse
from streamshape.vision.search import search
from streamshape.vision.tracks import Tracks

NEARLY_PASSING = SearchOptions(threshold=0.05)
REPEAT_LIKENESS = 0.97
LIMIT_RANGE = (0.75, 0.98)  # of likeness to a distractor: below it is chance, and above it is noise


def with_distractors(model: Model, backgrounds: list[Image], scenes: list[Synthetic]) -> Model:
    """`scenes` show the object itself, whose likeness to a distractor must not count against it."""
    found = []
    for picture in backgrounds:
        pyramid = Pyramid(picture)
        candidates = search(Target(0, model, NEARLY_PASSING, pyramid), Tracks()).candidates
        found += [
            (c.odds, glimpse(pyramid, np.array(c.box)))
            for c in candidates
            if c.odds > NEARLY_PASSING.least_odds
        ]
    kept = np.zeros((0, 3 * GLIMPSE_SIDE**2), np.float32)
    for _, seen in sorted(found, key=lambda pair: -pair[0]):
        if len(kept) < MOST_DISTRACTORS and (kept @ seen).max(initial=0) < REPEAT_LIKENESS:
            kept = np.vstack([kept, seen])
    places = [
        (scene.picture, np.argwhere(scene.truth)[:, ::-1]) for scene in scenes if scene.truth is not None
    ]
    own = [
        glimpse(Pyramid(picture), np.r_[xy.min(0), xy.max(0)].astype(float))
        for picture, xy in places
        if len(xy)
    ]
    limits = (kept @ np.array(own).T).max(1, initial=0).clip(*LIMIT_RANGE)
    return replace(model, distractors=kept, distractor_limits=limits.astype(np.float32))
