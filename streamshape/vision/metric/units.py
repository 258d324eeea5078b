"""An outline with what the user's scale and camera add to it."""

from dataclasses import replace

from streamshape.arrays import Image
from streamshape.model.types import Model
from streamshape.outline import Flaw, Measured, Outline
from streamshape.vision.metric.sizes import flat_part
from streamshape.vision.options import SearchOptions


def in_real_units(
    outline: Outline, model: Model, number: int, options: SearchOptions, image: Image
) -> Outline:
    """`number` is the model's place among those of the search."""
    if options.mm_per_pixel:
        outline = _in_millimetres(outline, options.mm_per_pixel)
    if model.solid and not options.camera:  # it was fitted through a lens that is only a guess
        outline = replace(outline, pose3d=None)
    if options.camera and (part := flat_part(model, outline.view, options.size_of(number))):
        camera = options.camera.for_frame(outline.frame_size_wh)
        outline = replace(outline, pose3d=part.locate(outline.pose.matrix, image, camera))
    return outline


def _in_millimetres(outline: Outline, scale: float) -> Outline:
    measured, flaws = outline.measured, outline.flaws
    return replace(
        outline,
        measured=measured
        and Measured(measured.area * scale**2, measured.length * scale, measured.width * scale, "mm"),
        flaws=flaws and [Flaw(flaw.kind, flaw.at, flaw.depth * scale) for flaw in flaws],
    )
