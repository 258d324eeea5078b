"""Score a model on labelled pictures."""

import argparse
import json
import sys
from pathlib import Path

from streamshape.cli.options import add_search, search_keywords
from streamshape.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="photos with masks or labels")
    add_search(parser)
    parser.add_argument("--label", metavar="NAME", help="the class to score (default: the model's label)")
    parser.add_argument(
        "--save",
        type=Path,
        default=Path("evaluation"),
        metavar="FOLDER",
        help="where roc.png and worst.png go (default: %(default)s)",
    )
    parser.add_argument("--json", action="store_true", help="print the figures, and each picture's, as JSON")


def run(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from streamshape.evaluation.scoring import evaluate
    from streamshape.model.storage import load

    if len(args.model) > 1:
        raise InputError("evaluate scores one model at a time; give --model once")
    if args.save.is_file():
        raise InputError(f"{args.save} is a file; give --save a folder")
    model = load(args.model[0])
    with tqdm(unit=" pictures", leave=False, disable=None) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        evaluation = evaluate(args.folder, model, label=args.label, progress=show, **search_keywords(args))
    for note in evaluation.notes:
        print(f"note: {note}", file=sys.stderr)
    if args.json:
        keys = "source", "objects", "missed", "false"
        rows = [(case.source, case.objects, *case.errors(args.threshold)) for case in evaluation.cases]
        print(
            json.dumps({**evaluation.figures, "cases": [dict(zip(keys, row, strict=True)) for row in rows]})
        )
    else:
        figures = dict(evaluation.figures)
        print(f"scored against the class {figures.pop('label')}", file=sys.stderr)
        for name, value in figures.items():
            shown = f"{value:.3f}" if isinstance(value, float) else "-" if value is None else value
            print(f"{name.replace('_', ' '):<19}{shown}")
    evaluation.save(args.save)
    print(f"saved roc.png and worst.png in {args.save}", file=sys.stderr)
