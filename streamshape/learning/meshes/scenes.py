"""Scenes of a solid at known poses, under any light, among hard clutter."""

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

BARE_CHANCE = 0.1
LITTER_CHANCE = 0.6  # of a ground that is strewn with bold shapes, as made things are, some of its colour
HIDDEN_CHANCE = 0.4
WARP = 0.35  # radii
RELIT_CHANCE = 0.4


class SceneMaker:
    def __init__(
        self, solid: Solid, options: TrainingOptions, backgrounds: list[Image], random: np.random.Generator
    ) -> None:
        self.renderer, self._options, self._random = Renderer(solid), options, random
        photos = clutter_photos()
        self._photos = [
            *photos,
            *map(halve, photos),
            *(backgrounds * (1 + len(photos) // max(len(backgrounds), 1))),
        ]
        rotations = rotations_round(solid, VIEWS)
        self._rotations = rotations[rotations[:, 2] @ np.array(solid.up or (0, 0, 0)) < BELOW_HORIZON]
        self._solid = solid
        self._tone = np.median(self.renderer.colours, axis=0)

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
        random, vertices = self._random, self._solid.unit_vertices
        warped = vertices + WARP * np.sin(vertices @ random.normal(0, 2.2, (3, 3)) + random.uniform(0, 7, 3))
        warped -= (warped.min(0) + warped.max(0)) / 2
        other = copy(self)
        other.renderer = Renderer(
            self._solid, (warped / np.linalg.norm(warped, axis=1).max()).astype(np.float32)
        )
        return other.scene(side, radius, radius, [pose], [corner]).picture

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
        picture = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.4, 1.1))
        crowd.picture = cv2.add(picture, random.integers(0, 5, picture.shape, np.uint8))
        return crowd

    def _paste(
        self, crowd: Crowd, radius: float, size: float, pose: Array, corner: Array, tone: Array
    ) -> float:
        random, side = self._random, 2 * window_reach(radius)
        light = random.normal((0, -0.6, -0.8), 0.5)
        view = self.renderer.render(pose, 2 * radius * pose[2, 3], 2 * side)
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
            return cv2.resize(cv2.resize(picture, (2, 2), interpolation=cv2.INTER_AREA), (side, side))
        gain = random.uniform(1, 2.5)
        picture = cv2.addWeighted(
            picture, gain, picture, 0, random.uniform(60, 150) - gain * picture[::4, ::4].mean()
        )
        if random.random() < LITTER_CHANCE:
            count, usual = int(random.uniform(1, 9) * (side / radius) ** 2), random.uniform(0, 180)
            palette = np.vstack(
                [
                    tone * random.uniform(0.6, 1.2, (2, 1)),
                    np.full((2, 3), random.uniform(5, 50)),
                    random.uniform(0, 255, (3, 3)),
                ]
            )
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
        return picture


def window_reach(radius: float) -> int:
    """Pixels from an instance's centre to the sides of the square in which it is drawn."""
    return int(1.1 * radius) + 4
