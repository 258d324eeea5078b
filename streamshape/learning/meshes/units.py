"""A mesh's unit and its up."""

import numpy as np

from streamshape.errors import InputError

METRES = {"mm": 1e-3, "m": 1.0, "cm": 1e-2, "in": 0.0254, "ft": 0.3048, "um": 1e-6}  # likeliest first
_NAMES = {"millimetre": "mm", "metre": "m", "centimetre": "cm", "micrometre": "um", "micron": "um"}
_NAMES |= {"μm": "um", "inch": "in", "inche": "in", "foot": "ft", "feet": "ft"}
# The longest side that makes sense, in metres. A unit that the user gave gets the benefit of more doubt.
LIKELY_SIZES = (0.003, 5.0)
POSSIBLE_SIZES = (0.0005, 20.0)


def unit_named(text: str) -> str:
    word = str(text).strip().casefold().replace("meter", "metre")
    if (unit := _NAMES.get(word.removesuffix("s"), word)) not in METRES:
        raise InputError(f"there is no unit {text!r}; give --unit as one of {', '.join(METRES)}")
    return unit


def up_vector(text: str) -> tuple[float, float, float]:
    word = str(text).strip().lower().replace("\N{MINUS SIGN}", "-")
    if word[-1:] not in ("x", "y", "z") or word[:-1] not in ("", "+", "-"):
        raise InputError(f"{text!r} is not an axis; give --up as x, y, z, -x, -y or -z")
    x, y, z = (0.0 if axis != word[-1] else -1.0 if word[0] == "-" else 1.0 for axis in "xyz")
    return x, y, z


def check_size(side: float, unit: str, is_given: bool) -> None:
    """Whether the longest side, in `unit`, is that of something a camera could be shown."""
    least, most = POSSIBLE_SIZES if is_given else LIKELY_SIZES
    if least <= side * METRES[unit] <= most:
        return
    fitting = [
        f"--unit {other} if it is {_spoken(side * metres)}"
        for other, metres in METRES.items()
        if LIKELY_SIZES[0] <= side * metres <= LIKELY_SIZES[1]
    ][:3]
    if POSSIBLE_SIZES[0] <= side * METRES[unit] <= POSSIBLE_SIZES[1]:
        fitting.append(f"--unit {unit} if that is right")
    remedy = f"give {', or '.join(fitting)}" if fitting else "export it at its true size"
    verdict = "small" if side * METRES[unit] < least else "large"
    raise InputError(f"read in {unit}, it is {_spoken(side * METRES[unit])} long, too {verdict}; {remedy}")


def _spoken(metres: float) -> str:
    number, unit = (metres, "m") if metres >= 1 else (metres * 1000, "mm")
    return f"{float(np.format_float_scientific(number, 2)):g} {unit}"
