"""The page's options for training, and the record of what a model was trained from."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from streamshape.atomic import replacing
from streamshape.errors import InputError
from streamshape.model.types import Model
from streamshape.teach.contents import fingerprint_of, taught_files


@dataclass(frozen=True)
class Choices:
    """Keywords of `train`."""

    rotation: float = 20.0  # degrees either way
    rigid: bool = False
    scale: tuple[float, float] | None = None  # shares of the taught size

    @classmethod
    def from_json(cls, text: str) -> Choices:
        try:
            return msgspec.json.decode(text, type=cls)
        except msgspec.DecodeError as error:
            raise InputError(f"Those are not options for training ({error}).") from None


@dataclass(frozen=True)
class Recipe:
    """What one training starts from."""

    choices: Choices
    fingerprint: str  # of the folder's examples; empty if they are not known


@dataclass(frozen=True)
class _Record:
    model: str  # the file's SHA-256
    fingerprint: str


def save_recipe(recipe: Recipe, model_file: Path) -> None:
    with replacing(_record_file(model_file)) as partial:
        partial.write_bytes(msgspec.json.encode(_Record(_checksum(model_file), recipe.fingerprint)))


def recipe_of(model: Model, model_file: Path, folder: Path) -> Recipe:
    """The model has its options. Its examples are as recorded, or else as the files' dates tell."""
    choices = Choices(model.options.rotation, model.options.rigid, model.options.scale)
    with suppress(OSError, msgspec.DecodeError):
        record = msgspec.json.decode(_record_file(model_file).read_bytes(), type=_Record)
        if record.model == _checksum(model_file):
            return Recipe(choices, record.fingerprint)
    is_current = all(file.stat().st_mtime <= model_file.stat().st_mtime for file in taught_files(folder))
    return Recipe(choices, fingerprint_of(folder) if is_current else "")


def _record_file(model_file: Path) -> Path:
    return model_file.with_name(f".{model_file.stem}.json")  # hidden, so training passes it over


def _checksum(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
