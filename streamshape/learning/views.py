"""The landmark half of a model: views, each with its mixture of shapes and its own coordinates."""

from dataclasses import dataclass, replace

import numpy as np

from streamshape.arrays import Affine
from streamshape.geometry.affine import compose, invert, transform
from streamshape.learning.cascade.templates import with_templates
from streamshape.learning.cascade.whitening import Clutter
from streamshape.learning.example import Example
from streamshape.learning.examples.normalised import NormalisedExample
from streamshape.learning.shape.correspondence import correspond
from streamshape.learning.shape.gauges import learn_gauge
from streamshape.learning.shape.shapes import DRAWINGS, PHOTOS, Form, build_view
from streamshape.model.landmarks import Shape, View


@dataclass(frozen=True)
class LearnedView:
    view: View
    shapes: list[Shape]
    forms: list[Form]


def learn_view(
    number: int,
    first: Example,
    specimens: list[NormalisedExample],
    placed: list[tuple[Example, Affine]],
    points: dict[str, tuple[float, float]],
    clutter: Clutter,
    random: np.random.Generator,
) -> LearnedView:
    """`first` is the first specimen as it was taught, and `points` are in the pixels of its source.

    For a rigid part, `placed` has all the view's examples, each with the map into it from the first.
    """
    rigid = bool(placed)
    forms, ring_ends = correspond(specimens, with_mean=first.is_drawing and not rigid)
    view, shapes = build_view(forms, ring_ends, DRAWINGS if first.is_drawing else PHOTOS)
    centroid = transform(first.to_source, np.argwhere(first.mask).mean(0)[::-1])
    from_first = first.to_source - np.column_stack([np.zeros((2, 2)), centroid])
    to_views = [compose(compose(from_first, specimens[0].to_picture), shape.to_view) for shape in shapes]
    gauge = None
    if rigid:
        gauge, placings = learn_gauge(specimens[0], from_first, placed)
        to_first = {
            id(example): invert(placing) for (example, _), placing in zip(placed, placings, strict=True)
        }
        to_views = [compose(compose(from_first, to_first[id(s.example)]), s.to_picture) for s in specimens]
    view = replace(
        view,
        rings=[ring - centroid for ring in first.source_rings],
        points={name: (float(x - centroid[0]), float(y - centroid[1])) for name, (x, y) in points.items()},
        gauge=gauge,
    )
    shapes = [
        replace(
            with_templates(shape, form, forms, clutter, random),
            view=number,
            taught_scale=float(
                np.mean([s.taught_size / s.size for s in ([form.specimen] if form.specimen else specimens)])
            ),
            to_view=to_view,
        )
        for shape, form, to_view in zip(shapes, forms, to_views, strict=True)
    ]
    return LearnedView(view, shapes, forms)
