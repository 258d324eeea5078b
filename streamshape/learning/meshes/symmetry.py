"""The turns after which a mesh looks the same.

The turns of a solid that is not a ball are those about one axis, perhaps with flips end over end, or those of
a regular polyhedron. So a few axes are tried, and each group is built exactly from its axis and one flip.
"""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from streamshape.arrays import Array
from streamshape.learning.meshes.likeness import Likeness, even_directions
from streamshape.learning.meshes.surface import areas
from streamshape.model.solid import Mesh, Symmetries

MOST_FOLDS = 120
WHOLE_GROUP = 12  # so many turns can't be part of a larger group with another main axis
FLIP_TRIALS = 720  # directions across the axis: a quarter of a degree moves no point by half the tolerance
DISTINCT_MOMENTS = 0.2  # of the largest: a moment this far from the others fixes its axis
_ANY_ANGLES = 2 * np.pi * (np.arange(1, 25) * (np.sqrt(5) - 1) / 2 % 1)  # that no n-fold turn comes near to


def find_symmetries(mesh: Mesh) -> Symmetries:
    vertices = mesh.vertices.astype(np.float64)
    centre, moments = _hull_moments(vertices)
    size = 2 * np.linalg.norm(vertices - centre, axis=1).max()
    likeness = Likeness((vertices - centre) / size, mesh.triangles, mesh.colours)
    best = np.eye(3)[None]
    for axis in _likely_axes(likeness, moments):
        if likeness.holds(_about(axis, _ANY_ANGLES)):
            flip = _about(_across(axis, np.zeros(1))[0], np.array([0, np.pi]))
            return Symmetries(centre, flip if likeness.holds(flip[1:]) else flip[:1], axis)
        best = max(best, _group_about(likeness, axis), key=len)
        if len(best) >= WHOLE_GROUP:
            break
    best[0] = np.eye(3)
    return Symmetries(centre, best, None)


def _hull_moments(vertices: Array) -> tuple[Array, Array]:
    """The centre and second moments of the convex hull's skin, which hidden faces and winding don't move."""
    # Joggling gives a flat mesh a hull too.
    faces = ConvexHull(vertices - vertices.mean(axis=0), qhull_options="QJ").simplices
    shares = areas(vertices, faces)
    shares /= shares.sum()
    centre = shares @ vertices[faces].mean(axis=1)
    corners = vertices[faces] - centre
    points = np.concatenate([corners, corners.sum(axis=1, keepdims=True)], axis=1)
    return centre, np.einsum("n,nci,ncj->ij", shares, points, points) / 12


def _likely_axes(likeness: Likeness, moments: Array) -> Iterator[Array]:
    tried: list[Array] = []
    for axis in _candidate_axes(likeness, moments):
        if all(abs(axis @ other) < np.cos(np.radians(0.1)) for other in tried):
            tried.append(axis)
            yield axis * np.sign(axis[np.abs(axis).argmax()])


def _candidate_axes(likeness: Likeness, moments: Array) -> Iterator[Array]:
    values, vectors = np.linalg.eigh(moments)
    gaps = np.diff(values) / values[2]
    # Every symmetry keeps, or reverses, the axis whose moment is unlike the others.
    lone = vectors[:, 0 if gaps[0] > gaps[1] else 2]
    yield lone
    yield likeness.settled_axis(lone, np.pi)
    if gaps.max() > DISTINCT_MOMENTS:
        return
    # The hull is as even as a cube's or a ball's, and says nothing.
    yield from likeness.axes_of_marks()
    directions = even_directions(3000)[:1500]
    for folds in (2, 3, 5):
        misfits = likeness.misfits(_about(directions, np.array([2 * np.pi / folds])))
        for _ in range(15 if folds == 2 else 4):
            direction = directions[misfits.argmin()]
            misfits[np.abs(directions @ direction) > np.cos(np.radians(12))] = np.inf
            axis = likeness.settled_axis(direction, 2 * np.pi / folds)
            if likeness.survive(_about(axis, np.array([2 * np.pi / folds]))).all():
                yield axis


def _group_about(likeness: Likeness, axis: Array) -> Array:
    """The largest finite group that has this axis as its main one."""
    counts = np.arange(MOST_FOLDS, 1, -1)
    counts = counts[likeness.survive(_about(axis, 2 * np.pi / counts))]
    rounds = (_about(axis, 2 * np.pi * np.arange(count) / count) for count in counts)
    turns = next((turns for turns in rounds if likeness.holds(turns[1:])), np.eye(3)[None])
    if (across := _flip_axis(likeness, axis, turns)) is None:
        return turns
    frame = np.column_stack([across, np.cross(axis, across), axis])
    for group in _polyhedral_groups(frame, len(turns)):
        if likeness.holds(group[1:]):
            return group
    return np.concatenate([turns, turns @ _about(across, np.array([np.pi]))])


def _flip_axis(likeness: Likeness, axis: Array, turns: Array) -> Array | None:
    half = np.array([np.pi])
    directions = _across(axis, np.arange(FLIP_TRIALS // len(turns) + 1) * np.pi / FLIP_TRIALS)
    # Each failure teaches `likeness` a telling point, which rules out most of the others.
    while len(directions := directions[likeness.survive(_about(directions, half))]):
        best = likeness.misfits(_about(directions, half)).argmin()
        settled = likeness.settled_axis(directions[best], np.pi)
        settled -= axis * (settled @ axis)
        for across in (settled / np.linalg.norm(settled), directions[best]):
            if likeness.holds(turns @ _about(across, half)):
                return across
        directions = np.delete(directions, best, axis=0)
    return None


def _polyhedral_groups(frame: Array, folds: int) -> Iterator[Array]:
    """Those that have the frame's columns as axes, the last of so many folds; the largest first."""
    quarter = _about(np.array([0.0, 0.0, 1.0]), np.array([np.pi / 2]))[0]
    choices = {2: [("I", frame), ("I", frame @ quarter), ("T", frame)], 4: [("O", frame)]}
    if folds == 4:  # half of a cube's flips are about its edges
        choices[4].append(("O", frame @ _about(np.array([0.0, 0.0, 1.0]), np.array([np.pi / 4]))[0]))
    for name, axes in choices.get(folds, []):
        group = Rotation.create_group(name)
        yield axes @ group.as_matrix()[np.argsort(group.magnitude())] @ axes.T


def _about(axes: Array, angles: Array) -> Array:
    """Turns about one axis by several angles, or about several by one."""
    return Rotation.from_rotvec(np.atleast_2d(axes) * angles[:, None]).as_matrix()


def _across(axis: Array, angles: Array) -> Array:
    first = np.cross(axis, np.eye(3)[np.abs(axis).argmin()])
    return _about(axis, angles) @ (first / np.linalg.norm(first))
