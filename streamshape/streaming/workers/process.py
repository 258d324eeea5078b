"""What the supervisor starts, as `python -m`. It is tied to its parent before anything slow is imported."""

import logging
import os
import shutil
import sys
import threading
from typing import NoReturn

import msgspec

from streamshape.streaming.garbage import collect_garbage_rarely
from streamshape.streaming.workers.supervisor import READY, Orders


def _end_with_parent(pipe: int, folder: str) -> NoReturn:
    """However the parent ends, the system closes its end of this pipe."""
    while os.read(pipe, 1):
        pass
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


def main() -> NoReturn:
    to_supervisor = os.dup(1)
    os.dup2(2, 1)  # what libraries print must not be taken for a complaint
    collect_garbage_rarely()
    logging.basicConfig(format="%(message)s")
    if not (line := sys.stdin.buffer.readline()):
        os._exit(0)
    orders = msgspec.json.decode(line, type=Orders)
    # On Windows, a read that waits on the standard input blocks the loading of libraries.
    from_supervisor = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_end_with_parent, args=[from_supervisor, orders.folder], daemon=True).start()
    from streamshape.model.storage import load
    from streamshape.streaming.workers.worker import Worker, describe, serve

    try:
        worker = Worker([load(path) for path in orders.models])
        os.write(to_supervisor, READY)
        serve(worker, orders)
    except Exception as error:
        os.write(to_supervisor, describe(error).encode(errors="replace"))
    finally:
        os._exit(1)


if __name__ == "__main__":
    main()
