"""`streamshape teach`: examples and a model, by pointing at the object in a browser."""

import argparse
import logging
import os
import shlex
from contextlib import suppress
from pathlib import Path

from streamshape.cli import options
from streamshape.cli.signals import EXIT_INTERRUPTED, interrupt_on_termination

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a camera number, device, video, folder or URL")
    parser.add_argument(
        "--label",
        default="",
        metavar="NAME",
        help="what the object is called (default: the folder's name, or object)",
    )
    parser.add_argument(
        "--folder",
        type=Path,
        help="the training folder to fill or add to, where NAME.shape is saved too (default: NAME)",
    )
    parser.add_argument(
        "--scale",
        type=options.number_range("0.9:1.1"),
        metavar="MIN:MAX",
        help="the shares of its taught size at which the object appears (default: as last trained, or any)",
    )
    parser.add_argument("--web", default="", metavar="[HOST:]PORT", help="where to serve the page")
    parser.add_argument("--no-browser", action="store_true", help="only print the page's address")
    parser.add_argument(
        "--camera-size", type=options.width_and_height, metavar="WxH", help="the size to ask a camera for"
    )


def run(args: argparse.Namespace) -> None:
    interrupt_on_termination()
    import threading
    import webbrowser

    from streamshape.display.saver import safe_name
    from streamshape.display.web.server import serving
    from streamshape.display.window import has_display
    from streamshape.media.sources import Reading, parse_source, without_secrets
    from streamshape.teach.lesson import Lesson
    from streamshape.teach.page import teach_app
    from streamshape.teach.player import Player
    from streamshape.teach.trainer import Trainer

    label = args.label.strip() or (args.folder and args.folder.resolve().name) or "object"
    lesson = Lesson(args.folder or Path(safe_name(label)), label)
    source = parse_source(args.source)
    player = Player(source, Reading(camera_size=args.camera_size))
    trainer = Trainer(lesson, lesson.folder / f"{safe_name(label)}.shape", player, args.scale)
    command = ["streamshape", "run", without_secrets(args.source), "--model", trainer.model_file.as_posix()]
    command += ["--show", "--realtime"] if source.kind in ("file", "folder") else ["--show"]
    with (
        suppress(KeyboardInterrupt),
        serving(teach_app(player, lesson, trainer, shlex.join(command)), args.web) as url,
    ):
        log.info("teach at %s\nExamples are saved in %s as you go. Ctrl-C stops.", url, lesson.folder)
        # A token would show in the browser's command line, and a text browser would take the terminal.
        if has_display() and not args.no_browser and "token" not in url:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        player.play()
    # Training can't be stopped part way, and a thread inside OpenCV aborts a Python that is shutting down.
    # Every file is whole or absent, so nothing is lost by leaving at once.
    os._exit(EXIT_INTERRUPTED)
