"""What has been taught so far, kept as an ordinary training folder."""

from __future__ import annotations

import tempfile
import threading
from itertools import count
from pathlib import Path

import numpy as np

from streamshape.arrays import Image, Mask
from streamshape.atomic import replacing
from streamshape.display.overlay import TRACK_COLOURS, draw_rings, rescaled
from streamshape.display.saver import file_stem
from streamshape.display.shot import fitted, resized
from streamshape.errors import InputError
from streamshape.geometry.polygons import trace_rings
from streamshape.labels.masks import read_mask
from streamshape.learning.examples.folders import DRAWING_SUFFIXES, read_drawing
from streamshape.media.pictures import PICTURE_SUFFIXES, list_files, read_picture, write_picture

LEAST_MASK_PIXELS = 64
THUMBNAIL_WH = (200, 200)
THUMBNAIL_MARGIN = 0.1  # share of the object's longer side
BIN = ".removed"  # hidden, so training passes it over


class Lesson:
    """The folder is the only record, so a reload, a restart or a file copied in by hand changes nothing."""

    def __init__(self, folder: Path) -> None:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder}: this is a file; name a folder for the examples")
        self.folder = folder
        self._naming = threading.Lock()

    def examples(self) -> list[Path]:
        return self._files("images") + self._drawings()

    def clutter(self) -> list[Path]:
        return self._files("backgrounds")

    def changed_at(self) -> float:
        """When an example or clutter was last added or removed."""
        paths = [*self.examples(), *self.clutter(), self.folder / BIN]
        return max((path.stat().st_mtime for path in paths if path.exists()), default=0.0)

    def add_photo(self, image: Image, mask: Mask) -> None:
        if mask.shape != image.shape[:2]:
            raise InputError("That mask belongs to another frame. Freeze one again.")
        if mask.sum() < LEAST_MASK_PIXELS:
            raise InputError("Nothing is marked yet. Paint over the object.")
        with self._naming:
            name = f"{self._free_stem('view', 'images', 'masks')}.png"
            # The mask goes first: a photo must never be found without one.
            write_picture(self.folder / "masks" / name, mask.astype(np.uint8) * 255)
            write_picture(self.folder / "images" / name, image)

    def add_drawing(self, name: str, content: bytes) -> None:
        """Keep the file as it came, if a shape can be read from it."""
        stem, suffix = file_stem(name), Path(name).suffix.lower()
        if suffix not in DRAWING_SUFFIXES:
            raise InputError(f"{name}: not a drawing; use PNG, JPEG, SVG or DXF")
        with tempfile.TemporaryDirectory() as scratch:
            trial = Path(scratch, stem + suffix)
            trial.write_bytes(content)
            try:
                read_drawing(trial)
            except InputError as error:
                raise InputError(str(error).replace(str(trial), name)) from None
        with self._naming, replacing(self.folder / (self._free_stem(stem, "") + suffix)) as partial:
            partial.write_bytes(content)

    def add_clutter(self, patch: Image) -> None:
        with self._naming:
            name = f"{self._free_stem('clutter', 'backgrounds')}.png"
            write_picture(self.folder / "backgrounds" / name, patch)

    def remove(self, name: str) -> None:
        """Move an example aside, where a slip of the mouse can be undone."""
        path = self._find(name)
        with self._naming:
            place = next(place for n in count(1) if not (place := self.folder / BIN / str(n)).exists())
            for file in [path, *self._masks_of(path)]:
                target = place / file.relative_to(self.folder)
                target.parent.mkdir(parents=True, exist_ok=True)
                file.rename(target)

    def thumbnail(self, name: str) -> Image:
        """The example with the outline that training will take from it."""
        path = self._find(name)
        if path in self._drawings():
            example = read_drawing(path)
            picture, rings = example.picture, example.rings
        else:
            picture = read_picture(path)
            rings = [ring for mask in self._masks_of(path) for ring in trace_rings(read_mask(mask))]
        if rings:
            corners = np.concatenate(rings)
            margin = THUMBNAIL_MARGIN * np.ptp(corners, axis=0).max()
            start, end = (corners.min(0) - margin).clip(0).astype(int), (corners.max(0) + margin).astype(int)
            picture = picture[start[1] : end[1] + 1, start[0] : end[0] + 1]
        thumbnail = resized(picture, fitted((picture.shape[1], picture.shape[0]), THUMBNAIL_WH)).copy()
        if rings:
            scale = thumbnail.shape[1] / picture.shape[1]
            draw_rings(thumbnail, [rescaled(ring - start, scale) for ring in rings], TRACK_COLOURS[0])
        return thumbnail

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def _find(self, name: str) -> Path:
        """Only what the page lists can be named, so no name leads out of the folder."""
        for path in self.examples() + self.clutter():
            if self.name_of(path) == name:
                return path
        raise InputError(f"{name} is no longer in {self.folder}.")

    def _drawings(self) -> list[Path]:
        return self._files("", DRAWING_SUFFIXES) + self._files("drawings", DRAWING_SUFFIXES)

    def _masks_of(self, path: Path) -> list[Path]:
        is_photo = path.parent == self.folder / "images"
        return [mask for mask in self._files("masks") if is_photo and mask.stem == path.stem]

    def _files(self, part: str, suffixes: frozenset[str] = PICTURE_SUFFIXES) -> list[Path]:
        return list_files(self.folder / part, suffixes) if (self.folder / part).is_dir() else []

    def _free_stem(self, stem: str, *parts: str) -> str:
        taken = {path.stem.casefold() for part in parts for path in (self.folder / part).glob("*")}
        stems = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        return next(stem for stem in stems if stem.casefold() not in taken)
