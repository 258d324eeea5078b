"""Clean-up that a forked child leaves alone."""

import os
from contextlib import ExitStack
from typing import Any


class OwnStack(ExitStack):
    """Unwinds only in the process that made it.

    A forked child has copies of our sockets without the threads that close them, and our workers and
    folders are still in use.
    """

    def __init__(self) -> None:
        super().__init__()
        self._owner = os.getpid()

    @property
    def is_inherited(self) -> bool:
        return os.getpid() != self._owner

    def __exit__(self, *exception: Any) -> bool:
        return not self.is_inherited and bool(super().__exit__(*exception))
