"""What a person at a terminal sees: progress bars for files, and status lines for live feeds."""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from tqdm import tqdm

from streamshape.outline import Message


def logging_above_bars() -> AbstractContextManager[Any]:
    if not sys.stderr.isatty():
        return nullcontext()
    from tqdm.contrib.logging import logging_redirect_tqdm

    return logging_redirect_tqdm()


def print_above_bars(line: str) -> None:
    tqdm.write(line)
    sys.stdout.flush()


def summarise(message: Message) -> str:
    """The outlines of one message, in a few words each."""
    found = [
        f"{outline['label']}{'' if outline['track'] is None else ' #' + str(outline['track'])} "
        f"{outline['score']:.2f} at ({outline['pose']['x']:.0f}, {outline['pose']['y']:.0f})"
        for outline in message["outlines"]
    ]
    return message.get("error") or ", ".join(found) or "nothing found"


class StatusLines:
    """One line for each source that is being worked on. Nothing is drawn unless a terminal is there."""

    def __init__(self) -> None:
        self._bars: dict[str, tqdm] = {}

    def __enter__(self) -> "StatusLines":
        return self

    def __exit__(self, *_: object) -> None:
        for bar in self._bars.values():
            bar.close()

    def update(self, health: Message) -> None:
        for source in health["sources"] if sys.stderr.isatty() else ():
            name = source["source"]
            if source["state"] in ("ended", "failed"):
                if name in self._bars:
                    self._bars.pop(name).close()
            elif source["live"] or source["frames"]:
                if name not in self._bars:
                    self._bars[name] = _open_bar(source)
                self._bars[name].n = source["frames"]
                self._bars[name].set_postfix_str(_status(source))


def _open_bar(source: Message) -> tqdm:
    total = None if source["live"] else source["total"]
    layout = "{l_bar}{bar}| {n}/{total} [{remaining}{postfix}]" if total else "{desc}: {n} frames{postfix}"
    return tqdm(desc=source["source"], total=total, bar_format=layout, leave=False, dynamic_ncols=True)


def _status(source: Message) -> str:
    if source["state"] != "running":
        return ": ".join(filter(None, (source["state"], source["error"])))
    rate = f"{source['rate']:.1f} a second"
    if not source["live"]:
        return rate
    return (
        f"{rate}, {1000 * source['latency']:.0f} ms behind, {source['dropped']} dropped, "
        f"{source['registered']:.0%} registered"
    )
