"""The sizes that are sought, and the octaves at which the cascade reads them."""

import math

from streamshape.model.types import Model
from streamshape.vision.features.pyramid import Pyramid

CASCADE_SIZES = (20.0, 40.0)  # pixels of an octave's edge map; at the frame's own, objects may be smaller
SMALLEST_SHARE = 1 / 8  # of the frame's longer side, sought by default


def lengths_sought(
    model: Model, frame_wh: tuple[int, int], hint: tuple[float, float] | None
) -> tuple[float, float]:
    """The least and greatest longer side of the object's box, in pixels."""
    frame = max(frame_wh)
    if model.options.scale:
        return model.options.scale[0] * model.taught_lengths[0], model.options.scale[
            1
        ] * model.taught_lengths[1]
    if hint:
        return min(hint[0], 2 * frame), min(hint[1], 2 * frame)
    return min(SMALLEST_SHARE * frame, model.least_length), frame


def octave_of(size: float) -> int:
    return max(math.floor(math.log2(size / CASCADE_SIZES[0])), 0)


def sizes_sought(model: Model, pyramid: Pyramid, hint: tuple[float, float] | None) -> tuple[float, float]:
    """The same in the sizes by which the cascade goes."""
    if model.options.scale and model.voting:
        taught, (least, most) = model.voting.edge_models.taught_sizes, model.options.scale
        # The cascade is grown a little beyond each octave, so a narrow range needs only one.
        middle = math.sqrt(least * most)
        return taught.min() * min(least * 1.1, middle), taught.max() * max(most / 1.1, middle)
    least, most = (length * model.size_per_length for length in lengths_sought(model, pyramid.size_wh, hint))
    # Finer edges than the working ones cost four times as much, so only a small object's votes get them.
    asked = (least if hint else model.least_length * model.size_per_length) if model.ballot else math.inf
    usual = pyramid.octave + bool(model.templates)  # templates find the rest
    least = max(least, min(asked, CASCADE_SIZES[0] * 2**usual)) if usual else least
    return least, max(least, most)
