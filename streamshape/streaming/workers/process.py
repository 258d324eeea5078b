"""What the supervisor starts, as `python -m`. It is tied to its parent before anything slow is imported."""

import logging
import os
import shutil
import sys
from typing import NoReturn

import msgspec

from streamshape.children import end_with_parent, open_closed_streams
from streamshape.streaming.garbage import collect_garbage_rarely
from streamshape.streaming.workers.supervisor import READY, Orders


def main() -> NoReturn:
    open_closed_streams()
    to_supervisor = os.dup(1)
    os.dup2(sys.stderr.fileno(), 1)  # what libraries print must not be taken for a complaint
    collect_garbage_rarely()
    logging.basicConfig(format="%(message)s")
    if not (line := sys.stdin.buffer.readline()):
        os._exit(0)
    orders = msgspec.json.decode(line, type=Orders)
    end_with_parent(lambda: shutil.rmtree(orders.folder, ignore_errors=True))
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
