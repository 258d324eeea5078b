"""`streamshape detect`: pictures, each searched afresh in this process."""

from __future__ import annotations

import argparse
import logging
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from streamshape.cli import options
from streamshape.cli.signals import interrupt_on_termination
from streamshape.errors import InputError, MissingFileError
from streamshape.streaming.garbage import collect_garbage_rarely
from streamshape.vision.compiling import announce_compiling

if TYPE_CHECKING:
    from streamshape.arrays import Image
    from streamshape.vision.options import SearchOptions

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a picture, or a folder of them")
    options.add_search(parser)
    options.add_units(parser)
    options.add_jsonl(parser)
    options.add_save(parser)
    parser.add_argument(
        "--explain", type=Path, metavar="FOLDER", help="save a picture of each step of each search there"
    )


def run(args: argparse.Namespace) -> int:
    """A picture that can't be read is named and passed over, and the exit status is then 1."""
    interrupt_on_termination()
    collect_garbage_rarely()
    from tqdm import tqdm

    from streamshape.cli.advice import why_nothing
    from streamshape.cli.terminal import logging_above_bars, print_above_bars, summarise
    from streamshape.detector import Detector
    from streamshape.display.steps import step_pictures
    from streamshape.display.viewers import open_viewers
    from streamshape.media.pictures import write_picture
    from streamshape.media.sources import printable
    from streamshape.model.storage import load
    from streamshape.outline import Result
    from streamshape.streaming.jsonl import JsonLines

    paths = [picture for path in args.paths for picture in _pictures_at(path)]
    detector = Detector([load(model) for model in args.model], **options.search_keywords(args))
    inputs = [*map(Path, paths), *options.search_files(args)]
    unread = found = 0
    with ExitStack() as stack:
        lines = stack.enter_context(JsonLines(args.jsonl, inputs)) if args.jsonl else None
        names = [printable(path) for path in paths]
        viewers = stack.enter_context(open_viewers(save=args.save, sources=names, inputs=inputs, stills=True))
        if announce_compiling():
            detector.warm_up()
        stack.enter_context(logging_above_bars())
        bar = stack.enter_context(tqdm(paths, unit=" pictures", delay=1, leave=False, disable=None))
        for number, path in enumerate(bar):
            try:
                image = _read(path, detector.options)
            except InputError as error:
                log.error("%s", error)
                unread += 1
                continue
            height, width = image.shape[:2]
            result = Result(names[number], 0, 0.0, width, height, detector.detect(image), image)
            found += len(result.outlines)
            if lines:
                lines.write(result.to_message())
            else:
                advice = "" if result.outlines else f"; {why_nothing(detector, image)}"
                print_above_bars(f"{result.source}: {summarise(result.to_message())}{advice}")
            viewers.show(result)
            if args.explain:
                # Numbered, since pictures from several folders may share a name.
                folder = args.explain / f"{number:04}-{Path(path).stem}"
                for name, picture in step_pictures(image, detector.explain(image)):
                    write_picture(folder / f"{name}.png", picture)
    if args.jsonl and not found and unread < len(paths):
        log.info("nothing found; in the last picture, %s", why_nothing(detector, image))
    return 1 if unread else 0


def _read(path: str, search: SearchOptions) -> Image:
    from streamshape.media.pictures import read_picture

    image = read_picture(path)
    try:
        search.check_frame(image)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return image


def _pictures_at(path: str) -> list[str]:
    from streamshape.media.pictures import list_pictures

    if not Path(path).exists():
        raise MissingFileError(f"{path}: no such file or folder; check the path")
    if not Path(path).is_dir():
        return [path]
    if pictures := list_pictures(path):
        return [str(picture) for picture in pictures]
    raise InputError(f"{path}: no pictures in this folder; for a video, use `streamshape run`")
