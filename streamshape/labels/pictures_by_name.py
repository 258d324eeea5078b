"""Finding the picture that a label file means, after the data set has been moved or rearranged."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from operator import eq
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

from streamshape.errors import InputError


def _key(name: str) -> str:
    # Windows ignores case, and macOS stores accents apart from their letters.
    return normalize("NFC", name).casefold()


def _shared(one: tuple[str, ...], other: tuple[str, ...]) -> int:
    """How many folders the two begin with."""
    return sum(takewhile(bool, map(eq, one, other)))


class PicturesByName:
    def __init__(self, paths: Iterable[Path]) -> None:
        self._by_stem = defaultdict(list)
        for path in paths:
            self._by_stem[_key(path.stem)].append(path)

    def beside(self, label_file: Path) -> Path | None:
        """The only picture with the same folder and stem."""
        found = [path for path in self._by_stem[_key(label_file.stem)] if path.parent == label_file.parent]
        return found[0] if len(found) == 1 else None

    def with_stem(self, stem: str, label_file: Path) -> Path | None:
        return self._nearest(self._by_stem[_key(stem)], label_file.parent.parts, label_file)

    def find(self, written: str, label_file: Path) -> Path | None:
        """The picture with this file name, whose folders agree best with those written."""
        named = PureWindowsPath(written)
        found = [path for path in self._by_stem[_key(named.stem)] if _key(path.name) == _key(named.name)]
        if not found and (outside := label_file.parent / named.as_posix()).is_file():
            return outside
        return self._nearest(found, named.parent.parts, label_file)

    @staticmethod
    def _nearest(found: list[Path], folders: tuple[str, ...], label_file: Path) -> Path | None:
        def closeness(path: Path) -> tuple[int, int, bool, bool]:
            return (
                _shared(path.parent.parts[::-1], folders[::-1]),
                _shared(path.parent.parts, label_file.parent.parts),
                path.parent.name in label_file.stem,  # instances_val.json goes with val/
                path.stem == label_file.stem,
            )

        ranked = sorted(found, key=closeness, reverse=True)
        if len(ranked) > 1 and closeness(ranked[0]) == closeness(ranked[1]):
            raise InputError(f"{label_file} could be for {ranked[0]} or {ranked[1]}; rename or remove one")
        return ranked[0] if ranked else None
