"""`streamshape run`: this process is ingest, and it starts the workers."""

from __future__ import annotations

import argparse
import sys
import time
from collections import Counter
from contextlib import ExitStack
from typing import Any

from streamshape.cli import options
from streamshape.cli.signals import interrupt_on_termination
from streamshape.errors import InputError, StreamshapeError
from streamshape.streaming.garbage import collect_garbage_rarely


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_ingest_arguments(parser, publish=None)
    parser.add_argument(
        "--workers",
        type=options.positive(int),
        metavar="N",
        help="worker processes (default: one a source, within the cores available)",
    )


def add_ingest_arguments(parser: argparse.ArgumentParser, publish: str | None) -> None:
    """What `run` and `ingest` have in common."""
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a camera number, device, video, folder of frames, URL, or - for a pipe; NAME=SOURCE names it",
    )
    options.add_search(parser)
    options.add_units(parser)
    options.add_counting(parser)
    options.add_jsonl(parser)
    options.add_viewers(parser)
    whole, number = options.positive(int), options.positive(float)
    add = parser.add_argument
    add("--frames", type=whole, metavar="N", help="stop after N results of each source")
    add("--realtime", action="store_true", help="play files as a camera would, dropping what can't be done")
    add("--live", action="store_true", help="pipes come from a camera: work on the newest frame only")
    add("--camera-size", type=options.width_and_height, metavar="WxH", help="the size to ask cameras for")
    add("--fps", type=number, help="the rate to ask cameras for, and that of folders (default 30)")
    add("--wait", action="store_true", help="keep trying cameras and streams that are missing at the start")
    add(
        "--silence", type=number, metavar="S", help="reopen a stream after S seconds of no frames (default 5)"
    )
    add("--timeout", type=number, metavar="S", help="replace a worker after S seconds on a frame (default 5)")
    add(
        "--publish",
        default=publish,
        metavar="ENDPOINT",
        help=f"publish results here (default {publish or 'off'})",
    )
    add("--previews", metavar="ENDPOINT", help="publish small pictures here, for `watch`")
    options.add_access(parser)


def run(args: argparse.Namespace) -> None:
    run_ingest(args, workers=args.workers)


def run_ingest(args: argparse.Namespace, **workers: Any) -> None:
    """`workers` are the fields of `PipelineOptions` that say where the workers come from."""
    interrupt_on_termination()
    collect_garbage_rarely()
    from streamshape.media.sources import Reading, input_paths, parse_sources
    from streamshape.streaming.counting.options import CountingOptions
    from streamshape.streaming.jsonl import JsonLines
    from streamshape.streaming.options import PipelineOptions
    from streamshape.streaming.pipeline import open_pipeline
    from streamshape.streaming.transport.sockets import parse_endpoint
    from streamshape.streaming.transport.wire import End
    from streamshape.vision.options import SearchOptions

    sources = parse_sources(args.sources)
    watched = args.show or args.web is not None
    names = [source.name for source in sources]
    inputs = [*input_paths(sources), *options.search_files(args)]
    if args.events and args.events == args.jsonl:
        raise InputError(f"--events and --jsonl are both {args.events}; give each its own file")
    settings = PipelineOptions(
        counting=CountingOptions.checked(names, inputs, **options.counting_keywords(args)),
        search=SearchOptions.checked(**options.search_keywords(args)),
        reading=Reading(
            **_given(args, "frames", "realtime", "live", "camera_size", "fps", "wait", "silence")
        ),
        publish=args.publish and parse_endpoint(args.publish, args.keys, args.insecure),
        previews=args.previews and parse_endpoint(args.previews, args.keys, args.insecure),
        survivors=watched,
        **_given(args, "timeout"),
        **workers,
    )
    counts: dict[str, Any] = {}  # by source
    tally: Counter[str] = Counter()
    with ExitStack() as stack:
        ingest = stack.enter_context(open_pipeline(sources, args.model, settings))
        from streamshape.cli.terminal import StatusLines, logging_above_bars, print_counts
        from streamshape.display.viewers import open_viewers

        # Also after Ctrl-C, which is how a camera's run ends.
        terminal = sys.stderr if "-" in (args.jsonl, args.events) else sys.stdout
        stack.callback(print_counts, counts, terminal)
        lines = stack.enter_context(JsonLines(args.jsonl, inputs)) if args.jsonl else None
        viewers = stack.enter_context(
            open_viewers(
                save=args.save,
                show=args.show,
                web=args.web,
                sources=names,
                inputs=inputs,
                threshold=args.threshold,
            )
        )
        stack.enter_context(logging_above_bars())
        status = stack.enter_context(StatusLines())
        for event in ingest:
            if isinstance(event, dict):
                status.update(event)
                viewers.health(event)
            elif isinstance(event, End):
                viewers.end(event.source)
            else:
                tally["frames"] += 1
                last = event.frame.image
                tally["found"] += bool(event.message["outlines"])
                tally["failed"] += "error" in event.message
                counts[event.message["source"]] = event.message.get("counts", {})
                if lines:
                    lines.write(event.message)
                if watched or args.save:
                    latency = time.monotonic() - event.frame.decoded_at
                    viewers.show(
                        event.result(), edges=event.frame.edges, survivors=event.survivors, latency=latency
                    )
            if viewers.quit_requested:
                break
    if not (args.jsonl or args.save or args.publish or watched or settings.counting.places):
        print(f"{tally['found']} of {tally['frames']} frames have an outline; see --jsonl, --save and --show")
    if tally["frames"] > tally["failed"] and not tally["found"] and (sys.stderr.isatty() or not args.jsonl):
        from streamshape.cli.advice import why_nothing
        from streamshape.detector import Detector

        detector = Detector(args.model, size=args.size, region=args.region)
        print(f"nothing found; in the last frame, {why_nothing(detector, last)}", file=sys.stderr)
    if tally["failed"]:
        raise StreamshapeError(
            f"{tally['failed']} of {tally['frames']} frames were given up; each has an `error`"
        )


def _given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}
