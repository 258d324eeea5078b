"""Each kernel against a slow, plain reference."""

import itertools
import math

import cv2
import numpy as np
import pytest
from scenes import backdrop
from scipy import ndimage, optimize, sparse

from streamshape.geometry.affine import transform
from streamshape.model.types import CHANNELS, ORIENTATIONS, PAD
from streamshape.vision.features import edges, local_colour, probes, profiles
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.proposal import gate, regions
from streamshape.vision.refinement import segmentation, tracing
from streamshape.vision.registration import appearance, deformation, landmark_search, limbs, mrf
from streamshape.vision.scoring import colour_cues, cues

PICTURE = cv2.GaussianBlur(backdrop((121, 90), seed=3, shapes=20), (0, 0), 0.7)
EDGES = edges.find_edges(PICTURE)
f32 = np.float32


@pytest.fixture(params=range(4))
def random(request):
    return np.random.default_rng(request.param)


def test_edges_are_the_crests_of_the_strongest_channels_gradient():
    dx, dy = (cv2.Sobel(PICTURE, cv2.CV_32F, *order) / 8 for order in ((1, 0), (0, 1)))
    channel = np.hypot(dx, dy).argmax(2)[..., None]
    dx, dy = (np.take_along_axis(d, channel, 2)[..., 0] for d in (dx, dy))
    magnitude = np.pad(np.hypot(dx, dy)[1:-1, 1:-1], 1)
    surround = cv2.blur(magnitude, (edges.SURROUND_PX,) * 2)
    share = magnitude / (magnitude + edges.SURROUND_WEIGHT * surround + edges.FAINT_GRADIENTS[1])
    strength = ((share - edges.TEXTURE_FLOOR) * 255 / (edges.FULL_SHARE - edges.TEXTURE_FLOOR)).clip(0, 255)
    direction = np.arctan2(dy, dx) % np.pi
    expected = np.zeros(magnitude.shape)
    for y, x in np.argwhere(magnitude > 0):
        v, u = [(0, 1), (1, 1), (1, 0), (1, -1)][round(direction[y, x] / (np.pi / 4)) % 4]
        if magnitude[y - v, x - u] < magnitude[y, x] >= magnitude[y + v, x + u]:
            expected[y, x] = strength[y, x]
    found = EDGES[..., 0] > 0
    assert found.sum() > 300
    assert (np.abs(EDGES[..., 0] - expected) > 1.01).sum() < 0.01 * found.sum()
    assert np.abs((EDGES[..., 1] - direction * 256 / np.pi + 128) % 256 - 128)[found].max() < 1


@pytest.mark.parametrize("cell", [3.41, 6.13, 9.57])
def test_probes_are_gaussian_means_of_the_edges_of_each_orientation(cell):
    gap = np.abs((EDGES[:90, :120, 1, None] / 32 - np.arange(ORIENTATIONS) + 4) % 8 - 4)
    blocks = (EDGES[:90, :120, :1] * (1 - gap).clip(0)).reshape(45, 2, 60, 2, -1).sum((1, 3))
    grid = probes.probe_planes(probes.tally(EDGES, PICTURE), cell).transpose(1, 2, 0)
    inner = grid[PAD:-PAD, PAD:-PAD]
    down, across = (
        np.exp(
            -0.5 * (((np.arange(n) + 0.5) * 2 / cell - np.arange(cells)[:, None] - 0.5) / probes.SIGMA) ** 2
        )
        for n, cells in zip(blocks.shape[:2], inner.shape[:2], strict=True)
    )
    # Cut off at two deviations.
    down, across = (
        np.where(w >= np.sort(w)[:, [-math.ceil(2 * probes.SIGMA * cell)]], w, 0) for w in (down, across)
    )
    down, across = down / down.sum(1, keepdims=True), across / across.sum(1, keepdims=True)
    pooled = np.einsum("ry,cx,yxo->rco", down, across, blocks) * cell / (4 * 255)
    expected = pooled / np.sqrt((pooled**2).sum(2, keepdims=True) + probes.SATURATION**2)
    assert expected.max() > 0.4
    np.testing.assert_allclose((inner[..., :ORIENTATIONS] / probes.FULL_SCALE) ** 2, expected, atol=0.01)
    assert (grid[0] == probes.NEUTRAL).all() and (grid[:, -1] == probes.NEUTRAL).all()


def test_the_scan_and_the_whole_templates_are_correlations(random):
    level, rows, columns = Pyramid(PICTURE).level(7), 5, 9
    keys = random.integers(0, (rows, columns, CHANNELS), (3, 8, 3))
    key_weights = random.integers(-20, 20, (3, 9)).astype(np.int16)
    weights = random.normal(size=(3, rows, columns, CHANNELS)).astype(f32)
    height, width = np.array(level.probes.shape[1:]) - 2 * PAD
    cells = np.array(list(np.ndindex(height, width)))
    grid = level.probes.transpose(1, 2, 0)
    windows = np.array([grid[y + PAD - 2 : y + PAD + 3, x + PAD - 4 : x + PAD + 5] for y, x in cells])
    sums = (windows[:, keys[..., 0], keys[..., 1], keys[..., 2]] * key_weights[:, :8]).sum(2) + key_weights[
        :, 8
    ]
    best = regions._scan(
        level.probes, keys, key_weights, rows, columns, np.ones((height, width + 2 * PAD), bool)
    )
    np.testing.assert_array_equal(best[:, :width].ravel(), sums.max(1))
    responses = regions._respond(level.probes, cells[:, ::-1].astype(float, order="C"), weights)
    np.testing.assert_allclose(responses, np.einsum("nyxc,tyxc->nt", windows, weights), atol=0.05)


def test_peaks_need_response_and_survivors(random):
    best = random.integers(-3000, 9000, (12, 15 + 2 * PAD)).astype(np.int16)
    survivors = random.uniform(0, 11, (40, 2)).astype(f32)
    expected = {
        (x, y)
        for y, x in np.ndindex(12, 15)
        if best[y, x] >= 2000
        and (best[max(y - 1, 0) : y + 2, max(x - 1, 0) : min(x + 2, 15)] > best[y, x]).sum() < 2
        and (np.abs(np.round(survivors[:, :2]) - (x, y)) <= (2, 1)).all(1).sum() >= 3
    }
    held = regions._held(survivors, 0.0, 0.0, 1.0, 3, 5, 12 + 2 * PAD, 15 + 2 * PAD)
    peaks = regions._peaks(best, 2000.0, held, 3.0, 7, 0.0, 1.0)
    assert expected and {(x, y) for x, y in peaks[:, :2]} == expected


def test_oriented_planes_are_blurred_edges():
    split = (EDGES[..., :1] * landmark_search._SHARES[EDGES[..., 1]].astype(int) >> 8).astype(float)
    binomial = np.array([1, 4, 6, 4, 1]) / 16
    expected = ndimage.correlate1d(ndimage.correlate1d(split, binomial, 0), binomial, 1).transpose(2, 0, 1)
    assert np.abs(landmark_search.oriented_planes(EDGES) - expected)[:, 2:-2, 2:-2].max() <= 0.5


def test_the_best_candidate_has_the_best_arms_less_the_location_prior(random):
    planes, reach = landmark_search.oriented_planes(EDGES), landmark_search.REACH
    arms = np.dstack(
        [random.integers(25, 65, (6, 9, 2)), random.integers(0, 8, (6, 9)) * np.pi / 8, np.full((6, 9), 0.1)]
    ).astype(f32)
    expected, stiffness = random.uniform(-2, 2, (6, 2)).astype(f32), np.full((6, 2), 0.05, f32)
    merits, shifts, _ = landmark_search.best_candidates(planes, arms, 8.0, expected, stiffness)
    for n, own in enumerate(arms):

        def merit(shift, n=n, own=own):
            support = np.mean(
                [planes[round(a * 8 / np.pi), int(y + shift[1]), int(x + shift[0])] for x, y, a, _ in own]
            )
            return 8 * support / landmark_search.FULL_SUPPORT - 0.025 * ((shift - expected[n]) ** 2).sum()

        best = max(itertools.product(range(1 - reach, reach), repeat=2), key=merit)
        assert merits[n, 0] == pytest.approx(merit(best), abs=1e-3)
        assert np.abs(shifts[n, 0] - best).max() <= 0.5
        assert (np.diff(merits[n]) <= 0).all()


def test_the_figure_adds_the_step_from_a_landmarks_outer_flank_to_its_inner(random):
    planes, figure = landmark_search.oriented_planes(EDGES), np.ascontiguousarray(PICTURE[..., 1])
    flanks, still = random.integers(25, 65, (6, 2, 4, 2)).astype(f32), np.zeros((6, 2), f32)
    merits, _, _ = landmark_search.best_candidates(
        planes, np.zeros((6, 9, 4), f32), 8.0, still, still + f32(0.05), figure, flanks, 6.0
    )
    shifts = np.array(
        list(itertools.product(range(1 - landmark_search.REACH, landmark_search.REACH), repeat=2))
    )
    columns, rows = np.moveaxis(flanks.astype(int)[..., None, :] + shifts, -1, 0)
    inner, outer = figure[rows, columns].mean(2).swapaxes(0, 1)
    expected = 6 * (inner - outer) / 255 - 0.025 * (shifts**2).sum(1)
    assert merits[:, 0] == pytest.approx(expected.max(1), abs=1e-3)


def test_the_warping_path_is_the_cheapest_that_keeps_the_order(random):
    costs = random.uniform(0, 3, (5, 6)).astype(f32)

    def paths(i, j):
        """The cost of each that ends there, with every row's first column."""
        if (i, j) == (0, 0):
            yield 0.0, [0]
        for down, along in (1, 1), (1, 0), (0, 1):
            step = costs[i, j] + (costs[i, j] if down and along else limbs.SKIP_COST)
            for cost, firsts in paths(i - down, j - along) if i >= down and j >= along else ():
                yield cost + step, firsts + [j] * down

    assert limbs._cheapest_path(costs).tolist() == min(paths(4, 5))[1]


def likelihood(states, merits, shifts, absent, pairs, stiffness):
    total = sum(absent if state == mrf.ABSENT else merits[n, state] for n, state in enumerate(states))
    for (i, j), weights in zip(pairs, stiffness, strict=True):
        torn = 0.5 * weights @ (shifts[i, states[i]] - shifts[j, states[j]]) ** 2
        total -= (
            mrf.ABSENT_PAIR_COST if mrf.ABSENT in (states[i], states[j]) else min(torn, mrf.PAIR_COST_CAP)
        )
    return total


def max_product_shortfalls(pairs, trials):
    random, pairs = np.random.default_rng(0), np.array(pairs)
    for _ in range(trials):
        merits, shifts = random.normal(1, 1.5, (5, 3)).astype(f32), random.normal(0, 2, (5, 3, 2)).astype(f32)
        field = merits, shifts, 0.3, pairs, random.uniform(0.05, 0.5, (len(pairs), 2)).astype(f32)
        best = max(likelihood(states, *field) for states in itertools.product(range(-1, 3), repeat=5))
        yield best - likelihood(mrf.most_likely(*field), *field)


def test_max_product_equals_brute_force_on_a_tree():
    assert max(max_product_shortfalls([(0, 1), (1, 2), (2, 3), (1, 4)], 15)) < 1e-4


def test_max_product_nearly_always_does_on_a_ring_with_opposite_pairs():
    shortfalls = np.array(
        list(max_product_shortfalls([(0, 1), (1, 2), (2, 3), (3, 4), (4, 0), (0, 2), (1, 3)], 20))
    )
    assert (shortfalls < 1e-4).mean() >= 0.8 and shortfalls.mean() < 0.1


def test_the_closed_forms_of_earth_movers_distance_agree_with_pyemd(random):
    pyemd = pytest.importorskip("pyemd")
    a, b = random.dirichlet(np.ones(appearance.BINS), 2)
    gaps = np.abs(np.arange(appearance.BINS) - np.arange(appearance.BINS)[:, None]).astype(float)
    assert appearance.linear_emd((a - b).astype(f32)) == pytest.approx(pyemd.emd(a, b, gaps), abs=1e-3)
    circle = np.minimum(gaps, appearance.BINS - gaps)
    assert appearance.circular_emd((a - b).astype(f32)) == pytest.approx(pyemd.emd(a, b, circle), abs=1e-3)


@pytest.mark.parametrize(
    ("inside", "outside", "luminance", "hue"),
    [
        ((10, 10, 10), (250, 250, 250), 7, 0),
        ((0, 20, 200), (200, 20, 0), 0, 3),
        ((9, 99, 9), (9, 99, 9), 0, 0),
    ],
)
def test_flank_contrast_counts_bins_of_luminance_and_of_hue(inside, outside, luminance, hue):
    crop = np.repeat(np.array([[inside] * 10 + [outside] * 10], np.uint8), 20, axis=0)
    flanks, shifts = np.array([[[(3, 5), (4, 6)], [(8, 5), (9, 6)]]], f32), np.array([[(0, 0), (4, 0)]], f32)
    assert appearance.flank_contrast(crop, flanks, shifts, 1, 0).tolist() == [[0, luminance]]
    assert appearance.flank_contrast(crop, flanks, shifts, 0, 1)[0] == pytest.approx([0, hue], abs=1e-5)


def test_an_affine_map_is_recovered_from_shifts_across_edges_despite_outliers(random):
    points, matrix = random.uniform(0, 100, (80, 2)), np.eye(2, 3) + random.normal(0, (0.01, 0.01, 1), (2, 3))
    angles = random.uniform(0, np.pi, 80)
    normals = np.column_stack([np.cos(angles), np.sin(angles)])
    shifts = normals * ((transform(matrix, points) - points) * normals).sum(1, keepdims=True)
    shifts[:12] += 8 * normals[:12]
    certainty = normals[:, [0, 0, 1]] * normals[:, [0, 1, 1]]
    fitted = deformation.fit_affine(points.astype(f32), shifts.astype(f32), certainty.astype(f32), 1.0, 0.0)
    assert np.abs(transform(fitted - matrix, points)).max() < 0.1


def test_bending_is_a_weighted_mean_of_the_landmarks_shifts(random):
    points, landmarks, shifts = (random.uniform(0, n, (12, 2)).astype(f32) for n in (60, 60, 4))
    matrix = random.normal(size=(2, 3))
    weights = (1 + ((points[:, None] - landmarks) ** 2).sum(2) / deformation.BEND_RADIUS**2) ** -3
    expected = transform(matrix, points + weights @ shifts / weights.sum(1, keepdims=True))
    np.testing.assert_allclose(deformation.bend(points, landmarks, shifts, matrix), expected, atol=1e-3)


def test_an_unmeasured_shift_comes_from_the_neighbours():
    landmarks, shifts = np.array([(0, 0), (6, 0), (12, 0)], f32), np.array([(0, 2), (9, 9), (0, 2)], f32)
    certainty = np.array([(9, 0, 9), (0, 0, 0), (9, 0, 9)], f32)
    completed = deformation.complete_shifts(landmarks, shifts, certainty, np.eye(2, 3), 0.05)
    np.testing.assert_allclose(completed[[0, 2]], shifts[[0, 2]], atol=0.02)
    assert completed[1, 0] == 0 and 0.5 < completed[1, 1] <= 2


def test_profiles_are_bilinear_samples(random):
    points, normals = random.uniform(10, 80, (9, 2)), random.normal(size=(9, 2)).clip(-1, 1)
    points, normals = np.round(points * 64) / 64, np.round(normals * 32) / 32  # it reads to a 64th of a pixel
    places = points[:, None] + normals[:, None] * np.arange(-3, 4)[:, None] * 1.5
    channels = PICTURE.astype(float).transpose(2, 0, 1)
    expected = np.dstack(
        [ndimage.map_coordinates(c, places.transpose(2, 0, 1)[::-1], order=1) for c in channels]
    )
    sampled = profiles.colour_profiles(PICTURE, points, normals, 3, 1.5)
    np.testing.assert_allclose(sampled, expected, atol=0.01)
    steps = np.linalg.norm(expected[:, 2:] - expected[:, :-2], axis=2)
    np.testing.assert_allclose(profiles.contrast_along(sampled), steps, atol=0.02)


def test_an_edge_is_located_to_a_twentieth_of_a_pixel(random):
    truth = random.uniform(19, 21)
    row = ndimage.gaussian_filter1d((np.arange(40) + 0.5 - truth).clip(0, 1) * 200, 0.8).round()
    picture = np.tile(row.astype(np.uint8)[:, None], (8, 1, 3))
    offsets, _ = profiles.locate_edges(picture, np.array([(20.0, 4)]), np.array([(1.0, 0)]), 3, 1.0)
    assert 20 + offsets[0] == pytest.approx(truth, abs=0.05)


def test_a_ring_snaps_to_a_continuous_edge_and_not_to_stronger_specks():
    contrast = np.zeros((60, 9), f32)
    contrast[:, 4:7] = 20, 40, 20
    contrast[::15, 1] = 200
    offsets, missed = tracing._snap(contrast, np.array([60]), True)
    assert offsets == pytest.approx(np.ones(60)) and missed == pytest.approx(0, abs=1e-4)
    offsets, missed = tracing._snap(contrast, np.array([60]), False)
    assert not offsets.any() and missed == pytest.approx(1)


def test_the_least_cost_region_is_the_minimum_cut(random):
    odds = ndimage.gaussian_filter(random.normal(0, 14, (12, 12)), 1.2).astype(f32)
    across, down = segmentation._border_costs(np.ascontiguousarray(PICTURE[30:42, 40:52]))
    steps = sparse.vstack([sparse.eye(144, k=k) - sparse.eye(144) for k in (1, 12)])
    costs, slack = np.concatenate([across, down]), -sparse.eye(288)
    limits = sparse.bmat([[steps, slack], [-steps, slack]])
    exact = optimize.linprog(np.concatenate([-odds.ravel(), costs]), limits, np.zeros(576), bounds=(0, 1))
    region = (segmentation._least_cost_region(odds, across, down, 2000).ravel() > 0.5) * 1.0
    assert costs @ np.abs(steps @ region) - odds.ravel() @ region == pytest.approx(exact.fun, abs=0.05)


def test_depths_on_both_sides_of_a_border_are_chamfer_distances(random):
    mask = (ndimage.gaussian_filter(random.normal(size=(30, 41)), 3) > 0).astype(np.uint8)
    inside, outside = np.argwhere(mask), np.argwhere(1 - mask)
    gaps = np.abs(inside[:, None] - outside)
    thirds = 3 * gaps.max(2) + gaps.min(2)
    found = segmentation._look_up_depths(mask, np.array([-np.arange(256), np.arange(256)], f32))
    assert found[mask > 0].tolist() == thirds.min(1).tolist()
    assert (-found[mask == 0]).tolist() == thirds.min(0).tolist()


def test_one_colour_can_be_object_in_one_corner_and_clutter_in_another():
    picture, region = np.full((80, 80, 3), 200, np.uint8), np.zeros((80, 80), f32)
    picture[:16, :16] = picture[-16:, -16:] = 20, 20, 180
    region[:16, :16] = 1
    odds = local_colour.local_colour_odds(picture, region, None)
    assert odds[5, 5] > 1 and odds[5, 30] < -1 and odds[75, 75] < odds[5, 5] - 0.5


def test_edge_support_reads_each_points_own_orientation():
    planes = np.zeros((ORIENTATIONS, 40, 40), np.uint8)
    planes[0, :20, 10] = landmark_search.FULL_SUPPORT
    side = np.column_stack([np.full(20, 11), np.arange(10, 30), np.zeros(20), np.ones(20)]).astype(f32)
    assert cues._edge_support(planes, side[:, :2].copy(), side) == pytest.approx((0.5, 0.5, 0), abs=1e-4)
    side[:, 0], side[:, 2] = 10, np.pi / 2
    assert cues._edge_support(planes, side[:, :2].copy(), side) == pytest.approx((0, 0, 0), abs=1e-4)


def test_likeness_ignores_exposure_but_not_content(random):
    points = random.uniform(0, 89, (200, 2)).astype(f32)
    busy = backdrop((90, 90), seed=1, shapes=80)
    pictures = busy, (busy * 0.7).astype(np.uint8), backdrop((90, 90), seed=2, shapes=80)
    own, darker, other = (colour_cues.tones_at(picture, points) for picture in pictures)
    assert colour_cues.likeness(own, darker) > 0.8 and colour_cues.likeness(own, other) < 0.4


def test_the_probes_deviation_leaves_out_colour(random):
    grid = random.uniform(0, 127, (9, 7, CHANNELS)).astype(f32)
    assert cues._deviation(grid) == pytest.approx(grid[..., :ORIENTATIONS].std(), rel=1e-4)


def test_unevenness_is_the_spread_of_the_log_step_across_the_outline():
    picture = np.zeros((40, 40, 3), np.uint8)
    picture[:20, 20:, 1], picture[20:, 20:, 2] = 200, 10
    edges = np.array([(20, y, 0, 1) for y in (5, 10, 30)], f32)
    expected = np.log([202, 202, 12]).std()
    assert cues._unevenness(picture, edges[:, :2].copy(), edges) == pytest.approx(expected, rel=1e-4)


def test_separation_is_a_vote_of_near_and_like_samples(random):
    tones = random.normal(
        [[[5.5], [0], [0]], [[5.6], [0.02], [0]]], [[0.2], [0.02], [0.02]], (2, 3, 60)
    ).astype(f32)
    points = random.uniform(0, 100, (2, 60, 2)).astype(f32)
    samples = np.concatenate(
        [np.column_stack([np.exp(t[0] / 2), *t[1:], p])[::2] for t, p in zip(tones, points, strict=True)]
    )
    gaps = ((samples[:, None] - samples) / colour_cues.VOTE_REACH) ** 2
    weights = 1 / (1 + gaps[..., :3].sum(2)) ** 2 / (1 + gaps[..., 3:].sum(2)) - np.eye(60)
    is_inside = weights @ np.repeat([1, -1], 30) > 0
    assert colour_cues._separation(*tones, *points) == pytest.approx(
        is_inside[:30].mean() - is_inside[30:].mean(), abs=1e-5
    )


def test_a_change_is_measured_after_the_motion(random):
    before = random.integers(0, 200, (40, 40, 3), np.uint8)
    after, points = np.roll(before, 3, axis=1), np.array([(10, y) for y in range(5, 25)], f32)
    after[20:, :, 1] += 20
    motion = np.array([[1.0, 0, 3], [0, 1, 0]])
    assert [profiles.changed_share(before, after, points, motion, levels) for levels in (12.0, 25.0)] == [
        0.25,
        0,
    ]


def test_a_box_takes_out_the_pixels_on_its_sides(random):
    pixels, box = random.uniform(0, 200, (500, 2)).astype(f32), np.array([[40.0, 60, 140, 100]])
    pixels = pixels[pixels[:, 1].argsort()]
    is_in = (np.abs(pixels - (90, 80)) < np.array([100, 40]) * (0.5 + gate.BOX_SLACK)).all(1)
    assert np.array_equal(gate._outside(box, pixels), pixels[~is_in])


@pytest.mark.parametrize(("noise", "floor"), [(0, edges.FAINT_GRADIENTS[0]), (6, edges.FAINT_GRADIENTS[1])])
def test_the_floor_of_edges_follows_the_noise(random, noise, floor):
    assert edges.faint_gradient(random.normal(100, noise, (90, 120, 3)).round().astype(np.uint8)) == floor


def test_a_parts_response_and_presence_count_only_its_own_cells_and_edges(random):
    grid, weights = (random.normal(30, 9, (4, 5, CHANNELS)).astype(f32) for _ in range(2))
    parts = (random.random((3, 20)) < 0.5).astype(f32)
    responses, energies = ((grid - probes.NEUTRAL) * weights).sum(2).ravel(), (weights**2).sum(2).ravel()
    expected = parts @ responses / np.sqrt(parts @ energies / energies.sum() + 0.05)
    np.testing.assert_allclose(cues._part_responses(grid, weights, parts), expected, rtol=1e-3)
    planes = np.zeros((ORIENTATIONS, 40, 40), np.uint8)
    planes[0, :20, 10] = landmark_search.FULL_SUPPORT
    side = np.column_stack([np.full(20, 10), np.arange(10, 30), np.zeros(20), np.ones(20)]).astype(f32)
    present = cues._part_presence(planes, side[:, :2].copy(), side, parts)
    np.testing.assert_allclose(present, parts[:, :10].sum(1) / (parts.sum(1) + 3), rtol=1e-4)
