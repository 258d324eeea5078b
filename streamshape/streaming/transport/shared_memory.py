"""Memory that ingest shares with one of its own workers. A frame crosses it in one copy."""

from __future__ import annotations

import mmap
import os
from collections.abc import Sequence
from typing import Any

SHARED_BYTES = 64 << 20  # holds a 5K frame; only the pages that are used count as memory


class SharedMemory:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._memory = mmap.mmap(descriptor, SHARED_BYTES)

    @classmethod
    def create(cls) -> SharedMemory | None:
        """None where there is no nameless shared memory: one with a name would outlive a killed run."""
        if not hasattr(os, "memfd_create"):
            return None
        descriptor = os.memfd_create("streamshape")
        try:
            os.ftruncate(descriptor, SHARED_BYTES)
            return cls(descriptor)
        except OSError:  # past a limit on file size or address space
            os.close(descriptor)
            return None

    def close(self) -> None:
        self._memory.close()
        os.close(self.descriptor)

    def put(self, arrays: Sequence[Any]) -> bool:
        """Lay the arrays end to end, if they fit."""
        if sum(array.nbytes for array in arrays) > SHARED_BYTES:
            return False
        self._memory.seek(0)
        for array in arrays:
            self._memory.write(array)
        return True

    def get(self, first_bytes: int, second_bytes: int) -> tuple[memoryview, memoryview]:
        """Views of two arrays that were put."""
        both = memoryview(self._memory)[: first_bytes + second_bytes]
        return both[:first_bytes], both[first_bytes:]
