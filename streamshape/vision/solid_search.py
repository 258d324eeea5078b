"""From a solid's tracks, and from the cascade's votes, to scored poses."""

import math
from dataclasses import replace

import numpy as np

from streamshape.arrays import Array
from streamshape.geometry.boxes import holds
from streamshape.geometry.symmetry import nearest_equal
from streamshape.model.solid import SOLID_CUES
from streamshape.vision.candidate import Candidate, Continuation, Target
from streamshape.vision.proposal.gate import Ambiguity
from streamshape.vision.refinement.silhouette import nearest_shape
from streamshape.vision.solids.close_up import camera_for
from streamshape.vision.solids.locating import Located, Locator
from streamshape.vision.tracking.following import CREDIT_AT_BIRTH, CREDIT_FRAMES
from streamshape.vision.tracks import Track

LEAST_PEAKS = 2  # that get a rough fit however weak: a plain object on a bare ground casts few votes
MOST_POOR = 5  # peaks that are fitted though the gates turn them down, when the threshold is low


def follow_solids(target: Target, tracks: list[Track]) -> list[Candidate]:
    """Each track, fitted from where it is expected."""
    locator, found = locator_for(target), []
    for track in tracks:
        if track.solid_pose is not None and track.missed <= CREDIT_FRAMES:
            pose = track.solid_pose.copy()
            # As through a pinhole: the lens changes a shift by less than its own error.
            pose[:2, 3] += np.divide(track.expected_shift, locator.camera.focal) * pose[2, 3]
            found.append(candidate := judge_solid(target, locator.follow(pose), pose[:, :3]))
            candidate.credit = CREDIT_AT_BIRTH
            candidate.continues = Continuation(track, [], candidate.credit)
    return found


def find_solids(
    target: Target, ambiguity: Ambiguity, followed: list[Candidate], tracks: list[Track]
) -> list[Candidate]:
    """The best pose at each peak that has more votes than clutter, and that nothing sure explains."""
    locator, found = locator_for(target), []
    views, sure = locator.views, [each.box for each in followed if target.is_confirmed(each)]
    spare = MOST_POOR * (target.options.least_odds < 0)
    for rank, peak in enumerate(locator.peaks(ambiguity.pixels)):
        promise = math.inf if rank < LEAST_PEAKS else peak.odds
        if promise < 0 and not spare:
            break
        if any(holds(box, peak.pixel) for box in sure):
            continue
        rough, cues = locator.glance(peak)
        odds = min(promise, float(views.gate.odds(cues[0], SOLID_CUES)))
        if odds < 0 and not spare:
            continue
        own = next((t.solid_pose for t in tracks if holds(t.expected_box, peak.pixel)), None)
        best = max(
            locator.rivals(rough, peak.odds),
            key=lambda each: float(views.rivalry.odds(each.cues, SOLID_CUES)),
        )
        candidate = judge_solid(target, best, np.eye(3) if own is None else own[:, :3])
        found.append(candidate if odds >= 0 else candidate.turned_down(odds))
        spare -= odds < 0
        sure += [candidate.box] * target.is_confirmed(found[-1])
    return found


def locator_for(target: Target) -> Locator:
    solid, pyramid = target.model.solid, target.pyramid
    assert solid and solid.views
    return Locator(target.model, solid.views, pyramid, camera_for(target.options.camera, pyramid.size_wh))


def judge_solid(target: Target, located: Located, reference: Array) -> Candidate:
    """Of a symmetric object's equal poses, it takes the one whose rotation is nearest the `reference`."""
    solid, pose = target.model.solid, located.pose.copy()
    assert solid
    pose[:, :3] = pose[:, :3] @ nearest_equal(
        pose[:, :3], reference, solid.symmetries.turns, solid.symmetries.axis
    )
    located = replace(located, pose=pose)
    (shape, affine), border = nearest_shape(solid, pose, located.close_up.camera), located.contour.copy()
    (x0, y0), (x1, y1) = border[:, :2].min(0).tolist(), border[:, :2].max(0).tolist()
    border[:, 4] = (border[:, 4] + 0.1) * 2 * (x1 - x0 + y1 - y0) / len(border)
    odds = float(target.model.score.odds(located.cues, SOLID_CUES))
    return Candidate(
        target.number,
        shape,
        affine,
        (x0, y0, x1, y1),
        odds,
        located.coverage,
        border,
        solid=located,
    )
