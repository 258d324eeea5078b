"""Pictures of each step of one search."""

from collections.abc import Iterator

import numpy as np

from streamshape.arrays import Image, Points
from streamshape.display.lettering import paste, tag
from streamshape.display.overlay import DARK, PLAIN_SIDE, TAG_HEIGHT, TRACK_COLOURS, draw, draw_rings
from streamshape.vision.explanation import Explanation
from streamshape.vision.features.edges import edge_map


def step_pictures(image: Image, steps: Explanation) -> Iterator[tuple[str, Image]]:
    """Each picture with a name that sorts in the order of the search."""
    edges, total = edge_map(image), len(steps.edge_pixels)
    yield "1-edges", draw(image, [], edges=edges, caption=f"{total:,} edge pixels")
    for number, left in enumerate(steps.survivors, 1):
        caption = f"phase {number}: {len(left):,} still ambiguous"
        yield f"2-phase-{number}", draw(image, [], edges=edges, survivors=left, caption=caption)
    boxes = [([box[[[0, 1], [2, 1], [2, 3], [0, 3]]]], f"{response:.1f}") for box, response in steps.regions]
    yield "3-regions", _marked(image, boxes, "regions, with their response in clutter deviations")
    fitted = [(rings, f"{score:.2f}") for rings, score in steps.candidates]
    yield "4-candidates", _marked(image, fitted, "registered candidates, with their scores")
    on_object = steps.edge_pixels[steps.is_object]
    yield (
        "5-object-edges",
        draw(image, [], edges=edges, survivors=on_object, caption="object (orange) and clutter"),
    )
    yield "6-outlines", draw(image, steps.outlines, landmarks=True)


def _marked(image: Image, marks: list[tuple[list[Points], str]], caption: str) -> Image:
    picture = draw(image, [], caption=caption)
    zoom = max(max(image.shape) / PLAIN_SIDE, 1.0)
    for number, (rings, text) in reversed(list(enumerate(marks))):
        colour = TRACK_COLOURS[number % len(TRACK_COLOURS)]
        draw_rings(picture, rings, colour, zoom)
        paste(picture, tag(text, round(0.8 * TAG_HEIGHT * zoom), colour, DARK), *np.concatenate(rings).min(0))
    return picture
