from dataclasses import replace

import numpy as np
import pytest
from parts import agreement, animal, disc, drawing, scene_with, taught
from scenes import BRACKET, backdrop, paint, placed, taught_photo
from scipy import linalg

import streamshape
from streamshape import Detector
from streamshape.errors import InputError
from streamshape.geometry.affine import transform
from streamshape.geometry.polygons import resample_ring
from streamshape.learning.calibration.registration_score import DRAWN_MARGIN, SearchedScene, calibrate
from streamshape.learning.cascade.whitening import Clutter
from streamshape.learning.examples.folders import read_training_set
from streamshape.learning.examples.normalised import normalise
from streamshape.learning.shape.correspondence import correspond
from streamshape.learning.shape.grouping import group_examples
from streamshape.learning.shape.landmarks import posterior_variance, prune_by_description_length
from streamshape.learning.synthesis.clutter import clutter_photos
from streamshape.learning.synthesis.scenes import Kind
from streamshape.model.landmarks import CUES, Terms
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.registration.fit import Crop, refit, register


def test_training_is_seeded_and_reports_progress(bracket_model):
    shares = []
    again = taught(BRACKET, label="bracket", progress=lambda done, stage: shares.append(done))
    assert again.digest == bracket_model.digest
    assert shares == sorted(shares) and (shares[0], shares[-1]) == (0, 1)


def test_drawings_that_face_opposite_ways_share_a_view_and_a_stranger_gets_its_own():
    tall = [np.array([(-15, -80), (15, -80), (25, 80), (-25, 80)], float)]
    pictures = [drawing(animal()), drawing(animal(10, 5))[:, ::-1], drawing(tall), drawing(animal(-8))]
    groups, _ = group_examples(read_training_set(pictures).examples, mirror=True)
    assert [[(m.index, m.mirrored) for m in group] for group in groups] == [
        [(0, False), (1, True), (3, False)],
        [(2, False)],
    ]
    model = streamshape.train(pictures)
    assert [example.view for example in model.examples] == [0, 0, 1, 0]
    assert [note for note in model.notes if "view of its own" in note and model.examples[2].source in note]


def test_merging_finds_the_same_point_on_every_example():
    necks = (0, 14, -8, 7)
    examples = read_training_set([drawing(animal(neck=neck)) for neck in necks]).examples
    forms, _ = correspond([normalise(example) for example in examples], with_mean=True)
    noses = [np.array([98 + neck / 2, -47 + neck]) * 1.5 + (180, 150) for neck in necks]
    anchors = [transform(form.specimen.to_picture, form.anchors) for form in forms[:4]]
    nose = np.linalg.norm(anchors[0] - noses[0], axis=1).argmin()
    assert (
        len(forms) == 5 and max(np.linalg.norm(a[nose] - n) for a, n in zip(anchors, noses, strict=True)) < 9
    )


def test_pruning_keeps_corners_and_few_points_between():
    corners = np.array([(0, 0), (60, 0), (60, 30), (0, 30)], float)
    square = resample_ring(corners, 180)
    kept = square[prune_by_description_length(square[None])]
    assert len(kept) < 25 and np.linalg.norm(kept - corners[:, None], axis=2).min(1).max() <= 2


def test_the_prior_is_all_of_one_examples_variance_and_little_of_manys():
    assert posterior_variance(np.array([[5.0]]), 3.0) == pytest.approx(9)
    many = np.random.default_rng(0).normal(0, 1, (2000, 1))
    assert posterior_variance(many, 3.0) == pytest.approx(1, abs=0.1)


def test_sparse_templates_are_the_discriminant_on_their_own_probes():
    clutter = Clutter.measure(clutter_photos()[:4], coloured=False)
    difference = np.random.default_rng(0).uniform(0, 50, (5, 7, 8))
    probes, weights = clutter.sparse_template(difference, 12)
    (y, x, channel), (v, u, other) = probes.T[:, :, None], probes.T[:, None]
    covariance = clutter.covariance[y - v, x - u, channel, other]
    expected = linalg.solve(covariance + np.diag(clutter.noise[probes[:, 2]]), difference[tuple(probes.T)])
    np.testing.assert_allclose(weights, expected / np.sqrt(expected @ covariance @ expected), rtol=1e-2)


@pytest.mark.parametrize(
    "term", ["arms", "luminance", "hue", "location", "neighbours", "opposites", "absent"]
)
def test_every_term_takes_part_in_registration(bracket_model, term):
    shape, scene = bracket_model.shapes[0], Pyramid(clutter_photos()[6])
    crops = [Crop.at(scene, np.array([[1.5, 0, x], [0, 1.5, 60]]), shape.size_wh) for x in range(0, 220, 20)]
    full, without = (
        [register(shape, bracket_model.views[0], terms, crop).bending for crop in crops]
        for terms in (Terms(), Terms(**{term: 0.0}))
    )
    assert not np.array_equal(full, without)


@pytest.mark.parametrize("term", ["arms", "luminance", "hue", "figure", "location", "absent"])
def test_a_landmarks_own_terms_take_part_in_a_tracks_refit(term):
    model, scene = streamshape.load("mug"), Pyramid(clutter_photos()[26])
    shape = model.shapes[0]
    crops = [Crop.at(scene, np.array([[1.5, 0, x], [0, 1.5, 60]]), shape.size_wh) for x in range(0, 220, 20)]
    full, without = (
        [refit(each, shape, crop, np.zeros_like(shape.landmarks)).bending for crop in crops]
        for each in (model, replace(model, options=replace(model.options, terms=Terms(**{term: 0.0}))))
    )
    assert not np.array_equal(full, without)


def test_the_texture_term_multiplies_its_fitted_weight(bracket_model):
    random = np.random.default_rng(0)
    cues = random.normal(size=(2, 100, len(CUES)))
    scenes = [
        SearchedScene(own, (own[:, CUES.index("texture_contrast")] > 0) * 1.0, np.ones((100, 2)), kind)
        for own, kind in zip(cues, (Kind.OBJECT, Kind.CLUTTER), strict=True)
    ]
    once, twice = (
        calibrate(bracket_model.templates, scenes, False, Terms(texture=weight))[0].weights
        for weight in (1, 2)
    )
    assert twice == once | {"texture_contrast": 2 * once["texture_contrast"]}


def test_a_drawing_demands_more_where_it_fits_clutter_better(bracket_model):
    random = np.random.default_rng(0)
    cues = np.zeros((40, 8, len(CUES)))
    cues[..., 0] = random.normal(size=(40, 8))
    cues[:20, 0, 0] += 5
    overlaps = (cues[..., 0] > 3) * (np.arange(40) < 20)[:, None] * 1.0

    step = np.eye(len(CUES))[0]

    def demanded(resemblance):
        scenes = [
            SearchedScene(cues[n] + resemblance * (n >= 20), overlaps[n], np.ones((8, 2)), kind)
            for n, kind in enumerate([Kind.OBJECT] * 20 + [Kind.CLUTTER] * 20)
        ]
        grey = [replace(scene, cues=scene.cues - step, kind=Kind.GREY_CLUTTER) for scene in scenes[20:]]
        score, _ = calibrate(bracket_model.templates, scenes + grey, True, Terms())
        assert score.weights["grey_frame"] == pytest.approx(score.weights[CUES[0]])
        best = [score.odds(scene.cues, CUES).max() for scene in scenes[20:]]
        assert np.mean(sorted(best)[-4:]) == pytest.approx(-DRAWN_MARGIN)
        return -score.bias / score.weights[CUES[0]]

    assert demanded(step) > demanded(0) + 0.8


def test_the_texture_term_is_learned_and_measured():
    pytest.importorskip("pyemd")
    from streamshape.vision.features.texture import texture_contrast

    model = taught(BRACKET, terms={"texture": 1})
    truth = placed(BRACKET, 300, 240)
    assert agreement(Detector(model).detect(scene_with(truth))[0], truth) > 0.95
    crop = np.full((80, 160, 3), 120, np.uint8)
    crop[:, :80:6] = 250
    left = np.random.default_rng(0).uniform(15, 65, (100, 2))
    same, different = (
        texture_contrast(crop, left, other, model.textons) for other in (left[::-1], left + np.array([80, 0]))
    )
    assert same == 0 and different > 0.3


def test_backgrounds_silence_a_look_alike_in_a_fixed_scene():
    scene = paint(backdrop(seed=3), placed([BRACKET[0] * (1, 0.9)], 150, 140), (130, 70, 40))
    truth = placed(BRACKET, 450, 330)
    assert len(Detector(taught(BRACKET)).detect(paint(scene, truth))) == 2
    (outline,) = Detector(taught(BRACKET, backgrounds=[scene])).detect(paint(scene, truth))
    assert agreement(outline, truth) > 0.95


def test_an_example_that_the_model_does_not_find_is_named_with_the_reason():
    (picture, mask), blank = taught_photo(), backdrop((320, 240), shapes=0)
    model = streamshape.train([picture, blank], masks=[mask, mask], rigid=True)
    (note,) = model.notes
    assert note.startswith("picture 1: the model doesn't find") and "too few edges" in note


def test_a_shape_like_clutter_is_saved_with_advice(bracket_model):
    model = streamshape.train([drawing([disc(70) * (1.2, 1)])])
    assert any("easily confused" in note and "backgrounds/" in note for note in model.notes)
    assert not bracket_model.notes


def test_adapting_to_footage_without_the_object_changes_nothing(bracket_model):
    model = taught(BRACKET, label="bracket", adapt=[0 * backdrop(), *(backdrop(seed=n) for n in range(3))])
    assert model.notes[-1].startswith("not adapted") and len(model.examples) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rotation": 200}, "rotation"),
        ({"terms": {"legs": 1}}, "no term"),
        ({"scale": (1.2, 0.8)}, "scale"),
        ({"points": {"a": (1, np.nan)}}, "point"),
    ],
)
def test_wrong_options_are_refused(options, cause):
    picture, mask = taught_photo()
    with pytest.raises(InputError, match=cause):
        streamshape.train([picture], masks=[mask], **options)
