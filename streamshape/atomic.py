"""Files that appear whole or not at all."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streamshape.errors import KeptAsideError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The suffix stays last, because writers choose their format by it.
    partial = path.with_name(f".{path.stem}.{secrets.token_hex(4)}{path.suffix}")
    try:
        yield partial
        _put_in_place(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def keep_aside(partial: Path) -> Path:
    """Save what was written from removal, under a name that isn't hidden."""
    return partial.rename(partial.with_name(partial.name.lstrip(".")))


def _put_in_place(partial: Path, path: Path) -> None:
    try:
        partial.replace(path)
    except OSError as error:  # as on Windows, while a player has the old file open
        raise KeptAsideError(
            f"{path}: can't be replaced ({error.strerror}), so the new one is {keep_aside(partial)}; "
            "close any program that has the old one open"
        ) from None
