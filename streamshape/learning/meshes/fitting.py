"""From a mesh to a model: its rendered views are the examples."""

from dataclasses import replace

import numpy as np

from streamshape.arrays import Array, Image
from streamshape.geometry.affine import compose, transform
from streamshape.geometry.polygons import trace_rings
from streamshape.learning.calibration.colours import colour_odds
from streamshape.learning.cascade.phases import VOTING_TREES, grow_early_phases, grow_voting_phase
from streamshape.learning.cascade.samples import sample_crowds
from streamshape.learning.cascade.whitening import Clutter
from streamshape.learning.example import Example, TrainingSet
from streamshape.learning.examples.normalised import NormalisedExample, normalise
from streamshape.learning.fitting import model_of_shapes
from streamshape.learning.meshes.calibration import calibrated
from streamshape.learning.meshes.rendering import Renderer, Rendering
from streamshape.learning.meshes.scenes import SceneMaker, window_reach
from streamshape.learning.meshes.viewpoints import (
    RADIUS_PX,
    VIEWS,
    describe_view,
    nearest_pixels,
    rendered,
    rotations_round,
    spread_views,
)
from streamshape.learning.meshes.window_network import fit_layers, window_places
from streamshape.learning.registration import Progress
from streamshape.learning.synthesis.clutter import clutter_photos
from streamshape.learning.synthesis.crowds import Crowd
from streamshape.learning.views import learn_view
from streamshape.model.cascade import Ballot
from streamshape.model.landmarks import Shape
from streamshape.model.score import Score
from streamshape.model.solid import CROP_CORNERS, Solid, Viewpoints
from streamshape.model.types import Model, TrainingOptions
from streamshape.vision.proposal.sizes import CASCADE_SIZES

SEARCHED_DEGREES, TAUGHT_DEGREES = 10.0, 17.0  # from any view to the nearest template, and example
LIGHT, AMBIENT = (
    np.array([0.2, -0.6, -0.77]),
    {True: 0.75, False: 0.4},
)  # by "has colours", with shading in them
FINER = 0.6  # of the size by which the cascade would go for a flat thing
GROWING_SCENES = 1100
MESH_PHASES = ((8.0, 1, 10), (16.0, 2, 12), (28.0, 3, 14))  # as EARLY_PHASES
FEWEST_VOTES = 0.02
EDGE_SAMPLING = 600  # as SAMPLING: its votes need only raise a peak, which its whole window then ranks
APERTURES = (25.0, 50.0)  # pixels: the voting phase's is the mesh's radius, within these
GROUND = 60
THINNEST_VIEW = 0.02  # of the bounding sphere's disc


def fit_solid(
    label: str, solid: Solid, backgrounds: list[Image], options: TrainingOptions, progress: Progress
) -> Model:
    options = replace(options, rigid=False, colour=options.colour and solid.mesh.colours is not None)
    if solid.up is None:  # it may lie any way up
        options = replace(options, rotation=180.0)
    renderer, rotations, described = Renderer(solid), rotations_round(solid, VIEWS), []
    for number, rotation in enumerate(rotations):
        progress(0.15 * number / VIEWS, "rendering views")
        described.append(describe_view(rendered(renderer, rotation)))
    contours, creases, surfaces, centroids = (
        np.array(part, np.float32) for part in zip(*described, strict=True)
    )

    views = [
        rendered(renderer, rotation) for rotation in rotations[spread_views(solid, rotations, TAUGHT_DEGREES)]
    ]
    most = max(view.mask.sum() for view in views)
    views = [view for view in views if view.mask.sum() >= min(THINNEST_VIEW * np.pi * RADIUS_PX**2, most / 3)]
    examples = [
        _example(f"rendered-{n}", view, solid.mesh.colours is not None) for n, view in enumerate(views)
    ]
    progress(0.15, "placing landmarks")
    random, specimens = np.random.default_rng(options.seed), list(map(normalise, examples))
    model = _model_of_views(TrainingSet(label, examples, backgrounds, []), specimens, options, random)
    # The cascade reads it larger than a flat thing, as its views have only their finer features in common.
    size = FINER * float(np.median([specimen.taught_size for specimen in specimens])) / RADIUS_PX
    maker, crowds = SceneMaker(solid, options, backgrounds, random), []
    for number in range(GROWING_SCENES):
        progress(0.2 + 0.2 * number / GROWING_SCENES, "rendering scenes")
        crowds.append(_crowd(maker, size, random))
    progress(0.4, "growing the cascade")
    early, samples = grow_early_phases(
        sample_crowds(crowds, False, random), options.colour, random, MESH_PHASES
    )
    aperture = min(max(np.mean(CASCADE_SIZES) / size, APERTURES[0]), APERTURES[1])
    ballot = Ballot(
        *grow_voting_phase(samples, float(aperture), options.colour, VOTING_TREES, random), FEWEST_VOTES
    )
    places = window_places(crowds, early, ballot, EDGE_SAMPLING, random)
    layers = fit_layers(
        samples.grids, *places, random, lambda done: progress(0.55 + 0.2 * done, "ranking the votes")
    )

    planes, landmarks = zip(*map(_in_space, model.shapes, views), strict=True)
    viewpoints = Viewpoints(
        rotations=rotations,
        contours=contours,
        creases=creases,
        surfaces=surfaces,
        centroids=centroids,
        searched=spread_views(solid, rotations, SEARCHED_DEGREES),
        shape_rotations=np.array([view.pose[:, :3] for view in views]),
        ballot=ballot,
        size=size,
        layers=layers,
        peak_score=Score({"votes": 1.0, "window": 0.5}, 10.0),  # which every peak passes
        gate=model.score,
        rivalry=model.score,
        planes=np.array(planes),
        landmarks=list(landmarks),
    )
    model = replace(
        model,
        early_phases=early,
        solid=replace(solid, views=viewpoints),
        edge_sampling=EDGE_SAMPLING,
        size_per_length=size * RADIUS_PX / float(np.mean(model.taught_lengths)),
    )
    model = calibrated(model, maker, lambda done: progress(0.75 + 0.25 * done, "calibrating the score"))
    progress(1.0, "done")
    return model


def _model_of_views(
    taught: TrainingSet,
    specimens: list[NormalisedExample],
    options: TrainingOptions,
    random: np.random.Generator,
) -> Model:
    """Each example is a view of its own."""
    photos = clutter_photos()
    clutter = Clutter.measure(photos, options.colour)
    colours = colour_odds(specimens, photos, random) if options.colour else None
    views = [learn_view(n, each.example, [each], [], {}, clutter, random) for n, each in enumerate(specimens)]
    return model_of_shapes(taught, taught.examples, options, views, list(range(len(views))), colours)


def _crowd(maker: SceneMaker, size_per_radius: float, random: np.random.Generator) -> Crowd:
    """Few instances, or the trees would learn that each has others round it."""
    octave = int(random.random() < 0.6)
    size = CASCADE_SIZES[0] * 2 ** (octave + random.uniform(-0.15, 1.15))
    radius = size / size_per_radius
    room = 2 * window_reach(radius)
    side = 2 * max(round(0.85 * room), 90)
    first = random.integers(0, side - room, 2)
    corners = [first, (first + (side - room) // 2) % (side - room)]
    crowd = maker.scene(side, radius, size, [maker.any_pose(random.uniform(5, 20)) for _ in corners], corners)
    crowd.octave = octave
    return crowd


def _example(name: str, view: Rendering, has_colours: bool) -> Example:
    picture = np.where(view.mask[..., None], view.lit(LIGHT, AMBIENT[has_colours])[..., :3], np.uint8(GROUND))
    return Example(name, picture, view.mask, trace_rings(view.mask), is_drawing=False)


def _in_space(shape: Shape, view: Rendering) -> tuple[Array, Array]:
    """Three corners of its crop, on the plane through the mesh's centre; and its landmarks, on the mesh."""
    to_picture = compose(np.column_stack([np.eye(2), np.argwhere(view.mask).mean(0)[::-1]]), shape.to_view)
    corners, places = transform(to_picture, CROP_CORNERS), transform(to_picture, shape.landmarks)
    plane = (corners - (len(view.mask) - 1) / 2) / RADIUS_PX @ view.pose[:2, :3]
    return plane, view.in_space(places, nearest_pixels(view, places))
