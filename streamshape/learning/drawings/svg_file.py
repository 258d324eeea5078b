"""An SVG file as a document that resvg draws the way that a browser or a laser cutter shows it."""

import gzip
import math
import re
import zlib
from pathlib import Path
from typing import Any

from lxml import etree

from streamshape.errors import InputError
from streamshape.learning.drawings.svg_styles import Style, cascaded_styles, pixels, resolved

MAX_BYTES = 50_000_000  # after decompression
MAX_ELEMENTS = 100_000  # with each counted as often as it is used
MAX_DEPTH = 100  # resvg recurses, and a stack overflow can't be caught
THINNEST_LINE = 2.0  # pixels of the picture
_SHAPES = ("path", "line", "polyline", "polygon", "rect", "circle", "ellipse")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_TOO_DEEP = f"past the limit of {MAX_DEPTH} groups, one in another; ungroup them, or save it as PNG"
_TOO_MANY = f"past the limit of {MAX_ELEMENTS:,} elements, with their copies; save it as PNG"


def plain_svg(path: Path, side: int) -> str:
    """For a picture this many pixels long. Every style is inline, and every line is thick enough to see."""
    root = _parse(path)
    try:
        styles = cascaded_styles(root)
        page = _numbers(root.get("viewBox"))[2:] or [
            pixels(root.get(name)) or 0 for name in ("width", "height")
        ]
        _Restyler(styles).visit(root, {"stroke-width": "1"}, side / (max(page) or side), 0)
    except RecursionError:
        raise ValueError("a style is nested too deeply") from None
    etree.strip_elements(root, "{*}style")
    return str(etree.tostring(root, encoding="unicode"))


def _parse(path: Path) -> Any:
    try:
        with (gzip.open if path.suffix.lower() == ".svgz" else open)(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise ValueError(error) from None
    if len(content) > MAX_BYTES:
        raise InputError(f"past the limit of {MAX_BYTES:,} bytes; save it as PNG")
    # Illustrator names its namespaces by entities, which other editors then garble: only that is recovered.
    # An embedded photo is a huge attribute.
    parser = etree.XMLParser(
        resolve_entities="internal", recover=True, huge_tree=True, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        raise ValueError(error.msg or "it is empty") from None
    for fault in parser.error_log.filter_from_errors():
        if "Excessive depth" in fault.message:
            raise InputError(_TOO_DEEP)
        if fault.type != etree.ErrorTypes.WAR_NS_URI:
            raise ValueError(f"{fault.message.strip()}, on line {fault.line}")
    if root.xpath("count(//*)") > MAX_ELEMENTS:
        raise InputError(_TOO_MANY)
    if root.xpath("/*" * (MAX_DEPTH + 2)):
        raise InputError(_TOO_DEEP)
    return root


class _Restyler:
    """Walks the document as it is drawn, so also through each `use` into what it copies."""

    def __init__(self, styles: dict[Any, Style]) -> None:
        self._styles = styles
        self._by_link = {f"#{element.get('id')}": element for element in styles if element.get("id")}
        self._visits = 0

    def visit(self, element: Any, inherited: Style, zoom: float, depth: int) -> None:
        """`zoom` is the picture's pixels to one of the parent's units."""
        self._visits += 1
        if depth > MAX_DEPTH or self._visits > MAX_ELEMENTS:
            raise InputError(_TOO_DEEP if depth > MAX_DEPTH else _TOO_MANY)
        style = resolved(self._styles[element], inherited)
        inherited = inherited | {
            name: value
            for name, value in style.items()
            if (name == "stroke-width" or name.startswith("--")) and value != "inherit"
        }
        zoom *= _scale(style.get("transform") or element.get("transform", ""))
        tag = etree.QName(element).localname
        if tag in _SHAPES and zoom > 0:
            width = pixels(inherited["stroke-width"])
            # resvg would scale a non-scaling stroke, and fade a cutter's hairline to nothing.
            if width and (width * zoom < THINNEST_LINE or style.get("vector-effect") == "non-scaling-stroke"):
                style["stroke-width"] = f"{THINNEST_LINE / zoom:g}"
        element.set("style", ";".join(f"{name}:{value}" for name, value in style.items() if name[:2] != "--"))
        if tag == "svg" and depth:
            zoom *= _viewport_scale(element, element)
        # A definition is drawn at the size of its copies, so those are visited last, and have the last word.
        for child in sorted(
            element, key=lambda child: etree.QName(child).localname not in ("defs", "symbol")
        ):
            self.visit(child, inherited, zoom, depth + 1)
        link = element.get("href") or element.get("{http://www.w3.org/1999/xlink}href")
        if tag == "use" and (copied := self._by_link.get(link)) is not None:
            is_symbol = etree.QName(copied).localname == "symbol"
            self.visit(
                copied, inherited, zoom * (_viewport_scale(element, copied) if is_symbol else 1), depth + 1
            )


def _numbers(text: str | None) -> list[float]:
    return [float(number) for number in _NUMBER.findall(text or "")]


def _scale(transform: str) -> float:
    """How much a list of transforms enlarges lengths, on average."""
    area = 1.0
    for name, arguments in re.findall(r"(matrix|scale)\s*\(([^()]*)\)", transform):
        numbers = _numbers(arguments)
        if name == "scale" and numbers:
            area *= numbers[0] * numbers[-1]
        elif len(numbers) == 6:
            area *= numbers[0] * numbers[3] - numbers[1] * numbers[2]
    return math.sqrt(abs(area))


def _viewport_scale(sized: Any, boxed: Any) -> float:
    sides = zip(("width", "height"), _numbers(boxed.get("viewBox"))[2:], strict=False)
    return min(
        (length / side for name, side in sides if side and (length := pixels(sized.get(name)))), default=1
    )
