"""`streamshape inspect`: what a model learned."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamshape.model.solid import Solid
    from streamshape.model.types import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a .shape file, or a shipped model's name")
    parser.add_argument(
        "--save", type=Path, metavar="PICTURE", help="draw the contours, landmarks and probes"
    )
    parser.add_argument("--json", action="store_true", help="print everything as JSON")


def run(args: argparse.Namespace) -> None:
    from streamshape.media.sources import printable
    from streamshape.model.storage import load

    model = load(args.model)
    if args.save:
        from streamshape.display.anatomy import anatomy_sheet
        from streamshape.media.pictures import write_picture

        write_picture(args.save, anatomy_sheet(model))
    print(json.dumps(_described(model)) if args.json else "\n".join(map(printable, _summary(model))))


def _described(model: "Model") -> dict[str, Any]:
    return {
        "label": model.label,
        "digest": model.digest,
        "rotation": model.options.rotation,
        "mirror": model.options.mirror,
        "rigid": model.options.rigid,
        "scale": model.options.scale,
        "uses_colour": model.colours is not None,
        "millimetres_per_pixel": model.millimetres_per_pixel,
        "examples": [
            {"source": e.source, "view": e.view, "rings": [ring.round(2).tolist() for ring in e.rings]}
            for e in model.examples
        ],
        "views": [
            {
                "shapes": sum(s.view == n for s in model.shapes),
                "landmarks": len(view.spread),
                "points": view.points,
            }
            for n, view in enumerate(model.views)
        ],
        "apertures": [phase.aperture for phase in model.phases],
        "terms": asdict(model.options.terms),
        "cue_weights": model.score.weights,
        "alignment_weights": model.voting.score.weights if model.voting else {},
        "mesh": _mesh(model.solid) if model.solid else None,
        "notes": model.notes,
    }


def _mesh(solid: "Solid") -> dict[str, Any]:
    vertices, axis = solid.mesh.vertices, solid.symmetries.axis
    return {
        "triangles": len(solid.mesh.triangles),
        "metres": (vertices.max(0) - vertices.min(0)).astype(float).round(6).tolist(),
        "up": solid.up,
        "equal_poses": len(solid.symmetries.turns),
        "axis": None if axis is None else axis.round(6).tolist(),
        "points": solid.points,
    }


def _summary(model: "Model") -> list[str]:
    traits = {
        "mirrored too": model.options.mirror,
        "rigid": model.options.rigid,
        "only at {:g} to {:g} times its taught size".format(
            *model.options.scale or (0, 0)
        ): model.options.scale,
        "using its colours": model.colours is not None,
    }
    turn = (
        "at any turn" if model.options.rotation >= 180 else f"turned up to {model.options.rotation:g} degrees"
    )
    lines = [f"{model.label}: sought {', '.join([turn, *(name for name, holds in traits.items() if holds)])}"]
    if model.solid:
        mesh = _mesh(model.solid)
        equals = f"{mesh['equal_poses']} equal pose(s)" + ", and any turn about an axis" * bool(mesh["axis"])
        size = " x ".join(f"{1000 * side:.4g}" for side in mesh["metres"])
        lines.append(f"mesh: {size} mm, {mesh['triangles']} triangles, {len(model.views)} views, {equals}")
        lines += [f"points: {', '.join(mesh['points'])}"] * bool(mesh["points"])
    for number, view in enumerate(() if model.solid else model.views):
        sources = ", ".join(Path(e.source).name for e in model.examples if e.view == number)
        points = f", points {', '.join(view.points)}" if view.points else ""
        lines.append(f"view {number}: {len(view.spread)} landmarks{points}, from {sources}")
    return lines + [f"note: {note}" for note in model.notes]
