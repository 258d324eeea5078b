"""What training produces and detection reads: plain arrays in frozen dataclasses."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from streamshape.arrays import Affine, Array, Image, Points

ORIENTATIONS = 8
CHANNELS = ORIENTATIONS + 3  # of a probe; the last are lightness, red against green, blue against yellow
PAD = 10  # cells round every probe grid: no probe reaches further, so none needs a bounds check
CROP_MARGIN = 16  # pixels between a shape's box and the border of its crop
CROP_CELL = 6.0  # pixels of a crop to a cell of its fitted template
HALVED_CROP_CELL = 4.5
LEVEL_RUN = 3  # border edges either side of a point, over which its slope is taken
LEVEL_SLOPE = 0.2
GLIMPSE_SIDE = 10  # pixels of the thumbnail by which a distractor is recognised
MOST_DISTRACTORS = 256
TEXTONS = 12
COLOUR_LEVELS = 16  # of each channel, in the table of the object's colours
GABOR_FILTERS = 54

# What is measured of a registration. Of each, more is likelier, and no weight is negative.
# A model file has a weight for each, in this order: a change here is a change of its format.
CUES = (
    "fine_template",
    "fine_agreement",  # the same response, against the crop's own contrast
    "coarse_template",
    "unlike_a_blob",
    "border",  # edges along the outline
    "border_presence",  # the same, with faint ones counting in full
    "border_clearance",  # few edges that cross the outline
    "weaker_half",  # edges along the worse half of it: a partial match has none
    "off_long_lines",  # the edges are not those of a frame, shelf or horizon
    "even_border",  # and are about as strong all round
    "inner",  # edges where the example has them inside
    "inner_clearance",
    "busy_surroundings",  # these three undo the templates' liking for any bold thing on a bare ground
    "soft_edges",
    "soft_layout",
    "straightness",  # little bending
    "proportion",  # little stretch
    "uprightness",
    "size",
    "in_frame",
    "flank_contrast",  # the two sides of each landmark differ
    "texture_contrast",
    "colour_contrast",  # and so do the inside and the surroundings
    "colour_separation",  # colour tells the inside from what lies beside it
    "evenness",  # the inside is of one colour
    "colour",  # it has the taught colours
    "colour_exclusion",  # and the surroundings have not
    "hue_match",  # point by point against the taught photo
    "shading_match",
    "pattern_match",
    "exposure",
)


@dataclass(frozen=True, eq=False)
class Phase:
    """One step of the cascade: full binary trees of probe thresholds, whose leaves are summed."""

    aperture: float  # cells
    probes: Array  # float32 (trees, nodes, 3): cells across the edge, cells along it, and channel
    thresholds: Array  # float32 (trees, nodes)
    leaves: Array  # float32 (trees, nodes + 1), log odds of being the object's
    cut: float  # a pixel whose sum is lower is clutter


@dataclass(frozen=True, eq=False)
class Templates:
    """The cascade's object-sized phase: a whitened linear template for each shape, turn and mirror image."""

    weights: Array  # float32 (templates, rows, columns, CHANNELS); clutter responds with deviation 1
    biases: Array  # float32 (templates,)
    key_probes: Array  # int64 (templates, keys, 3): row, column and channel of the most telling probes
    key_weights: Array  # int16 (templates, keys + 1), the bias last
    shapes: Array  # int64 (templates,), into `Model.shapes`
    placements: Array  # float64 (templates, 2, 3), from the shape's crop to cells about the window's centre
    boxes: Array  # float64 (templates, 4), round the object, in those cells
    span: float  # cells along the longer side of a typical upright box


@dataclass(frozen=True, eq=False)
class Template:
    """A whitened linear function of a crop's probes."""

    weights: Array  # float32 (rows, columns, CHANNELS)
    bias: float

    def response(self, probes: Array) -> float:
        return float(np.vdot(probes, self.weights)) + self.bias


@dataclass(frozen=True, eq=False)
class Shape:
    """One member of a view's mixture of shapes. Positions are pixels of its crop."""

    view: int
    to_view: Affine
    picture: Image  # the example, as a crop shows it
    contour: Points  # float32; the rings one after another, evenly sampled
    ring_ends: Array  # int64 (rings,)
    margin: float  # how far outside the contour, which lies on the object's edges, the taught outline runs
    # float32 (n, 4): x, y, direction of the normal in radians, and weight.
    border_edges: Array
    inner_edges: Array
    exact_edges: Array  # located in the example to a fraction of a pixel, for the pose
    inside: Points  # float32; where colours are compared
    outside: Points
    landmarks: Points  # float32
    arms: Array  # float32 (landmarks, points, 4), edges as above; unused ones have weight 0
    flanks: Array  # float32 (landmarks, 2, points, 2): just inside and just outside each landmark
    fine: Template  # for the fitted crop
    coarse: Template  # for that crop halved
    blob: Template  # of a featureless lump in the shape's place

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.picture.shape[1], self.picture.shape[0]

    @cached_property
    def rings(self) -> list[Points]:
        return np.split(self.contour, self.ring_ends[:-1])

    @cached_property
    def measured_points(self) -> Points:
        """Border and inner edges, inside, outside and landmarks, to be moved at once."""
        edges = self.border_edges[:, :2], self.inner_edges[:, :2]
        return np.concatenate([*edges, self.inside, self.outside, self.landmarks])

    @cached_property
    def flow_points(self) -> Points:
        """Where motion is measured: some just inside the outline, some all over."""
        return np.concatenate([self.flanks[:: 1 + len(self.flanks) // 32, 0, 2], self.inside[::8]])

    @cached_property
    def slanting_edges(self) -> Array:
        """The border edges, without weight where the outline itself runs level or upright."""
        edges, span = self.border_edges.copy(), range(-LEVEL_RUN, LEVEL_RUN + 1)
        chords = np.roll(edges[:, :2], LEVEL_RUN, 0) - np.roll(edges[:, :2], -LEVEL_RUN, 0)
        is_level = np.abs(chords).min(1) < LEVEL_SLOPE * np.abs(chords).max(1)
        edges[np.any([np.roll(is_level, step) for step in span], axis=0), 3] = 0
        return edges

    @cached_property
    def watched_points(self) -> Points:
        """Where a change is looked for."""
        return np.concatenate([self.border_edges[::2, :2], self.inside[::2]])

    @cached_property
    def cover(self) -> Array:
        """float32: 1 on the object in `picture`, 0 off it."""
        from streamshape.geometry.polygons import fill_rings

        return fill_rings(self.rings, self.size_wh).astype(np.float32)

    @cached_property
    def centre(self) -> Array:
        return (np.array(self.size_wh) - 1) / 2


@dataclass(frozen=True, eq=False)
class View:
    """Examples whose landmarks correspond, and the Markov random field that they share."""

    rings: list[Points]  # of the first example, in the view's coordinates
    spread: Array  # float32 (landmarks, 2): variance of each position, in square pixels of a crop
    pairs: Array  # int64 (pairs, 2): neighbouring and opposite landmarks
    pair_spread: Array  # float32 (pairs, 2): variance of each pair's offset
    is_opposite: Array  # uint8 (pairs,)
    points: dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Terms:
    """Weights of the terms of registration. One that is zero is not computed."""

    arms: float = 1.0
    luminance: float = 1.0
    hue: float = 0.5
    texture: float = 0.0
    location: float = 1.0
    neighbours: float = 1.0
    opposites: float = 1.0
    absent: float = 1.0


@dataclass(frozen=True, eq=False)
class Calibration:
    """From measurements to the log odds that an outline is real."""

    weights: Array  # float64, one for each of CUES
    bias: float
    least_response: float  # a region whose template responds less is clutter
    least_survivors: float  # and so is one with fewer survivors of the early phases, for each pixel of span
    least_late_survivors: float  # or of the late phases


@dataclass(frozen=True, eq=False)
class TaughtExample:
    source: str
    rings: list[Points]  # in the source's upright pixels
    view: int


@dataclass(frozen=True, eq=False)
class Model:
    label: str
    rotation: float  # degrees either way
    mirror: bool
    rigid: bool
    from_drawings: bool
    pliable: bool  # its outline differs between examples by more than an affine map
    taught_share: float  # the least size that the photos suggest, as a share of a frame's longer side
    early_phases: list[Phase]
    late_phases: list[Phase]
    templates: Templates
    views: list[View]
    shapes: list[Shape]
    colours: Array | None  # float32 (COLOUR_LEVELS,) * 3: log odds that a BGR colour is the object's
    textons: Array | None  # float32 (textons, filters), where the texture term has weight
    distractors: (
        Array  # float32 (n, 3 * GLIMPSE_SIDE ** 2): things in the backgrounds that look like the object
    )
    distractor_limits: Array  # float32 (n,): the likeness to each that the object itself reaches
    terms: Terms
    calibration: Calibration
    examples: list[TaughtExample]
    millimetres_per_pixel: float | None
    notes: list[str]

    def save(self, path: str | PathLike[str]) -> None:
        """Write a `.shape` file. An existing one is replaced only by a whole one."""
        from streamshape.model.storage import save

        save(self, Path(path))

    @cached_property
    def digest(self) -> str:
        """Identifies the content, wherever the file is kept."""
        from streamshape.model.storage import digest

        return digest(self)
