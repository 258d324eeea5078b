"""Masks as pictures: 0/1, 0/255, soft, inverted, coloured, palette or alpha."""

import csv
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from streamshape.arrays import Array, Mask
from streamshape.errors import InputError
from streamshape.geometry.morphology import border_of, bounds, grown, pieces
from streamshape.labels.photo import INSTANCE_GAP, Photo, Region, SizeWH, read_label_lines, reading
from streamshape.media.pictures import open_upright

CLASS_TABLE = "_classes.csv"  # Roboflow's, beside its masks
MOST_CLASSES = 64  # more values than this are the shades of a soft mask
VOID = 255  # the palette index of the unlabelled band round an object, as in Pascal VOC
LEAST_INSTANCE = 0.05  # share of the largest one's area; anything smaller and apart is a slip of the brush


def masked_photo(picture: Path, mask_file: Path) -> Photo:
    if (table := mask_file.with_name(CLASS_TABLE)).is_file():
        return _tabled_photo(picture, mask_file, _tabled_classes(table))
    codes, classes = _decode(open_upright(mask_file))
    regions = [Region(name, partial(_draw_class, mask_file, name), "mask") for name in classes]
    return Photo(picture, mask_file, regions, (codes.shape[1], codes.shape[0]))


def read_mask(path: Path) -> Mask:
    """Everything that a mask file marks, of any class."""
    codes, classes = _decode(open_upright(path))
    return np.isin(codes, list(classes.values()))


def mask_from_array(values: Array, name: str) -> Mask:
    values = np.asarray(values)
    if values.dtype.kind not in "buif" or values.ndim not in (2, 3) or not values.size:
        raise InputError(
            f"{name} must be a height x width array of numbers, not {values.dtype} {values.shape}"
        )
    if values.ndim == 3:
        has_alpha = values.shape[2] == 4 and values[..., 3].min() < values[..., 3].max()
        values = values[..., 3] if has_alpha else values[..., :3].max(2)
    codes, classes = _from_levels(np.nan_to_num(values), exact=values.dtype.kind != "f")
    if len(classes) > 1:
        raise InputError(f"{name} has several classes ({', '.join(map(str, classes))}); pass `mask == value`")
    return np.isin(codes, list(classes.values()))


def split_instances(mask: Mask, gap: float = INSTANCE_GAP) -> list[Mask]:
    """The objects in a mask that doesn't tell them apart, largest first."""
    if not mask.any():
        return []
    window = bounds(mask)
    stats = pieces(mask[window])[1][1:]
    if len(stats) == 1:
        return [mask]
    groups, _ = pieces(grown(mask[window], gap / 2 * stats[stats[:, 4].argmax(), 2:4].max() + 1))
    areas = np.bincount(groups[mask[window]])
    instances = []
    for group in np.argsort(-areas, kind="stable")[: (areas > LEAST_INSTANCE * areas.max()).sum()]:
        instances.append(np.zeros_like(mask))
        instances[-1][window] = mask[window] & (groups == group)
    return instances


def _tabled_classes(table: Path) -> dict[int, str]:
    classes = {}
    for number, row in enumerate(csv.reader(read_label_lines(table), skipinitialspace=True), 1):
        if row and row[0].strip()[:1].isdecimal():  # and so not the heading
            with reading(f"{table}, line {number}", "as a pixel value, a comma and a class"):
                classes[int(row[0])] = row[1].strip()
    if not classes:
        raise InputError(f"{table}: it lists no class; write lines such as `1, bracket`, or remove it")
    return classes


def _tabled_photo(picture: Path, mask_file: Path, classes: dict[int, str]) -> Photo:
    """Roboflow paints one polygon for each object, so pieces are never parts of one."""
    codes = _values(mask_file)
    regions = [
        Region(classes.get(value, str(value)), partial(_draw_value, mask_file, value), "mask", gap=0)
        for value in np.unique(codes).tolist()
        if value
    ]
    # Its exports keep photos of nothing, so the table stands as their label, and the mask isn't a blank one.
    label_file = mask_file if regions else mask_file.with_name(CLASS_TABLE)
    return Photo(picture, label_file, regions, (codes.shape[1], codes.shape[0]))


def _values(path: Path) -> Array:
    return np.atleast_3d(np.asarray(open_upright(path)))[..., 0]


def _draw_value(path: Path, value: int, _: SizeWH) -> Mask:
    return _values(path) == value


def _draw_class(path: Path, name: str | None, _: SizeWH) -> Mask:
    codes, classes = _decode(open_upright(path))
    return codes == classes[name]


def _decode(picture: PIL.Image.Image) -> tuple[Array, dict[str | None, int]]:
    """A code for each pixel, and the code of each class."""
    if picture.mode == "P" and (indexed := _from_palette(picture)):
        return indexed
    if picture.has_transparency_data:
        alpha = np.asarray(picture.convert("RGBA").getchannel("A"))
        if alpha.min() < alpha.max():
            return _from_levels(alpha, exact=False)
    exact = picture.format != "JPEG" and picture.mode != "F"
    if picture.mode in ("1", "L", "F") or picture.mode.startswith("I"):
        return _from_levels(np.asarray(picture), exact)
    red, green, blue = cv2.split(np.asarray(picture.convert("RGB")))
    brightest = np.maximum(np.maximum(red, green), blue)
    if exact and not (np.array_equal(red, green) and np.array_equal(red, blue)):
        codes = red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue.astype(np.int32)
        colours = _flat_values(codes)
        if len(colours) > 1:
            colours.remove(_ground(codes, darkest=colours[0]))
            return codes, {f"{colour:06x}" if len(colours) > 1 else None: colour for colour in colours}
    return _from_levels(brightest, exact)


def _from_palette(picture: PIL.Image.Image) -> tuple[Array, dict[str | None, int]] | None:
    """Classes by index, or None if the palette only stores shades."""
    codes = np.asarray(picture)
    used = [index for index, count in enumerate(picture.histogram()) if count]
    swatch = picture.crop((0, 0, len(used), 1))
    swatch.putdata(used)
    colours = np.asarray(swatch.convert("RGBA"), int)[0]
    is_grey = not np.ptp(colours[:, :3], axis=1).any() and len(np.unique(colours, axis=0)) > 1
    if is_grey or not _flat_values(codes):
        return None
    ground = _ground(codes, darkest=used[((colours[:, :3].sum(1) + 1) * colours[:, 3]).argmin()])
    indices = [index for index in used if index != ground]
    if indices == [VOID]:
        return codes, {None: VOID}
    return codes, {str(index): index for index in indices if index != VOID}


def _from_levels(levels: Array, exact: bool) -> tuple[Array, dict[str | None, int]]:
    values = _flat_values(levels) if exact and levels.dtype != bool else []
    if len(values) > 2:
        return levels, {str(value): value for value in values[1:]}
    low, high = float(levels.min()), float(levels.max())
    marked = levels > (low + high) / 2 if low < high else levels > 0
    if low < high and _ground(marked, darkest=0):
        marked = ~marked
    return marked, {None: 1} if marked.any() else {}


def _ground(codes: Array, darkest: int) -> int:
    """The code of the background: the darkest, unless another lines the border as no usable object does."""
    values, counts = np.unique(border_of(codes), return_counts=True)
    return int(values[counts.argmax()]) if counts.max() > 0.9 * counts.sum() else darkest


def _flat_values(codes: Array) -> list[int]:
    """The values, ascending; or none if they are the shades along a soft edge."""
    if codes.dtype == np.uint8:
        values = np.flatnonzero(cv2.calcHist([codes], [0], None, [256], [0, 256]).ravel())
    else:
        values = np.unique(codes[np.diff(codes, prepend=codes[:, :1] + 1) != 0])
    if len(values) > MOST_CLASSES:
        return []
    if len(values) > 2:
        middle = codes[1:-1, 1:-1]
        flat = (middle == codes[:-2, 1:-1]) & (middle == codes[2:, 1:-1])
        flat &= (middle == codes[1:-1, :-2]) & (middle == codes[1:-1, 2:])
        shades = sum((flat & (same := middle == value)).sum() < 0.2 * same.sum() for value in values)
        if shades >= len(values) / 2 or shades > 2:
            return []
    return values.tolist()
