"""Pairs outline messages with their previews, which come on another socket, and not for every frame."""

from collections import defaultdict

from streamshape.outline import Message, Result

KEPT = 32  # messages of each kind and source that wait for their other half


class PreviewMatcher:
    def __init__(self, expected: bool) -> None:
        self._expected = expected
        self._waiting: defaultdict[tuple[str, str], dict[int, Message]] = defaultdict(dict)

    def add(self, message: Message) -> Result | None:
        """The result that this message completes, if any. Where no previews are expected, each is whole."""
        kind = message["type"]
        if not self._expected:
            return Result.from_message(message) if kind == "outlines" else None
        if kind == "end":
            self._waiting.pop((message["source"], "preview"), None)  # the next run counts from 0 again
        if kind not in ("outlines", "preview"):
            return None
        other_kind = "preview" if kind == "outlines" else "outlines"
        other = self._waiting[message["source"], other_kind].pop(message["frame"], None)
        if other is None:
            waiting = self._waiting[message["source"], kind]
            waiting[message["frame"]] = message
            if len(waiting) > KEPT:
                del waiting[next(iter(waiting))]
            return None
        from streamshape.streaming.transport.planes import decompress

        outlines, preview = (message, other) if kind == "outlines" else (other, message)
        image = decompress(preview["jpeg"])
        return Result.from_message(outlines, image if image is not None and image.shape[2:] == (3,) else None)
