"""What a person at a terminal sees: progress bars for files, and status lines for live feeds."""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TextIO

from tqdm import tqdm

from streamshape.outline import Message, counts_in_words


def logging_above_bars() -> AbstractContextManager[Any]:
    if not sys.stderr.isatty():
        return nullcontext()
    from tqdm.contrib.logging import logging_redirect_tqdm

    return logging_redirect_tqdm()


def print_above_bars(line: str) -> None:
    tqdm.write(line)
    sys.stdout.flush()


def summarise(message: Message) -> str:
    """The outlines and events of one message, in a few words each."""
    found = message.get("error") or ", ".join(map(_in_words, message["outlines"])) or "nothing found"
    return "; ".join([found, *map(_event_in_words, message.get("events", ()))])


def print_counts(by_source: dict[str, Message], terminal: TextIO) -> None:
    """The closing line of each source that has lines or zones."""
    for source, counts in by_source.items():
        if counts:
            places = " | ".join(counts_in_words(*place) for place in counts.items())
            print(f"counted in {source}: {places}", file=terminal)


def _event_in_words(event: Message) -> str:
    way = {1: " forward", -1: " back"}[event["direction"]] if event.get("direction") in (1, -1) else ""
    return f"{event['label']} #{event['track']} {event['type']} {event['name']}{way}"


def _in_words(outline: Message) -> str:
    track, pose = "" if outline["track"] is None else f" #{outline['track']}", outline["pose"]
    words = f"{outline['label']}{track} {outline['score']:.2f} at ({pose['x']:.0f}, {pose['y']:.0f})"
    measured, details = outline.get("measured", {"unit": "px"}), []
    if measured["unit"] != "px":
        details.append(f"{measured['length']:.4g} x {measured['width']:.4g} {measured['unit']}")
    if "pose3d" in outline:
        details.append("{:.4f} {:.4f} {:.4f} m".format(*outline["pose3d"]["translation"]))
    if flaws := outline.get("flaws"):
        worst = max(flaws, key=lambda flaw: flaw["depth"])
        more = f" and {len(flaws) - 1} more" if len(flaws) > 1 else ""
        place = "({:.0f}, {:.0f})".format(*worst["at"])
        details.append(f"flawed: {worst['kind']} {worst['depth']:.3g} {measured['unit']} at {place}{more}")
    return f"{words} [{'; '.join(details)}]" if details else words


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
