"""Scenes of a solid at known poses, under any light, among hard clutter."""

import math
from copy import copy

import cv2
import numpy as np

from streamshape.arrays import Array, Image
from streamshape.geometry.affine import about, turn
from streamshape.learning.meshes.rendering import Renderer
from streamshape.learning.meshes.viewpoints import BELOW_HORIZON, VIEWS, rotations_round
from streamshape.learning.synthesis.clutter import clutter_photos
from streamshape.learning.synthesis.crowds import CLUTTER, Crowd, Instance
from streamshape.learning.synthesis.scenes import any_fill, blob, relit
from streamshape.model.solid import Solid
from streamshape.model.types import TrainingOptions
from streamshape.vision.features.edges import halve

BARE_CHANCE, PLATES = 0.15, 6
LITTER_CHANCE = 0.6  # of a ground that is strewn with bold shapes, as made things are, some of its colour
PRINT_CHANCE, PRINT_CELLS = 0.4, (0.1, 0.5)  # and the side of its cells, in radii
VIVIDNESS = (0.1, 1.3)  # of a photo's colours, up to 1: most rooms are greyer than photos that people keep
SHADING = 0.35  # the most deviation of the log of the light on a ground, or only the solid would have any
HIDDEN_CHANCE = 0.55
MESH_ERROR, DECOY_WARP = 0.05, 0.35  # radii: the most by which the real thing differs, and what another does
BLURS = (0.4, 1.5)  # pixels, across and down apart, as a moving camera gives
JPEG_QUALITY = 90  # it halves the resolution of colour, as nearly every camera does
RELIT_CHANCE = 0.4


class SceneMaker:
    def __init__(
        self, solid: Solid, options: TrainingOptions, backgrounds: list[Image], random: np.random.Generator
    ) -> None:
        self._solid, self._options, self._random = solid, options, random
        photos = clutter_photos()
        self._photos = [
            *photos,
            *map(halve, photos),
            *(backgrounds * (1 + len(photos) // max(len(backgrounds), 1))),
        ]
        rotations = rotations_round(solid, VIEWS)
        self._rotations = rotations[rotations[:, 2] @ np.array(solid.up or (0, 0, 0)) < BELOW_HORIZON]
        self._renderers = [self._warped(radii) for radii in np.linspace(0, MESH_ERROR, 16)]
        self._tone = np.median(self._renderers[0].colours, axis=0)

    def any_pose(self, distance: float) -> Array:
        random = self._random
        roll = np.array([0, 0, np.radians(self._options.rotation * random.uniform(-1, 1))])
        turned = (
            cv2.Rodrigues(random.normal(0, 0.04, 3))[0]
            @ cv2.Rodrigues(roll)[0]
            @ random.choice(self._rotations)
        )
        return np.column_stack([turned, (0, 0, distance)])

    def decoy(self, side: int, radius: float, pose: Array, corner: Array) -> Image:
        """A scene of some other solid: this one, warped until it is plainly another shape."""
        other = copy(self)
        other._renderers = [self._warped(DECOY_WARP)]
        return other.scene(side, radius, radius, [pose], [corner]).picture

    def _warped(self, radii: float) -> Renderer:
        random, vertices = self._random, self._solid.unit_vertices
        warped = vertices + radii * np.sin(vertices @ random.normal(0, 2.2, (3, 3)) + random.uniform(0, 7, 3))
        warped -= (warped.min(0) + warped.max(0) - vertices.min(0) - vertices.max(0)) / 2
        return Renderer(self._solid, (warped / np.linalg.norm(warped, axis=1).max()).astype(np.float32))

    def scene(self, side: int, radius: float, size: float, poses: list[Array], corners: list[Array]) -> Crowd:
        """Each instance is seen at its pose, in a square of `2 * window_reach(radius)` from its corner."""
        random, tone = self._random, self._tone
        if not self._options.colour:
            tone = (random.uniform(30, 220) * np.exp(random.normal(0, random.uniform(0, 0.6), 3))).clip(
                0, 255
            )
        crowd = Crowd(self._ground(side, radius, tone), 0, np.full((side, side), CLUTTER, np.int16))
        areas = [
            self._paste(crowd, radius, size, pose, corner, tone)
            for pose, corner in zip(poses, corners, strict=True)
        ]
        for instance in crowd.instances:
            if random.random() < HIDDEN_CHANCE:
                ring = (blob(random) * random.uniform(0.25, 0.5) + (random.uniform(0.6, 1), 0)) * radius
                ring = (ring @ turn(random.uniform(0, 360)) + instance.pose[:, 2]).astype(np.int32)
                hidden = cv2.fillPoly(np.zeros((side, side), np.uint8), [ring], (1,))
                cv2.copyTo(any_fill(self._photo(side), 0.8, random), hidden, crowd.picture)
                crowd.owners[hidden > 0] = CLUTTER
        crowd.visible = np.bincount(crowd.owners[crowd.owners >= 0], minlength=len(areas)) / np.array(areas)
        picture = (
            relit(crowd.picture, random, deviation=0.2) if random.random() < RELIT_CHANCE else crowd.picture
        )
        across, down = random.uniform(*BLURS, 2)
        picture = cv2.GaussianBlur(picture, (0, 0), across, sigmaY=down)
        picture = cv2.add(picture, random.integers(0, 5, picture.shape, np.uint8))
        jpeg = cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1]
        crowd.picture = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
        return crowd

    def _paste(
        self, crowd: Crowd, radius: float, size: float, pose: Array, corner: Array, tone: Array
    ) -> float:
        random, side = self._random, 2 * window_reach(radius)
        light = random.normal((0, -0.6, -0.8), 0.5)
        renderer = self._renderers[random.integers(len(self._renderers))]
        view = renderer.render(pose, 2 * radius * pose[2, 3], 2 * side)
        layer = halve(view.lit(light / np.linalg.norm(light), random.uniform(0.3, 0.8))).astype(np.float32)
        cover = layer[..., 3] / 255
        blotches = cv2.resize(
            random.normal(0, random.uniform(0.02, 0.2), (8, 8)), (side, side), interpolation=cv2.INTER_CUBIC
        )
        gains = (tone + 1) / (self._tone + 1) * np.exp(random.normal(random.normal(-0.15, 0.2), 0.04, 3))
        colours = layer[..., :3] * (np.exp(blotches) / np.maximum(cover, 1e-3))[..., None] * gains
        window = np.s_[corner[1] : corner[1] + side, corner[0] : corner[0] + side]
        shadow = cv2.blur(np.roll(cover, round(0.1 * radius), axis=0), (1 + round(0.2 * radius),) * 2)
        ground = cv2.convertScaleAbs(crowd.picture[window] * (1 - random.uniform(0, 0.6) * shadow)[..., None])
        crowd.picture[window] = cv2.blendLinear(cv2.convertScaleAbs(colours), ground, cover, 1 - cover)
        crowd.owners[window][cover > 0.2] = len(crowd.instances)
        moments = cv2.moments(cover)
        centroid = np.array([moments["m10"], moments["m01"]]) / (moments["m00"] + 1e-6)
        crowd.instances.append(Instance(0, np.column_stack([np.eye(2) * size, corner + centroid]), False))
        return moments["m00"] + 1e-6

    def _photo(self, side: int) -> Image:
        random = self._random
        photo = self._photos[random.integers(len(self._photos))]
        linear = turn(random.uniform(0, 360)) * random.uniform(0.8, 1.4)
        to_photo = about(linear, np.full(2, side / 2), random.random(2) * photo.shape[1::-1])
        return cv2.warpAffine(
            photo, to_photo, (side, side), None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REFLECT
        )

    def _ground(self, side: int, radius: float, tone: Array) -> Image:
        random, picture = self._random, self._photo(side)
        if random.random() < BARE_CHANCE:
            return self._bare(picture, radius, tone)
        gain, vividness = random.uniform(1, 2.5), min(random.uniform(*VIVIDNESS), 1)
        mixing = gain * (vividness * np.eye(3) + (1 - vividness) / 3)
        level = random.uniform(60, 150) - gain * picture[::4, ::4].mean()
        picture = cv2.transform(picture, np.column_stack([mixing, np.full(3, level)]))
        if random.random() < LITTER_CHANCE:
            self._strew(picture, radius, tone)
        if random.random() < PRINT_CHANCE:
            self._print(picture, radius)
        cells = 2 + int(side / radius)
        light = np.exp(random.normal(0, random.uniform(0, SHADING), (cells, cells, 1))).repeat(3, 2)
        return cv2.multiply(picture, cv2.resize(light.astype(np.float32), (side, side)), dtype=cv2.CV_8U)

    def _bare(self, photo: Image, radius: float, tone: Array) -> Image:
        """With a few flat discs and plates, or whatever stood out cleanly would pass for the solid."""
        random, side = self._random, len(photo)
        picture = cv2.resize(cv2.resize(photo, (2, 2), interpolation=cv2.INTER_AREA), (side, side))
        for _ in range(PLATES):
            ring = blob(random) * (1, min(random.uniform(0.5, 1.5), 1)) * radius * random.uniform(0.4, 1)
            ring = ring @ turn(random.uniform(0, 360)) + random.uniform(0, side, 2)
            colour = tone * random.uniform(0.6, 1.2) if random.random() < 0.3 else random.uniform(0, 255, 3)
            cv2.fillPoly(picture, [ring.astype(np.int32)], colour.tolist())
        return picture

    def _strew(self, picture: Image, radius: float, tone: Array) -> None:
        random, side = self._random, len(picture)
        count, usual = int(random.uniform(1, 9) * (side / radius) ** 2), random.uniform(0, 180)
        own, dark = tone * random.uniform(0.6, 1.2, (2, 1)), np.full((2, 3), random.uniform(5, 50))
        palette = np.vstack([own, dark, random.uniform(0, 255, (3, 3))])
        sizes = np.sort(0.18 * radius / np.sqrt(random.uniform(0.004, 1, count)))[::-1]
        sides = sizes[:, None] * np.exp(random.normal(0, 0.6, (count, 1)) * (1, -1))
        angles = np.where(random.random(count) < 0.6, usual, random.uniform(0, 180, count))
        colours = random.choice(palette, count) * random.uniform(0.85, 1.15, (count, 1))
        boxes = zip(
            random.uniform(0, side, (count, 2)).tolist(), sides.tolist(), angles.tolist(), strict=True
        )
        for number, (box, colour) in enumerate(zip(boxes, colours.tolist(), strict=True)):
            if number % 4:
                cv2.fillConvexPoly(picture, cv2.boxPoints(box).astype(np.int32), colour)
            else:
                cv2.ellipse(picture, box, colour, -1)

    def _print(self, picture: Image, radius: float) -> None:
        """A slanting sheet of black on white, as labels, keyboards and markers are."""
        random, side = self._random, len(picture)
        cell = radius * math.exp(random.uniform(*np.log(PRINT_CELLS)))
        columns, rows = 3 + (random.uniform(0.3, 1.2, 2) * side / cell).astype(int)
        is_inked = cv2.blur(random.random((rows, columns)), (2, 2)) < random.uniform(0.4, 0.6)
        paper = random.uniform(130, 255) * np.exp(random.normal(0, 0.03, 3))
        sheet = cv2.convertScaleAbs(np.where(is_inked[..., None], random.uniform(0.05, 0.25), 1) * paper)
        linear = turn(random.uniform(0, 360)) * (1, random.uniform(0.5, 1)) @ turn(random.uniform(0, 360))
        pose = about(linear * cell, np.array([columns, rows]) / 2, random.uniform(0, side, 2))
        cv2.warpAffine(sheet, pose, (side, side), picture, cv2.INTER_NEAREST, cv2.BORDER_TRANSPARENT)


def window_reach(radius: float) -> int:
    """Pixels from an instance's centre to the sides of the square in which it is drawn."""
    return int(1.1 * radius) + 4
