"""Running every kernel once, in two halves that can be compiled side by side.

It goes step by step, because a real search skips whichever steps its picture doesn't call for.
"""

import math
from dataclasses import replace

import numpy as np

from streamshape.model.types import Model
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.proposal.gate import open_regions, run_early_phases, within
from streamshape.vision.proposal.regions import box_overlap
from streamshape.vision.refinement.segmentation import segment
from streamshape.vision.refinement.tracing import trace
from streamshape.vision.scoring.candidate import Sighting, register_at
from streamshape.vision.tracking.association import seen
from streamshape.vision.tracking.following import follow


def first_half(model: Model) -> None:
    pyramid = Pyramid(model.shapes[0].picture)
    sighting = Sighting(0, replace(register_at(model, pyramid, 0, np.eye(2, 3)), odds=math.inf), 0.0)
    track = seen(None, 1, sighting, trace(model, pyramid, sighting), 0.0)
    for missed in (0, 1):  # only moved, and refitted
        follow(model, pyramid, replace(track, missed=missed))


def second_half(model: Model) -> None:
    shape = model.shapes[0]
    pyramid = Pyramid(shape.picture)
    segment(pyramid, [(1.0, shape.rings)], None, None)
    ambiguity, box = run_early_phases(model, pyramid), np.ones(4)
    open_regions([model], pyramid, [ambiguity], -math.inf)
    within(box, ambiguity.pixels, True)
    box_overlap(box, box)
