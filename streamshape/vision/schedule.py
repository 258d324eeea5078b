"""How hard a frame is searched, once a model's tracks have been followed into it."""

from enum import IntEnum

from streamshape.model.types import Model
from streamshape.vision.candidate import SETTLED_COVERAGE, Candidate, Target
from streamshape.vision.tracking.standing_scene import SETTLING_FRAMES, SWEEP_EVERY


class Effort(IntEnum):
    NONE = 0
    QUICK = 1  # votes, which find whatever is clear; or templates, for a model that has no votes
    THOROUGH = 2  # both, which also finds what is doubtful, and better shapes for the tracks


# Frames between searches. The longer are multiples of the first, so that no two fall side by side.
QUICK_EVERY = 3
# Thorough, before what has moved joins the standing scene; or while a fresh fit may mend a bent outline.
DOUBTFUL_EVERY = SETTLING_FRAMES
THOROUGH_EVERY = SWEEP_EVERY // 4  # so that each sweep of a standing scene is thorough


def effort_due(target: Target, present: list[Candidate], frame: int, has_news: bool | None) -> Effort:
    """`present` continue the last frame's outlines. `has_news` says whether something has moved beside
    them before a still camera, and is None for any other.
    """
    model = target.model
    if not is_steady(target, present) or not frame % _thorough_every(model, present, has_news):
        return Effort.THOROUGH
    if model.voting and model.options.rigid:
        return Effort.QUICK  # a part on a belt may be in view for only a few frames
    if has_news is None:
        has_news = not (model.solid or frame % QUICK_EVERY)  # no search for a solid is quick
    return Effort.QUICK if has_news else Effort.NONE


def is_steady(target: Target, present: list[Candidate]) -> bool:
    return bool(present) and all(map(target.is_confirmed, present))


def _thorough_every(model: Model, present: list[Candidate], has_news: bool | None) -> int:
    if model.deformable and any(each.coverage <= SETTLED_COVERAGE for each in present):
        return QUICK_EVERY if has_news else DOUBTFUL_EVERY
    return DOUBTFUL_EVERY if has_news else THOROUGH_EVERY
