"""The landmark half of a model: views, each with its mixture of shapes and its own coordinates."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from streamshape.geometry.affine import compose, transform
from streamshape.learning.cascade.templates import with_templates
from streamshape.learning.cascade.whitening import Clutter
from streamshape.learning.examples.normalised import NormalisedExample
from streamshape.learning.shape.correspondence import correspond
from streamshape.learning.shape.shapes import DRAWINGS, PHOTOS, RIGID, Form, build_view
from streamshape.model.types import Shape, View


@dataclass(frozen=True)
class LearnedView:
    view: View
    shapes: list[Shape]
    forms: list[Form]


def learn_view(
    number: int,
    specimens: list[NormalisedExample],
    rigid: bool,
    points: Mapping[str, tuple[float, float]],
    clutter: Clutter,
    random: np.random.Generator,
) -> LearnedView:
    """`points` are in the source pixels of the first specimen."""
    first = specimens[0].example
    forms, ring_ends = correspond(specimens, with_mean=first.is_drawing and not rigid)
    view, shapes = build_view(forms, ring_ends, RIGID if rigid else DRAWINGS if first.is_drawing else PHOTOS)
    centroid = transform(first.to_source, np.argwhere(first.mask).mean(0)[::-1])
    to_view = compose(first.to_source, specimens[0].to_picture)
    to_view[:, 2] -= centroid
    view = replace(
        view,
        rings=[ring - centroid for ring in first.source_rings],
        points={name: (float(x - centroid[0]), float(y - centroid[1])) for name, (x, y) in points.items()},
    )
    shapes = [
        replace(
            with_templates(shape, form, forms, clutter, random),
            view=number,
            taught_scale=float(
                np.mean([s.taught_size / s.size for s in ([form.specimen] if form.specimen else specimens)])
            ),
            to_view=compose(to_view, shape.to_view),
        )
        for shape, form in zip(shapes, forms, strict=True)
    ]
    return LearnedView(view, shapes, forms)
