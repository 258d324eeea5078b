"""One plate, as CAD programs and their users save it."""

from itertools import pairwise

import ezdxf
import numpy as np
import pytest

from streamshape.errors import InputError
from streamshape.geometry.polygons import outward_normals
from streamshape.learning.examples.folders import read_drawing

CORNERS = [(0, 0), (120, 0), (120, 40), (90, 60), (0, 60)]
HOLES = [(30, 30), (80, 30)]
AREA = 120 * 60 - 30 * 20 / 2 - 2 * np.pi * 8**2
DASHES = [1.5, 1.0, -0.5]


def lines(space, *points, **attributes):
    for start, end in pairwise(points):
        space.add_line(start, end, dxfattribs=attributes)


def rectangle(space, x, y, width, height, **attributes):
    corners = [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
    space.add_lwpolyline(corners, close=True, dxfattribs=attributes)


def holes(space, **attributes):
    for centre in HOLES:
        space.add_circle(centre, 8, dxfattribs=attributes)


def plate(space, **attributes):
    lines(space, *CORNERS, CORNERS[0], **attributes)
    holes(space, **attributes)


def block(space, name, at=(0, 0), **attributes):
    made = space.doc.blocks.new(name)
    space.add_blockref(name, at, dxfattribs=attributes)
    return made


def read(tmp_path, draw, units=ezdxf.units.MM, **saving):
    document = ezdxf.new(units=0)
    document.header["$INSUNITS"] = units
    document.linetypes.add("Strich", DASHES)
    draw(document.modelspace())
    document.saveas(tmp_path / "part.dxf", **saving)
    notes = []
    return read_drawing(tmp_path / "part.dxf", notes), " ".join(notes)


def assert_is_the_plate(example, millimetres=1):
    rings = [ring * example.millimetres_per_pixel / millimetres for ring in example.source_rings]
    np.testing.assert_allclose(
        [np.ptp(ring, axis=0) for ring in rings], [(120, 60), (16, 16), (16, 16)], atol=0.06
    )
    area = example.mask.sum() * (example.millimetres_per_pixel / millimetres) ** 2
    assert area == pytest.approx(AREA, rel=0.003)


def dashed_by_pattern(space):
    rectangle(space, 45, 20, 20, 20, linetype="Strich")


def dashed_by_layer(space):
    space.doc.layers.add("7", linetype="Strich")
    rectangle(block(space, "POCKET", layer="7"), 45, 20, 20, 20)


def dashed_by_block(space):
    inner = block(block(space, "A", linetype="Strich"), "B", linetype="ByBlock")
    rectangle(inner, 45, 20, 20, 20, linetype="ByBlock")


def dashed_by_name_alone(space):
    space.doc.linetypes.add("HIDDEN", [0.0])
    rectangle(space, 45, 20, 20, 20, linetype="HIDDEN")


def bend_across_a_hole(space):
    lines(space, (30, 0), (30, 60))


def bend_in_pieces(space):
    for start, end in (0, 22), (38, 72), (88, 120):
        lines(space, (start, 30), (end, 30))


def bends_of_a_tray(space):
    for start, end in ((10, 0), (10, 60)), ((60, 0), (60, 60)), ((0, 10), (120, 10)), ((0, 45), (112.5, 45)):
        lines(space, start, end)


def solid_centre_lines(space):
    lines(space, (-5, 30), (125, 30))
    for x, _ in HOLES:
        lines(space, (x, -5), (x, 65))


def doubled_lines(space):
    plate(space)
    lines(space, (0, 0), (60, 0))


def exploded_dimensions(space):
    for _ in range(2):
        lines(space, (0, 0), (0, -22))
        lines(space, (120, 0), (120, -22))
    for y in -10, -20:
        lines(space, (0, y), (120, y))
    for y in 0, 60:
        lines(space, (0, y), (-12, y))
    lines(space, (-10, 0), (-10, 60))


def named_layers(space):
    for x, layer in enumerate(["DimLines", "IV_BEND", "Bemaßung", "ENGRAVE", "Centre marks"]):
        rectangle(space, 10 + 10 * x, 5, 5, 5, layer=layer)


def sheet_in_a_block(space):
    sheet = block(space, "A4", (-70, -80))
    rectangle(sheet, 0, 0, 277, 190)
    rectangle(sheet, 177, 0, 100, 30)
    for row in range(4):
        sheet.add_mtext("Steel").set_location((180, 5 + 6 * row))


def large_sheet_with_attributes(space):
    rectangle(space.doc.blocks.new("A0"), 0, 0, 1169, 821)
    sheet = space.add_blockref("A0", (-500, -400))
    for tag in "ABCD":
        sheet.add_attrib(tag, "Steel")


def frame_on_a_border_layer(space):
    rectangle(space, -20, -20, 200, 100, layer="BORDER")


@pytest.mark.parametrize(
    ("extra", "note"),
    [
        (dashed_by_pattern, ""),
        (dashed_by_layer, ""),
        (dashed_by_block, ""),
        (dashed_by_name_alone, ""),
        (bend_across_a_hole, ""),
        (bend_in_pieces, ""),
        (bends_of_a_tray, ""),
        (solid_centre_lines, ""),
        (doubled_lines, ""),
        (exploded_dimensions, "taken for dimensions"),
        (named_layers, "Bemaßung, Centre marks, DimLines, ENGRAVE, IV_BEND"),
        (sheet_in_a_block, "sheet's frame"),
        (large_sheet_with_attributes, "sheet's frame"),
        (frame_on_a_border_layer, "BORDER"),
    ],
)
def test_what_else_is_on_the_drawing_leaves_the_part_as_it_is(tmp_path, extra, note):
    example, notes = read(tmp_path, lambda space: (plate(space), extra(space)))
    assert_is_the_plate(example)
    assert note in notes and bool(note) == bool(notes)


def untrimmed_corners(space):
    for start, end in zip(np.array(CORNERS), np.roll(CORNERS, -1, axis=0), strict=True):
        lines(space, start - 0.02 * (end - start), end + 0.02 * (end - start))
    holes(space)
    solid_centre_lines(space)


def split_at_a_bend(space):
    lines(space, (30, 0), *CORNERS[1:4], (30, 60), CORNERS[4], CORNERS[0], (30, 0), (30, 22))
    lines(space, (30, 38), (30, 60))
    for start in 90, 270:
        space.add_arc(HOLES[0], 8, start, start + 180)
    space.add_circle(HOLES[1], 8)


def piece_that_ends_on_another(space):
    rectangle(space, 0, 0, 60, 60)
    lines(space, (60, 0), *CORNERS[1:4], (60, 60))
    holes(space)


def stretched_and_turned_blocks(space):
    inner = block(block(space, "A", (5e5, 6e6), xscale=-2, yscale=0.5), "B", (7, 9), rotation=90)
    inner.add_lwpolyline([(2 * y, x / 2) for x, y in CORNERS], close=True)
    inner.doc.blocks.new("HOLE").add_ellipse((0, 0), (16, 0), 0.25)
    inner.add_blockref("HOLE", (60, 15)).grid((2, 1), (25, 1))


def solid_by_pattern(space):
    space.doc.linetypes.add("ISO_CENTRAL_SOLID", [1.0, 1.0])
    plate(block(space, "A", linetype="ISO_CENTRAL_SOLID"), linetype="ByBlock")


def short_lines_that_barely_meet(space):
    random = np.random.default_rng(0)
    for start, end in pairwise([*CORNERS, CORNERS[0]]):
        for a, b in pairwise(np.linspace(start, end, 50)):
            lines(space, a + random.uniform(-0.01, 0.01, 2), b)
    holes(space)
    lines(space, (9000, 9000), (9001, 9000))


def hatch_alone(space):
    hatch = space.add_hatch()
    hatch.paths.add_polyline_path(CORNERS)
    for centre in HOLES:
        hatch.paths.add_edge_path().add_arc(centre, 8)


@pytest.mark.parametrize(
    "draw",
    [
        untrimmed_corners,
        split_at_a_bend,
        piece_that_ends_on_another,
        stretched_and_turned_blocks,
        solid_by_pattern,
        short_lines_that_barely_meet,
        hatch_alone,
    ],
)
def test_every_way_to_draw_the_part_gives_the_same(tmp_path, draw):
    assert_is_the_plate(read(tmp_path, draw)[0])


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        ("Outer border", "Inner border"),
        ("Border", "0"),
        ("Bender plate", "Dimples"),
        ("Centerpiece", "Center holes"),
        ("Construction", "Construction"),
    ],
)
def test_a_layer_named_like_annotation_may_hold_the_part(tmp_path, outer, inner):
    def draw(space):
        lines(space, *CORNERS, CORNERS[0], layer=outer)
        holes(space, layer=inner)

    example, notes = read(tmp_path, draw)
    assert_is_the_plate(example)
    assert not notes


def test_a_rectangular_plate_on_a_border_layer_is_no_frame(tmp_path):
    example, _ = read(tmp_path, lambda space: (rectangle(space, 0, 0, 120, 60, layer="Border"), holes(space)))
    assert len(example.rings) == 3 and example.millimetres_per_pixel == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("code", "millimetres"), [(5, 10), (8, 0.0000254), (9, 0.0254), (13, 0.001), (22, 25.40005), (99, 1)]
)
def test_every_unit(tmp_path, code, millimetres):
    example, notes = read(tmp_path, plate, code)
    assert_is_the_plate(example, millimetres)
    assert ("read in millimetres" in notes) == (code == 99)


def test_a_sheet_in_inches(tmp_path):
    def draw(space):
        plate(block(space, "PART", (2, 2), xscale=1 / 25.4, yscale=1 / 25.4))
        rectangle(space, 0, 0, 10.5, 8)
        for _ in range(4):
            space.add_text("Steel")

    assert_is_the_plate(read(tmp_path, draw, ezdxf.units.IN)[0])


def test_binary(tmp_path):
    assert_is_the_plate(read(tmp_path, plate, fmt="bin")[0])


def test_a_loop_in_a_hole_is_solid(tmp_path):
    example, _ = read(tmp_path, lambda space: (plate(space), space.add_circle(HOLES[0], 4)))
    assert example.mask.sum() * 0.2**2 == pytest.approx(AREA + np.pi * 4**2, rel=0.003)
    for ring in example.rings:
        x, y = np.rint(ring - 3 * outward_normals(ring)).astype(int).T
        assert example.mask[y, x].all()


def test_a_hole_is_not_taken_for_a_part_whose_outline_is_open(tmp_path):
    with pytest.raises(InputError, match=r"part\.dxf: its outline is open from \(0, [03]\) to \(0, [03]\)"):
        read(tmp_path, lambda space: (lines(space, *CORNERS, (0, 3)), holes(space)))


def test_a_perforated_plate_keeps_every_hole(tmp_path):
    def draw(space):
        rectangle(space, 0, 0, 1010, 510)
        space.doc.blocks.new("HOLE").add_circle((0, 0), 3)
        space.add_blockref("HOLE", (10, 10)).grid((50, 100), (10, 10))

    assert len(read(tmp_path, draw)[0].rings) == 5001


def nested_blocks(depth, copies):
    def draw(space):
        for level in range(depth):
            inner = space.doc.blocks.new(f"B{level}")
            for _ in range(copies):
                space.add_blockref(inner.name, (0, 0))
            space = inner
        plate(space)

    return draw


def test_blocks_may_nest(tmp_path):
    assert_is_the_plate(read(tmp_path, nested_blocks(32, 1))[0])


def cross_hatching(space):
    for step in range(500):
        lines(space, (0, step + 0.5), (500, step + 0.5))
        lines(space, (step + 0.5, 0), (step + 0.5, 500))


@pytest.mark.parametrize(
    ("draw", "limit"),
    [
        (nested_blocks(8, 10), "200,000 segments"),
        (nested_blocks(33, 1), "32 blocks"),
        (lambda space: block(space, "SELF").add_blockref("SELF", (1, 1)), "32 blocks"),
        (
            lambda space: plate(block(space, "A", row_count=30000, column_count=30000, row_spacing=1)),
            "segments",
        ),
        (cross_hatching, "overlaps"),
    ],
)
def test_a_drawing_past_a_limit_is_refused(tmp_path, draw, limit):
    with pytest.raises(InputError, match=rf"part\.dxf: past the limit of .*{limit}"):
        read(tmp_path, draw)
