"""Picture files, read upright whatever their format, depth or name."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import PIL.ExifTags
import PIL.Image
import PIL.ImageFile
import PIL.ImageOps

from streamshape.arrays import Array, Image
from streamshape.atomic import replacing
from streamshape.errors import InputError, MissingFileError
from streamshape.media.frames import MAX_PIXELS, as_bgr
from streamshape.media.levels import Levels

PICTURE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm"}
    | {".ppm", ".tif", ".tiff", ".webp"}
)
# Pillow would otherwise go by content alone, and hand a renamed PostScript file to Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "PPM", "TIFF", "JPEG2000", "AVIF")
_JPEG_END = b"\xff\xd9"
JPEG_QUALITY = 92


def read_picture(
    path: str | os.PathLike[str], embedded: bytes | None = None, levels: Levels | None = None
) -> Image:
    """Upright BGR, with transparent parts white. `embedded` is a picture taken from inside that file."""
    with _opened(Path(path), embedded) as opened:
        if opened.format in ("JPEG", "MPO") and opened.mode in ("RGB", "L") and opened.fp:
            # OpenCV decodes straight to BGR, and so sooner; but it would fill in a cut-off file.
            opened.fp.seek(0)
            content = opened.fp.read()
            decoded = (
                cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR)
                if content.endswith(_JPEG_END)
                else None
            )
            if decoded is not None:
                return decoded
        picture, alpha = colour_and_alpha(_upright(opened), levels)
    return picture if alpha is None else on_white(picture, alpha)


def open_upright(path: Path, embedded: bytes | None = None) -> PIL.Image.Image:
    """The decoded picture in its own mode, turned as its EXIF data says."""
    with _opened(path, embedded) as opened:
        return _upright(opened)


def _upright(picture: PIL.Image.Image) -> PIL.Image.Image:
    picture.load()
    PIL.ImageOps.exif_transpose(picture, in_place=True)
    return picture


@contextmanager
def _opened(path: Path, embedded: bytes | None) -> Iterator[PIL.ImageFile.ImageFile]:
    """The picture with only its header read. A failure to read the rest, in the block, names the file."""
    try:
        with path.open("rb") if embedded is None else io.BytesIO(embedded) as file:
            PIL.Image.init()
            picture = PIL.Image.open(file, formats=[name for name in _FORMATS if name in PIL.Image.OPEN])
            if picture.width * picture.height > MAX_PIXELS:
                raise PIL.Image.DecompressionBombError
            yield picture
    except FileNotFoundError:
        raise MissingFileError(f"{path}: no such file; check the path") from None
    except (PIL.Image.DecompressionBombError, PIL.Image.DecompressionBombWarning):
        raise InputError(f"{path}: past the limit of {MAX_PIXELS:,} pixels; reduce it") from None
    except PIL.UnidentifiedImageError:
        raise InputError(f"{path}: not a picture in a known format; save it as PNG or JPEG") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        if isinstance(error, OSError) and error.errno:
            raise InputError(f"{path}: can't be read ({error.strerror}); check the file") from None
        raise InputError(f"{path}: damaged or cut off ({error}); copy or save it again") from None


def is_plain(path: Path) -> bool:
    """Whether every program sees this picture as we do: an opaque, 8-bit JPEG or PNG, stored upright."""
    with PIL.Image.open(path) as picture:
        is_upright = picture.getexif().get(PIL.ExifTags.Base.Orientation, 1) == 1
        return (
            is_upright and picture.mode in ("RGB", "L") and path.suffix.lower() in (".jpg", ".jpeg", ".png")
        )


def colour_and_alpha(picture: PIL.Image.Image, levels: Levels | None = None) -> tuple[Image, Array | None]:
    """BGR, and the 8-bit opacity if any of the picture is transparent."""
    if picture.mode == "F":
        values = np.nan_to_num(np.asarray(picture))
        return as_bgr(cv2.convertScaleAbs(values, alpha=255 / max(float(values.max()), 1))), None
    if picture.mode.startswith("I"):
        return as_bgr(np.asarray(picture).clip(0, 65535).astype(np.uint16), levels=levels), None
    if picture.has_transparency_data:
        pixels = np.asarray(picture.convert("RGBA"))
        alpha = pixels[..., 3].copy()
        return as_bgr(pixels, rgb=True), alpha if alpha.min() < 255 else None
    return as_bgr(picture if picture.mode in ("RGB", "L") else picture.convert("RGB"), rgb=True), None


def on_white(picture: Image, alpha: Array) -> Image:
    return 255 - cv2.multiply(255 - picture, cv2.merge([alpha] * 3), scale=1 / 255)


def list_pictures(folder: str | os.PathLike[str]) -> list[Path]:
    return list_files(Path(folder), PICTURE_SUFFIXES)


def list_files(folder: Path, suffixes: frozenset[str], nested: bool = False) -> list[Path]:
    """Files of these kinds with `2.png` before `10.png`, without the hidden ones that systems leave."""
    if not folder.is_dir():
        raise MissingFileError(f"{folder}: no such folder; check the path")
    found = []
    for path in sorted(folder.iterdir(), key=_natural_order):
        if path.name.startswith(".") or path.name == "__MACOSX":
            continue
        if not path.is_dir():
            found += [path] * (path.suffix.lower() in suffixes)
        elif nested and path.resolve() not in (folder.resolve(), *folder.resolve().parents):
            found += list_files(path, suffixes, nested)
    return found


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def write_picture(path: str | os.PathLike[str], image: Array) -> None:
    """Save BGR or grey in the format that the suffix names, whole or not at all."""
    path = Path(path)
    if path.suffix.lower() not in PICTURE_SUFFIXES or not cv2.haveImageWriter(f"picture{path.suffix}"):
        raise InputError(f"{path}: can't write this kind of picture; end the name in .png or .jpg")
    options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY] if path.suffix.lower() in (".jpg", ".jpeg") else []
    # Encoded in memory, because OpenCV can't open non-ASCII paths on Windows and hides a full disk.
    written, encoded = cv2.imencode(path.suffix, image, options)
    if not written:
        raise InputError(f"{path}: this format can't hold the picture; end the name in .png")
    with replacing(path) as partial:
        partial.write_bytes(encoded.tobytes())
