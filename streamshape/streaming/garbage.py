"""The garbage collector's rate, in processes that are ours alone."""

import atexit
import gc

ALLOCATIONS_A_COLLECTION = 50_000


def collect_garbage_rarely() -> None:
    """At its usual rate the collector slows the loading of numba, and wakes at every outline's points."""
    gc.set_threshold(ALLOCATIONS_A_COLLECTION)
    atexit.register(gc.freeze)  # spares a last search through everything that numba made
