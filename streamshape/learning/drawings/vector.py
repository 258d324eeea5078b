"""Vector drawings as pictures: SVG art, and the DXF drawing of a part. Their readers need extras."""

from pathlib import Path

import numpy as np
import PIL.Image

from streamshape.errors import InputError
from streamshape.extras import import_extra
from streamshape.geometry.polygons import fill_rings
from streamshape.learning.example import Example, cut_example
from streamshape.media.frames import as_bgr
from streamshape.media.pictures import open_upright

SVG_SIDE = 1600  # pixels along the longer side of the page, which the drawing may not fill
PART_SIDE, PART_MARGIN = 600, 50  # pixels of a part's picture


def render_svg(path: Path) -> PIL.Image.Image:
    """The drawing without its text, which is a caption."""
    resvg, *_ = (import_extra(module, "svg", path) for module in ("resvg_py", "lxml", "cssselect2"))
    from streamshape.learning.drawings.svg_file import plain_svg

    try:
        png = resvg.svg_to_bytes(
            svg_string=plain_svg(path, SVG_SIDE),
            resources_dir=str(path.parent),
            width=SVG_SIDE,
            height=SVG_SIDE,
            dpi=96,
            skip_system_fonts=True,
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except ValueError as error:
        raise InputError(f"{path}: not valid SVG ({error}); save it again, or as PNG") from None
    return open_upright(path, bytes(png))


def read_part(path: Path, notes: list[str]) -> Example:
    """The largest closed shape in a DXF file's model space, with the loops inside it as holes."""
    for module in "ezdxf", "shapely":
        import_extra(module, "dxf", path)
    from streamshape.learning.drawings.dxf_file import read_dxf
    from streamshape.learning.drawings.dxf_part import find_part

    remarks: list[str] = []
    try:
        rings, unit = find_part(read_dxf(path), remarks)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    notes += [f"{path}: {remark}" for remark in remarks]
    low, extent = rings[0].min(0), np.ptp(rings[0], axis=0)
    zoom = PART_SIDE / extent.max()
    rings = [(ring - low) * zoom + PART_MARGIN - 0.5 for ring in rings]
    width, height = (np.round(extent * zoom).astype(int) + 2 * PART_MARGIN).tolist()
    picture = as_bgr(np.where(fill_rings(rings, (width, height)), 90, 255).astype(np.uint8))
    return cut_example(str(path), picture, rings, is_drawing=True, millimetres_per_pixel=float(unit / zoom))
