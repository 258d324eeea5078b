"""What to tell someone whose search found nothing."""

from streamshape.arrays import Image
from streamshape.detector import Detector

NEARLY = 0.1  # a score below this says only that nothing there is like the object


def why_nothing(detector: Detector, image: Image) -> str:
    """The best score that was rejected, and what to try."""
    lenient = Detector(
        detector.models, threshold=0, size=detector.options.size, region=detector.options.region
    )
    best = next(iter(lenient.detect(image)), None)
    remedies = "--size if it is smaller than taught, or training with --rotation 180 or more examples"
    if best is None:
        return f"no edges are like the object's. Try {remedies}"
    place = f"({best.pose.x:.0f}, {best.pose.y:.0f})"
    lower = "a lower --threshold if that is it; or else " if best.score >= NEARLY else ""
    return f"the best candidate, {best.label} at {place}, scores {best.score:.2f}. Try {lower}{remedies}"
