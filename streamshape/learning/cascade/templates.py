"""Whitened templates: coarse ones at every turn for the search, and a fine one for each fitted crop."""

import math
from dataclasses import replace

import cv2
import numpy as np

from streamshape.arrays import Affine, Array
from streamshape.geometry.affine import about, compose, scale_of, transform, turn, zoom
from streamshape.geometry.morphology import lump_of
from streamshape.geometry.polygons import fill_rings
from streamshape.learning.cascade.whitening import Clutter
from streamshape.learning.examples.normalised import CROP_SIDE, PATCH_ZOOM
from streamshape.learning.shape.shapes import Form, affine_between
from streamshape.model.landmarks import CROP_CELL, CROP_MARGIN, Shape, Template, Templates
from streamshape.model.types import ORIENTATIONS, PAD
from streamshape.vision.features.probes import picture_probes
from streamshape.vision.proposal.regions import KEY_UNIT

CELLS_A_SIDE = 9.5  # of a square object
RENDER_CELL_PX = 7
TURN_STEP = 15.0  # degrees between templates
KEY_PROBES = 64
RENDERINGS = 15  # averaged for each template
FITTED_RENDERINGS = 30
DRAWING_RENDERINGS = 3  # times as many for several drawings, which share them
BLOB_BLUR_PX = 12.0
OWN_SHARE = 0.3  # of a drawing's template; the rest comes from the view's other drawings
ASPECTS = (0.8, 1.25)  # at which a view's mean shape is sought as well
LONG = 2.0  # an aspect: artists shorten what is longer, so that is sought a further step longer too
TILT_COST = 0.4  # clutter deviations, at the end of the expected range of turn
BACKDROPS = (90, 230, 150)  # grey levels, so that no part of the outline vanishes in all renderings


def search_templates(
    views: list[list[Form]],
    clutter: Clutter,
    rotation: float,
    mirror: bool,
    least_share: float,
    random: np.random.Generator,
) -> Templates:
    forms = [(form, view) for view in views for form in view]
    guesses = [
        (
            number,
            about(
                turn(angle) @ np.diag([side * aspect**0.5, aspect**-0.5]) * CELLS_A_SIDE / CROP_SIDE,
                (np.array(form.size_wh) - 1) / 2,
                np.zeros(2),
            ),
            angle,
        )
        for number, (form, _) in enumerate(forms)
        for angle in _angles(rotation)
        for side in ((1, -1) if mirror else (1,))
        for aspect in (1, *(() if form.specimen else _other_aspects(form)))
    ]
    outlines = [
        transform(placement, np.concatenate(forms[number][0].rings)) for number, placement, _ in guesses
    ]
    boxes = np.array([[*outline.min(0), *outline.max(0)] for outline in outlines])
    columns, rows = (
        min(2 * math.ceil(np.abs(boxes[:, axis::2]).max() + 0.3) + 1, 2 * PAD + 1) for axis in (0, 1)
    )
    size_wh = columns * RENDER_CELL_PX, rows * RENDER_CELL_PX
    to_window = about(np.eye(2) * RENDER_CELL_PX, np.zeros(2), (np.array(size_wh) - 1) / 2)
    weights, biases, key_probes, key_weights = [], [], [], []
    for number, placement, angle in guesses:
        difference = _excess(
            *forms[number],
            compose(to_window, placement),
            size_wh,
            RENDER_CELL_PX,
            RENDERINGS,
            clutter,
            random,
        )
        tilt = TILT_COST * (angle / rotation) ** 2 if 0 < rotation < 180 else 0.0
        template, bias = clutter.template(difference)
        weights.append(template)
        biases.append(bias - tilt)
        probes, sparse = clutter.sparse_template(difference, KEY_PROBES)
        sparse = np.round(sparse * KEY_UNIT)
        key_probes.append(probes)
        key_weights.append([*sparse, round(-sparse @ clutter.mean[probes[:, 2]] - tilt * KEY_UNIT)])
    span = np.median([max(form.size_wh) - 2 * CROP_MARGIN for form, _ in forms]) * CELLS_A_SIDE / CROP_SIDE
    return Templates(
        weights=np.array(weights),
        biases=np.array(biases, np.float32),
        key_probes=np.array(key_probes, np.int64),
        key_weights=np.array(key_weights, np.int64).astype(np.int16),  # sums wrap, and come out right
        shapes=np.array([number for number, _, _ in guesses], np.int64),
        placements=np.array([placement for _, placement, _ in guesses]),
        boxes=boxes,
        span=float(span),
        least_share=least_share,
    )


def with_templates(
    shape: Shape, form: Form, view: list[Form], clutter: Clutter, random: np.random.Generator
) -> Shape:
    """The shape, with the templates that judge a crop once it is fitted."""
    differences = (
        _excess(form, view, np.eye(2, 3), form.size_wh, CROP_CELL, FITTED_RENDERINGS, clutter, random),
        _blob_excess(form, clutter, random),
    )
    fine, blob = (Template(*clutter.template(difference)) for difference in differences)
    return replace(shape, fine=fine, blob=blob)


def _blob_excess(form: Form, clutter: Clutter, random: np.random.Generator) -> Array:
    """For a featureless lump of the form's size and build, which many other things resemble."""
    mask = fill_rings(form.rings[:1], form.size_wh).astype(np.float32)
    patch = np.zeros((*mask.shape, 4), np.uint8)
    patch[..., 3] = 255 * lump_of(mask, BLOB_BLUR_PX)
    renderings = [
        _rendered_excess(
            patch, True, _jitter(form.size_wh, random), form.size_wh, CROP_CELL, BACKDROPS[1], clutter
        )
        for _ in range(RENDERINGS)
    ]
    excess = np.mean(renderings, axis=0)
    excess[..., ORIENTATIONS:] = 0
    return excess


def _jitter(size_wh: tuple[int, int], random: np.random.Generator) -> Affine:
    """About the error that a template must put up with."""
    centre = (np.array(size_wh) - 1) / 2
    linear = turn(random.normal(0, 3)) * np.exp(random.normal(0, 0.04, 2))
    return about(linear, centre, centre + random.normal(size=2))


def _other_aspects(mean: Form) -> list[float]:
    width, height = np.ptp(mean.rings[0], axis=0)
    is_long = height > LONG * width, width > LONG * height
    return [*ASPECTS, *(aspect**2 for aspect, wanted in zip(ASPECTS, is_long, strict=True) if wanted)]


def _angles(rotation: float) -> Array:
    count = max(round(2 * rotation / TURN_STEP), 1)
    count += rotation < 180 and count % 2 == 0  # so that upright is one of them
    return (np.arange(count) - count // 2) * 2 * rotation / count


def _excess(
    form: Form,
    view: list[Form],
    to_window: Affine,
    size_wh: tuple[int, int],
    cell: float,
    renderings: int,
    clutter: Clutter,
    random: np.random.Generator,
) -> Array:
    """By how much the probes of a window that holds the form exceed those of clutter, on average."""
    drawn = [other for other in view if other.specimen and other.specimen.example.is_drawing]
    shares = {id(other): (1 - OWN_SHARE * (form.specimen is not None)) / len(drawn) for other in drawn}
    shares[id(form)] = shares.get(id(form), 0) + 1 - sum(shares.values())
    total: Array = np.zeros(1, np.float32)
    for other in view:
        share = shares.get(id(other), 0)
        if other.specimen is None or share < 1e-6:
            continue
        placed = compose(to_window, affine_between(other.anchors, form.anchors))
        count = math.ceil(renderings * share * (DRAWING_RENDERINGS if len(drawn) > 1 else 1))
        for number in range(count):
            to_pixels = compose(compose(_jitter(size_wh, random), placed), zoom(1 / PATCH_ZOOM))
            backdrop = BACKDROPS[number % len(BACKDROPS)]
            total = total + share / count * _rendered_excess(
                other.specimen.patch,
                other.specimen.example.is_drawing,
                to_pixels,
                size_wh,
                cell,
                backdrop,
                clutter,
            )
    return total


def _rendered_excess(
    patch: Array,
    is_drawing: bool,
    to_pixels: Affine,
    size_wh: tuple[int, int],
    cell: float,
    backdrop: int,
    clutter: Clutter,
) -> Array:
    patch = cv2.blur(patch, (3, 3)) if scale_of(to_pixels) < 0.6 else patch
    placed = cv2.warpAffine(patch, to_pixels, size_wh)
    cover = placed[..., 3].astype(np.float32) / 255
    picture = cv2.blendLinear(
        np.ascontiguousarray(placed[..., :3]),
        np.full((*cover.shape, 3), backdrop, np.uint8),
        cover,
        1 - cover,
    )
    probes = picture_probes(picture, cell)
    covered = cv2.resize(cover, probes.shape[1::-1], interpolation=cv2.INTER_AREA)[..., None]
    if not is_drawing:
        # A photo shows where the object is bare; a drawing merely leaves texture out.
        probes[..., :ORIENTATIONS] -= clutter.mean[:ORIENTATIONS] * covered
    if len(clutter.mean) > ORIENTATIONS:
        probes[..., ORIENTATIONS:] = (probes[..., ORIENTATIONS:] - clutter.mean[ORIENTATIONS:]) * covered
    return probes
