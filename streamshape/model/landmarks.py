"""The landmark half of a model: its shapes and views, and the templates that propose them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamshape.arrays import Affine, Array, Image, Points
from streamshape.geometry.affine import invert
from streamshape.geometry.morphology import distance_to, lump_of
from streamshape.geometry.polygons import fill_rings, outward_normals, split_rings

CROP_MARGIN = 16  # pixels between a shape's box and the border of its crop
CROP_CELL = 6.0  # pixels of a crop to a cell of its fitted template
OFF_OUTLINE_PX = 2.5  # a landmark that is further from an outline is not on it
LUMP_BLUR_PX = 8.0  # takes a shape's limbs off, and fills its bays
GAUGE_STEPS = 8  # to a cell, in which a gauge keeps depths

# Of whichever half of a registration fits best, since the rest may be hidden.
HALF_CUES = tuple(
    f"half_{name}"
    for name in ("template", "border", "inner", "hue", "shading", "pattern", "exposure", "colour")
)
# What is measured of a registration. Of each, more is likelier, and no weight is negative.
CUES = (
    "fine_template",
    "fine_agreement",  # the same response, against the crop's own contrast
    "unlike_a_blob",
    "figure_template",  # the template's response to the region that has the colours of the crop's middle
    "figure_unlike_a_blob",
    "border_presence",  # edges along the outline, with faint ones counting in full
    "weaker_half",  # edges along the worse half of it: a partial match has none
    "even_border",  # the edges are about as strong all round
    "inner",  # edges where the example has them inside
    "busy_surroundings",  # these two undo the templates' liking for any bold thing on a bare ground
    "soft_layout",
    "straightness",  # little bending
    "proportion",  # little stretch
    "uprightness",
    "size",
    "taught_size",  # people teach from the camera that they use
    "in_frame",
    "grey_frame",  # in which colour speaks neither for the object nor for clutter, so that both score less
    "texture_contrast",
    "colour_contrast",  # the inside and the surroundings differ
    "colour_separation",  # colour tells the inside from what lies beside it
    "colour",  # it has the taught colours
    "colour_exclusion",  # and the surroundings have not
    "hue_match",  # point by point against the taught photo
    "shading_match",
    "pattern_match",
    "exposure",
    *HALF_CUES,
)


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
    hopeless_odds: float | None = None  # if given, each pass is scored, and one below this is the last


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
    def arm_points(self) -> Points:
        """Both ends of a short stroke along each edge of the arms, then the flanks, to be moved at once."""
        along = 2 * np.dstack([-np.sin(self.arms[..., 2]), np.cos(self.arms[..., 2])])
        parts = self.arms[..., :2] - along, self.arms[..., :2] + along, self.flanks
        return np.concatenate([part.reshape(-1, 2) for part in parts])

    @cached_property
    def watched_points(self) -> Points:
        """Where a change is looked for."""
        return np.concatenate([self.border_edges[::2, :2], self.inside[::2]])

    @cached_property
    def cover(self) -> Array:
        """float32: 1 on the object in `picture`, 0 off it."""
        return fill_rings(self.rings, self.size_wh).astype(np.float32)

    @cached_property
    def has_landmarks(self) -> Array:
        """False for one that lies off this shape, on a part that only others of the view have."""
        columns, rows = np.clip(self.landmarks + 0.5, 0, np.array(self.size_wh) - 1).astype(int).T
        return distance_to(self.cover > 0)[rows, columns] <= OFF_OUTLINE_PX

    @cached_property
    def lump(self) -> Array:
        """float32: `cover` without its detail."""
        return lump_of(self.cover, LUMP_BLUR_PX)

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
    bending_kept: float = 0.0  # the share of one pass's bending from which the next starts
    figure_nats: float = 0.0  # merit of a landmark with the object's colours inside it and others outside


@dataclass(frozen=True)
class Terms:
    """Weights of the terms of registration. One that is zero is not computed."""

    arms: float = 1.0
    luminance: float = 1.0
    hue: float = 0.5
    figure: float = 1.0
    texture: float = 0.0
    location: float = 1.0
    neighbours: float = 1.0
    opposites: float = 1.0
    absent: float = 1.0
