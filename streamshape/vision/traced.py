"""An object's exact pose and rings, with what inspection adds to them."""

from dataclasses import dataclass, field

from streamshape.arrays import Affine, Array, Points
from streamshape.outline import Flaw, Measured, Pose3d


@dataclass(slots=True)
class Traced:
    pose: Affine  # from the shape's crop to the frame
    rings: list[Points]  # dense, if it was traced
    outline: list[Points]  # the same, simplified and within the frame
    bending: Array | None  # of the landmarks, where the shape is not as it was taught
    landmarks: Points  # NaN where hidden
    coverage: float
    fit_error: float  # frame pixels
    measured: Measured  # in frame pixels, as are the flaws
    edge_points: Points | None = None  # where a placed part's border was seen
    flaws: list[Flaw] | None = None
    points: dict[str, Points] = field(default_factory=dict)  # a solid's named ones
    pose3d: Pose3d | None = None
    bare: float = 0.0  # the share of its border that lies on bare ground
