"""What training produces and detection reads: plain arrays in frozen dataclasses."""

import hashlib
import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from streamshape.arrays import Affine, Array, Image, Points
from streamshape.geometry.affine import invert
from streamshape.geometry.polygons import fill_rings, outward_normals, split_rings
from streamshape.model.container import FORMAT_VERSION, write_container
from streamshape.model.packing import pack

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
GAUGE_STEPS = 8  # to a cell, in which a gauge keeps depths

GRIDS = 3  # of probes that the cascade reads: an octave's own, and those of the next two
RELATIVE = 64  # added to a probe's code: it reads the difference from the same probe at the pixel itself
VOTES_A_LEAF = 2

# Of whichever half of a registration fits best, since the rest may be hidden.
HALF_CUES = tuple(
    f"half_{name}"
    for name in ("template", "border", "inner", "hue", "shading", "pattern", "exposure", "colour")
)
# What is measured of a registration. Of each, more is likelier, and no weight is negative.
CUES = (
    "fine_template",
    "fine_agreement",  # the same response, against the crop's own contrast
    "coarse_template",
    "unlike_a_blob",
    "response",  # of the template that proposed it; nothing for a track
    "border_presence",  # edges along the outline, with faint ones counting in full
    "weaker_half",  # edges along the worse half of it: a partial match has none
    "off_long_lines",  # the edges are not those of a frame, shelf or horizon
    "even_border",  # and are about as strong all round
    "inner",  # edges where the example has them inside
    "busy_surroundings",  # these two undo the templates' liking for any bold thing on a bare ground
    "soft_layout",
    "straightness",  # little bending
    "proportion",  # little stretch
    "uprightness",
    "size",
    "taught_size",  # people teach from the camera that they use
    "in_frame",
    "texture_contrast",
    "colour_contrast",  # the inside and the surroundings differ
    "colour_separation",  # colour tells the inside from what lies beside it
    "evenness",  # the inside is of one colour
    "colour",  # it has the taught colours
    "colour_exclusion",  # and the surroundings have not
    "hue_match",  # point by point against the taught photo
    "shading_match",
    "pattern_match",
    "exposure",
    *HALF_CUES,
)


# What is measured of an alignment: the object's own edges and surface, and the pixels just outside.
ALIGNMENT_CUES = (
    "support",  # edges along the outline
    "presence",  # the same, with weak ones counting in full
    "corners",  # the same, with more weight where the outline turns
    "weaker_half",
    "tightness",  # how near the outline the edges lie
    "continuity",  # the step of colour across the outline changes slowly along it
    "polarity",  # and goes the same way all round
    "prominence",  # and stands out from the texture on both sides
    "contrast",
    "solidity",  # the inside is unlike the ground, so no material is missing
    "exclusion",  # the ground is unlike the inside
    "inner",  # edges where the example has them inside
    "inner_clearance",  # and few elsewhere
    "in_frame",
    "proportion",
    "resolution",
    "weakest_part",  # edges along its worst sixth: a part of something longer has no end
    "even_ground",  # the colour just outside is the same all round
    "calm_ground",  # and has few edges of its own, so a chance match is unlikely
    "no_gaps",  # nowhere is the outline on bare ground, as it would be on another shape
    "no_excess",  # or on unbroken material
    "colour",
    "hue_match",
    "shading_match",
    "pattern_match",
    "exposure",
    "votes",
)


@dataclass(frozen=True, eq=False)
class Phase:
    """One step of the cascade: binary trees of probe thresholds, whose leaves are averaged."""

    aperture: float  # pixels of the edge map
    roots: Array  # int32 (trees,)
    # float32 (nodes, 4): pixels across the edge, pixels along it, 16 * grid + channel, and the threshold.
    probes: Array
    children: Array  # int32 (nodes,): the first of a node's two; or, for a leaf, -1 less its number
    chances: Array  # float32 (leaves,) of being the object's
    cut: float  # a pixel whose mean chance is lower is clutter


@dataclass(frozen=True, eq=False)
class Score:
    """A logistic function of cues. A cue that has no weight here counts for nothing."""

    weights: dict[str, float]
    bias: float

    def odds_of(self, cues: dict[str, float]) -> float:
        return self.bias + sum(weight * cues.get(name, 0.0) for name, weight in self.weights.items())

    def odds(self, cues: Array, names: tuple[str, ...]) -> Array:
        """For each row of `cues`, whose columns have those `names`."""
        return cues @ np.array([self.weights.get(name, 0.0) for name in names]) + self.bias


@dataclass(frozen=True, eq=False)
class EdgeModels:
    """Each shape's edges and surface, about its centre and in units of its size, for alignment.

    An edge is x, y, the unit normal's x and y, and a weight. The border's normals point outwards.
    """

    to_crop: Array  # float64 (shapes, 2, 3)
    taught_sizes: Array  # float64 (shapes,): the size in the example's own pixels
    size_limits: Array  # float64 (shapes, 2): the least and greatest size in a frame's pixels
    stiffness: float  # against stretch and shear
    rough: Array  # float32 (shapes, n, 5): the border, where it shows at the cascade's resolution
    slips: Array  # float64 (shapes, n, 2, 3): slides and turns that leave most of the border in place
    border: Array  # float32 (shapes, n, 5), at twice that resolution; weights are lengths of outline
    inner: Array  # float32 (shapes, n, 5); normals point to the lighter side
    inside: Array  # float32 (shapes, n, 2)
    tones: Array  # float32 (shapes, 3, n): the example's log brightness and chromaticities there
    texture: Array  # float32 (shapes,): the example's gradient inside, against that on its border
    exact: list[Array]  # float32 (n, 5): the whole border, located in the example to a fraction of a pixel
    exact_ends: list[Array]  # int64: where each of its rings ends
    is_round: Array  # uint8 (shapes,): no turn changes it
    near_symmetries: list[Array]  # float64 (n, 2, 3): turns after which the shape is nearly the same
    distinctive: list[Array]  # float32 (n, 5): the edges that tell those turns apart

    @cached_property
    def from_crop(self) -> Array:
        return np.array([invert(to_crop) for to_crop in self.to_crop])

    def of_any_size(self) -> "EdgeModels":
        return replace(self, size_limits=self.size_limits * (0, 1e6))


@dataclass(frozen=True, eq=False)
class Voting:
    """The cascade's last phase, whose leaves vote for a pose; and how an alignment there is scored."""

    phase: Phase
    # float32 (leaves, VOTES_A_LEAF, 8): weight; the centre across and along the pixel's edge; the object's
    # size; twice its shape, plus 1 if mirrored; its turn from the edge; and the pixel's place on the object.
    votes: Array
    least_votes: float  # a peak with fewer is clutter
    clear_votes: float  # and where templates search too, one with fewer than this is left to them
    edge_models: EdgeModels
    score: Score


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
    least_share: float  # the least size that the photos suggest, as a share of a frame's longer side
    least_response: float = -math.inf  # a region that responds less is clutter
    least_survivors: float = 0.0  # and so is one with fewer, for each pixel of its size
    tries: float = 4.0  # regions that are registered at one place, in summed overlaps of their boxes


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
    taught_scale: float = 1.0  # pixels of its example's file to one of the crop

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.picture.shape[1], self.picture.shape[0]

    @cached_property
    def rings(self) -> list[Points]:
        return split_rings(self.contour, self.ring_ends)

    @cached_property
    def measured_points(self) -> Points:
        """Border and inner edges, inside and outside, to be moved at once."""
        edges = self.border_edges[:, :2], self.inner_edges[:, :2]
        return np.concatenate([*edges, self.inside, self.outside])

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
        return fill_rings(self.rings, self.size_wh).astype(np.float32)

    @cached_property
    def taught_contour(self) -> Points:
        return self.contour + self.margin * np.concatenate([outward_normals(ring) for ring in self.rings])

    @cached_property
    def from_view(self) -> Affine:
        return invert(self.to_view)

    @cached_property
    def halves(self) -> tuple[Array, ...]:
        """float32 (10, n), 1 on each half: for the fine template's cells, border, inner edges and inside."""
        cells = (np.argwhere(np.ones(self.fine.weights.shape[:2]))[:, ::-1] + 0.5) * CROP_CELL
        directions = np.array([(math.cos(n * math.pi / 4), math.sin(n * math.pi / 4)) for n in range(8)])
        sides = [
            directions @ ((points[:, :2] - self.centre) / self.centre).T
            for points in (cells, self.border_edges, self.inner_edges, self.inside)
        ]
        # Eight lie to one side, and two are both ends, with the middle hidden.
        return tuple(
            np.vstack([side > -0.05, np.abs(side[[0, 2]]) > 0.3]).astype(np.float32) for side in sides
        )

    @cached_property
    def thickness(self) -> float:
        return 2 * float(self.cover.sum()) / len(self.contour)

    @cached_property
    def exact_border(self) -> Array:
        """`exact_edges`, as alignment takes them."""
        x, y, directions, weights = self.exact_edges.T
        return np.column_stack([x, y, np.cos(directions), np.sin(directions), weights])[None]

    @cached_property
    def landmark_edges(self) -> Array:
        """The edge of each landmark's arms that is nearest it, as alignment takes edges."""
        gaps = np.linalg.norm(self.arms[..., :2] - self.landmarks[:, None], axis=2) + 1e3 * (
            self.arms[..., 3] == 0
        )
        x, y, directions, weights = self.arms[np.arange(len(gaps)), gaps.argmin(1)].T
        return np.column_stack([x, y, np.cos(directions), np.sin(directions), weights])[None]

    @cached_property
    def centre(self) -> Array:
        return (np.array(self.size_wh) - 1) / 2


@dataclass(frozen=True, eq=False)
class Gauge:
    """What good examples of a rigid part have in common, on a grid of cells."""

    # int16: how deep a cell lies in what is always material; negative in what is always ground; else 0.
    depths: Array
    to_view: Affine
    border: Array  # float32 (n, 5): a few edges round it, beside which the ground's colour is read
    steady_edges: Array  # float32 (n, 5): where several examples agree on its outline; none for one
    glint: float  # cells: a patch on it with a smaller radius may only look like ground
    tolerance: float  # the least depth of a flaw, in the view's pixels, unless the user gave one


@dataclass(frozen=True, eq=False)
class View:
    """Examples whose landmarks correspond, and the Markov random field that they share."""

    rings: list[Points]  # of the first example, in the view's coordinates
    spread: Array  # float32 (landmarks, 2): variance of each position, in square pixels of a crop
    pairs: Array  # int64 (pairs, 2): neighbouring and opposite landmarks
    pair_spread: Array  # float32 (pairs, 2): variance of each pair's offset
    is_opposite: Array  # uint8 (pairs,)
    points: dict[str, tuple[float, float]]
    gauge: Gauge | None = None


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


@dataclass(frozen=True)
class TrainingOptions:
    """What the user asked of training."""

    rotation: float = 20.0  # degrees either way
    mirror: bool = False
    rigid: bool = False
    scale: tuple[float, float] | None = None  # least and greatest share of the taught size
    points: dict[str, tuple[float, float]] = field(default_factory=dict)
    terms: Terms = Terms()
    seed: int = 0
    colour: bool = True  # False if the object comes in any colour
    tolerance: float | None = None  # the least depth of a flaw, in taught pixels


@dataclass(frozen=True, eq=False)
class TaughtPicture:
    """An example as training saw it, from which everything else in a model can be derived again."""

    encoded: bytes  # JPEG, or PNG for a drawing
    to_source: Affine
    is_drawing: bool
    others: bytes | None  # PNG: a mask of the other instances in it


@dataclass(frozen=True, eq=False)
class TaughtExample:
    source: str
    rings: list[Points]  # in the source's upright pixels
    view: int
    picture: TaughtPicture | None = None  # format 1 kept none


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    label: str
    options: TrainingOptions
    examples: list[TaughtExample]
    backgrounds: list[bytes]  # JPEG
    millimetres_per_pixel: float | None
    notes: list[str]

    # The rest is derived. What differs between kinds of object is decided in training, and is data here.
    deformable: bool  # its outline differs between examples by more than an affine map
    shape_trust: float  # the weight of the registered shape against the frame's colours, in segmentation
    taught_lengths: tuple[float, float]  # pixels along the longer sides of the least and greatest examples
    least_length: float  # an object this long is sought in any frame, as photos showed it so
    size_per_length: float  # the size by which the cascade goes, for each pixel of an object's longer side
    early_phases: list[Phase]
    voting: Voting | None
    templates: Templates | None  # they propose what is registered, so without them nothing is
    score: Score  # of a registration
    views: list[View]
    shapes: list[Shape]
    colours: Array | None  # float32 (COLOUR_LEVELS,) * 3: log-odds that a BGR colour is the object's
    textons: Array | None  # float32 (textons, filters), where the texture term has weight
    # float32 (n, 3 * GLIMPSE_SIDE ** 2): things in the backgrounds that look like the object.
    distractors: Array
    distractor_limits: Array  # float32 (n,): the likeness to each that the object itself reaches
    foreign_colours: Array | None = None  # uint8, laid out as `colours`: 1 for a hue that it never has

    def __repr__(self) -> str:
        counts = {"example": len(self.examples), "view": len(self.views)}
        listed = ", ".join(f"{count} {name}{'s' * (count != 1)}" for name, count in counts.items())
        return f"<Model {self.label!r}: {listed}>"

    @property
    def phases(self) -> list[Phase]:
        return [*self.early_phases, self.voting.phase] if self.voting else self.early_phases

    def save(self, path: str | PathLike[str]) -> None:
        """Write a `.shape` file. An existing one is replaced only by a whole one."""
        write_container(Path(path), *self.stored)

    @cached_property
    def stored(self) -> tuple[int, bytes]:
        """The format version and body of its file. A model that was loaded keeps those that were read."""
        return FORMAT_VERSION, pack(self)

    @cached_property
    def digest(self) -> str:
        """Identifies the stored bytes, wherever the file is kept and whichever release reads it."""
        return hashlib.sha256(self.stored[1]).hexdigest()
