"""Score a model on labelled pictures, or its tolerances on good and flawed ones."""

from __future__ import annotations

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from streamshape.cli.options import add_search, search_keywords
from streamshape.errors import InputError

if TYPE_CHECKING:
    from streamshape.evaluation.inspection import Inspection
    from streamshape.evaluation.scoring import Evaluation


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="FOLDER", help="photos with masks or labels; or good/ and flawed/"
    )
    add_search(parser)
    parser.add_argument("--label", metavar="NAME", help="the class to score (default: the model's label)")
    parser.add_argument(
        "--save",
        type=Path,
        default=Path("evaluation"),
        metavar="FOLDER",
        help="where the plot and worst.png go (default: %(default)s)",
    )
    parser.add_argument("--json", action="store_true", help="print the figures, and each picture's, as JSON")


def run(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from streamshape.evaluation.scoring import Evaluation, evaluate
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
    if isinstance(evaluation, Evaluation):
        _print_figures(evaluation, args)
    elif args.json:
        print(json.dumps({**evaluation.figures, "cases": list(map(asdict, evaluation.cases))}))
    else:
        _print_tolerances(evaluation)
    evaluation.save(args.save)
    plot = "roc.png" if isinstance(evaluation, Evaluation) else "tolerance.png"
    print(f"saved {plot} and worst.png in {args.save}", file=sys.stderr)


def _print_figures(evaluation: Evaluation, args: argparse.Namespace) -> None:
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


def _print_tolerances(inspection: Inspection) -> None:
    figures = inspection.figures
    good, flawed = (figures[kind] - figures[f"{kind}_not_found"] for kind in ("good", "flawed"))
    suggested, own = figures["suggested_tolerance"], figures["model"]

    def line(*cells: str) -> None:
        print("{:<11}{:<15}{:<15}{}".format(*cells).rstrip())

    line("tolerance", "flawed caught", "good rejected", "")
    for row in [*figures["tolerances"], own]:
        tolerance = "learned" if row["tolerance"] is None else f"{row['tolerance']:g}"
        remark = "the model as it is" if row is own else "suggested" if row["tolerance"] == suggested else ""
        line(tolerance, f"{row['flawed_caught']} of {flawed}", f"{row['good_rejected']} of {good}", remark)
    print(
        f"no part found in {figures['flawed_not_found']} flawed and {figures['good_not_found']} good pictures"
    )
    if (own["flawed_caught"], own["good_rejected"]) == (flawed, 0) and flawed and good:
        print("the model as it is sorts every part that it finds rightly")
    elif suggested:
        print(f"to use the suggested tolerance, train again with --tolerance {suggested:g}")
    else:
        print("no tolerance tells these good parts from the flawed ones; see worst.png")
