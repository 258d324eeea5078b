"""`streamshape watch`: print or show what is published."""

import argparse
import logging
import time
from contextlib import ExitStack

from streamshape.cli import options
from streamshape.cli.signals import interrupt_on_termination

log = logging.getLogger(__name__)

SILENCE_SECONDS = 3.0  # health comes twice a second, so by now the publisher is gone


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "endpoints",
        nargs="*",
        default=[options.USUAL_RESULT_ENDPOINT],
        metavar="ENDPOINT",
        help=f"a --publish of `run` or `ingest` (default {options.USUAL_RESULT_ENDPOINT})",
    )
    parser.add_argument(
        "--previews",
        action="append",
        default=[],
        metavar="ENDPOINT",
        help="their --previews, to draw on the pictures instead of a plain background; repeat it for several",
    )
    parser.add_argument("--follow", action="store_true", help="when the sources end, wait for the next run")
    options.add_jsonl(parser)
    options.add_viewers(parser)
    options.add_access(parser)


def run(args: argparse.Namespace) -> int:
    interrupt_on_termination()
    from streamshape.streaming.subscriber import Subscription
    from streamshape.streaming.transport.sockets import parse_endpoint

    drawn = args.show or args.save or args.web is not None
    results = [parse_endpoint(text, args.keys, args.insecure) for text in args.endpoints]
    previews = [parse_endpoint(text, args.keys, args.insecure) for text in args.previews if drawn]
    failed = False
    with ExitStack() as stack:
        subscription = stack.enter_context(Subscription(results, previews, args.follow))
        from streamshape.cli.terminal import StatusLines, logging_above_bars, print_above_bars, summarise
        from streamshape.display.viewers import open_viewers
        from streamshape.streaming.jsonl import JsonLines
        from streamshape.streaming.previews import PreviewMatcher

        lines = stack.enter_context(JsonLines(args.jsonl)) if args.jsonl else None
        viewers = stack.enter_context(open_viewers(save=args.save, show=args.show, web=args.web))
        stack.enter_context(logging_above_bars())
        status = stack.enter_context(StatusLines())
        matcher, troubles = PreviewMatcher(expected=bool(previews)), _Troubles(", ".join(args.endpoints))
        for messages in subscription:
            troubles.look(messages, time.monotonic())
            for message in messages:
                if message["type"] == "health":
                    status.update(message)
                    viewers.health(message)
                elif message["type"] == "end":
                    failed |= message["reason"] == "failed"
                    log.info("%s", message["error"] or f"{message['source']}: {message['reason']}")
                elif message["type"] == "outlines" and lines:
                    lines.write(message)
                elif message["type"] == "outlines" and not drawn:
                    print_above_bars(f"{message['source']} {message['frame']}: {summarise(message)}")
                if drawn and (result := matcher.add(message)):
                    viewers.show(result)
            if viewers.quit_requested:
                break
    return 1 if failed else 0


class _Troubles:
    """Says when a source or the publisher itself stops, which would otherwise look like an empty scene."""

    def __init__(self, endpoints: str) -> None:
        self._endpoints = endpoints
        self._heard_at: float | None = time.monotonic()
        self._states: dict[str, str] = {}

    def look(self, messages: list[dict], now: float) -> None:
        if messages:
            self._heard_at = now
        elif self._heard_at and now - self._heard_at > SILENCE_SECONDS:
            log.warning("nothing comes from %s; waiting", self._endpoints)
            self._heard_at = None
        for source in (s for message in messages if message["type"] == "health" for s in message["sources"]):
            name, state = source["source"], source["state"]
            if state in ("stalled", "reconnecting") and state != self._states.get(name):
                log.warning("%s (%s)", source["error"], state)
            self._states[name] = state
