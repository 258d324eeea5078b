"""Labelled scenes made from the examples: bent, refilled, relit, partly hidden and pasted on clutter."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from streamshape.arrays import Affine, Array, Image, Mask
from streamshape.learning.specimens import PATCH_ZOOM, Specimen
from streamshape.vision.affine import about, compose, invert, transform, turn, zoom
from streamshape.vision.scene import Scene

SCENE_WH = (320, 240)
SIZE_RANGE = (0.22, 0.8)  # of the scene's longer side
HIDDEN_CHANCE = 0.4
MOST_HIDDEN = 0.4
OWN_BACKGROUND_CHANCE = 0.25  # for a photo


@dataclass(frozen=True)
class Variation:
    """How far instances stray from the examples."""

    rotation: float  # degrees either way
    mirror: bool
    stretch: float  # deviation of log aspect, and of shear
    bending: float  # deviation of a smooth warp, in crop pixels
    keeps_colour: bool


@dataclass(frozen=True)
class Synthetic:
    scene: Scene
    truth: Mask | None = None  # hidden parts included
    visible: Mask | None = None
    specimen: Specimen | None = None


def clutter_scene(photos: list[Image], random: np.random.Generator) -> Synthetic:
    return Synthetic(Scene(_photographed(_backdrop(photos, random), random)))


def object_scene(specimen: Specimen, variation: Variation, photos: list[Image], random: np.random.Generator) -> Synthetic:
    pose = _random_pose(specimen, variation, random)
    in_crop = _bent_grid(invert(pose), variation.bending, random)
    patch = specimen.patch
    shrink = min(math.sqrt(abs(np.linalg.det(pose[:, :2]))) / PATCH_ZOOM, 1)
    patch = cv2.GaussianBlur(patch, (0, 0), 0.45 / shrink) if shrink < 0.8 else patch
    placed = cv2.remap(patch, cv2.transform(in_crop, zoom(PATCH_ZOOM)), None, cv2.INTER_LINEAR)
    cover = placed[..., 3].astype(np.float32) / 255
    colours = np.ascontiguousarray(placed[..., :3])
    if not specimen.example.is_drawing and specimen.example.others is None and random.random() < OWN_BACKGROUND_CHANCE:
        image, to_image = specimen.scene.sampled_at(math.sqrt(abs(np.linalg.det(specimen.to_picture[:, :2] @ invert(pose)[:, :2]))))
        places = cv2.transform(in_crop, compose(to_image, specimen.to_picture))
        picture = relit(cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), random)
    else:
        fill = relit(colours, random) if variation.keeps_colour else _refilled(colours, cover, specimen, photos, random)
        picture = cv2.blendLinear(fill, _backdrop(photos, random), cover, 1 - cover)
    truth = visible = cover > 0.5
    if truth.any() and random.random() < HIDDEN_CHANCE * (0.5 if specimen.example.is_drawing else 1):
        hidden = _occluder(truth, random)
        picture = np.where(hidden[..., None], _backdrop(photos, random), picture)
        visible = truth & ~hidden
    return Synthetic(Scene(_photographed(picture, random)), truth, visible, specimen)


def relit(picture: Image, random: np.random.Generator) -> Image:
    """Under another exposure, colour of light, response curve and glare."""
    gains = np.exp(random.normal(0, 0.3) + random.normal(0, 0.1) * np.array([-1, 0, 1]) + random.normal(0, 0.03, 3))
    curve = (np.arange(256) / 255) ** math.exp(random.normal(0, 0.15))
    table = 255 * curve[:, None] * gains + abs(random.normal(0, 10))
    return cv2.LUT(picture, table.clip(0, 255).astype(np.uint8)[:, None])


def _random_pose(specimen: Specimen, variation: Variation, random: np.random.Generator) -> Affine:
    side = -1 if variation.mirror and random.random() < 0.5 else 1
    is_any = variation.rotation >= 180
    angle = variation.rotation * (random.uniform(-1, 1) if is_any else random.triangular(-1, 0, 1))
    stretch, shear = random.normal(0, variation.stretch, 2)
    linear = turn(angle) @ np.array([[side * math.exp(stretch / 2), shear / 2], [0, math.exp(-stretch / 2)]])
    extent = np.ptp(specimen.rings[0] @ linear.T, axis=0)
    frame = np.array(SCENE_WH)
    scale = min(math.exp(random.uniform(*np.log(SIZE_RANGE))) * frame.max() / extent.max(), *(0.95 * frame / extent))
    # A little further than fits, so that some are cut by the frame.
    room = (frame - extent * scale * 0.8) / 2
    return about(linear * scale, specimen.centre, frame / 2 + random.uniform(-room, room))


def _bent_grid(to_crop: Affine, bending: float, random: np.random.Generator) -> Array:
    """float32 (height, width, 2): the place in the crop that each pixel of the scene shows."""
    width, height = SCENE_WH
    grid = np.dstack(np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)))
    places = cv2.transform(grid, to_crop)
    knots = cv2.resize(random.normal(0, bending, (8, 8, 2)).astype(np.float32), (176, 176), interpolation=cv2.INTER_CUBIC)
    return places + cv2.remap(knots, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _backdrop(photos: list[Image], random: np.random.Generator, closest: float = 2.2) -> Image:
    photo = photos[random.integers(len(photos))]
    size, frame = np.array(photo.shape[1::-1]), np.array(SCENE_WH)
    scale = (size / frame).min() / random.uniform(1, closest) ** random.random()
    room = np.maximum(size - frame * scale, 0) / 2
    linear = turn(random.normal(0, 4) + 180 * (random.random() < 0.15)) * (random.choice([-scale, scale]), scale)
    to_photo = about(linear, frame / 2, size / 2 + random.uniform(-room, room))
    backdrop = cv2.warpAffine(photo, to_photo, SCENE_WH, None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REFLECT)
    return relit(backdrop, random)


def _refilled(colours: Image, cover: Array, specimen: Specimen, photos: list[Image], random: np.random.Generator) -> Image:
    """Any colour, with some of the example's own markings and some unrelated texture."""
    markings = cv2.cvtColor(colours, cv2.COLOR_BGR2GRAY).astype(np.float32)
    markings -= (markings * cover).sum() / max(cover.sum(), 1)
    texture = _backdrop(photos, random, closest=4).astype(np.float32)
    texture -= cv2.mean(texture)[:3]
    tone = random.uniform(25, 225) + random.normal(0, 22, 3)
    is_drawing = specimen.example.is_drawing
    marked = random.uniform(0, 0.5) * random.choice([-1, 1, 1]) if is_drawing else random.uniform(0.5, 1)
    textured = random.uniform(0.1, 0.9) if is_drawing else random.uniform(0, 0.15)
    return (tone + marked * markings[..., None] + textured * texture).clip(0, 255).astype(np.uint8)


def _occluder(truth: Mask, random: np.random.Generator) -> Mask:
    """A disc that covers part of the object from one side."""
    points = np.argwhere(truth)[::7]
    direction = turn(random.uniform(0, 360))[0]
    centre = points.mean(0) + direction * np.ptp(points, axis=0).max() * 0.6
    radius = np.quantile(np.linalg.norm(points - centre, axis=1), random.uniform(0.1, MOST_HIDDEN))
    disc = cv2.circle(np.zeros(truth.shape, np.uint8), centre[::-1].astype(int).tolist(), int(radius), (1,), -1)
    return disc > 0


def _photographed(picture: Image, random: np.random.Generator) -> Image:
    if random.random() < 0.08:
        picture = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    picture = cv2.GaussianBlur(picture, (0, 0), 0.3 + abs(random.normal(0, 0.4)))
    noise = random.integers(0, random.integers(2, 7), picture.shape[:2], np.uint8)
    return cv2.add(picture, cv2.cvtColor(noise, cv2.COLOR_GRAY2BGR))
