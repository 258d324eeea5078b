"""What a stream remembers from one frame to the next. It is plain data, so it can travel with a job."""

from dataclasses import dataclass, field

from streamshape.arrays import Affine, Array, Image, Points


@dataclass(frozen=True)
class Track:
    id: int
    model: int
    shape: int
    pose: Affine  # from the shape's crop to the frame, when last seen
    bending: Array
    support: Array
    cues: Array
    odds: float
    age: int
    box: Array
    rings: list[Points]
    fit_error: float
    velocity: Array  # frame pixels a frame
    coasted: Array  # how far it has presumably moved while absent
    crop: Image  # how it looked when it was last fitted
    crop_pose: Affine
    belief: float  # the best log odds that it has had, fading
    seen_at: float  # seconds
    missed: int  # frames since


@dataclass(frozen=True)
class Dismissal:
    """A region that registration has already turned down."""

    model: int
    box: Array
    response: float


@dataclass(frozen=True)
class Tracks:
    tracks: list[Track] = field(default_factory=list)
    dismissed: list[Dismissal] = field(default_factory=list)
    next_id: int = 1
    frames_since_search: int = 0
    size_wh: tuple[int, int] = (0, 0)
