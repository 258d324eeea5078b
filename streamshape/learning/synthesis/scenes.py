"""Labelled scenes made from the examples: bent, refilled, relit, partly hidden and pasted on clutter."""

import math
from dataclasses import dataclass
from enum import Enum, auto

import cv2
import numpy as np

from streamshape.arrays import Affine, Array, Image, Mask
from streamshape.geometry.affine import about, compose, invert, turn, zoom
from streamshape.learning.examples.normalised import PATCH_ZOOM, NormalisedExample
from streamshape.model.types import TrainingOptions

SCENE_WH = (320, 240)
SIZE_RANGES = {True: (0.25, 0.8), False: (0.14, 0.7)}  # of the scene's longer side, by "is a drawing"
# These three go by the same. A drawing has no colours to go by, so bold things of its size are its rivals.
MOST_TEXTURE = {True: 1.5, False: 1.2}  # contrast of a fill, against that of the photo that it is cut from
BARE_CHANCE = {True: 0.4, False: 0.3}
OTHER_RADII_PX = {True: (25, 105), False: (20, 100)}
# By "keeps its colours", which let a smaller part of it be recognised.
HIDDEN_CHANCE = {True: 0.55, False: 0.2}
MOST_HIDDEN = {True: 0.5, False: 0.4}
OWN_BACKGROUND_CHANCE = 0.25  # for a photo
HOLLOW_CHANCE = 0.15  # likewise
CAMOUFLAGE_CHANCE = 0.7  # for a drawing
MOST_MARKED = 0.8  # of the contrast of a drawing's inner lines
GREY_CHANCE = 0.08
MOST_OTHER_THINGS = 4


@dataclass(frozen=True)
class Variation:
    """How far instances stray from the examples."""

    rotation: float  # degrees either way
    mirror: bool
    stretch: float  # deviation of log aspect, and of shear
    bending: float  # deviation of a smooth warp, in crop pixels
    keeps_colour: bool
    decoys: bool  # whether its mirror image, and the same with another build, are other things
    scale: tuple[float, float] | None  # shares of the taught size

    @classmethod
    def of(cls, options: TrainingOptions, drawn: bool, deformable: bool, coloured: bool) -> "Variation":
        bending = 0.0 if options.rigid else 3.5 if drawn else 1.5 if deformable else 0.7
        # A photo is often of something held in the hand, which tilts. A known size means a fixed camera.
        stretch = (0.03 if options.scale else 0.08) if options.rigid else 0.12 if drawn else 0.2
        return cls(options.rotation, options.mirror, stretch, bending, coloured, options.rigid, options.scale)


class Kind(Enum):
    OBJECT = auto()
    CLUTTER = auto()
    GREY_CLUTTER = auto()  # the same, as a monochrome camera takes it
    PHOTO = auto()  # one of the user's, as it is
    BACKGROUND = auto()


@dataclass(frozen=True)
class Synthetic:
    kind: Kind
    picture: Image
    truth: Mask | None = None  # hidden parts included
    specimen: NormalisedExample | None = None


def clutter_scene(photos: list[Image], is_drawn: bool, random: np.random.Generator) -> Synthetic:
    return Synthetic(Kind.CLUTTER, _photographed(_cluttered(photos, is_drawn, random), random))


def _cluttered(photos: list[Image], is_drawn: bool, random: np.random.Generator) -> Image:
    """A backdrop with other things pasted on it, or else being pasted would give the object away."""
    picture = backdrop(photos, random)
    if random.random() < BARE_CHANCE[is_drawn]:
        # A bare wall, belt or page, against which anything at all stands out.
        picture = relit(
            cv2.resize(cv2.resize(picture, (2, 2), interpolation=cv2.INTER_AREA), SCENE_WH), random
        )
    for _ in range(random.integers(MOST_OTHER_THINGS + 1)):
        half = random.uniform(*OTHER_RADII_PX[is_drawn]) * np.exp(random.normal((0.1, -0.1), 0.2))
        ring = blob(random) * half @ turn(random.normal(0, 12))
        ring += random.uniform(0.2, 0.8, 2) * SCENE_WH
        cover = (
            cv2.fillPoly(
                np.zeros(SCENE_WH[::-1], np.uint8), [ring.astype(np.int32)], (255,), cv2.LINE_AA
            ).astype(np.float32)
            / 255
        )
        picture = cv2.blendLinear(
            any_fill(backdrop(photos, random, closest=1.5), MOST_TEXTURE[is_drawn], random),
            picture,
            cover,
            1 - cover,
        )
    return picture


def blob(random: np.random.Generator) -> Array:
    """A ring about the origin, of radius about 1: a square, a circle or a lump."""
    turns, kind = np.arange(48) * (2 * np.pi / 48), random.random()
    if kind < 0.2:
        radii = 1 / np.maximum(np.abs(np.cos(turns)), np.abs(np.sin(turns)))
    else:
        waves = np.arange(2, 9)[:, None]
        ripples = (
            random.normal(0, 0.6 * kind, (7, 1))
            / waves
            * np.cos(waves * turns + random.uniform(0, 7, (7, 1)))
        )
        radii = np.exp(ripples.sum(0) * (kind > 0.35))
    return np.column_stack([np.cos(turns), np.sin(turns)]) * radii[:, None]


def any_fill(
    texture: Image, most_texture: float, random: np.random.Generator, tone: Array | None = None
) -> Array:
    tone = random.uniform(25, 225) + random.normal(0, 22.0, 3) if tone is None else tone
    textured = random.uniform(0.15, 1) * most_texture
    return cv2.transform(
        texture, np.column_stack([np.eye(3) * textured, tone - textured * np.array(cv2.mean(texture)[:3])])
    )


def object_scene(
    specimen: NormalisedExample, variation: Variation, photos: list[Image], random: np.random.Generator
) -> Synthetic:
    pose = _random_pose(specimen, variation, random)
    in_crop = _bent_grid(invert(pose), variation.bending, random)
    patch = specimen.patch
    shrink = min(math.sqrt(abs(np.linalg.det(pose[:, :2]))) / PATCH_ZOOM, 1)
    patch = cv2.GaussianBlur(patch, (0, 0), 0.45 / shrink) if shrink < 0.8 else patch
    placed = cv2.remap(patch, cv2.transform(in_crop, zoom(PATCH_ZOOM)), None, cv2.INTER_LINEAR)
    cover = placed[..., 3].astype(np.float32) / 255
    colours = np.ascontiguousarray(placed[..., :3])
    if (
        not specimen.example.is_drawing
        and specimen.example.others is None
        and random.random() < OWN_BACKGROUND_CHANCE
    ):
        image, to_image = specimen.pyramid.sampled_at(
            math.sqrt(abs(np.linalg.det(specimen.to_picture[:, :2] @ invert(pose)[:, :2])))
        )
        places = cv2.transform(in_crop, compose(to_image, specimen.to_picture))
        picture = relit(
            cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), random
        )
    else:
        behind = _cluttered(photos, specimen.example.is_drawing, random)
        fill = (
            relit(colours, random)
            if variation.keeps_colour
            else _refilled(colours, cover, specimen, photos, random)
        )
        opacity = cover
        if specimen.example.is_drawing:
            if random.random() < CAMOUFLAGE_CHANCE:
                fill, opacity = _camouflaged(fill, behind, cover, random)
        elif random.random() < HOLLOW_CHANCE:
            opacity = _hollowed(cover, random)
        picture = cv2.blendLinear(fill, behind, opacity, 1 - opacity)
    truth = cover > 0.5
    if truth.any() and random.random() < HIDDEN_CHANCE[variation.keeps_colour]:
        hidden = _occluder(truth, MOST_HIDDEN[variation.keeps_colour], random)
        picture = np.where(hidden[..., None], backdrop(photos, random), picture)
    return Synthetic(Kind.OBJECT, _photographed(picture, random), truth, specimen)


def _camouflaged(
    fill: Image, behind: Image, cover: Array, random: np.random.Generator
) -> tuple[Image, Array]:
    """Real things share their surroundings' light and colours, and parts of them melt into it."""
    inside = (cover > 0.5).view(np.uint8)
    own, around = np.array(cv2.mean(fill, inside)[:3]), np.array(cv2.mean(behind, 1 - inside)[:3])
    gain = random.uniform(1, 1.8)
    shift = own * (1 - gain) + (around - own) * random.uniform(0.5, 1)
    melting = cv2.resize(
        random.normal(1, 0.5, (6, 8)).astype(np.float32), SCENE_WH, interpolation=cv2.INTER_CUBIC
    )
    return cv2.transform(fill, np.column_stack([np.eye(3) * gain, shift])), cover * melting.clip(0.15, 1)


def _hollowed(cover: Array, random: np.random.Generator) -> Array:
    """What a rim, a hole or a shiny face shows inside is not always what the photo showed."""
    depth = cv2.distanceTransform((cover > 0.5).view(np.uint8), cv2.DIST_L2, 3)
    return np.where(depth > max(0.35 * depth.max(), 4), np.float32(random.uniform(0, 0.5)), cover)


def relit(picture: Image, random: np.random.Generator, deviation: float = 0.3) -> Image:
    """Under another exposure, colour of light, response curve and glare."""
    gains = np.exp(
        random.normal(0, deviation) + random.normal(0, 0.1) * np.array([-1, 0, 1]) + random.normal(0, 0.03, 3)
    )
    curve = (np.arange(256) / 255) ** math.exp(random.normal(0, 0.15))
    table = 255 * curve[:, None] * gains + abs(random.normal(0, 10))
    return cv2.LUT(picture, table.clip(0, 255).astype(np.uint8)[:, None])


def _random_pose(specimen: NormalisedExample, variation: Variation, random: np.random.Generator) -> Affine:
    side = -1 if variation.mirror and random.random() < 0.5 else 1
    is_any = variation.rotation >= 180
    angle = variation.rotation * (random.uniform(-1, 1) if is_any else random.triangular(-1, 0, 1))
    stretch, shear = random.normal(0, variation.stretch, 2)
    linear = turn(angle) @ np.array([[side * math.exp(stretch / 2), shear / 2], [0, math.exp(-stretch / 2)]])
    extent = np.ptp(np.concatenate(specimen.rings) @ linear.T, axis=0)
    frame = np.array(SCENE_WH)
    scale = min(
        random.uniform(*SIZE_RANGES[specimen.example.is_drawing]) * frame.max() / extent.max(),
        *(0.95 * frame / extent),
    )
    # A little further than fits, so that some are cut by the frame.
    room = (frame - extent * scale * 0.9) / 2
    return about(linear * scale, specimen.centre, frame / 2 + random.uniform(-room, room))


def _bent_grid(to_crop: Affine, bending: float, random: np.random.Generator) -> Array:
    """float32 (height, width, 2): the place in the crop that each pixel of the scene shows."""
    width, height = SCENE_WH
    grid = np.dstack(np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)))
    places = cv2.transform(grid, to_crop)
    knots = cv2.resize(
        random.normal(0, bending, (8, 8, 2)).astype(np.float32), (176, 176), interpolation=cv2.INTER_CUBIC
    )
    return places + cv2.remap(knots, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def backdrop(
    photos: list[Image],
    random: np.random.Generator,
    closest: float = 2.2,
    size_wh: tuple[int, int] = SCENE_WH,
) -> Image:
    photo = photos[random.integers(len(photos))]
    size, frame = np.array(photo.shape[1::-1]), np.array(size_wh)
    scale = (size / frame).min() / random.uniform(1, closest) ** random.random()
    room = np.maximum(size - frame * scale, 0) / 2
    linear = turn(random.normal(0, 4) + 180 * (random.random() < 0.15)) * (
        random.choice([-scale, scale]),
        scale,
    )
    to_photo = about(linear, frame / 2, size / 2 + random.uniform(-room, room))
    picture = cv2.warpAffine(
        photo, to_photo, size_wh, None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REFLECT
    )
    return relit(picture, random)


def _refilled(
    colours: Image,
    cover: Array,
    specimen: NormalisedExample,
    photos: list[Image],
    random: np.random.Generator,
) -> Image:
    """Any colour, with some of the example's own markings and some unrelated texture."""
    markings = cv2.cvtColor(colours, cv2.COLOR_BGR2GRAY).astype(np.float32)
    markings -= (markings * cover).sum() / max(cover.sum(), 1)
    is_drawing = specimen.example.is_drawing
    marked = (
        random.uniform(0, MOST_MARKED) * random.choice([-1, 1, 1]) if is_drawing else random.uniform(0.5, 1)
    )
    return (
        (
            marked * markings[..., None]
            + any_fill(
                backdrop(photos, random, closest=1.5), MOST_TEXTURE[True] if is_drawing else 0.15, random
            )
        )
        .clip(0, 255)
        .astype(np.uint8)
    )


def _occluder(truth: Mask, most: float, random: np.random.Generator) -> Mask:
    """A disc that covers part of the object from one side."""
    points = np.argwhere(truth)[::7]
    direction = turn(random.uniform(0, 360))[0]
    centre = points.mean(0) + direction * np.ptp(points, axis=0).max() * 0.6
    radius = np.quantile(np.linalg.norm(points - centre, axis=1), random.uniform(0.1, most))
    disc = cv2.circle(
        np.zeros(truth.shape, np.uint8), centre[::-1].astype(int).tolist(), int(radius), (1,), -1
    )
    return disc > 0


def greyed(picture: Image) -> Image:
    return cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def _photographed(picture: Image, random: np.random.Generator) -> Image:
    if random.random() < GREY_CHANCE:
        picture = greyed(picture)
    picture = cv2.GaussianBlur(picture, (0, 0), 0.3 + abs(random.normal(0, 0.4)))
    noise = random.integers(0, random.integers(2, 7), picture.shape[:2], np.uint8)
    return cv2.add(picture, cv2.cvtColor(noise, cv2.COLOR_GRAY2BGR))
