"""The kernels of the cascade, its votes and alignment, each against a slow, plain reference."""

import cv2
import numpy as np
import pytest
from scenes import BRACKET, backdrop, paint, placed
from scipy import ndimage, stats

from streamshape.geometry.affine import transform, turn
from streamshape.geometry.polygons import outward_normals, resample_ring
from streamshape.learning.cascade import trees
from streamshape.model.types import CHANNELS, GRIDS, ORIENTATIONS, RELATIVE, Phase
from streamshape.vision.alignment import edge_fit
from streamshape.vision.features import edge_pixels, probes, profiles
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.proposal import cascade, votes

PICTURE = cv2.GaussianBlur(backdrop((160, 120), seed=3, shapes=25), (0, 0), 0.7)
f32 = np.float32


@pytest.fixture(params=range(3))
def random(request):
    return np.random.default_rng(request.param)


def grid_at(pyramid, octave):
    return probes.probe_grid(probes.tally(pyramid.edges(octave), pyramid.image(octave)))


def test_the_cascades_grid_is_blurred_edges_and_sharp_colours():
    tallies = probes.tally(Pyramid(PICTURE).edges(0), PICTURE).astype(float)
    blurred = ndimage.correlate1d(tallies, [1, 2, 1], 0, mode="nearest")
    blurred = ndimage.correlate1d(blurred, [1, 2, 1], 1, mode="constant") // 16
    grid = grid_at(Pyramid(PICTURE), 0)[1:-1, 1:-1]
    assert np.array_equal(grid[..., :ORIENTATIONS], blurred[..., :ORIENTATIONS].clip(0, 255))
    assert np.abs(grid[..., ORIENTATIONS] - tallies[..., ORIENTATIONS:].sum(2) / 6).max() <= 1


def test_edge_pixels_have_their_neighbours_mean_normal_and_are_sampled_by_strength():
    edges = Pyramid(PICTURE).edges(0)
    pixels = edge_pixels.list_edge_pixels(edges, (0, 0), sampling=0)
    assert np.array_equal(pixels[:, 1::-1], np.argwhere(edges[..., 0]))
    doubled = edges[..., 0] * np.exp(2j * np.pi * (edges[..., 1] / 256))
    tensor = ndimage.correlate(doubled, np.ones((3, 3)), mode="constant")[edges[..., 0] > 0]
    normals = pixels[:, 2] + 1j * pixels[:, 3]
    assert np.abs(np.angle(normals**2 / tensor))[np.abs(tensor) > 5].max() < 0.01
    assert np.abs(np.angle(normals) * ORIENTATIONS / np.pi - pixels[:, 4]).max() < 0.51
    sampled = edge_pixels.list_edge_pixels(edges, (0, 0))
    assert len(sampled) == pytest.approx(edges[..., 0].sum() / edge_pixels.SAMPLING, rel=0.15)


def test_a_phase_walks_its_trees_with_probes_that_turn_with_the_edge(random):
    pyramid = Pyramid(PICTURE)
    pixels, grids = pyramid.edge_pixels(0), [grid_at(pyramid, octave) for octave in range(GRIDS)]
    children = np.array([1, 3, -1, 5, -2, -3, -4], np.int32)
    codes = (
        random.integers(0, CHANNELS, 7)
        + 16 * random.integers(0, GRIDS, 7)
        + RELATIVE * random.integers(0, 2, 7)
    )
    tests = np.column_stack([random.uniform(-30, 30, (7, 2)), codes, random.integers(0, 9, 7) + 0.5]).astype(
        f32
    )
    phase = Phase(30, np.zeros(1, np.int32), tests, children, np.ones(4, f32), 0.0)

    def read(pixel, across, along, code):
        level, channel = int(code) // 16 % 4, int(code) % 16
        channel = (channel + int(pixel[4])) % ORIENTATIONS if channel < ORIENTATIONS else channel

        def at(place):
            x, y = np.clip(
                (place + 0.5) / 2 ** (level + 1) + 1, 0, np.array(grids[level].shape[1::-1]) - 1
            ).astype(int)
            return int(grids[level][y, x, channel])

        offset = np.array([[pixel[2], -pixel[3]], [pixel[3], pixel[2]]]) @ (across, along)
        return at(pixel[:2] + offset) - (code >= RELATIVE) * at(pixel[:2])

    def leaf(pixel, node=0):
        child = children[node]
        return (
            -1 - child if child < 0 else leaf(pixel, child + (read(pixel, *tests[node, :3]) > tests[node, 3]))
        )

    assert np.mean(cascade.descend(phase, pyramid.grids(0), pixels)[0] == list(map(leaf, pixels))) > 0.99
    rows = np.arange(len(pixels))
    values = cascade.read_probes(*pyramid.grids(0), pixels, rows, tests[None], 0 * rows)
    assert np.mean(values == [[read(pixel, *test[:3]) for test in tests] for pixel in pixels]) > 0.99


def test_a_split_leaves_the_least_entropy(random):
    values = random.integers(0, 50, (60, trees.PROBES_TRIED)).astype(np.int16)
    classes, draws = random.integers(0, 4, 60), random.random((1, trees.PROBES_TRIED))
    cuts = values[(draws[0] * 60).astype(int), np.arange(trees.PROBES_TRIED)]
    entropies = [
        sum(side.sum() * stats.entropy(np.bincount(classes[side])) for side in (above, ~above) if side.any())
        for above in (values > cuts).T
    ]
    (best,), (threshold,) = trees._best_splits(values, classes, np.array([60]), draws)
    assert entropies[best] == pytest.approx(min(entropies)) and threshold == cuts[best] + 0.5


def test_exact_votes_give_back_the_pose(random):
    angle, size, centre = random.uniform(-np.pi, np.pi), random.uniform(20, 40), random.uniform(40, 60, 2)
    own = random.uniform(-0.6, 0.6, 40) + 1j * random.uniform(-0.6, 0.6, 40)
    seen, normals = (
        own * size * np.exp(1j * angle) + complex(*centre),
        np.exp(1j * random.uniform(0, np.pi, 40)),
    )
    pixels = np.column_stack([seen.real, seen.imag, normals.real, normals.imag, np.zeros((40, 2))]).astype(
        f32
    )
    offsets, table = (complex(*centre) - seen) / normals, np.zeros((40, 2, 8), f32)
    turns = np.angle(np.exp(1j * angle) / normals)
    table[:, 0] = np.column_stack(
        [np.ones(40), offsets.real, offsets.imag, [(size, 0)] * 40, turns, own.real, own.imag]
    )
    cast, totals, latest = votes._cast(pixels, np.arange(40, dtype=np.int32)[None], table, 0, 0, 55, 55)
    peaks, heights = votes._peaks(totals, f32(1))
    _, poses, _ = votes._poses(peaks, cast, latest, pixels, table.reshape(-1, 8), 1, 4.0, 1.0)
    assert heights.tolist() == [40]
    np.testing.assert_allclose(poses, [np.column_stack([size * turn(np.degrees(angle)), centre])], atol=0.02)


def test_a_side_lobe_is_weak_and_lies_on_a_strong_guess():
    poses = np.array([[[30.0, 0, x], [0, 30, 50]] for x in (50, 60, 62, 100)])
    assert votes._stand_out(poses, np.array([10.0, 2, 6, 1])).tolist() == [True, False, True, True]


def test_a_rough_profile_reads_the_nearest_pixels(random):
    points, normals = random.uniform(10, 100, (9, 2)).astype(f32), random.normal(size=(9, 2)).astype(f32)
    columns, rows = np.round(points[:, None] + normals[:, None] * np.arange(-2, 3)[:, None]).astype(int).T
    colours = PICTURE[rows.T, columns.T].astype(float)
    expected = np.linalg.norm(colours[:, 2:] - colours[:, :-2], axis=2)
    np.testing.assert_allclose(
        profiles.rough_contrast(PICTURE, points, normals, 2, f32(1)), expected, atol=0.01
    )


@pytest.mark.parametrize("shape", [(1, 1), (1, 4), (4, 1), (3, 5)])
def test_profiles_read_the_first_and_last_pixels_of_any_picture(random, shape):
    picture = random.integers(0, 256, (*shape, 3), dtype=np.uint8)
    picture[-2:, -2:] = picture[-1, -1]  # the last pixel is read a 64th short
    middle, diagonal = np.full((1, 2), 2, f32), np.full((1, 2), 9, f32)
    first, _, last = profiles.colour_profiles(picture, middle, diagonal, 1, 1.0)[0]
    assert np.array_equal(first, picture[0, 0]) and np.array_equal(last, picture[-1, -1])
    step = profiles.rough_contrast(picture, middle, diagonal, 1, 1.0)[0, 0]
    assert step == pytest.approx(np.linalg.norm(last - first), abs=0.01)


def test_a_solids_own_edge_is_chosen_though_a_neighbours_is_nearer():
    picture = np.full((9, 40, 3), 200, np.uint8)
    picture[:, 18:22] = 60
    picture = cv2.GaussianBlur(picture, (0, 0), 0.7)
    place = np.array([(21, 4)], f32), np.array([(1, 0)], f32), 6, 1.0
    found = [
        21 + profiles.locate_edges(picture, *place, is_solid=is_solid)[0][0] for is_solid in (False, True)
    ]
    assert found == pytest.approx([21.5, 17.5], abs=0.1)


def test_fitting_edges_recovers_a_pose(random):
    ring = resample_ring(BRACKET[0], 120)
    edges = np.column_stack([ring, outward_normals(ring), np.ones(120)]).astype(f32)[None]
    picture = cv2.GaussianBlur(
        paint(backdrop((320, 240), shapes=0), placed(BRACKET[:1], 160, 120, 20)), (0, 0), 0.8
    )
    poses = np.column_stack(
        [turn(20 + random.uniform(-1, 1)) * 1.01, random.uniform(-1, 1, 2) + np.array([160, 120])]
    )[None]
    for _ in range(3):
        poses = edge_fit.fit_edges(
            picture, edges, np.zeros(1, np.int64), poses, reach=3, step=1.0, stiffness=0.0
        )
    assert np.abs(transform(poses[0], ring) - placed([ring], 160, 120, 20)[0]).max() < 0.2
