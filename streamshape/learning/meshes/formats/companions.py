"""The files that a mesh names: its materials and textures."""

import io
import os
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

import PIL.Image


class Companions:
    """trimesh's resolver. It gives only what is in the mesh's own folder, and remembers what wasn't."""

    def __init__(self, mesh: Path) -> None:
        self.given: dict[str, bytes] = {}
        self.missing: list[str] = []
        self._folder = mesh.parent.resolve()

    def find(self, name: str, beside: Path | None = None) -> Path | None:
        # Names often hold the path on their author's machine, in its own case and slashes.
        for spelling in (name, unquote(name)):
            parts = [part for part in PureWindowsPath(spelling).parts if part != "."]
            for home in (beside or self._folder, self._folder):
                for skipped in range(len(parts)):
                    found = _descend(home, parts[skipped:])
                    if found and found.resolve().is_relative_to(self._folder) and found.is_file():
                        return found
        return None

    def require(self, name: str, beside: Path | None = None) -> Path | None:
        if (path := self.find(name, beside)) is None:
            self.missing.append(name)
        return path

    def alias(self, name: str, beside: Path) -> str:
        """A plain name under which to give a picture that a file in `beside` names."""
        alias = f"picture{len(self.given)}"
        self.given[alias] = self._picture(name, beside)
        return alias

    def get(self, name: str) -> bytes:
        return self.given[name] if name in self.given else self._picture(name, None)

    def __getitem__(self, name: str) -> Any:
        """A GLB file asks this way for buffers too."""
        if name in self.given:
            return self.given[name]
        return path.read_bytes() if (path := self.require(name)) else b""

    def _picture(self, name: str, beside: Path | None) -> bytes:
        if (path := self.require(name, beside)) is None:
            return b""
        content = path.read_bytes()
        try:
            PIL.Image.open(io.BytesIO(content))
        except (OSError, PIL.Image.DecompressionBombError):
            self.missing.append(name)
        return content


def _descend(folder: Path, parts: list[str]) -> Path | None:
    """Only by names that each folder lists, so no path leads up, to a drive or to another machine."""
    for part in parts:
        names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208
        matches = [name for name in names if name.casefold() == part.casefold()]
        if not matches:
            return None
        folder = folder / (part if part in matches else matches[0])
    return folder
