"""A sheet of what a model learned: its examples, its shapes with their landmarks, and its phases."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from streamshape.arrays import Array, Image, Points
from streamshape.display.lettering import Colour, paste, tag
from streamshape.display.overlay import DARK, LIGHT, TRACK_COLOURS, draw_rings
from streamshape.model.landmarks import Shape, View
from streamshape.model.types import ORIENTATIONS, Model, Phase, TaughtExample

TILE = 320  # pixels a side
COLUMNS = 6
CAPTION = 20  # pixels high
MOST_PROBES = 63  # of a phase: the first six depths of its first tree
MOST_TILES = 36  # of one kind
GREEN, YELLOW, BLUE, PINK = TRACK_COLOURS[:4]
GREY: Colour = (110, 105, 100)


def anatomy_sheet(model: Model) -> Image:
    widest = max((phase.aperture for phase in model.phases), default=1)
    sections = {
        f"{model.label}: the contour of each example": [_example_tile(e) for e in _some(model.examples)],
        "Each shape's landmarks, with their arms (yellow), spread (blue) and pairs (grey)": [
            _shape_tile(shape, model.views[shape.view]) for shape in _some(model.shapes)
        ],
        "Each phase's probes about an upright edge: strokes read edges, dots read colour": [
            _phase_tile(f"phase {number}", phase, widest) for number, phase in enumerate(model.phases, 1)
        ],
    }
    rows = []
    for title, tiles in filter(lambda section: section[1], sections.items()):
        heading = np.full((2 * CAPTION, COLUMNS * TILE, 3), DARK, np.uint8)
        paste(heading, tag(title, 3 * CAPTION // 2, DARK, LIGHT), 0, CAPTION / 2)
        tiles += [_blank("")] * (-len(tiles) % COLUMNS)
        rows += [heading, *(np.hstack(tiles[at : at + COLUMNS]) for at in range(0, len(tiles), COLUMNS))]
    return np.vstack(rows)


def _some(things: list[Any]) -> list[Any]:
    """Spread over them all, as a mesh has many views."""
    return [
        things[n] for n in np.linspace(0, len(things) - 1, min(len(things), MOST_TILES)).round().astype(int)
    ]


def _example_tile(example: TaughtExample) -> Image:
    tile = _blank(f"view {example.view}: {Path(example.source).name}")
    corners = np.concatenate(example.rings)
    extent = np.ptp(corners, axis=0)
    zoom = 0.8 * TILE / extent.max()
    draw_rings(
        tile, [(ring - corners.min(0) - extent / 2) * zoom + TILE / 2 for ring in example.rings], GREEN
    )
    return tile


def _shape_tile(shape: Shape, view: View) -> Image:
    zoom = TILE / max(shape.size_wh)
    shift = TILE / 2 - zoom * shape.centre
    tile = cv2.warpAffine(
        shape.picture // 2, np.column_stack([np.eye(2) * zoom, shift]), (TILE, TILE), borderValue=DARK
    )
    landmarks = shape.landmarks * zoom + shift
    _strokes(tile, landmarks[view.pairs], GREY)
    draw_rings(tile, [ring * zoom + shift for ring in shape.rings], GREEN, zoom=0.7)
    arms = shape.arms[shape.arms[..., 3] > 0]
    _strokes(tile, _ticks(arms[:, :2] * zoom + shift, arms[:, 2], zoom), YELLOW)
    for centre, axes in zip(
        landmarks.round().astype(int).tolist(),
        (np.sqrt(view.spread) * zoom).round().astype(int).tolist(),
        strict=True,
    ):
        cv2.ellipse(tile, centre, axes, 0, 0, 360, BLUE, 1, cv2.LINE_AA)
        cv2.circle(tile, centre, 2, LIGHT, cv2.FILLED, cv2.LINE_AA)
    paste(tile, tag(f"view {shape.view}: {len(landmarks)} landmarks", CAPTION, DARK, LIGHT), 0, TILE)
    return tile


def _phase_tile(name: str, phase: Phase, widest: float) -> Image:
    tile = _blank(f"{name}: aperture {phase.aperture:.0f} px")
    zoom = 0.42 * TILE / widest
    cv2.circle(tile, (TILE // 2, TILE // 2), round(phase.aperture * zoom), GREY, 1, cv2.LINE_AA)
    probes = phase.probes[phase.children >= 0][:MOST_PROBES]
    places, reads_edges = probes[:, :2] * zoom + TILE / 2, probes[:, 2] % 16 < ORIENTATIONS
    _strokes(tile, _ticks(places[reads_edges], probes[reads_edges, 2] % 16 * np.pi / ORIENTATIONS, 6), YELLOW)
    for place in places[~reads_edges].round().astype(int).tolist():
        cv2.circle(tile, place, 3, PINK, cv2.FILLED, cv2.LINE_AA)
    _strokes(tile, _ticks(np.full((1, 2), TILE / 2), np.zeros(1), 10), LIGHT)
    return tile


def _blank(caption: str) -> Image:
    tile = np.full((TILE, TILE, 3), DARK, np.uint8)
    paste(tile, tag(caption, CAPTION, DARK, LIGHT), 0, TILE)
    return tile


def _ticks(centres: Points, normals: Array, half_length: float) -> Array:
    along = np.column_stack([-np.sin(normals), np.cos(normals)]) * half_length
    return np.stack([centres - along, centres + along], axis=1)


def _strokes(tile: Image, ends: Array, colour: Colour) -> None:
    cv2.polylines(tile, list((ends * 16).astype(np.int32)), False, colour, 1, cv2.LINE_AA, 4)
