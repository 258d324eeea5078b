"""Bringing the body of an older model file up to the present format, one version at a time.

A migration works on plain maps and lists, so that it doesn't change when the model's types do.
"""

import math
from typing import Any

import msgspec
import numpy as np

from streamshape.model.container import FORMAT_VERSION
from streamshape.model.packing import as_array, pack

Body = dict[str, Any]

_FORMAT_1_CUES = (
    *("fine_template", "fine_agreement", "coarse_template", "unlike_a_blob", "border", "border_presence"),
    *("border_clearance", "weaker_half", "off_long_lines", "even_border", "inner", "inner_clearance"),
    *("busy_surroundings", "soft_edges", "soft_layout", "straightness", "proportion", "uprightness", "size"),
    *("in_frame", "flank_contrast", "texture_contrast", "colour_contrast", "colour_separation", "evenness"),
    *("colour", "colour_exclusion", "hue_match", "shading_match", "pattern_match", "exposure"),
)
# Cues that are no longer measured, each with its usual value on a real instance.
_DROPPED_CUES = {
    "border": 0.35,
    "border_clearance": -0.04,
    "inner_clearance": -0.03,
    "soft_edges": -48.0,
    "flank_contrast": 1.1,
    "off_long_lines": -0.003,
    "evenness": 0.35,
}
_SIZE_ALLOWANCE = 0.5  # clutter deviations: responses now allow for size, and those of format 1 did not


def migrated(version: int, body: bytes) -> bytes:
    """Raises ValueError unless the body is a model of that version."""
    if version == FORMAT_VERSION:
        return body
    try:
        model = msgspec.msgpack.decode(body)
        for older in range(version, FORMAT_VERSION):
            model = _MIGRATIONS[older](model)
    except (msgspec.DecodeError, LookupError, TypeError) as error:
        raise ValueError(f"not of format {version}: {error!r}") from None
    return pack(model)


def _from_format_1(old: Body) -> Body:
    """Its phases read probes that are no longer made, and only saved time, so its templates search alone."""
    calibration, is_drawn = old["calibration"], old["from_drawings"]
    lengths = [np.ptp(np.concatenate(list(map(as_array, e["rings"]))), axis=0).max() for e in old["examples"]]
    weights = dict(zip(_FORMAT_1_CUES, as_array(calibration["weights"]).tolist(), strict=True))
    bias = calibration["bias"] + sum(weights.pop(name) * usual for name, usual in _DROPPED_CUES.items())
    weights["fine_template"] += weights.pop("coarse_template")  # both are in clutter deviations
    return old | {
        "options": {
            **{name: old[name] for name in ("rotation", "mirror", "rigid", "terms")},
            "points": {},
        },
        "backgrounds": [],
        "deformable": old["pliable"],
        "shape_trust": 0.6 if is_drawn else 1.0,
        "taught_lengths": (min(lengths), max(lengths)),
        "least_length": math.inf,
        "size_per_length": 1.0,
        "early_phases": [],
        "voting": None,
        "templates": old["templates"]
        | {
            "least_share": old["taught_share"],
            "least_response": calibration["least_response"] - _SIZE_ALLOWANCE,
        },
        "score": {"weights": {name: weight for name, weight in weights.items() if weight}, "bias": bias},
    }


_MIGRATIONS = {1: _from_format_1}
