"""What has been taught so far, kept as an ordinary training folder."""

from __future__ import annotations

import tempfile
import threading
from itertools import count
from pathlib import Path

import numpy as np

from streamshape.arrays import Image, Mask
from streamshape.atomic import replacing
from streamshape.display.saver import file_stem
from streamshape.errors import InputError
from streamshape.learning.examples.folders import DRAWING_SUFFIXES, read_drawing
from streamshape.media.pictures import list_files, write_picture
from streamshape.teach.contents import TAUGHT_SUFFIXES, Card, Contents, fingerprint_of
from streamshape.teach.thumbnails import thumbnail_of

LEAST_MASK_PIXELS = 64
BIN = ".removed"  # hidden, so training passes it over


class Lesson:
    """The folder is the only record, so a reload, a restart or a file copied in by hand changes nothing."""

    def __init__(self, folder: Path, label: str) -> None:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder}: this is a file; name a folder for the examples")
        self.folder, self.label = folder, label
        self._changing = threading.RLock()
        self._contents: Contents | None = None

    def contents(self) -> Contents:
        with self._changing:
            fingerprint = fingerprint_of(self.folder)
            if not self._contents or self._contents.fingerprint != fingerprint:
                self._contents = Contents(self.folder, self.label, fingerprint)
            return self._contents

    def add_photo(self, image: Image, mask: Mask) -> None:
        if mask.shape != image.shape[:2]:
            raise InputError("That mask belongs to another frame. Freeze one again.")
        if mask.sum() < LEAST_MASK_PIXELS:
            raise InputError("Nothing is marked yet. Paint over the object.")
        with self._changing:
            name = f"{self._free_stem('view')}.png"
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
        with self._changing:
            # Among labelled photos, it would be passed over as one that lacks its labels.
            home = self.folder / ("drawings" if self.contents().has_photos_at_top else "")
            with replacing(home / (self._free_stem(stem) + suffix)) as partial:
                partial.write_bytes(content)

    def add_clutter(self, patch: Image) -> None:
        with self._changing:
            write_picture(self.folder / "backgrounds" / f"{self._free_stem('clutter')}.png", patch)

    def thumbnail(self, name: str) -> Image:
        contents = self.contents()
        return thumbnail_of(*contents.outlined(contents.find(name)))

    def remove(self, name: str) -> None:
        """Move an example aside, with its labels, to a numbered folder of its own."""
        with self._changing:
            contents = self.contents()
            place = self.folder / BIN / str(max(self._places(), default=0) + 1)
            for file in contents.files_of(contents.find(name)):
                _move(file, place / file.relative_to(self.folder))

    def removed(self) -> list[Card]:
        """The latest first."""
        with self._changing:
            places = sorted(self._places().items(), reverse=True)
            held = [(number, list_files(place, TAUGHT_SUFFIXES, nested=True)) for number, place in places]
            return [Card.of(min(files, key=_is_labels), str(number)) for number, files in held if files]

    def restore(self, number: str) -> None:
        """Move a removed example back. If its name has been taken by hand, it gets another."""
        with self._changing:
            place = self._places().get(int(number)) if number.isdecimal() else None
            files = list_files(place, TAUGHT_SUFFIXES, nested=True) if place else []
            if not (place and files):
                raise InputError("That example is no longer among the removed ones.")
            targets = [self.folder / file.relative_to(place) for file in files]
            if any(target.exists() for target in targets):
                stem = self._free_stem(min(files, key=_is_labels).stem)
                targets = [target.with_stem(stem) for target in targets]
            for file, target in zip(files, targets, strict=True):
                _move(file, target)

    def _places(self) -> dict[int, Path]:
        return {int(place.name): place for place in (self.folder / BIN).glob("*") if place.name.isdecimal()}

    def _free_stem(self, stem: str) -> str:
        """Unused in the whole folder, even by a removed example, which may yet come back."""
        homes = [home for home in (self.folder, self.folder / BIN) if home.is_dir()]
        files = [file for home in homes for file in list_files(home, TAUGHT_SUFFIXES, nested=True)]
        taken = {file.stem.casefold() for file in files}
        stems = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        return next(stem for stem in stems if stem.casefold() not in taken)


def _is_labels(path: Path) -> bool:
    return path.suffix.lower() not in DRAWING_SUFFIXES or path.parent.name == "masks"


def _move(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    file.rename(target)
