"""Turn results into a COCO or YOLO data set, with its pictures."""

import argparse
import sys
from pathlib import Path

from streamshape.cli.options import positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", type=Path, nargs="+", metavar="JSONL", help="from `detect` or `run`")
    parser.add_argument("--format", choices=("coco", "yolo"), required=True, help="both hold polygons")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER", help="a new folder")
    parser.add_argument(
        "--every", type=positive(int), default=1, metavar="N", help="keep every Nth frame of a video"
    )
    parser.add_argument(
        "--classes", nargs="+", default=[], metavar="NAME", help="number these labels first, in this order"
    )
    parser.add_argument(
        "--source",
        type=_named_source,
        action="append",
        default=[],
        metavar="NAME=PATH",
        help="the recording behind a source that was named, or has moved; repeat it for several",
    )


def _named_source(text: str) -> tuple[str, Path]:
    name, _, path = text.partition("=")
    if not (name and path):
        raise argparse.ArgumentTypeError("write it like belt=monday.mp4, as for `run`")
    return name, Path(path).expanduser()


def run(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from streamshape.labels.export import export_coco, export_yolo, read_results

    results = (result for path in args.results for result in read_results(path, args.every))
    export = export_coco if args.format == "coco" else export_yolo
    with tqdm(results, unit=" pictures", leave=False, disable=None) as counted:
        export(counted, args.output, args.classes, dict(args.source))
    print(f"saved the data set in {args.output}", file=sys.stderr)
