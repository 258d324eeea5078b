"""`streamshape keys`: CURVE keys for ingest, and for each machine that connects to it."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path("keys"), metavar="FOLDER", help="default: keys"
    )
    parser.add_argument(
        "names",
        nargs="*",
        default=["peer"],
        metavar="NAME",
        help="a machine that will run `worker` or `watch` (default: peer); run this again to add more",
    )


def run(args: argparse.Namespace) -> None:
    from streamshape.streaming.transport.keys import INGEST, make_keys

    made = make_keys(args.folder, args.names)
    for name in (INGEST, *args.names):
        home = args.folder / name
        commands = "`ingest` or `run`" if name == INGEST else "`worker` or `watch`"
        print(
            f"{home}: {'made' if home in made else 'kept'}; copy it to that machine, as --keys for {commands}"
        )
