import json
import struct
from dataclasses import replace

import meshes
import numpy as np
import PIL.Image
import pytest
import trimesh
from scipy.spatial import KDTree
from trimesh import creation
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

from streamshape.errors import InputError
from streamshape.learning.meshes import reading
from streamshape.learning.meshes.formats import kinds
from streamshape.learning.meshes.simplifying import simplified
from streamshape.model.solid import Symmetries
from streamshape.model.solid_checks import check_solid

RED, BLUE = (0, 0, 255), (255, 0, 0)
# An L of 700 square millimetres, from a corner whose fan would cover the notch.
ELL = [(40, 10, 0), (10, 10, 0), (10, 40, 0), (0, 40, 0), (0, 0, 0), (40, 0, 0)]
SQUARE = "v 0 0 0\nv 40 0 0\nv 40 40 0\nv 0 40 0\n"
MAPPED = SQUARE + "vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nusemtl a\nf 1/1 2/2 3/3 4/4\n"


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Writes a file and reads it. Symmetries have their own tests."""
    monkeypatch.setattr(reading, "find_symmetries", lambda _: Symmetries(np.zeros(3), np.eye(3)[None], None))

    def read(name, content, unit=None, up=None, points=None, **more):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        solid = reading.read_solid(path, unit=unit, up=up, points=points or {}, **more)
        check_solid(solid, 0)
        return solid

    return read


def saved(kind, shape=None, **options):
    content = (meshes.bracket() if shape is None else shape).export(file_type=kind, **options)
    return content.encode() if isinstance(content, str) else content


def in_mm(solid):
    return trimesh.Trimesh(solid.mesh.vertices * 1000.0, solid.mesh.triangles, process=False)


def colour_at(solid, *point):
    corners = in_mm(solid).triangles
    nearest = trimesh.triangles.closest_point(corners, np.tile(point, (len(corners), 1)))
    index = np.linalg.norm(nearest - point, axis=1).argmin()
    weights = trimesh.triangles.points_to_barycentric(corners[[index]], nearest[[index]])[0]
    return pytest.approx(weights @ solid.mesh.colours[solid.mesh.triangles[index]], abs=2)


def ply_header(layout, vertices, faces):
    axes = "".join(f"property float {axis}\n" for axis in "xyz")
    return (
        f"ply\nformat {layout} 1.0\nelement vertex {vertices}\n{axes}"
        f"element face {faces}\nproperty list uchar int vertex_indices\nend_header\n"
    ).encode()


def edited_glb(content, **fields):
    length = int.from_bytes(content[12:16], "little")
    text = json.dumps(json.loads(content[20 : 20 + length]) | fields).encode()
    text += b" " * (-len(text) % 4)
    rest = struct.pack("<I4s", len(text), b"JSON") + text + content[20 + length :]
    return struct.pack("<4sII", b"glTF", 2, 12 + len(rest)) + rest


STL, TEXT_STL, OBJ = saved("stl"), saved("stl_ascii"), saved("obj")
PLY, TEXT_PLY = saved("ply"), saved("ply", encoding="ascii")
GLB = saved("glb", meshes.bracket().apply_scale(0.001))
SAVED = {
    "binary.stl": STL,
    "padded, with a header like text.STL": b"solid \xe9".ljust(80) + STL[80:] + bytes(60),
    "text.stl": TEXT_STL,
    "capitals.stl": TEXT_STL.upper().replace(b"\n", b"\r"),
    "binary.ply": PLY,
    "padded.ply": PLY + b"\n",
    "text.ply": TEXT_PLY,
    "spaced.ply": b"\xef\xbb\xbf" + TEXT_PLY.replace(b"\n", b"\r\n\r\n"),
    "plain.obj": OBJ,
    "tabs.obj": b"# pi\xe8ce\n" + OBJ.replace(b" ", b"\t").replace(b"\n", b" # note\n  "),
    "powershell.obj": OBJ.decode().encode("utf-16"),
    "metres.glb": GLB,
}


@pytest.mark.parametrize("name", SAVED)
def test_every_format_gives_the_same_solid(read, name):
    solid = read(name, SAVED[name])
    assert in_mm(solid).bounds == pytest.approx(meshes.bracket().bounds, abs=1e-4)
    assert in_mm(solid).area == pytest.approx(meshes.bracket().area)
    assert solid.mesh.colours is None and solid.up is None


def test_the_unit_scales_the_mesh_and_its_points(read):
    solid = read("a.stl", STL, unit="Inches", up="-Y", points={"grip": (10, 0, -1)})
    assert solid.mesh.vertices.max(axis=0) == pytest.approx(np.array([80, 50, 45]) * 0.0254)
    assert solid.points["grip"] == pytest.approx((0.254, 0, -0.0254))
    assert solid.up == (0, -1, 0)


def test_a_notched_polygon_keeps_its_notch(read):
    rows = "".join(f"{x} {y} {z}\n" for x, y, z in ELL)
    packed = np.array(ELL, ">f4").tobytes() + struct.pack(">B6iB3i", 6, *range(6), 3, 0, 1, 2)
    obj = "".join(f"v {row}\n" for row in rows.splitlines()) + "f 1 2 3 \\\n 4 5 6\n"
    text = ply_header("ascii", 6, 1) + f"{rows}6 0 1 2 3 4 5\n".encode()
    assert in_mm(read("a.obj", obj)).area == pytest.approx(700)
    assert in_mm(read("a.ply", text)).area == pytest.approx(700)
    assert in_mm(read("b.ply", ply_header("binary_big_endian", 6, 2) + packed)).area == pytest.approx(1150)


def test_an_obj_may_count_back_from_its_latest_vertex(read):
    text = SQUARE + "f -4 -3 -2 -1\nv 0 0 9\nv 10 0 9\nv 0 10 9\nf -3 -2 -1\nv 9e9 0 0\n"
    assert in_mm(read("a.obj", text)).area == pytest.approx(1650)


def test_a_scene_places_each_node_in_its_own_colour(read):
    scene, move = trimesh.Scene(), trimesh.transformations.translation_matrix
    red, plain = meshes.box((0.02, 0.02, 0.02)), meshes.box((0.01, 0.01, 0.01))
    red.visual = TextureVisuals(material=PBRMaterial(baseColorFactor=(255, 55, 0, 255)))
    scene.add_geometry(red, node_name="base", geom_name="red", transform=move((0.1, 0, 0)))
    scene.add_geometry(plain, parent_node_name="base", transform=move((0, 0.05, 0)))
    scene.graph.update("again", matrix=np.diag([2.0, 2, 2, 1]), geometry="red")
    solid = read("a.glb", edited_glb(saved("glb", scene), asset={"version": "2.0", "generator": "CAD"}))
    assert in_mm(solid).bounds == pytest.approx(np.array([(-20, -20, -20), (110, 55, 20)]), abs=1e-4)
    for place in (0, 0, 20), (100, 0, 10):
        assert colour_at(solid, *place) == (0, 128, 255)  # from linear light
    assert colour_at(solid, 100, 55, 0) == (102, 102, 102)


@pytest.mark.parametrize("kind", ["ply", "obj", "glb"])
def test_vertex_colours_are_kept_as_bgr(read, kind):
    box = meshes.box()
    box.visual.vertex_colors = np.where(box.vertices[:, 2:] > 0, (200, 90, 0), (0, 0, 40)).astype(np.uint8)
    solid = read(f"a.{kind}", saved(kind, box), unit="mm")
    assert colour_at(solid, 0, 0, 15) == (0, 90, 200) and colour_at(solid, 40, 0, 0) == (20, 45, 100)
    assert len(solid.mesh.triangles) == 12
    assert read(f"a.{kind}", saved(kind, box), unit="mm", colour=False).mesh.colours is None


def test_face_colours_stay_sharp_and_default_grey_is_none(read):
    box = meshes.box()
    is_top = box.face_normals[:, 2] > 0.5
    box.visual.face_colors = np.where(is_top[:, None], RED[::-1], BLUE[::-1]).astype(np.uint8)
    stl = np.frombuffer(saved("stl", box), np.uint8).copy()
    stl[84:].view("<u2").reshape(-1, 25)[:, 24] = np.where(is_top, 0xFC00, 0x801F)
    for solid in read("a.ply", saved("ply", box)), read("a.stl", stl.tobytes()):
        assert colour_at(solid, 39, 0, 15) == RED and colour_at(solid, 40, 0, 14) == BLUE
    box.visual.face_colors = trimesh.visual.color.DEFAULT_COLOR
    assert read("a.ply", saved("ply", box)).mesh.colours is None


def test_materials_come_from_the_mtl(read, tmp_path):
    (tmp_path / "My Part.mtl").write_bytes(b"newmtl r\xe9d\r\nKd 1 0 0\r\nnewmtl b\r\n\tKd 0 0 1 # blue\r\n")
    faces = b"usemtl r\xe9d\nf 1 2 3\nusemtl b\nf 1 3 4\n"
    solid = read("a.obj", b"mtllib my part.mtl\n" + SQUARE.encode() + faces)
    assert colour_at(solid, 21, 19, 0) == RED and colour_at(solid, 19, 21, 0) == BLUE


def marked_picture():
    picture = PIL.Image.new("RGB", (50, 50), "blue")
    picture.paste("red", (5, 5, 15, 15))
    return picture


def test_a_texture_is_drawn_on_a_large_face_without_cracks(read, tmp_path):
    (tmp_path / "maps").mkdir()
    marked_picture().save(tmp_path / "maps/mark.png")
    (tmp_path / "a.mtl").write_text("newmtl a\nKd .6 .6 .6\nmap_Kd -s 1 1 1 C:\\Users\\me\\Maps\\Mark.png\n")
    from_obj = read("a.obj", "mtllib a.mtl\n" + MAPPED)
    square = trimesh.Trimesh([(0, 0, 0), (40, 0, 0), (40, 40, 0), (0, 40, 0)], [(0, 1, 2), (0, 2, 3)])
    square.visual = TextureVisuals(
        square.vertices[:, :2] / 40, PBRMaterial(baseColorTexture=marked_picture())
    )
    for solid in from_obj, read("a.glb", saved("glb", square), unit="mm"):
        assert colour_at(solid, 11.5, 32, 0) == RED
        assert colour_at(solid, 12.5, 32, 0) == BLUE and colour_at(solid, 8, 8, 0) == BLUE
        whole = in_mm(solid).process()
        _, first, uses = np.unique(whole.edges_sorted, axis=0, return_index=True, return_counts=True)
        border = whole.vertices[whole.edges_sorted[first[uses == 1]]]
        assert np.linalg.norm(border[:, 0] - border[:, 1], axis=1).sum() == pytest.approx(160)


def test_a_texture_outside_the_folder_is_not_read(read, tmp_path, caplog):
    (tmp_path / "part").mkdir()
    marked_picture().save(tmp_path / "mark.png")
    for name in "../mark.png", tmp_path / "mark.png":
        (tmp_path / "part/a.mtl").write_text(f"newmtl a\nKd 1 1 1\nmap_Kd {name}\n")
        assert read("part/a.obj", "mtllib a.mtl\n" + MAPPED).mesh.colours is None
        assert f"colours are not used, as it needs {name}" in caplog.text


def test_a_fine_mesh_keeps_its_shape_and_colours(read, monkeypatch):
    monkeypatch.setattr(reading, "MOST_TRIANGLES", 3000)
    ball = creation.icosphere(4, 40)
    ball.visual.vertex_colors = np.where(ball.vertices[:, :1] > 5, RED[::-1], BLUE[::-1]).astype(np.uint8)
    solid = read("a.ply", saved("ply", ball))
    assert len(solid.mesh.triangles) <= 3000
    assert np.linalg.norm(in_mm(solid).triangles_center, axis=1) == pytest.approx(40, abs=0.3)
    assert colour_at(solid, 9, 39, 0) == RED and colour_at(solid, 1, 39, 0) == BLUE


def test_simplifying_keeps_a_hair():
    shape = creation.icosphere(4, 0.3) + creation.cylinder(0.0003, segment=[(0, 0, 0), (0.7, 0, 0)])
    vertices, triangles, is_whole = simplified(np.array(shape.vertices), np.array(shape.faces), 1500)
    assert is_whole and len(triangles) <= 1500
    assert KDTree(vertices).query([0.7, 0, 0])[0] < 0.003


REFUSED = {
    "nothing.stl": (b"", "file is empty"),
    "none.stl": (bytes(84), "mesh is empty"),
    "no facets.stl": (b"solid a\nendsolid a\n", "mesh is empty"),
    "comments.obj": (b"# Blender\n", "mesh is empty"),
    "short.stl": (STL[:-30], "cut off"),
    "short text.stl": (TEXT_STL[:5000], "cut off"),
    "short.ply": (PLY[:-30], "cut off"),
    "short text.ply": (TEXT_PLY.rsplit(b"\n", 9)[0] + b"\n", "cut off"),
    "short.obj": (SQUARE + "f 1 2 3\nf 1 3", "cut off"),
    "short.glb": (GLB[:-30], "cut off"),
    "page.stl": (b"<html>Not found</html>", "not an STL"),
    "page.ply": (b"<html>Not found</html>", "not a PLY"),
    "page.glb": (b"<html>Not found</html>", "not a GLB"),
    "commas.stl": (TEXT_STL.replace(b".", b","), r"line \d+ needs three numbers"),
    "beyond.obj": (SQUARE + "f 1 2 9\n", "uses vertex 9, and there are 4"),
    "beyond.ply": (ply_header("ascii", 3, 1) + b"0 0 0\n9 0 0\n0 9 0\n3 0 1 7\n", "vertex that isn't there"),
    "cloud.obj": (SQUARE, "point cloud"),
    "cloud.ply": (ply_header("ascii", 1, 0) + b"0 0 0\n", "point cloud"),
    "cloud.glb": (saved("glb", trimesh.PointCloud(ELL)), "point cloud"),
    "nan.obj": (SQUARE + "v nan 0 0\nf 1 2 5\n", "1 of its vertices is not finite"),
    "line.obj": ("v 0 0 0\nv 9 0 0\nv 20 0 0\nf 1 2 3\n", "no area"),
    "part.step": (b"ISO-10303-21;", "a STEP file.*export it as STL"),
    "renamed.stl": (b"ISO-10303-21;", "a STEP file"),
    "part.IGS": (b"S 1", "an IGES file"),
    "part.3mf": (b"PK", "export it as STL, PLY, OBJ or GLB"),
    "draco.glb": (edited_glb(GLB, extensionsRequired=["KHR_draco_mesh_compression"]), "without compression"),
    "apart.glb": (edited_glb(GLB, buffers=[{"uri": "../a.bin"}]), "not in its folder"),
    "metres.stl": (saved("stl", meshes.box((0.08, 0.05, 0.03))), "too small; give --unit m if it is 80 mm"),
    "millimetres.glb": (saved("glb"), "80 m long, too large; give --unit mm if it is 80 mm"),
    "far.obj": ("v 1e7 0 0\nv 1e7 9 0\nv 1e7 0 9\nf 1 2 3\n", "far from its origin"),
    "many.ply": (ply_header("ascii", 3, 9_000_000), "over 2,000,000 triangles"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_is_named_with_its_cause(read, name):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read(name, content)


def test_bad_options_and_a_huge_file_are_refused(read, monkeypatch):
    with pytest.raises(InputError, match="'w' is not an axis"):
        read("a.stl", STL, up="w")
    with pytest.raises(InputError, match="no unit 'yard'"):
        read("a.stl", STL, unit="yard")
    monkeypatch.setattr(kinds, "MAX_MEGABYTES", 0.001)
    with pytest.raises(InputError, match="the limit is"):
        read("a.stl", STL)


def test_a_damaged_solid_fails_its_checks(read):
    solid = read("a.stl", STL)
    mirror = np.array([np.eye(3), -np.eye(3)])
    for part, fields in {
        "colours": {"mesh": replace(solid.mesh, colours=np.zeros((3, 3), np.uint8))},
        "symmetries": {"symmetries": replace(solid.symmetries, turns=mirror)},
        "axis": {"symmetries": replace(solid.symmetries, axis=np.zeros(3))},
        "up": {"up": (0.0, 0.0, 2.0)},
        "points": {"points": {"a": (0.0, np.nan, 0.0)}},
    }.items():
        with pytest.raises(ValueError, match=part):
            check_solid(replace(solid, **fields), 0)
