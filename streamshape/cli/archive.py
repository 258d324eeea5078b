"""`streamshape archive`: many files at once, on the user's Dask cluster."""

import argparse
from dataclasses import replace
from urllib.parse import urlsplit

from streamshape.cli import options
from streamshape.cli.signals import interrupt_on_termination
from streamshape.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a video file, folder of frames or URL of a file; every machine must find it at the same path",
    )
    parser.add_argument(
        "--cluster", required=True, metavar="ADDRESS", help="the Dask scheduler, such as tls://10.0.0.5:8786"
    )
    parser.add_argument(
        "--insecure", action="store_true", help="reach another machine's scheduler without TLS"
    )
    options.add_search(parser)
    options.add_units(parser)
    options.add_jsonl(parser)
    parser.set_defaults(jsonl="-")


def run(args: argparse.Namespace) -> None:
    interrupt_on_termination()
    from tqdm import tqdm

    from streamshape.media.sources import input_paths, parse_sources
    from streamshape.streaming.archive import outline_archive
    from streamshape.streaming.jsonl import JsonLines
    from streamshape.streaming.transport.sockets import is_loopback
    from streamshape.vision.options import SearchOptions

    cluster = urlsplit(args.cluster if "://" in args.cluster else f"tcp://{args.cluster}")
    if not (args.insecure or cluster.scheme in ("tls", "wss") or is_loopback(cluster.hostname or "")):
        raise InputError(f"{args.cluster} reaches past this machine; use a tls:// cluster, or add --insecure")
    sources = parse_sources(args.sources)
    for index, source in enumerate(sources):
        if source.kind in ("file", "folder"):
            sources[index] = replace(source, location=source.location.absolute())
        elif source.kind != "url":
            raise InputError(f"{source.name}: only this machine can read that; use `streamshape run`")
    # The calibration is read here, so that the cluster needs no copy of its file.
    search = SearchOptions.checked(**options.search_keywords(args))
    inputs = [*input_paths(sources), *options.search_files(args)]
    with JsonLines(args.jsonl, inputs) as lines, tqdm(total=len(sources), unit=" files", disable=None) as bar:
        for message in outline_archive(sources, args.model, search, args.cluster):
            bar.update(message["frame"] == 0)
            lines.write(message)
