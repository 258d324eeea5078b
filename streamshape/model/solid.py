"""What a model from a mesh knows of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamshape.arrays import Array
from streamshape.model.cascade import Ballot
from streamshape.model.score import Score

VIEWING_DISTANCE = 10.0  # radii, from which views are rendered
CROP_CORNERS = np.array([(0, 0), (100, 0), (0, 100)], np.float32)
# What is measured at a peak of the votes: of its middle, then of how the surroundings differ from that.
PEAK_CUES = (
    "colour",
    "even_shade",
    "even_hue",
    "apartness",
    "hue_apartness",
    "votes",
    "window",
    "resolution",
)
WINDOW_BLOCKS, BLOCK_CELLS = 8, 3  # along a side of the window of probes that is judged at a peak
# What is measured of a solid at a pose. Of each, more is likelier.
SOLID_CUES = (
    "support",  # edges along the contour
    "presence",  # the same, with weak ones counting in full
    "tightness",  # how near the contour they lie
    "parting",  # and have the object's colours inside, and others outside
    "rim_colour",  # just inside the contour
    "exclusion",  # and not just outside
    "weaker_half",
    "no_gaps",
    "creases",
    "solidity",  # the whole surface is unlike the surroundings
    "hue_match",  # and has the mesh's colours, point by point
    "shading",  # the share of its variance that the mesh's normals and colours explain, under some light
    "shading_match",  # the share of its points that they do
    "pattern_match",
    "merit",  # of the fit
    "resolution",
    "promise",  # the odds of the peak at which it was found
)


@dataclass(frozen=True, eq=False)
class Mesh:
    """In metres, in its file's own coordinates."""

    vertices: Array  # float32 (n, 3)
    triangles: Array  # int32 (n, 3)
    colours: Array | None  # uint8 (vertices, 3), BGR


@dataclass(frozen=True, eq=False)
class Symmetries:
    """The turns about `centre` after which a mesh looks the same."""

    centre: Array  # float64 (3,)
    turns: Array  # float64 (n, 3, 3), the identity first
    axis: Array | None  # float64 (3,): any turn about it, after one of those, does too


@dataclass(frozen=True, eq=False)
class Layer:
    weights: Array  # float32 (inputs, outputs)
    biases: Array  # float32 (outputs,)


@dataclass(frozen=True, eq=False)
class Viewpoints:
    """What is seen of a mesh from many sides. Points are about its centre, in units of its radius."""

    rotations: Array  # float64 (views, 3, 3), to the camera's axes
    contours: Array  # float32 (views, n, 6): points, and the contour's outward normals
    creases: Array  # the same for edges within it; unused ones have no normal
    surfaces: Array  # float32 (views, n, 9): points, the surface's normals, and BGR
    centroids: Array  # float32 (views, 2): of the silhouette
    searched: Array  # int64: the views that are tried at a peak of the votes
    # For each of the model's shapes, which are rendered views too:
    shape_rotations: Array  # float64 (shapes, 3, 3)
    planes: Array  # float64 (shapes, 3, 3): where CROP_CORNERS lie, level with the centre
    landmarks: list[Array]  # float64 (n, 3)
    ballot: Ballot
    size: float  # by which the cascade goes, in radii
    layers: list[Layer]  # of the network that judges the probes round a peak
    peak_score: Score  # below even odds, a peak gets no more work
    gate: Score  # the same, of the best rough fit there
    rivalry: Score  # by which one of several poses of an object is chosen
    usual_promise: float = 0.0  # which a track is taken to have


@dataclass(frozen=True, eq=False)
class Solid:
    mesh: Mesh
    symmetries: Symmetries
    up: tuple[float, float, float] | None  # it is seen only from this side, and from beside it
    points: dict[str, tuple[float, float, float]]
    views: Viewpoints | None = None  # training adds them

    @cached_property
    def radius(self) -> float:
        """Metres from its centre to its furthest vertex."""
        return float(np.linalg.norm(self.mesh.vertices - self.symmetries.centre, axis=1).max())

    @cached_property
    def unit_vertices(self) -> Array:
        return ((self.mesh.vertices - self.symmetries.centre) / self.radius).astype(np.float32)
