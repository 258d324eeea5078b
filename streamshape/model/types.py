"""What training produces and detection reads: plain arrays in frozen dataclasses."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from streamshape.arrays import Affine, Array, Points
from streamshape.geometry.affine import invert
from streamshape.model.cascade import Ballot, Phase
from streamshape.model.container import FORMAT_VERSION, write_container
from streamshape.model.landmarks import Shape, Templates, Terms, View
from streamshape.model.packing import pack
from streamshape.model.score import Score
from streamshape.model.solid import Solid

ORIENTATIONS = 8
CHANNELS = ORIENTATIONS + 3  # of a probe; the last are lightness, red against green, blue against yellow
PAD = 10  # cells round every probe grid: no probe reaches further, so none needs a bounds check
GLIMPSE_SIDE = 10  # pixels of the thumbnail by which a distractor is recognised
MOST_DISTRACTORS = 256
TEXTONS = 12
COLOUR_LEVELS = 16  # of each channel, in the table of the object's colours
GABOR_FILTERS = 54

GRIDS = 3  # of probes that the cascade reads: an octave's own, and those of the next two
RELATIVE = 64  # added to a probe's code: it reads the difference from the same probe at the pixel itself
VOTES_A_LEAF = 2
# An edge pixel is sorted with a chance of its strength over this, as neighbours say much the same.
SAMPLING = 500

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
class Voting(Ballot):
    """With how an alignment at a peak of the votes is made and scored."""

    clear_votes: float  # and where templates search too, one with fewer than this is left to them
    edge_models: EdgeModels
    score: Score


@dataclass(frozen=True)
class TrainingOptions:
    """What the user asked of training."""

    rotation: float = 20.0  # degrees either way
    mirror: bool = False
    rigid: bool = False
    scale: tuple[float, float] | None = None  # least and greatest share of the taught size
    points: dict[str, tuple[float, float]] = field(default_factory=dict)
    terms: Terms = field(default_factory=Terms)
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
    edge_sampling: int = SAMPLING
    solid: Solid | None = None  # for a model from a mesh

    def __repr__(self) -> str:
        counts = {"example": len(self.examples), "view": len(self.views)}
        listed = ", ".join(f"{count} {name}{'s' * (count != 1)}" for name, count in counts.items())
        return f"<Model {self.label!r}: {listed}>"

    @property
    def ballot(self) -> Ballot | None:
        return self.solid.views.ballot if self.solid and self.solid.views else self.voting

    @property
    def phases(self) -> list[Phase]:
        return [*self.early_phases, self.ballot.phase] if self.ballot else self.early_phases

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
