"""`streamshape ingest`: like `run`, but the workers are started elsewhere."""

import argparse

from streamshape.cli import options
from streamshape.cli.run import add_ingest_arguments, run_ingest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_ingest_arguments(parser, publish=options.USUAL_RESULT_ENDPOINT)
    parser.add_argument(
        "--listen",
        default=options.USUAL_WORKER_ENDPOINT,
        metavar="ENDPOINT",
        help="where workers connect (default %(default)s)",
    )


def run(args: argparse.Namespace) -> None:
    from streamshape.streaming.transport.sockets import parse_endpoint

    run_ingest(args, listen=parse_endpoint(args.listen, args.keys, args.insecure))
