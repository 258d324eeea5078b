"""The scenes on which registration is scored: synthetic ones, and the user's own."""

from collections.abc import Iterator

import numpy as np

from streamshape.arrays import Image
from streamshape.learning.examples.normalised import NormalisedExample
from streamshape.learning.synthesis.scenes import (
    Kind,
    Synthetic,
    Variation,
    clutter_scene,
    greyed,
    object_scene,
)

OBJECT_SCENES = 200
CLUTTER_SCENES = 72
MOST_TAUGHT_PHOTOS = 8  # that are searched as they are, for the look-alikes around the object
MOST_BACKGROUNDS = 24
SMALL_BACKGROUND_PX = 240  # one this small is a cut-out of a single thing, and gets room round it


def object_scenes(
    specimens: list[NormalisedExample], variation: Variation, photos: list[Image], random: np.random.Generator
) -> list[Synthetic]:
    return [
        object_scene(specimens[n % len(specimens)], variation, photos, random) for n in range(OBJECT_SCENES)
    ]


def other_scenes(
    specimens: list[NormalisedExample],
    backgrounds: list[Image],
    photos: list[Image],
    random: np.random.Generator,
) -> Iterator[Synthetic]:
    is_drawn = any(each.example.is_drawing for each in specimens)
    for _ in range(CLUTTER_SCENES):
        yield (scene := clutter_scene(photos, is_drawn, random))
        if is_drawn:
            yield Synthetic(Kind.GREY_CLUTTER, greyed(scene.picture))
    for specimen in [s for s in specimens if not s.example.is_drawing and s.example.others is None][
        :MOST_TAUGHT_PHOTOS
    ]:
        example = specimen.example
        yield Synthetic(Kind.PHOTO, example.picture, example.mask, specimen)
    for picture in chosen_backgrounds(backgrounds):
        yield Synthetic(Kind.BACKGROUND, picture)


def chosen_backgrounds(backgrounds: list[Image]) -> list[Image]:
    """Every small one, since each is something that the user pointed at; and a sample of the rest."""
    small = [picture for picture in backgrounds if max(picture.shape) <= SMALL_BACKGROUND_PX]
    large = [picture for picture in backgrounds if max(picture.shape) > SMALL_BACKGROUND_PX]
    padded = [
        np.pad(picture, [(max(picture.shape) // 4,) * 2] * 2 + [(0, 0)], mode="edge") for picture in small
    ]
    return padded + large[:: 1 + len(large) // MOST_BACKGROUNDS]
