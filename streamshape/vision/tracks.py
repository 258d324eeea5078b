"""What a stream remembers from one frame to the next. It is plain data, so it can travel with a job."""

from dataclasses import dataclass, field

from streamshape.arrays import Affine, Array, Image, Points
from streamshape.outline import Outline
from streamshape.vision.options import Box

Vector = tuple[float, float]


@dataclass(frozen=True)
class KeptFit:
    """A registration, with what optical flow needs to carry it on."""

    bending: Array
    support: Array
    coverage: float
    odds: float
    age: int  # frames since it was fitted, in which its pixels have only moved
    rings: list[Points]
    fit_error: float
    crop: Image
    crop_pose: Affine


@dataclass(frozen=True)
class Track:
    id: int
    model: int
    shape: int
    pose: Affine  # from the shape's crop to the frame, when last seen
    box: Box
    belief: float  # the best log-odds that it has had, fading
    seen_at: float  # seconds
    look: Array  # float32: its colours, from one end to the other
    velocity: Vector | None = None  # frame pixels a frame; unknown until it has been seen twice
    coasted: Vector = (0.0, 0.0)  # how far it has presumably moved while absent
    missed: int = 0  # frames since it was seen
    fit: KeptFit | None = None  # None if alignment sufficed
    solid_pose: Array | None = None  # (3, 4), as a mesh's is fitted
    has_moved: bool = False  # before a still camera, so it is no part of the standing scene

    @property
    def expected_shift(self) -> Vector:
        (x, y), (dx, dy) = self.coasted, self.velocity or (0.0, 0.0)
        return x + dx, y + dy

    @property
    def expected_box(self) -> Box:
        (x0, y0, x1, y1), (x, y) = self.box, self.expected_shift
        return x0 + x, y0 + y, x1 + x, y1 + y

    def expected(self, pose: Affine) -> Affine:
        moved = pose.copy()
        moved[:, 2] += self.expected_shift
        return moved


@dataclass(frozen=True)
class Roster:
    tracks: list[Track] = field(default_factory=list)
    issued: int = 0  # ids so far
    drift: Vector = (0.0, 0.0)  # how tracks have lately moved, which a new one may do too


@dataclass(frozen=True)
class StandingScene:
    """Thumbnails of a stream."""

    picture: Image  # of what stays where it is
    latest: Image
    ages: Array  # uint8: frames since each cell changed, up to a few


@dataclass(frozen=True)
class KeptOutlines:
    options: str  # of the search that gave them
    outlines: list[Outline]


@dataclass(frozen=True)
class Tracks:
    accepted: Roster = field(default_factory=Roster)
    # Outlines below the default threshold are kept apart, so that asking for them changes no other's id.
    provisional: Roster = field(default_factory=Roster)
    frame: int = 0
    size_wh: tuple[int, int] = (0, 0)
    scene: StandingScene | None = None
    kept: KeptOutlines | None = None  # the last frame's, if it was like the one before
