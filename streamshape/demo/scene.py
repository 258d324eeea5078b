"""A canteen's two belts, which carry mugs among other things past a cluttered wall."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from streamshape.arrays import Image
from streamshape.demo.sprites import Colour, Sprite, shadow, turned

WIDTH, HEIGHT = 800, 480
FPS = 30
SHELF_Y, COUNTER_Y = 132, 300
CREAM: Colour = (218, 232, 240)
BRASS: Colour = (70, 170, 215)
BOOK_COLOURS = ((70, 70, 160), (120, 90, 50), (70, 160, 205), (95, 125, 70), (190, 205, 215), (70, 55, 60))
SLAT_SPACING = 40  # pixels
GATE = (520, 150, 520, HEIGHT - 6)  # a line across both belts, away from where the mugs pass each other


@dataclass(frozen=True)
class Belt:
    top: int
    bottom: int
    speed: int  # pixels a frame, to the right
    length: int  # pixels until it repeats
    things: dict[str, int]  # and the x where each starts


BELTS = (
    Belt(304, 366, -2, 1320, {"bottle": 90, "vase": 330, "red mug": 590, "tin": 850, "apple": 1100}),
    Belt(392, 468, 3, 1680, {"blue mug": 190, "orange": 480, "bowl": 740, "green mug": 1120, "jar": 1420}),
)


class DemoScene:
    def __init__(self) -> None:
        self.sprites = _make_things()
        self._shadows = {
            name: shadow(int(thing.cover[thing.foot[1] - 12].sum())) for name, thing in self.sprites.items()
        }
        self._room = _paint_room(self.sprites)

    def placed(self, number: int) -> Iterator[tuple[str, int, int]]:
        """What stands where in this frame, from back to front."""
        for belt in BELTS:
            beyond = (belt.length - WIDTH) // 2
            for name, start in belt.things.items():
                x = (start + beyond + belt.speed * number) % belt.length - beyond
                yield name, x, (belt.top + belt.bottom) // 2

    def frame(self, number: int) -> Image:
        picture = self._room.copy()
        for belt in BELTS:
            for x in range(
                belt.speed * number % SLAT_SPACING - SLAT_SPACING, WIDTH + SLAT_SPACING, SLAT_SPACING
            ):
                spread = (x - WIDTH // 2) // 25
                cv2.line(picture, (x, belt.top), (x + spread, belt.bottom), (128, 124, 120), 1, cv2.LINE_AA)
        for name, x, y in self.placed(number):
            self._shadows[name].paste(picture, x, y)
            self.sprites[name].paste(picture, x, y)
        return picture


def _make_things() -> dict[str, Sprite]:
    def ball(radius: float, colour: Colour) -> Sprite:
        turns = np.linspace(0.35, np.pi - 0.1, 24)
        return turned([(radius * (np.cos(0.35) - np.cos(t)), radius * np.sin(t)) for t in turns], colour)

    return {
        "blue mug": turned(
            [(0, 47), (12, 53), (70, 56), (128, 58)],
            (165, 105, 35),
            bands=[(26, 34, CREAM), (40, 43, CREAM), (124, 128, CREAM)],
            handle=[(102, 46), (108, 80), (80, 102), (44, 92), (28, 44)],
            hollow=True,
        ),
        "red mug": turned(
            [(0, 41), (8, 45), (50, 47), (108, 45)],
            (55, 65, 215),
            bands=[(48, 66, BRASS)],
            handle=[(88, 36), (90, 68), (62, 84), (28, 72), (24, 36)],
            hollow=True,
        ).mirrored(),
        "green mug": turned(
            [(0, 43), (8, 48), (142, 57)],
            (95, 165, 70),
            bands=[(0, 22, (50, 80, 35)), (108, 114, CREAM)],
            handle=[(116, 46), (120, 78), (92, 100), (52, 86), (34, 42)],
            hollow=True,
        ),
        "bottle": turned(
            [(0, 26), (6, 29), (98, 29), (130, 11), (176, 10)],
            (60, 115, 45),
            [(30, 80, CREAM), (160, 176, BRASS)],
        ),
        "vase": turned(
            [(0, 20), (45, 42), (100, 14), (132, 22)], (60, 185, 235), [(38, 52, (70, 60, 50))], hollow=True
        ),
        "tin": turned([(0, 33), (58, 33)], (200, 196, 190), [(7, 50, (130, 140, 30)), (22, 36, CREAM)]),
        "jar": turned(
            [(0, 30), (10, 38), (56, 38), (68, 28), (82, 29)],
            (40, 120, 215),
            [(20, 46, CREAM), (68, 82, (60, 55, 50))],
        ),
        "bowl": turned(
            [(0, 24), (18, 50), (50, 66)], (200, 215, 150), [(38, 43, (120, 80, 40))], hollow=True
        ),
        "pot": turned([(0, 20), (38, 27), (39, 30), (48, 30)], (75, 115, 195), hollow=True),
        "orange": ball(33, (25, 140, 250)),
        "apple": ball(29, (60, 195, 140)),
    }


def _paint_room(things: dict[str, Sprite]) -> Image:
    random = np.random.default_rng(3)
    room = np.full((HEIGHT, WIDTH, 3), (196, 204, 206), np.uint8)
    for row, y in enumerate(range(-12, COUNTER_Y, 32)):
        for x in range(-32 * (row % 2), WIDTH, 64):
            glaze = np.array([226, 233, 232]) + random.normal(0, 3)
            cv2.rectangle(room, (x + 1, y + 1), (x + 62, y + 30), glaze.tolist(), cv2.FILLED)
    below_shelf = 1 - 0.35 * np.exp(-np.arange(70) / 16)
    room[SHELF_Y + 12 : SHELF_Y + 82] = room[SHELF_Y + 12 : SHELF_Y + 82] * below_shelf[:, None, None]
    for top, bottom in ((SHELF_Y - 8, SHELF_Y + 12), (COUNTER_Y - 8, HEIGHT)):
        grain = cv2.resize(random.normal(1, 0.06, (bottom - top, 10)), (WIDTH, bottom - top))
        room[top:bottom] = grain[..., None] * (95, 140, 185)
    for belt in BELTS:
        room[belt.top : belt.bottom] = (158, 153, 148)
        room[belt.bottom : belt.bottom + 5] = (96, 92, 90)
    _shelve_books(room, 18, 215, random)
    _shelve_books(room, 520, 690, random)
    for name, x in (("jar", 275), ("bowl", 420), ("pot", 748)):
        things[name].paste(room, x, SHELF_Y - 2)
    _grow_plant(room, (748, SHELF_Y - 48), random)
    _hang_utensils(room)
    down, across = np.ogrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
    light = 1 - 0.1 * ((across + 0.3) ** 2 + down**2)
    return (room * light[..., None] + random.normal(0, 1.5, room.shape)).clip(0, 255).astype(np.uint8)


def _shelve_books(room: Image, left: int, right: int, random: np.random.Generator) -> None:
    while left < right:
        width, top = int(random.integers(12, 27)), SHELF_Y - int(random.integers(68, 112))
        spine = room[top:SHELF_Y, left : left + width]
        spine[:] = BOOK_COLOURS[random.integers(len(BOOK_COLOURS))]
        spine[8:11] = spine[-14:-12] = BRASS
        spine[20 : random.integers(32, 52), 4:-4] = CREAM
        spine[:] = spine * (0.6 + 0.4 * np.sin(np.linspace(0.6, 3, width)))[:, None]
        left += width


def _grow_plant(room: Image, root: tuple[int, int], random: np.random.Generator) -> None:
    for _ in range(30):
        angle, reach = random.uniform(-190, 10), random.uniform(20, 62)
        tip = np.rint(root + reach * np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])).astype(
            int
        )
        green = (np.array([60, 135, 55]) * random.uniform(0.65, 1.25)).tolist()
        cv2.line(room, root, tip.tolist(), (45, 95, 45), 1, cv2.LINE_AA)
        cv2.ellipse(
            room, tip.tolist(), (15, 6), angle + random.normal(0, 25), 0, 360, green, cv2.FILLED, cv2.LINE_AA
        )


def _hang_utensils(room: Image) -> None:
    rail, steel, wood = SHELF_Y + 34, (112, 106, 102), (80, 135, 185)
    cv2.line(room, (150, rail), (470, rail), steel, 3, cv2.LINE_AA)
    for x, length, half_axes, colour, filled in (
        (180, 74, (12, 19), wood, True),
        (228, 80, (19, 15), steel, True),
        (282, 72, (15, 30), steel, False),
        (282, 72, (6, 30), steel, False),
        (440, 68, (10, 22), wood, True),
        (372, 76, (34, 34), (62, 58, 58), True),
    ):
        cv2.line(room, (x, rail), (x, rail + length - half_axes[1]), colour, 5, cv2.LINE_AA)
        cv2.ellipse(room, (x, rail + length), half_axes, 0, 0, 360, colour, -1 if filled else 1, cv2.LINE_AA)
