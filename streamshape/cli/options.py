"""The options that several commands share."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

USUAL_RESULT_ENDPOINT = "tcp://127.0.0.1:5555"
USUAL_WORKER_ENDPOINT = "tcp://127.0.0.1:5556"


def add_models(parser: argparse.ArgumentParser, required: bool = True) -> None:
    parser.add_argument(
        "--model",
        action="append",
        required=required,
        help="a .shape file, or the name of a shipped model; repeat it for several",
    )


def add_search(parser: argparse.ArgumentParser, required: bool = True) -> None:
    """The models, and the keywords of `Detector`."""
    add_models(parser, required)
    parser.add_argument(
        "--threshold",
        type=_probability,
        default=0.5,
        metavar="P",
        help="least score reported (default 0.5); a lower one only adds outlines",
    )
    parser.add_argument(
        "--size",
        type=number_range("80:300"),
        metavar="MIN:MAX",
        help="roughly, the range of the longer side of the object's box, in pixels",
    )
    parser.add_argument("--region", type=_region, metavar="X0,Y0,X1,Y1", help="search only there")
    parser.add_argument(
        "--max-outlines", type=positive(int), metavar="N", help="report only the best N (default: all)"
    )


def add_units(parser: argparse.ArgumentParser) -> None:
    """The keywords of `Detector` that lead from pixels to millimetres and metres."""
    parser.add_argument(
        "--mm-per-pixel",
        type=positive(float),
        metavar="K",
        help="for a camera square on to a plane: give measurements and flaws in millimetres",
    )
    parser.add_argument(
        "--camera", metavar="FILE", help="a calibration in YAML, from ROS or OpenCV, for a pose in metres"
    )
    parser.add_argument(
        "--part-size",
        type=_metres,
        action="append",
        metavar="METRES",
        help="the longer side of a flat part's box in its first example; one a model, 0 for none",
    )


def search_keywords(args: argparse.Namespace) -> dict[str, Any]:
    names = "threshold", "size", "region", "max_outlines", "mm_per_pixel", "camera", "part_size"
    return {name: getattr(args, name) for name in names if name in args}


def search_files(args: argparse.Namespace) -> list[Path]:
    """What the search reads, and no output may replace."""
    from streamshape.model.storage import model_path

    return [*map(model_path, args.model), *([Path(args.camera)] if args.camera else [])]


def add_counting(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("counting", "NAME@SOURCE=... is for one source alone.").add_argument
    add("--line", action="append", metavar="NAME=X0,Y0,X1,Y1", help="count what crosses it; repeats")
    add(
        "--zone",
        action="append",
        metavar="NAME=X,Y,X,Y,X,Y...",
        help="count what enters and leaves it; repeats",
    )
    add("--events", metavar="FILE", help="write a row of CSV for each event; - is standard output")
    add(
        "--mqtt",
        metavar="URL",
        help="publish events, counts and health to mqtt://[USER@]HOST[:PORT][/PREFIX]",
    )


def counting_keywords(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("line", "zone", "events", "mqtt")}


def add_jsonl(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jsonl", metavar="FILE", help="write one outline message a line; - is standard output"
    )


def add_save(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--save", type=Path, metavar="PATH", help="save the overlay: a video, a picture or a folder"
    )


def add_viewers(parser: argparse.ArgumentParser) -> None:
    add_save(parser)
    parser.add_argument("--show", action="store_true", help="show the overlay in a window")
    parser.add_argument(
        "--web", nargs="?", const="", metavar="[HOST:]PORT", help="serve the overlay as a web page"
    )


def add_access(parser: argparse.ArgumentParser) -> None:
    """What a socket needs in order to reach past this machine."""
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--keys", type=Path, metavar="FOLDER", help="this machine's folder from `streamshape keys`"
    )
    choice.add_argument(
        "--insecure",
        action="store_true",
        help="reach other machines without keys: anyone on the network can then read and inject messages",
    )


def positive(kind: type) -> Callable[[str], Any]:
    """An argument type for an int or a float above zero."""

    def convert(text: str) -> Any:
        value = kind(text)
        if not 0 < value < math.inf:
            raise argparse.ArgumentTypeError(f"{text} must be more than 0")
        return value

    convert.__name__ = "whole number" if kind is int else "number"
    return convert


def width_and_height(text: str) -> tuple[int, int]:
    width, height = _numbers(text.lower(), "x", 2, "1280x720")
    if min(width, height) < 1:
        raise argparse.ArgumentTypeError(f"{text} has no pixels")
    return int(width), int(height)


def _metres(text: str) -> float:
    (value,) = _numbers(text, " ", 1, "0.145")
    if value < 0:
        raise argparse.ArgumentTypeError(f"{text} is less than 0")
    return value


def _probability(text: str) -> float:
    (value,) = _numbers(text, " ", 1, "0.5")
    if not 0 <= value <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and 1")
    return value


def number_range(example: str) -> Callable[[str], tuple[float, float]]:
    """An argument type for MIN:MAX."""

    def convert(text: str) -> tuple[float, float]:
        least, most = _numbers(text, ":", 2, example)
        if not 0 < least <= most:
            raise argparse.ArgumentTypeError(f"in {text}, MIN must be above 0 and no more than MAX")
        return least, most

    return convert


def _region(text: str) -> tuple[float, float, float, float]:
    x0, y0, x1, y1 = _numbers(text, ",", 4, "0,0,320,240")
    if x0 >= x1 or y0 >= y1:
        raise argparse.ArgumentTypeError(f"{text} is empty; give the top-left corner, then the bottom-right")
    return x0, y0, x1, y1


def _numbers(text: str, separator: str, count: int, example: str) -> list[float]:
    try:
        values = [float(part) for part in text.split(separator)]
    except ValueError:
        values = []
    if len(values) != count or not all(map(math.isfinite, values)):
        raise argparse.ArgumentTypeError(f"write it like {example}, not {text!r}")
    return values
