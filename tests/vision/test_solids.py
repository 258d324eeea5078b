"""From a mesh to an outline and a full pose."""

import json
from functools import cache
from unittest.mock import patch

import cv2
import meshes
import numpy as np
import pytest
from mesh_photos import CAMERA, photo, pixels, pose_of
from scenes import backdrop, overlap
from scipy import special
from scipy.spatial.transform import Rotation

import streamshape
from streamshape import Detector
from streamshape.cli.main import main
from streamshape.learning.meshes import calibration, fitting
from streamshape.learning.meshes.window_network import PLACE_WEIGHT, loss_slopes
from streamshape.model.solid import Layer
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.solids.raster import rasterise
from streamshape.vision.solids.view_search import POINTS, RADIUS_PX, SHIFTS, SIZES, _likeliest, _packed
from streamshape.vision.solids.windows import _READINGS, activations, read_windows

GRIP = (62.0, 34.0, 22.0)


@pytest.fixture(scope="module")
def model_of(tmp_path_factory):
    """Trained on fewer than the usual scenes, which is enough for these plain ones."""
    folder = tmp_path_factory.mktemp("solids")

    @cache
    def trained(name):
        getattr(meshes, name)().export(folder / f"{name}.stl")
        options = ["--up", "z", "--rotation", "15", "--point", "grip=62,34,22"]
        with patch.object(fitting, "GROWING_SCENES", 280), patch.object(calibration, "SCENES", 160):
            assert (
                main(["train", str(folder / f"{name}.stl"), *options, "-o", str(folder / f"{name}.shape")])
                == 0
            )
        return folder / f"{name}.shape"

    return trained


def degrees_between(first, second):
    return np.degrees(Rotation.from_matrix(first @ second.T).magnitude())


@pytest.mark.parametrize("name", ["bracket", "wire_frame"])
@pytest.mark.parametrize(("azimuth", "elevation", "roll"), [(25, 35, 0), (130, 50, 8), (250, 25, -10)])
def test_the_pose_and_outline_are_found_through_the_lens(model_of, name, azimuth, elevation, roll):
    mesh = getattr(meshes, name)()
    rotation, translation = truth = pose_of(mesh, azimuth, elevation, roll)
    picture, mask = photo(mesh, *truth)
    (outline,) = Detector(model_of(name), camera=CAMERA).detect(picture)
    assert degrees_between(outline.pose3d.rotation, rotation) < 2.5
    assert outline.pose3d.translation == pytest.approx(translation, abs=0.008)
    assert outline.points["grip"] == pytest.approx(pixels(GRIP, *truth)[0], abs=1.5)
    assert outline.pose3d.axes[0] == pytest.approx(pixels((0, 0, 0), *truth)[0], abs=1.5)
    assert overlap(outline.mask(), mask) > (0.95 if name == "bracket" else 0.7)
    assert np.linalg.eigvalsh(outline.pose3d.covariance).min() > 0


def test_without_a_camera_there_are_rings_and_no_pose_and_clutter_gives_nothing(model_of):
    detector, mesh = Detector(model_of("bracket")), meshes.bracket()
    picture, mask = photo(mesh, *pose_of(mesh, 25))
    (outline,) = detector.detect(picture)
    assert outline.pose3d is None and overlap(outline.mask(), mask) > 0.93
    assert detector.detect(backdrop(shapes=60)) == []
    poor = Detector(model_of("bracket"), threshold=0).detect(picture)
    assert poor[0].to_message() == outline.to_message() and all(each.score < 0.5 for each in poor[1:])


def test_a_turning_object_keeps_its_id_and_points_and_is_found_again(model_of):
    detector, mesh = Detector(model_of("bracket"), camera=CAMERA), meshes.bracket()
    for number in [*range(14), None, None, 30]:
        truth = pose_of(mesh, 20 + 6 * (number or 0), centre=(0.002 * (number or 0), 0, 0.42))
        outlines = detector.track(backdrop() if number is None else photo(mesh, *truth)[0])
        assert [outline.track for outline in outlines] == [1] * (number is not None)
        for outline in outlines:
            assert outline.points["grip"] == pytest.approx(pixels(GRIP, *truth)[0], abs=2)


def test_a_turned_parts_pose_does_not_spin_about_its_axis(model_of):
    detector, mesh, last = Detector(model_of("turned_part"), camera=CAMERA), meshes.turned_part(), None
    for number in range(12):
        rotation, translation = truth = pose_of(mesh, 47 * number, 30 + number)
        (outline,) = detector.track(photo(mesh, *truth)[0])
        assert outline.pose3d.rotation[:, 2] @ rotation[:, 2] > np.cos(np.radians(3))
        assert outline.pose3d.translation == pytest.approx(translation, abs=0.008)
        assert last is None or degrees_between(outline.pose3d.rotation, last) < 4
        last = outline.pose3d.rotation


def test_inspect_shows_the_mesh_and_its_views(model_of, tmp_path, capsys):
    path = model_of("turned_part")
    capsys.readouterr()
    assert main(["inspect", str(path), "--json", "--save", str(tmp_path / "views.png")]) == 0
    described = json.loads(capsys.readouterr().out)
    assert described["mesh"]["metres"] == pytest.approx([0.05, 0.05, 0.07])
    assert np.abs(described["mesh"]["axis"]) == pytest.approx([0, 0, 1], abs=1e-3)
    # Every side of it looks the same, so only the heights from which it is seen are views.
    assert 2 < len(described["examples"]) == len(streamshape.load(path).views) < 10
    assert cv2.imread(str(tmp_path / "views.png")).std() > 10


def test_triangles_are_drawn_where_rays_meet_them():
    vertices, triangles = (
        np.random.default_rng(0).uniform(-1, 1, (18, 3)).astype(np.float32),
        np.arange(18, dtype=np.int32).reshape(6, 3),
    )
    owners, nearness = rasterise(vertices, triangles, np.column_stack([np.eye(3), (0, 0, 4.0)]), 60.0, 40)
    for y, x in np.ndindex(40, 40):
        hits = []
        for n, (a, b, c) in enumerate(vertices[triangles] + np.array([0, 0, 4])):
            u, v, depth = np.linalg.solve(
                np.column_stack([a - b, a - c, ((x - 19.5) / 60, (y - 19.5) / 60, 1)]), a
            )
            hits += [(1 / depth, n)] * bool(min(u, v, 1 - u - v) > 0)
        assert (nearness[y, x], owners[y, x]) == pytest.approx(max(hits, default=(0, -1)), abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_the_likeliest_view_size_and_shift_are_those_of_plain_sums(seed):
    random = np.random.default_rng(seed)
    responses = random.integers(0, 8, (12, 56, 56), np.uint8)
    directions, columns, rows = random.integers(0, (12, 49, 49), (POINTS, 6, len(SIZES), 3)).T
    places = ((directions * 56 + columns) * 56 + rows).astype(np.uint16, order="C")
    down, across = np.indices((SHIFTS, SHIFTS))[..., None, None, None]
    plain = responses[directions, rows + down, columns + across].sum(-1)
    rotations = Rotation.from_euler("z", np.arange(6.0)[:, None]).as_matrix()
    (pose,) = _likeliest(_packed(responses), places, rotations, np.zeros((6, 2)), 1.0, 1)
    size, view = SIZES.index(round(1 / pose[2, 3], 2)), np.abs(rotations - pose[:, :3]).sum((1, 2)).argmin()
    x, y = np.rint((pose[:2, 3] * RADIUS_PX * SIZES[size] + SHIFTS - 1) / 2).astype(int)
    assert plain[y, x, size, view] == plain.max()


def test_a_window_holds_the_cells_round_its_middle_in_a_frame_and_in_a_region():
    for region in None, (104, 56, 400, 300):
        grids = Pyramid(backdrop(shapes=60), region=region).grids(0)
        (window,), (middle,) = read_windows(grids, np.zeros(1, np.int64), np.array([[250.0, 181.0]]))
        start, columns, rows, left, top = grids.layout[0, 1]
        grid = grids.cells[start:][: rows * columns * 11].reshape(rows, columns, 11)[1:, 1:]
        cells = grid[45 - top // 2 - 12 :][:24, 63 - left // 2 - 12 :][:, :24]
        squares = _READINGS[np.arange(11), cells].reshape(4, 2, 3, 4, 2, 3, 11).transpose(0, 3, 1, 4, 2, 5, 6)
        assert middle.tolist() == [251.5, 179.5] and np.array_equal(window.ravel(), squares.ravel())


def test_the_networks_slopes_are_those_of_its_loss():
    random = np.random.default_rng(0)
    layers = [
        Layer(random.normal(0, 0.4, size), random.normal(0, 0.4, size[1]))
        for size in ((5, 3), (6, 2), (4, 4))
    ]
    windows, targets = random.normal(0, 1, (6, 4, 5)), random.normal(0, 1, (2, 3))

    def loss():
        outputs = activations(layers, windows)[-1][:, 0]
        entropy = np.logaddexp(0, outputs[:, 0]).sum() - outputs[:2, 0].sum()
        return (entropy + PLACE_WEIGHT * special.huber(1, outputs[:2, 1:] - targets).sum()) / 6

    parts = [part for layer in layers for part in (layer.weights, layer.biases)]
    for part, slope in zip(parts, loss_slopes(layers, windows, targets), strict=True):
        before, step = loss(), random.normal(0, 1e-7, part.shape)
        part += step
        assert loss() - before == pytest.approx((slope * step).sum(), rel=1e-3, abs=1e-13)
