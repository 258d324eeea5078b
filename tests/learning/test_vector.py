import sys

import ezdxf
import numpy as np
import pytest

from streamshape.errors import InputError, MissingExtraError
from streamshape.geometry.morphology import bounds
from streamshape.geometry.polygons import outward_normals
from streamshape.learning.examples.folders import read_drawing

PLATE_AREA = 80 * 40 + np.pi * 20**2 / 2 - np.pi * 5**2 - 10 * 10


def plate(path, units=ezdxf.units.MM):
    """100 x 40 with one round end, drawn as loose lines, with a round hole and a square one in a block."""
    document = ezdxf.new(setup=["linetypes", "dimstyles"], units=units)
    space = document.modelspace()
    for start, end in ((80, 0), (0, 0)), ((0, 40), (0, 0.01)), ((0, 40), (80, 40)):
        space.add_line(start, end)
    space.add_arc((80, 20), 20, -90, 90)
    space.add_circle((80, 20), 5)
    document.blocks.new("SQUARE").add_lwpolyline([(0, 0), (10, 0), (10, 10), (0, 10)], close=True)
    space.add_blockref("SQUARE", (10, 25))
    space.add_line((-10, 20), (110, 20), dxfattribs={"linetype": "CENTER"})
    space.add_line((40, 40), (40, 55))
    space.add_text("PLATE").set_placement((20, 5))
    space.add_linear_dim((0, -10), (0, 0), (80, 0)).render()
    document.layers.add("Sketch").off()
    space.add_circle((40, 20), 90, dxfattribs={"layer": "Sketch"})
    document.saveas(path)
    return path


@pytest.mark.parametrize(
    ("units", "millimetres", "noted"),
    [(ezdxf.units.MM, 1, False), (ezdxf.units.IN, 25.4, False), (0, 1, True), (ezdxf.units.M, 1, True)],
)
def test_dxf_keeps_holes_and_millimetres(tmp_path, units, millimetres, noted):
    notes = []
    example = read_drawing(plate(tmp_path / "plate.dxf", units), notes)
    scale = example.millimetres_per_pixel / millimetres
    assert np.ptp(example.source_rings[0], axis=0) * scale == pytest.approx((100, 40), abs=0.05)
    assert example.mask.sum() * scale**2 == pytest.approx(PLATE_AREA, rel=0.005)
    assert len(example.rings) == 3 and bool(notes) == noted


def test_dxf_is_upright_with_the_object_on_the_right_of_its_rings(tmp_path):
    example = read_drawing(plate(tmp_path / "plate.dxf"))
    part = example.mask[bounds(example.mask)]
    assert not part[60, 90] and part[180, 90]
    for ring in example.rings:
        x, y = np.rint(ring - 3 * outward_normals(ring)).astype(int).T
        assert example.mask[y, x].all()


def test_sheet_frame_and_side_view_are_not_the_part(tmp_path):
    document = ezdxf.readfile(plate(tmp_path / "sheet.dxf"))
    space = document.modelspace()
    for x, y, width, height in (-50, -90, 277, 190), (127, -90, 100, 30), (130, 0, 8, 40):
        space.add_lwpolyline([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], close=True)
    for text in "Steel", "1:1", "Sheet 1":
        space.add_text(text).set_placement((130, -80))
    document.save()
    notes = []
    example = read_drawing(tmp_path / "sheet.dxf", notes)
    assert example.mask.sum() * example.millimetres_per_pixel**2 == pytest.approx(PLATE_AREA, rel=0.01)
    assert "frame" in notes[0] and "several shapes" in notes[1]


def test_unusable_dxf_is_named(tmp_path):
    document = ezdxf.new()
    document.modelspace().add_lwpolyline([(0, 0), (50, 0), (50, 50)])
    document.saveas(tmp_path / "open.dxf")
    (tmp_path / "cut.dxf").write_bytes(plate(tmp_path / "whole.dxf").read_bytes()[:9000])
    (tmp_path / "text.dxf").write_text("hello")
    for name, cause in ("open", "no closed outline"), ("cut", "not valid DXF"), ("text", "not valid DXF"):
        with pytest.raises(InputError, match=f"{name}.dxf.*{cause}"):
            read_drawing(tmp_path / f"{name}.dxf")


@pytest.mark.parametrize(
    "page", ['viewBox="0 0 200 100"', 'width="200mm" height="297mm" viewBox="0 0 200 297"']
)
def test_svg_keeps_its_proportions_and_hole(tmp_path, page):
    shapes = '<path d="M20 20H140V80H20Z M40 40h20v20H40Z" fill-rule="evenodd"/><text y="95">a caption</text>'
    (tmp_path / "a.svg").write_text(f'<svg xmlns="http://www.w3.org/2000/svg" {page}>{shapes}</svg>')
    mask = read_drawing(tmp_path / "a.svg").mask
    part = mask[bounds(mask)]
    assert part.shape[1] / part.shape[0] == pytest.approx(2, abs=0.02)
    assert part.mean() == pytest.approx(1 - 400 / 7200, abs=0.01)


def test_broken_svg_is_named(tmp_path):
    (tmp_path / "a.svg").write_text("<svg")
    with pytest.raises(InputError, match=r"a\.svg: not valid SVG"):
        read_drawing(tmp_path / "a.svg")


@pytest.mark.parametrize(
    ("module", "extra"),
    [("resvg_py", "svg"), ("lxml", "svg"), ("cssselect2", "svg"), ("ezdxf", "dxf"), ("shapely", "dxf")],
)
def test_missing_extra_is_named(tmp_path, monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtraError, match=rf"\[{extra}\]"):
        read_drawing(tmp_path / f"a.{extra}")
