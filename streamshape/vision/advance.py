"""The way of a frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from streamshape.arrays import Array, Points
from streamshape.model.types import Model
from streamshape.outline import Outline, Pose
from streamshape.vision.affine import about, compose, invert, scale_of, transform
from streamshape.vision.cascade import edge_pixels, survivors
from streamshape.vision.cues import CUES
from streamshape.vision.following import Followed, follow
from streamshape.vision.regions import Region, box_overlap, levels_for, propose_regions
from streamshape.vision.scene import Scene
from streamshape.vision.search import Candidate, register_region
from streamshape.vision.tracing import Traced, trace
from streamshape.vision.tracks import Dismissal, Track, Tracks

SEARCH_EVERY = 3
LOG: list = []


@dataclass(frozen=True)
class Query:
    models: Sequence[Model]
    threshold: float
    size: tuple[float, float] | None

    @property
    def least_odds(self) -> float:
        return -math.inf if self.threshold <= 0 else math.inf if self.threshold >= 1 else math.log(self.threshold / (1 - self.threshold))


@dataclass(frozen=True)
class Sighting:
    model: int
    candidate: Candidate
    odds: float
    track: Track | None = None
    carried: list[Points] | None = None


@dataclass(frozen=True)
class Advance:
    outlines: list[Outline]
    tracks: Tracks
    counters: dict[str, int]
    survivors: Points


def bonus(followed: Followed) -> float:
    return 6.0 * float(np.interp(followed.continuity, (0.4, 0.7), (0, 1))) * (followed.track.missed < 4)


def advance(query: Query, scene: Scene, tracks: Tracks, time: float) -> Advance:
    models = query.models
    if tracks.size_wh != scene.size_wh:
        tracks = Tracks(next_id=tracks.next_id, size_wh=scene.size_wh)
    levels = [levels_for(model, scene, query.size) for model in models]
    left = [survivors(m.early_phases, scene.level(n[0]), edge_pixels(scene, n[0])) for m, n in zip(models, levels, strict=True)]
    followed = [follow(models[t.model], scene, t) for t in tracks.tracks]
    sightings = [Sighting(f.track.model, f.candidate, f.candidate.odds + bonus(f), f.track, f.carried) for f in followed]
    confirmed = [s for s in sightings if s.candidate.odds > 1.0]
    doubtful = [f for f in followed if not f.candidate.odds > 1.0]
    is_steady = confirmed and not any(f.track.missed == 0 for f in doubtful)
    due = not is_steady or tracks.frames_since_search + 1 >= SEARCH_EVERY
    registrations, regions, dismissed = 0, [], tracks.dismissed
    if due:
        for f in doubtful:
            if f.candidate.odds + bonus(f) > -4:
                candidate = register_region(models[f.track.model], scene, f.track.shape, f.candidate.fit.pose)
                sightings.append(Sighting(f.track.model, candidate, candidate.odds + bonus(f), f.track, f.carried))
                registrations += 1
        regions = [(n, r) for n, m in enumerate(models) for r in propose_regions(m, scene, levels[n], left[n], m.calibration.least_response if query.threshold > 0 else -math.inf)]
        regions.sort(key=lambda pair: models[pair[0]].calibration.least_response - pair[1].promise)
        misses, dismissed = 0, []
        for n, region in regions:
            model = models[n]
            patience = 20 if query.threshold <= 0 else 12 if model.from_drawings else 5
            if misses >= patience:
                continue
            over = [s for s in sightings if s.model == n and s.odds > 0 and box_overlap(s.candidate.box, region.box) > 0.3]
            if over and (len(model.shapes) == 1 or any(s.candidate.shape == region.shape for s in over)) and max(s.candidate.odds for s in over) > 1:
                continue
            old = next((d for d in tracks.dismissed if d.model == n and region.response < d.response + 1 and box_overlap(np.array(d.box), region.box) > 0.7), None)
            if old and confirmed:
                dismissed.append(old)
                misses += 1
                continue
            candidate = register_region(model, scene, region.shape, region.pose)
            registrations += 1
            f = max((f for f in followed if f.track.model == n), key=lambda f: box_overlap(f.candidate.box, candidate.box), default=None)
            if f and box_overlap(f.candidate.box, candidate.box) > 0.5:
                sightings.append(Sighting(n, candidate, candidate.odds + bonus(f) - 0.5, f.track, f.carried))
            else:
                sightings.append(Sighting(n, candidate, candidate.odds))
            misses += bool(over) or candidate.odds < 0
            dismissed.append(Dismissal(n, tuple(region.box.tolist()), region.response))
            lost = [f.track for f in doubtful if f.track.model == n and f.track.missed]
            if lost and misses <= 2 and candidate.odds < 1:
                t = lost[0]
                pose = about(t.pose[:, :2], model.shapes[t.shape].centre, (region.box[:2] + region.box[2:]) / 2)
                candidate = register_region(model, scene, t.shape, pose)
                sightings.append(Sighting(n, candidate, candidate.odds))
                registrations += 1
    winners = []
    for s in sorted(sightings, key=lambda s: -s.odds):
        if s.odds >= query.least_odds and not any((s.track and s.track is w.track) or _clash(s.candidate.box, w.candidate.box) for w in winners):
            winners.append(s)
    winners = winners[:10] if query.threshold <= 0 else winners
    free = {t.id: t for t in tracks.tracks if not any(w.track is t for w in winners)}
    outlines, kept, next_id = [], [], tracks.next_id
    for s in winners:
        model, fit, old = models[s.model], s.candidate.fit, s.track
        if old is None:
            box = s.candidate.box
            near = [(np.abs(t.box - box).mean() / (box[2:] - box[:2]).max() / (0.6 + 0.1 * t.missed), t.id) for t in free.values() if t.model == s.model]
            old = free.pop(min(near)[1]) if near and min(near)[0] < 1 else None
        fresh = s.track is not None and s.track.missed < 2
        traced = trace(model, scene, fit, s.carried if fresh and bonus(next(f for f in followed if f.track is s.track)) > 1 else None)
        number = old.id if old else next_id
        next_id += old is None
        box = s.candidate.box
        velocity = ((box - old.box)[:2] + (box - old.box)[2:]) / 2 * 0.7 if old and not old.missed and old.shape == s.candidate.shape else np.zeros(2)
        kept.append(Track(number, s.model, s.candidate.shape, fit.pose, fit.bending, box, [r.astype(np.float32) for r in traced.rings], velocity, fit.crop.image, fit.crop.pose, s.candidate.odds, time, 0))
        outlines.append(_outline(model, scene, s, traced, number))
    kept += [replace(t, missed=t.missed + 1, velocity=t.velocity * 0.8) for t in free.values() if time - t.seen_at < 2 or t.missed < 10]
    LOG[:] = [(round(f.candidate.odds, 1), round(f.continuity, 2), f.track.missed) for f in followed]
    counters = {"early_phases": 1, "regions": len(regions), "confirmed": len(confirmed), "ambiguous": registrations, "registrations": registrations}
    return Advance(outlines, Tracks(kept, dismissed, next_id, 0 if due else tracks.frames_since_search + 1, scene.size_wh), counters, np.concatenate(left)[:, :2])


def _clash(a, b):
    shared = np.prod((np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0))
    return shared > 0.5 * min(np.prod(a[2:] - a[:2]), np.prod(b[2:] - b[:2]))


def _outline(model, scene, s, traced: Traced, number):
    fit = s.candidate.fit
    shape, limit = fit.shape, np.array(scene.size_wh) - 0.5
    place = (lambda p: transform(traced.pose, p)) if traced.is_unbent else fit.in_frame
    landmarks = place(shape.landmarks)
    landmarks[(fit.support < 0.12) | (landmarks < -0.5).any(1) | (landmarks > limit).any(1)] = np.nan
    rings = [cv2.approxPolyDP(r.clip(-0.5, limit).astype(np.float32), 0.25, True).reshape(-1, 2) for r in traced.rings]
    rings = [r for r in rings if len(r) > 2] or [traced.rings[0].clip(-0.5, limit)]
    from_view = invert(shape.to_view)
    points = {k: tuple(place(transform(from_view, np.array([p])).astype(np.float32))[0].tolist()) for k, p in model.views[shape.view].points.items()}
    return Outline(model.label, 0.5 + 0.5 * math.tanh(s.odds / 2), number, rings, landmarks, Pose(compose(traced.pose, from_view)), shape.view, float(s.candidate.cues[CUES.index("border_presence")]), float(traced.fit_error), scene.size_wh, points)
