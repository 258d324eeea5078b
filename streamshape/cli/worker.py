"""`streamshape worker`: workers for an ingest that runs elsewhere."""

import argparse
import time

from streamshape.cli import options
from streamshape.cli.signals import interrupt_on_termination

TEND_SECONDS = 0.2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "endpoint",
        nargs="?",
        default=options.USUAL_WORKER_ENDPOINT,
        metavar="ENDPOINT",
        help="ingest's --listen (default %(default)s)",
    )
    options.add_models(parser)
    parser.add_argument(
        "--workers", type=options.positive(int), default=1, metavar="N", help="worker processes (default 1)"
    )
    parser.add_argument(
        "--timeout",
        type=options.positive(float),
        default=60,
        metavar="S",
        help="replace a worker after S seconds on a frame (default %(default)s)",
    )
    options.add_access(parser)


def run(args: argparse.Namespace) -> None:
    interrupt_on_termination()
    from streamshape.streaming.pipeline import copy_models, private_folder
    from streamshape.streaming.transport.sockets import parse_endpoint
    from streamshape.streaming.workers.supervisor import Orders, Supervisor

    endpoint = parse_endpoint(args.endpoint, args.keys, args.insecure)
    with private_folder() as folder:
        _, paths = copy_models(args.model, folder)
        with Supervisor(args.workers, Orders(endpoint, paths, str(folder), args.timeout)) as supervisor:
            while True:
                supervisor.tend(time.monotonic())
                time.sleep(TEND_SECONDS)
