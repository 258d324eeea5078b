"""Memory that ingest shares with one of its own workers. A frame or its state crosses it in one copy."""

from __future__ import annotations

import mmap
import os
from collections.abc import Sequence
from itertools import accumulate, pairwise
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

    def put(self, parts: Sequence[Any]) -> bool:
        """Lay the arrays or bytes end to end, if they fit."""
        if sum(memoryview(part).nbytes for part in parts) > SHARED_BYTES:
            return False
        self._memory.seek(0)
        for part in parts:
            self._memory.write(part)
        return True

    def get(self, *sizes: int) -> list[memoryview]:
        """Views of the parts that were put, from the number of bytes in each."""
        whole = memoryview(self._memory)
        return [whole[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]
