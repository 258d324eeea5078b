"""The scenes that a model practises on: made ones, the user's own, and decoys of a rigid part."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from streamshape.arrays import Image
from streamshape.learning.examples.normalised import Specimen
from streamshape.learning.synthesis.scenes import Kind, Synthetic, Variation, clutter_scene, object_scene

OBJECT_SCENES = 128
CLUTTER_SCENES = 56
DECOY_SCENES = 96
DECOY_BENDING = 3.0  # crop pixels
MOST_TAUGHT_PHOTOS = 8  # that are searched as they are, for the look-alikes around the object
MOST_BACKGROUNDS = 24
SMALL_BACKGROUND_PX = 240  # one this small is a cut-out of a single thing, and gets room round it


def object_scenes(
    specimens: list[Specimen], variation: Variation, photos: list[Image], random: np.random.Generator
) -> list[Synthetic]:
    return [
        object_scene(specimens[n % len(specimens)], variation, photos, random) for n in range(OBJECT_SCENES)
    ]


def decoy_scenes(
    specimens: list[Specimen], variation: Variation, photos: list[Image], random: np.random.Generator
) -> Iterator[Synthetic]:
    """Things that a rigid part is not: its mirror image, and the part with another build."""
    for number in range(DECOY_SCENES):
        specimen = specimens[number % len(specimens)]
        is_mirrored = number % 2 == 0 and not variation.mirror
        made = object_scene(
            specimen,
            replace(
                variation, bending=0 if is_mirrored else DECOY_BENDING, flipped=is_mirrored, hiding=False
            ),
            photos,
            random,
        )
        yield replace(made, kind=Kind.DECOY)


def other_scenes(
    specimens: list[Specimen], backgrounds: list[Image], photos: list[Image], random: np.random.Generator
) -> Iterator[Synthetic]:
    for _ in range(CLUTTER_SCENES):
        yield clutter_scene(photos, random)
    for specimen in [s for s in specimens if not s.example.is_drawing and s.example.others is None][
        :MOST_TAUGHT_PHOTOS
    ]:
        example = specimen.example
        yield Synthetic(Kind.PHOTO, example.picture, example.mask, example.mask, specimen)
    # Small ones first: each is something that the user pointed at.
    small = [picture for picture in backgrounds if max(picture.shape) <= SMALL_BACKGROUND_PX]
    large = [picture for picture in backgrounds if max(picture.shape) > SMALL_BACKGROUND_PX]
    for picture in small:
        room = (max(picture.shape) // 4,) * 2
        yield Synthetic(Kind.BACKGROUND, np.pad(picture, (room, room, (0, 0)), mode="edge"))
    for picture in large[:: 1 + len(large) // MOST_BACKGROUNDS]:
        yield Synthetic(Kind.BACKGROUND, picture)
