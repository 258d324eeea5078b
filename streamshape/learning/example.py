"""What training starts from."""

from dataclasses import dataclass

from streamshape.arrays import Image, Mask, Points


@dataclass(frozen=True)
class Example:
    """One taught instance. Everything is in the pixels of `picture`."""

    source: str
    picture: Image  # upright; a drawing's transparent parts are white
    mask: Mask
    rings: list[Points]  # closed, filled even-odd, along the borders of the mask's pixels
    is_drawing: bool
    millimetres_per_pixel: float | None = None


@dataclass(frozen=True)
class TrainingSet:
    label: str
    examples: list[Example]
    backgrounds: list[Image]  # the scene without the object
    notes: list[str]  # things to tell the user, such as a drawing that was passed over
