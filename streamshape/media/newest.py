"""The one waiting frame of a live source."""

import threading
from typing import Generic, TypeVar

Frame = TypeVar("Frame")


class Newest(Generic[Frame]):
    """Holds one frame. A newer one takes its place, so a slow reader never works through a backlog."""

    def __init__(self) -> None:
        self._arrived = threading.Condition()
        self._waiting: Frame | None = None

    def __bool__(self) -> bool:
        return self._waiting is not None

    def put(self, frame: Frame) -> bool:
        """Returns whether that dropped an older one."""
        with self._arrived:
            older, self._waiting = self._waiting, frame
            self._arrived.notify()
            return older is not None

    def take(self, timeout: float | None = 0) -> Frame | None:
        """None if no frame comes within `timeout` seconds. With no timeout, it waits for ever."""
        with self._arrived:
            self._arrived.wait_for(self.__bool__, timeout)
            frame, self._waiting = self._waiting, None
            return frame
