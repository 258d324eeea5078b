"""`streamshape watch`: print or show what is published."""

from __future__ import annotations

import argparse
import logging
import sys
import time
from contextlib import ExitStack
from itertools import count
from typing import TYPE_CHECKING

from streamshape.cli import options
from streamshape.cli.signals import interrupt_on_termination

if TYPE_CHECKING:
    from streamshape.cli.terminal import StatusLines
    from streamshape.display.viewers import Viewers
    from streamshape.outline import Message
    from streamshape.streaming.previews import Pair, Pairing, Previews

log = logging.getLogger(__name__)

SILENCE_SECONDS = 3.0  # health comes twice a second, so by now the publisher is gone
NO_PREVIEWS = "no previews come: give the run the same --previews"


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
        from streamshape.cli.terminal import (
            StatusLines,
            logging_above_bars,
            print_above_bars,
            print_counts,
            summarise,
        )
        from streamshape.display.viewers import open_viewers
        from streamshape.streaming.jsonl import JsonLines
        from streamshape.streaming.previews import Previews

        counts: dict[str, Message] = {}  # by source
        stack.callback(print_counts, counts, sys.stderr)
        lines = stack.enter_context(JsonLines(args.jsonl)) if args.jsonl else None
        viewers = stack.enter_context(open_viewers(save=args.save, show=args.show, web=args.web))
        stack.enter_context(logging_above_bars())
        status = stack.enter_context(StatusLines())
        names, pictures = _Names(), Previews() if previews else None
        publishers = [_Publisher(text, names, pictures, viewers, status) for text in args.endpoints]
        for arrivals in subscription:
            for link, message in arrivals:
                if link >= len(publishers):
                    if pictures and message["type"] == "preview":
                        pictures.add(message)
                    continue
                publisher = publishers[link]
                publisher.hear(message)
                if message["type"] == "end":
                    failed |= message["reason"] == "failed"
                elif message["type"] == "outlines":
                    name = publisher.name(message["source"])
                    counts[name] = message.get("counts", {})
                    if drawn:
                        publisher.draw(message)
                    if lines:
                        lines.write(message)
                    elif not drawn:
                        print_above_bars(f"{name} {message['frame']}: {summarise(message)}")
            for publisher in publishers:
                publisher.tend(caught_up=not subscription.behind, every_frame=bool(args.save))
            if viewers.quit_requested:
                break
    return 1 if failed else 0


class _Names:
    """A source keeps its own name, unless another publisher's source had it first."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, str], str] = {}

    def of(self, source: str, endpoint: str) -> str:
        if (source, endpoint) not in self._names:
            taken, placed = set(self._names.values()), f"{source} at {endpoint.rpartition('/')[2]}"
            choices = (placed + "'" * (number - 1) if number else source for number in count())
            self._names[source, endpoint] = next(name for name in choices if name not in taken)
        return self._names[source, endpoint]


class _Publisher:
    """Shows one endpoint's current run, and says when it stops, which would look like an empty scene."""

    def __init__(
        self, endpoint: str, names: _Names, previews: Previews | None, viewers: Viewers, status: StatusLines
    ) -> None:
        self._endpoint, self._names, self._previews = endpoint, names, previews
        self._viewers, self._status = viewers, status
        self._heard_at: float | None = time.monotonic()
        self._run: str | None = None
        self._health: dict[str, Message] = {}  # these two by the name that is shown
        self._pairings: dict[str, Pairing] = {}

    def name(self, source: str) -> str:
        return self._names.of(source, self._endpoint)

    def hear(self, message: Message) -> None:
        if message["type"] not in ("outlines", "health", "end"):
            return
        self._heard_at = time.monotonic()
        entries = message["sources"] if message["type"] == "health" else [message]
        names = [self.name(entry["source"]) for entry in entries]
        if "run" in message and str(message["run"]) != self._run:
            self._start_run(str(message["run"]), names)
        if message["type"] == "health":
            self._report([{**entry, "source": name} for entry, name in zip(entries, names, strict=True)])
        elif message["type"] == "end":
            log.info("%s", message["error"] or f"{names[0]}: {message['reason']}")
            if pairing := self._pairings.get(names[0]):
                self._show(names[0], pairing.last(self._run))

    def draw(self, outlines: Message) -> None:
        """Show this at the next `tend`, or once its preview has come."""
        from streamshape.streaming.previews import Pairing

        name = self.name(outlines["source"])
        if name not in self._pairings:
            self._pairings[name] = Pairing(outlines["source"], self._previews)
        self._pairings[name].add(outlines, time.monotonic())

    def tend(self, caught_up: bool, every_frame: bool) -> None:
        """Nothing counts as late while messages wait unread, and so only once we have `caught_up`."""
        now = time.monotonic()
        if caught_up and self._heard_at and now - self._heard_at > SILENCE_SECONDS:
            self._heard_at = None
            self._report_silence()
        for name, pairing in self._pairings.items():
            pairs = pairing.ready(self._run, now if caught_up else None)
            is_live = pairs and "captured" in pairs[-1].outlines
            self._show(name, pairs[-1:] if is_live and not every_frame else pairs)

    def _start_run(self, run: str, names: list[str]) -> None:
        if self._run is not None:
            self._viewers.start_run({*self._health, *self._pairings}, names)
            self._status.update({"sources": [{"source": name, "state": "ended"} for name in self._health]})
            self._health, self._pairings = {}, {}
            if self._previews:
                self._previews.forget(self._run)
        self._run = run

    def _show(self, name: str, pairs: list[Pair]) -> None:
        for pair in pairs:
            # Not every result has a preview, so the rate of those shown would be too low.
            rate = self._health.get(name, {}).get("rate") or None
            hint = NO_PREVIEWS if self._previews and pair.jpeg is None else ""
            self._viewers.show(pair.result(name), rate=rate, hint=hint)

    def _report(self, entries: list[Message]) -> None:
        for entry in entries:
            state, before = entry["state"], self._health.get(entry["source"], {}).get("state")
            if state in ("stalled", "reconnecting") and state != before:
                log.warning("%s (%s)", entry["error"], state)
            self._health[entry["source"]] = entry
        self._status.update({"sources": entries})
        self._viewers.health({"sources": entries})

    def _report_silence(self) -> None:
        error = f"nothing comes from {self._endpoint}"
        log.warning("%s; waiting", error)
        silent = {"state": "unreachable", "error": error, "rate": 0.0}
        going = [entry for entry in self._health.values() if entry["state"] not in ("ended", "failed")]
        self._report([{**entry, **silent} for entry in going])
