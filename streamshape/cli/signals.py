"""Stopping a long command."""

import math
import signal
import threading
import time

EXIT_INTERRUPTED = 130
GRACE_SECONDS = 2.0  # for finishing outputs, during which further signals are ignored


def interrupt_on_termination() -> None:
    """Treat SIGTERM and a closed terminal as Ctrl-C, so that outputs are finished and workers ended."""
    interrupted_at = -math.inf

    def interrupt(*_: object) -> None:
        nonlocal interrupted_at
        # Wrappers such as `timeout` pass on a signal that the whole process group gets as well.
        if time.monotonic() - interrupted_at > GRACE_SECONDS:
            interrupted_at = time.monotonic()
            raise KeyboardInterrupt

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, interrupt)
        signal.signal(signal.SIGTERM, interrupt)
        if hasattr(signal, "SIGBREAK"):  # Ctrl-Break, which is how one program stops another on Windows
            signal.signal(signal.SIGBREAK, interrupt)
        # Under nohup the hang-up is ignored, and must stay so.
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
            signal.signal(signal.SIGHUP, interrupt)
