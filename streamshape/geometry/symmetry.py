"""Choosing among the poses in which a symmetric object looks the same."""

import numpy as np

from streamshape.arrays import Array


def nearest_equal(rotation: Array, reference: Array, turns: Array, axis: Array | None) -> Array:
    """The turn S, (3, 3), of an object's symmetries for which `rotation @ S` is nearest `reference`.

    S is one of `turns`, (n, 3, 3), followed by any turn about the unit `axis` if there is one.
    It turns about the centre of symmetry, so a pose's translation changes too unless that is the origin.
    """
    # The nearest has the greatest trace of reference.T @ rotation @ S.
    offsets = turns @ (reference.T @ rotation)
    traces = offsets.trace(axis1=1, axis2=2)
    if axis is None:
        return turns[traces.argmax()]
    x, y, z = axis
    cross = np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])
    # By Rodrigues' formula, a further turn by t makes it along + cosines * cos t + sines * sin t.
    along = offsets @ axis @ axis
    cosines, sines = traces - along, (cross @ offsets).trace(axis1=1, axis2=2)
    best = (along + np.hypot(cosines, sines)).argmax()
    angle = np.arctan2(sines[best], cosines[best])
    across = cross @ turns[best]
    return turns[best] + np.sin(angle) * across + (1 - np.cos(angle)) * (cross @ across)
