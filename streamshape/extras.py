"""Optional dependencies."""

from importlib import import_module
from typing import Any

from streamshape.errors import MissingExtraError


def import_extra(module: str, extra: str, needed_by: object) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise MissingExtraError(
            f'{needed_by} needs the {extra} extra; in the checkout, run: pip install ".[{extra}]"'
        ) from None
