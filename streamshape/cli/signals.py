"""Stopping a long command."""

import signal
import threading


def interrupt_on_termination() -> None:
    """Treat SIGTERM and a closed terminal as Ctrl-C, so that outputs are finished and workers ended."""
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        # Under nohup the hang-up is ignored, and must stay so.
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
            signal.signal(signal.SIGHUP, signal.default_int_handler)
