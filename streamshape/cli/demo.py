"""The whole pipeline on a generated scene."""

import argparse
import logging
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

from streamshape.cli import options
from streamshape.cli.signals import interrupt_on_termination

log = logging.getLogger(__name__)
MODEL = "mug"
USUAL_FRAMES = 450
VIDEO_WITHOUT_DISPLAY = Path("streamshape-demo.mp4")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_save(parser)
    parser.add_argument(
        "--frames",
        type=options.positive(int),
        default=USUAL_FRAMES,
        metavar="N",
        help="stop after N frames, at 30 a second (default %(default)s)",
    )


def run(args: argparse.Namespace) -> None:
    from streamshape.cli.terminal import print_counts
    from streamshape.demo.scene import FPS, GATE, DemoScene
    from streamshape.display.viewers import open_viewers
    from streamshape.display.window import NoWindowError
    from streamshape.streaming.stream import stream

    interrupt_on_termination()
    scene, save = DemoScene(), args.save
    shown = outlined = 0
    counts = {}
    with ExitStack() as stack:
        try:
            viewers = stack.enter_context(open_viewers(save=save, show=save is None, sources=["demo"]))
        except NoWindowError:
            save = VIDEO_WITHOUT_DISPLAY
            log.info("there is no display, so the demo goes to a video")
            viewers = stack.enter_context(open_viewers(save=save, sources=["demo"]))
        frames = ((scene.frame(number), number / FPS) for number in range(args.frames))
        due = 0.0
        for result in stack.enter_context(closing(stream(frames, MODEL, name="demo", line={"gate": GATE}))):
            if save is None:
                due = max(due + 1 / FPS, now := time.monotonic())
                time.sleep(due - now)
            viewers.show(result)
            shown, counts = shown + 1, result.counts
            outlined += bool(result.outlines)
            if viewers.quit_requested:
                break
    log.info("outlined a mug in %d of %d frames%s", outlined, shown, f"; saved to {save}" if save else "")
    print_counts({"the demo": counts}, sys.stderr)
    log.info("next, teach it your own object: streamshape train --help")
