"""Scenes of many small instances, scattered, packed and overlapping, on which the cascade grows."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from streamshape.arrays import Affine, Array, Image, Mask
from streamshape.geometry.affine import about, compose, invert, scale_of, transform, turn, zoom
from streamshape.learning.examples.normalised import PATCH_ZOOM, NormalisedExample
from streamshape.learning.synthesis.patches import patches_of
from streamshape.learning.synthesis.scenes import Variation, any_fill, backdrop, blob, relit
from streamshape.vision.features.edges import halve
from streamshape.vision.proposal.sizes import CASCADE_SIZES, octave_of

CLUTTER, UNKNOWN = -1, -2  # owners of pixels that are on no instance
SIDE_PX = 288
MOST_SIDE_PX = 1024
TAUGHT_SIZE_CHANCE = 0.4  # that a scene's instances are about as large as the example was
TINY_CHANCE = 0.1
TINY_SIZES = (11.0, 20.0)
BEYOND_OCTAVE = 1.12
OWN_GROUND_CHANCE = 0.45
BARE_CHANCE = 0.3
PACKED_CHANCE = 0.2
ANY_COLOUR_CHANCE = 0.1  # and four times that on a bare ground
VARIED_COLOUR_CHANCE = 0.35  # the same, where the photos disagree on its colour
FAINT_CHANCE = 0.25  # of the scenes on a bare ground
DECOY_CHANCE = 0.3
HIDDEN_CHANCE = 0.15
LEAST_VISIBLE = 0.6  # an instance with less of it in view is neither object nor clutter
MOST_OVERLAP = 0.25
WOBBLE_PX = 0.8
SHADING = 0.22  # deviation of the log brightness over a surface, as highlights move


@dataclass(frozen=True)
class Instance:
    shape: int
    pose: Affine  # from the shape's edge model to the picture
    is_decoy: bool  # a distorted copy, which only an exact match may be taken for


@dataclass
class Crowd:
    picture: Image
    octave: int  # at which the cascade reads its instances
    owners: Array  # int16: each pixel's instance, or CLUTTER or UNKNOWN
    shrink: float = 1.0  # the picture stands for a frame this many times as large
    instances: list[Instance] = field(default_factory=list)
    visible: Array = field(default_factory=lambda: np.zeros(0))  # the share of each


@dataclass(frozen=True)
class Ground:
    """A photo to paste on: the user's background, or an example's own surroundings."""

    picture: Image
    unknown: Mask  # where it may hold the object
    size: float | None  # that of the object in it


class CrowdMaker:
    def __init__(
        self,
        examples: list[NormalisedExample],
        variation: Variation,
        photos: list[Image],
        random: np.random.Generator,
    ) -> None:
        self._examples, self._variation, self._scale = examples, variation, variation.scale
        self._photos, self._random = photos, random
        self._patches = [
            [[patch, half := halve(patch), halve(half)] for patch in patches_of(example)]
            for example in examples
        ]
        self._textures = [backdrop(photos, random, size_wh=(SIDE_PX,) * 2) for _ in range(6)]
        self._grid = np.dstack(np.meshgrid(*[np.arange(MOST_SIDE_PX, dtype=np.float32)] * 2))
        self._shading = cv2.resize(
            random.standard_normal((128, 128), np.float32), (1024, 1024), interpolation=cv2.INTER_CUBIC
        )

    def crowd(self, grounds: list[Ground]) -> Crowd:
        random = self._random
        shape = int(random.integers(len(self._examples)))
        example = self._examples[shape]
        size, octave, shrink = self._size(example)
        side = min(
            2 * round(max(SIDE_PX * (0.6 + 0.4 * octave), 1.3 * size * example.length) / 2), MOST_SIDE_PX
        )
        kind = random.random()
        is_bare = kind > 1 - BARE_CHANCE
        if grounds and kind < OWN_GROUND_CHANCE:
            crowd = self._on_ground(grounds, side, size, octave)
        else:
            picture = backdrop(self._photos, random, size_wh=(side, side))
            if is_bare:
                picture = cv2.resize(cv2.resize(picture, (2, 2), interpolation=cv2.INTER_AREA), (side, side))
            crowd = Crowd(picture, octave, np.full((side, side), CLUTTER, np.int16))
        crowd.shrink = shrink
        any_colour = (
            ANY_COLOUR_CHANCE * (1 + 3 * is_bare) if self._variation.keeps_colour else VARIED_COLOUR_CHANCE
        )
        keeps_colour = random.random() > any_colour and not example.example.is_drawing
        variation_px = self._variation.bending * example.taught_size / example.size
        look = _Look(
            tone=None if keeps_colour else random.uniform(15, 240) + random.normal(0, 15, 3),
            markings=random.uniform(0, 0.5) if example.example.is_drawing else random.uniform(0.3, 1),
            shading=SHADING * random.uniform(0, 1.5) * (random.random() < 0.8),
            wobble=random.uniform(0, WOBBLE_PX + variation_px),
            shadow=random.uniform(-0.5, 0.5),
            shadow_shift=random.normal(0, 0.05 * size, 2),
        )
        for _ in range(random.integers(4)):
            self._paste_blob(crowd, random.uniform(0, side, 2), size * random.uniform(0.3, 0.8), look.tone)
        is_packed, areas = random.random() < PACKED_CHANCE, []
        poses = self._packed(example, size, side) if is_packed else self._scattered(example, size, side)
        for pose in poses:
            is_decoy = self._variation.decoys and not is_packed and random.random() < DECOY_CHANCE
            instance = Instance(shape, self._distorted(pose, example) if is_decoy else pose, is_decoy)
            if area := self._paste(crowd, instance, look, 1.0 if is_packed else MOST_OVERLAP):
                areas.append(area)
        for instance in crowd.instances:
            if random.random() < HIDDEN_CHANCE:
                rim = transform(invert(example.to_crop), random.choice(example.rings[0]))
                self._paste_blob(
                    crowd, transform(instance.pose, 1.1 * rim), size * random.uniform(0.2, 0.4), None
                )
        crowd.visible = np.bincount(crowd.owners[crowd.owners >= 0], minlength=len(areas)) / np.array(areas)
        crowd.picture = self._photographed(crowd.picture, size, is_bare and random.random() < FAINT_CHANCE)
        return crowd

    def _size(self, example: NormalisedExample) -> tuple[float, int, float]:
        """An instance's size in a scene, and that scene's `octave` and `shrink`."""
        random, kind = self._random, self._random.random()
        if self._scale:
            size = example.taught_size * math.exp(random.uniform(*np.log(self._scale)))
        elif kind < TAUGHT_SIZE_CHANCE and not example.example.is_drawing:
            size = example.taught_size * math.exp(random.normal(0, 0.1))
        elif kind > 1 - TINY_CHANCE and not example.example.is_drawing:
            size = random.uniform(*TINY_SIZES)
        else:
            size = CASCADE_SIZES[0] * 2 ** random.uniform(0 if example.taught_size < 60 else 1, 2)
        octave = octave_of(size * BEYOND_OCTAVE ** random.uniform(-1, 1))
        shrink = 2 ** max(octave - 1, 0)
        return max(size / shrink, TINY_SIZES[0] / 2), min(octave, 1), shrink

    def _on_ground(self, grounds: list[Ground], side: int, size: float, octave: int) -> Crowd:
        random = self._random
        ground = grounds[random.integers(len(grounds))]
        factor = min(size / ground.size, 1.3) if ground.size else random.uniform(0.5, 1)
        image = ground.picture
        while factor < 0.7 and min(image.shape[:2]) > 16:
            image, factor = halve(image), 2 * factor
        linear = turn(self._variation.rotation * random.uniform(-1, 1)) * factor
        placing = about(linear, random.uniform(0.3, 0.7, 2) * image.shape[1::-1], np.full(2, side / 2))
        picture = cv2.warpAffine(image, placing, (side, side), borderMode=cv2.BORDER_REFLECT)
        placing = compose(placing, zoom(image.shape[0] / ground.picture.shape[0]))
        unknown = cv2.warpAffine(
            ground.unknown.view(np.uint8), placing, (side, side), None, cv2.INTER_NEAREST, cv2.BORDER_REFLECT
        )
        return Crowd(picture, octave, np.where(unknown, UNKNOWN, CLUTTER).astype(np.int16))

    def _linear(self, size: float) -> Array:
        variation, random = self._variation, self._random
        side = -1 if variation.mirror and random.random() < 0.5 else 1
        stretch, shear = random.normal(0, variation.stretch * random.random(), 2)
        distortion = np.array(
            [[side * math.exp(stretch / 2), shear / 2], [shear / 2, math.exp(-stretch / 2)]]
        )
        return turn(variation.rotation * random.uniform(-1, 1)) @ distortion * size

    def _scattered(self, example: NormalisedExample, size: float, side: int) -> list[Affine]:
        random = self._random
        count = min(round(0.45 * side**2 / (size**2 * max(example.length, 1.5))), 16) + 2
        spread, margin = 0.02 if self._scale else 0.07, 0.15 * size * example.length
        return [
            np.column_stack([self._linear(size * math.exp(random.normal(0, spread))), place])
            for place in random.uniform(margin, side - margin, (count, 2))
        ]

    def _packed(self, example: NormalisedExample, size: float, side: int) -> list[Affine]:
        """Rows of instances that face one way, and nearly or quite touch."""
        random, linear = self._random, self._linear(size)
        outline = transform(invert(example.to_crop), example.rings[0]) @ linear.T
        _, sides, angle = cv2.minAreaRect(outline.astype(np.float32))
        pitch = np.array(sides) + size * random.uniform(0.1, 0.45, 2) ** 2
        places = (np.argwhere(np.ones((4, 4))) - 1.5) * pitch @ turn(angle).T + side / 2
        return [
            np.column_stack([linear, place + random.normal(0, 0.01 * size, 2)])
            for place in places
            if (np.abs(place - side / 2) < side / 2).all()
        ]

    def _distorted(self, pose: Affine, example: NormalisedExample) -> Affine:
        """The mirror image, or the part with another build."""
        random = self._random
        if not self._variation.mirror and random.random() < 0.5:
            return pose * (-1, 1, 1)
        axis = turn(cv2.minAreaRect(example.rings[0].astype(np.float32))[2])
        stretch = random.uniform(1.5, 2.2) ** (random.choice([-0.5, 0.5]) * np.array([1, -1]))
        return np.column_stack([pose[:, :2] @ axis @ np.diag(stretch) @ axis.T, pose[:, 2]])

    def _paste(self, crowd: Crowd, instance: Instance, look: "_Look", most_overlap: float) -> float:
        """Its area, or 0 if there was no room for it."""
        random, example = self._random, self._examples[instance.shape]
        to_scene = compose(instance.pose, invert(example.to_crop))
        outline = transform(to_scene, np.concatenate(example.rings))
        margin = 3 + np.abs(look.shadow_shift).max() * 2
        low = np.maximum(outline.min(0) - margin, 0).astype(int)
        high = np.minimum(outline.max(0) + margin, len(crowd.picture)).astype(int)
        if (high - low).min() < 4:
            return 0
        window, size_wh = np.s_[low[1] : high[1], low[0] : high[0]], tuple((high - low).tolist())
        level = min(max(math.floor(math.log2(PATCH_ZOOM / scale_of(to_scene)) + 0.3), 0), 2)
        placing = compose(to_scene, zoom(2**level / PATCH_ZOOM))
        placing[:, 2] -= low
        # No two real parts are seen exactly alike, and no mask is exact.
        wobble = (
            look.wobble
            * PATCH_ZOOM
            / 2**level
            / scale_of(compose(example.example.to_source, example.to_picture))
        )
        grain = scale_of(instance.pose) * 0.4 / 8
        places = cv2.transform(self._grid[: size_wh[1], : size_wh[0]], invert(placing))
        places = places + np.float32(wobble) * cv2.merge(
            [self._piece(self._shading, size_wh, grain) for _ in range(2)]
        )
        patches = self._patches[instance.shape]
        placed = cv2.remap(patches[random.integers(len(patches))][level], places, None, cv2.INTER_LINEAR)
        cover = placed[..., 3].astype(np.float32) / 255
        inside, owners = cover > 0.08, crowd.owners[window]
        if not inside.any() or (owners[inside] >= 0).mean() > most_overlap:
            return 0
        colours = placed[..., :3].astype(np.float32)
        if look.tone is not None:
            colours = (colours - colours[inside].mean(0)) * look.markings + look.tone.astype(np.float32)
        if example.example.is_drawing and not self._variation.decoys:
            texture = self._piece(self._textures[random.integers(len(self._textures))], size_wh, 1.0)
            colours += (texture - np.float32(texture.mean())) * np.float32(random.uniform(0, 1))
        grain = scale_of(instance.pose) * random.uniform(0.08, 0.5) / 8
        gain = np.exp(
            look.shading * (self._piece(self._shading, size_wh, grain) + np.float32(0.7 * random.normal()))
        )
        colours *= gain[..., None] * np.exp(random.normal(0, 0.15 * look.shading, 3)).astype(np.float32)
        behind = crowd.picture[window].astype(np.float32)
        if look.shadow > 0:
            shadow = cv2.warpAffine(cover, np.column_stack([np.eye(2), look.shadow_shift]), size_wh)
            behind *= 1 - look.shadow * cv2.GaussianBlur(shadow, (0, 0), margin / 5)[..., None]
        crowd.picture[window] = cv2.blendLinear(colours.clip(0, 255), behind, cover, 1 - cover)
        owners[inside] = len(crowd.instances)
        crowd.instances.append(instance)
        return float(example.mask.sum()) * scale_of(to_scene) ** 2

    def _piece(self, texture: Array, size_wh: tuple[int, ...], factor: float = 1.0) -> Array:
        """Some part of the texture, `factor` times as large."""
        width, height = (min(math.ceil(side / factor), len(texture)) for side in size_wh)
        x, y = (int(self._random.random() * (len(texture) - side)) for side in (width, height))
        return cv2.resize(texture[y : y + height, x : x + width], size_wh)

    def _paste_blob(self, crowd: Crowd, centre: Array, radius: float, tone: Array | None) -> None:
        """Some other thing, of that `tone` if there is one."""
        random = self._random
        ring = (
            blob(random)
            * radius
            * np.exp(random.normal(0, 0.25) * np.array([1, -1]))
            @ turn(random.uniform(0, 360))
        )
        cover = np.zeros(crowd.owners.shape, np.uint8)
        cv2.fillPoly(cover, [((ring + centre) * 16).astype(np.int32)], (255,), cv2.LINE_AA, 4)
        x, y, width, height = cv2.boundingRect(cover)
        if width:
            window = np.s_[y : y + height, x : x + width]
            texture = self._piece(self._textures[random.integers(len(self._textures))], (width, height), 1.0)
            opacity = cover[window].astype(np.float32) / 255
            fill = any_fill(texture, 0.8, random, tone)
            crowd.picture[window] = cv2.blendLinear(fill, crowd.picture[window], opacity, 1 - opacity)
            crowd.owners[window][opacity > 0.5] = CLUTTER

    def _photographed(self, picture: Image, size: float, is_faint: bool) -> Image:
        random = self._random
        picture = relit(picture, random, deviation=0.2)
        if random.random() < 0.1:
            picture = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        if random.random() < 0.1:
            smear = 2 * round(size * random.uniform(0.03, 0.12)) + 1
            picture = cv2.blur(picture, (smear, 1) if random.random() < 0.5 else (1, smear))
        picture = cv2.GaussianBlur(picture, (0, 0), 0.25 + abs(random.normal(0, 0.35)))
        if is_faint:
            gain = min(random.uniform(8, 30) / max(float(np.ptp(picture.mean(2))), 1), 1)
            picture = cv2.convertScaleAbs(picture, None, gain, (1 - gain) * random.uniform(40, 200))
        noise = random.integers(0, random.integers(1, 3 if is_faint else 7), picture.shape[:2], np.uint8)
        return cv2.add(picture, cv2.cvtColor(noise, cv2.COLOR_GRAY2BGR))


@dataclass(frozen=True)
class _Look:
    """What the instances of one scene share."""

    tone: Array | None  # their colour, where they don't keep the example's
    markings: float  # and how much of its markings they keep then
    shading: float
    wobble: float  # deviation of a smooth warp, in the example's pixels
    shadow: float  # its depth; none if negative
    shadow_shift: Array
