"""What training tells the user about a finished model."""

from dataclasses import replace

import cv2
import numpy as np

from streamshape.detector import Detector
from streamshape.geometry.affine import scale_of
from streamshape.geometry.boxes import SAME_PLACE, box_overlap
from streamshape.learning.example import Example
from streamshape.learning.examples.normalised import PAPER, NormalisedExample, as_photo
from streamshape.model.types import Model

SMALLEST_FOUND_PX = 14
MOST_CHECKED = 36  # examples; an even sample of more
THINNEST_PX = 2.0
EASILY_CONFUSED = {True: 0.2, False: 0.4}  # share of synthetic objects found, by "from drawings"
PLAIN = 0.6  # cosine between a shape's template and a featureless lump's


def view_notes(members: list[list[NormalisedExample]]) -> list[str]:
    drawn = [group for group in members if group[0].example.is_drawing]
    return [
        f"{group[0].example.source} is like no other drawing, so it is a view of its own"
        for group in drawn
        if len(group) == 1 and len(drawn) > 1
    ]


def confusion_notes(found: float, model: Model, from_drawings: bool) -> list[str]:
    fine, blob = (template.weights for template in (model.shapes[0].fine, model.shapes[0].blob))
    is_plain = model.colours is None and np.vdot(fine, blob) > PLAIN * np.linalg.norm(fine) * np.linalg.norm(
        blob
    )
    if found >= EASILY_CONFUSED[from_drawings] and not is_plain:
        return []
    cause = (
        "many things have such an outline"
        if is_plain
        else f"{found:.0%} of synthetic objects stood out from it"
    )
    remedies = ["masked photos of the object" if from_drawings else "photos that show more of its detail"]
    remedies += ["pictures of the empty scene in backgrounds/", "--size or --region when detecting"]
    return [f"this shape is easily confused with clutter: {cause}. These would help: {'; '.join(remedies)}"]


def missed_example_notes(model: Model, examples: list[Example]) -> list[str]:
    """Search each example at the default settings, and name those that aren't found, with the reason."""
    # Its picture may have been reduced, and a range of sizes need not include the taught one.
    unlimited = replace(model, options=replace(model.options, scale=None))
    if model.voting:
        models = model.voting.edge_models.of_any_size()
        unlimited = replace(unlimited, voting=replace(model.voting, edge_models=models))
    notes = []
    for example in examples[:: 1 + (len(examples) - 1) // MOST_CHECKED]:
        picture, corners = _as_seen(example)
        box = [*corners.min(0), *corners.max(0)]
        unlimited = replace(unlimited, least_length=model.least_length / scale_of(example.to_source))
        room = np.ptp(corners, axis=0).max() / 2
        region, scores = (box[0] - room, box[1] - room, box[2] + room, box[3] + room), [0.0]
        for threshold in 0.5, 0.01:
            if max(scores) < 0.5:
                outlines = Detector(unlimited, threshold=threshold, region=region).detect(picture)
                scores += [
                    outline.score for outline in outlines if box_overlap(outline.box, box) > SAME_PLACE
                ]
        if max(scores) < 0.5:
            notes.append(
                f"{example.source}: the model doesn't find this example: {_reason(example, max(scores))}"
            )
    return notes


def _as_seen(example: Example) -> tuple[np.ndarray, np.ndarray]:
    """A photo as it is; a drawing as the filled shape that it stands for, with room round it."""
    corners = np.concatenate(example.rings)
    if not example.is_drawing:
        return example.picture, corners
    room = round(0.25 * np.ptp(corners, axis=0).max())
    filled = np.pad(as_photo(example), [(room, room), (room, room), (0, 0)], constant_values=PAPER)
    return filled, corners + room


def _reason(example: Example, score: float) -> str:
    length = np.ptp(np.concatenate(example.source_rings), axis=0).max()
    if length < SMALLEST_FOUND_PX:
        return f"it is only {length:.0f} pixels long, and about {SMALLEST_FOUND_PX} are needed; move closer"
    if (
        2 * example.mask.sum() / sum(cv2.arcLength(r.astype(np.float32), True) for r in example.rings)
        < THINNEST_PX
    ):
        return f"it is under {THINNEST_PX:g} pixels wide; move closer, or raise the resolution"
    if score:
        return f"it scores only {score:.2f}; check that the mask follows its edges, and that they show"
    return "too few edges run along its outline; check the mask, or use a ground that it stands out from"
