"""What a training folder holds at one moment, read as `train` reads it."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from streamshape.arrays import Image, Points
from streamshape.errors import InputError, StreamshapeError
from streamshape.geometry.polygons import trace_rings
from streamshape.labels.dataset import Dataset, read_dataset
from streamshape.learning.examples.folders import DRAWING_SUFFIXES, background_files, read_drawing
from streamshape.learning.examples.photos import Marks
from streamshape.media.pictures import PICTURE_SUFFIXES, list_files, read_picture
from streamshape.media.sources import printable

TAUGHT_SUFFIXES = DRAWING_SUFFIXES | {".json", ".txt", ".yaml", ".yml"}


@dataclass(frozen=True)
class Card:
    """One example on the page."""

    path: str  # by which the page asks for it
    name: str
    version: str  # changes with its files
    remark: str = ""

    @classmethod
    def of(cls, file: Path, path: str, labels: Path | None = None, remark: str = "") -> Card:
        return cls(path, printable(file.name), " ".join(map(stamp_of, (file, labels or file))), remark)


def stamp_of(file: Path) -> str:
    """Changes when the file does; empty if there is none."""
    with suppress(OSError):
        status = file.stat()
        return f"{status.st_mtime_ns}:{status.st_size}"
    return ""


def taught_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        return []
    return sorted({*list_files(folder, TAUGHT_SUFFIXES, nested=True), *background_files(folder)})


def fingerprint_of(folder: Path) -> str:
    """Changes when anything that training reads is added, changed or removed, and changes back with it."""
    stamps = [(file.relative_to(folder).as_posix(), stamp_of(file)) for file in taught_files(folder)]
    return hashlib.sha256(ascii(stamps).encode()).hexdigest()


class Contents:
    def __init__(self, folder: Path, label: str, fingerprint: str) -> None:
        self.fingerprint = fingerprint
        self.problem = ""  # why training would refuse the folder
        self._folder = folder
        dataset, self._class = Dataset(folder, [], [], []), None
        try:
            if folder.is_dir():
                dataset = read_dataset(folder)
                self._class = dataset.choose_class(label)
        except StreamshapeError as error:
            self.problem = str(error)
        self._photos = {photo.path: photo for photo in dataset.photos}
        pictures = {*self._photos, *dataset.unlabelled}
        self.has_photos_at_top = any(path.parent == folder for path in pictures)
        files = [*self._files("", DRAWING_SUFFIXES), *self._files("drawings", DRAWING_SUFFIXES)]
        self._drawings = [path for path in files if path not in pictures]
        self.examples = [self._card(path) for path in (*self._photos, *self._drawings)]
        self.examples += [self._card(path, "no mask or labels") for path in dataset.unlabelled]
        self.clutter = [self._card(path) for path in self._files("backgrounds", PICTURE_SUFFIXES)]

    def find(self, name: str) -> Path:
        """Only what the page lists can be named, so no name leads out of the folder."""
        if not any(card.path == name for card in (*self.examples, *self.clutter)):
            raise InputError(f"{name} is no longer in {self._folder}.")
        return self._folder / name

    def files_of(self, path: Path) -> list[Path]:
        """The picture, and its file of labels unless that serves other photos too."""
        labels = self._photos[path].label_file if path in self._photos else path
        is_shared = sum(photo.label_file == labels for photo in self._photos.values()) > 1
        return [path] if is_shared or labels == path else [path, labels]

    def outlined(self, path: Path) -> tuple[Image, list[Points]]:
        """The picture, and the rings that training will take from it."""
        if path in self._drawings:
            example = read_drawing(path)
            return example.picture, example.rings
        if path not in self._photos:
            return read_picture(path), []
        picture = self._photos[path].read()
        objects = Marks.of(self._photos[path], self._class, picture).objects(str(path), picture, [])
        return picture, [ring for mask, _ in objects for ring in trace_rings(mask)]

    def _card(self, path: Path, remark: str = "") -> Card:
        labels = self._photos[path].label_file if path in self._photos else None
        return Card.of(path, path.relative_to(self._folder).as_posix(), labels, remark)

    def _files(self, part: str, suffixes: frozenset[str]) -> list[Path]:
        return list_files(self._folder / part, suffixes) if (self._folder / part).is_dir() else []
