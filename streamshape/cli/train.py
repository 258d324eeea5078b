"""Learn a model from a folder of drawings or labelled photos, from a box on one photo, or from a mesh."""

import argparse
import math
import re
import sys
from pathlib import Path

from streamshape.cli.options import number_range
from streamshape.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        type=Path,
        metavar="FOLDER",
        help="drawings, or photos with masks or labels; or one picture; or an STL, PLY, OBJ or GLB mesh; "
        "or a model, to train it again as it was taught",
    )
    parser.add_argument(
        "-o", "--output", type=_model_file, required=True, metavar="MODEL", help="the .shape file to write"
    )
    parser.add_argument(
        "--box",
        type=_box,
        action="append",
        metavar="X0,Y0,X1,Y1",
        help="with one picture: the object is in this box; repeat for more, or give `all` for a tight crop",
    )
    parser.add_argument(
        "--label", metavar="NAME", help="the model's name, and the class to take where labels have several"
    )
    parser.add_argument(
        "--rotation",
        type=_degrees,
        default=20.0,
        metavar="DEG",
        help="the turn to expect either way; 180 means any (default: %(default)g)",
    )
    parser.add_argument(
        "--mirror",
        action=argparse.BooleanOptionalAction,
        help="search for the mirror image too (default: with drawings, not with photos)",
    )
    parser.add_argument("--rigid", action="store_true", help="a made part, whose shape never varies")
    parser.add_argument(
        "--scale",
        type=number_range("0.9:1.1"),
        metavar="MIN:MAX",
        help="report only objects at this share of their taught size in pixels (default: any size)",
    )
    parser.add_argument(
        "--no-colour", dest="colour", action="store_false", help="the object comes in any colour"
    )
    parser.add_argument(
        "--tolerance",
        type=float,
        metavar="PX",
        help="the least depth of a rigid part's flaws, in taught pixels (default: from the examples)",
    )
    parser.add_argument(
        "--point",
        type=_named_point,
        action="append",
        default=[],
        metavar="NAME=X,Y[,Z]",
        help="name a point, in the first example's pixels or a mesh's own coordinates; repeat for more",
    )
    parser.add_argument(
        "--up",
        metavar="AXIS",
        help="a mesh's axis that points up, such as z or -y, if it is seen only from above and the side",
    )
    # argparse has no public way to say that -y is a value, as -1 is, and not an option.
    parser._negative_number_matcher = re.compile(f"-[xyzXYZ]$|{parser._negative_number_matcher.pattern}")
    parser.add_argument(
        "--unit", metavar="UNIT", help="a mesh's unit: mm, cm, m, um, in or ft (default: m for GLB, else mm)"
    )
    parser.add_argument(
        "--adapt", type=Path, metavar="PATH", help="unlabelled pictures or footage to learn appearance from"
    )
    parser.add_argument(
        "--term",
        type=_term,
        action="append",
        default=[],
        metavar="NAME=WEIGHT",
        help="weigh a term of registration: arms, luminance, hue, figure, texture, location, neighbours, "
        "opposites or absent; 0 switches it off",
    )
    parser.add_argument(
        "--seed", type=_seed, default=0, metavar="N", help="the same seed gives the same model (default: 0)"
    )


def _model_file(text: str) -> Path:
    if Path(text).suffix != ".shape":
        raise argparse.ArgumentTypeError(f"a model's name ends in .shape, and {text!r} doesn't")
    return Path(text)


def _box(text: str) -> str | tuple[float, ...]:
    if text == "all":
        return text
    try:
        if len(corners := tuple(map(float, text.split(",")))) == 4 and math.isfinite(sum(corners)):
            return corners
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"write a box like 40,25,200,130, or all, not {text!r}")


def _degrees(text: str) -> float:
    try:
        if 0 <= float(text) <= 180:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"give degrees from 0 to 180, not {text!r}")


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"give a whole number from 0, not {text!r}")
    return int(text)


def _term(text: str) -> tuple[str, float]:
    name, _, weight = text.partition("=")
    try:
        return name, float(weight)
    except ValueError:
        raise argparse.ArgumentTypeError(f"write a term like texture=1, not {text!r}") from None


def _named_point(text: str) -> tuple[str, tuple[float, ...]]:
    name, _, position = text.rpartition("=")
    try:
        point = tuple(map(float, position.split(",")))
        if name and len(point) in (2, 3) and math.isfinite(sum(point)):
            return name, point
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(
        f"write a point like grip=120,45.5, or grip=10,0,32.5 on a mesh, not {text!r}"
    )


def run(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from streamshape.learning.examples.footage import sample_footage
    from streamshape.learning.training import rebuild, train

    points = dict(args.point)
    if len(points) < len(args.point):
        raise InputError("two --point options have the same name; give each its own")
    if args.output.is_dir():
        raise InputError(f"{args.output} is a folder; name a file to write the model to")
    is_model = args.folder.suffix == ".shape" and args.folder.is_file()
    if is_model and args.box:
        raise InputError(f"{args.folder} is a model, and --box goes with one picture; name the picture")
    if is_model and (args.up is not None or args.unit is not None):
        raise InputError(f"{args.folder} is a model, and --up and --unit go with a mesh; name the mesh")
    layout = "{desc:<28}{percentage:3.0f}%|{bar}| {elapsed}"
    with tqdm(total=1.0, desc="starting", bar_format=layout, leave=False, disable=None) as bar:

        def show(done: float, stage: str) -> None:
            if bar.disable and stage not in stages:
                print(f"{done:4.0%} {stage}", file=sys.stderr)
            stages.add(stage)
            bar.n = done
            bar.set_description_str(stage)

        stages: set[str] = set()
        model = (
            rebuild(args.folder, show)
            if is_model
            else train(
                args.folder,
                boxes=args.box,
                label=args.label,
                rotation=args.rotation,
                mirror=args.mirror,
                rigid=args.rigid,
                scale=args.scale,
                colour=args.colour,
                tolerance=args.tolerance,
                points=points or None,
                up=args.up,
                unit=args.unit,
                adapt=sample_footage([args.adapt]) if args.adapt else None,
                terms=dict(args.term),
                seed=args.seed,
                progress=show,
            )
        )
    model.save(args.output)
    for note in model.notes:
        print(f"note: {note}", file=sys.stderr)
    print(f"saved the model of {model.label} to {args.output}", file=sys.stderr)
