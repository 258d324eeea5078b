"""The sizes that are sought, and the octaves at which the cascade reads them."""

import math

from streamshape.model.types import Model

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


def octaves_sought(model: Model, frame_wh: tuple[int, int], hint: tuple[float, float] | None) -> range:
    if model.options.scale and model.voting:
        taught, (least, most) = model.voting.edge_models.taught_sizes, model.options.scale
        # The cascade is grown a little beyond each octave, so a narrow range needs only one.
        middle = math.sqrt(least * most)
        sizes = taught.min() * min(least * 1.1, middle), taught.max() * max(most / 1.1, middle)
    else:
        least, most = lengths_sought(model, frame_wh, hint)
        sizes = least * model.size_per_length, most * model.size_per_length
    return range(octave_of(sizes[0]), octave_of(sizes[1]) + 1)
