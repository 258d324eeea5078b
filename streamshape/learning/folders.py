"""A training folder, or pictures in memory, as examples."""

from pathlib import Path

import numpy as np

from streamshape.errors import InputError
from streamshape.frames import as_bgr
from streamshape.learning.drawings import find_contour
from streamshape.learning.example import TrainingSet, cut_example, reduced
from streamshape.pictures import colour_and_alpha, list_pictures, on_white, open_upright, read_picture
from streamshape.polygons import trace_rings


def read_training_set(source, masks=None, label=None, backgrounds=None) -> TrainingSet:
    examples, backgrounds = [], [reduced(as_bgr(picture)) for picture in backgrounds or []]
    if not isinstance(source, str | Path):
        for index, picture in enumerate(map(as_bgr, source)):
            rings = (
                find_contour(picture).rings if masks is None else trace_rings(np.asarray(masks[index]) > 0)
            )
            examples.append(cut_example(f"picture {index}", picture, rings, is_drawing=masks is None))
        return TrainingSet(label or "object", examples, backgrounds, [])
    folder = Path(source)
    for path in list_pictures(folder):
        picture, alpha = colour_and_alpha(open_upright(path))
        rings = find_contour(picture if alpha is None else on_white(picture, alpha), alpha).rings
        picture = picture if alpha is None else on_white(picture, alpha)
        examples.append(cut_example(str(path), picture, rings, is_drawing=True))
    if (folder / "images").is_dir():
        by_stem = {path.stem: path for path in list_pictures(folder / "masks")}
        for path in list_pictures(folder / "images"):
            rings = trace_rings(read_picture(by_stem[path.stem]).max(2) > 127)
            examples.append(cut_example(str(path), read_picture(path), rings, is_drawing=False))
    if (folder / "backgrounds").is_dir():
        backgrounds += [reduced(read_picture(path)) for path in list_pictures(folder / "backgrounds")]
    if not examples:
        raise InputError(f"{folder}: no drawings or images/ in it")
    return TrainingSet(label or folder.resolve().name, examples, backgrounds, [])
