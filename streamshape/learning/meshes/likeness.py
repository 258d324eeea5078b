"""Whether a mesh, turned about the origin, looks as it did. Meshes here are 1 across."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from streamshape.arrays import Array
from streamshape.learning.meshes.surface import blend, scatter

TOLERANCE = 0.01  # of the size
COLOUR_TOLERANCE = 40.0  # levels of BGR that count as much
DENSITY = 100_000  # points to a unit of area
PROBES = 30_000  # enough to land in a hole a fortieth of the size across
WITNESSES = 200
FULL_CHECKS = 6  # of a group's turns, this many are tried with every probe
SIGHT_CELLS = 64  # across each picture that tells which points can be seen
SIGHT_DEPTH = 0.006  # a point no further behind the nearest in its cell is seen


class Likeness:
    """Turns points that can be seen, and looks for the surface, in their colour, where they land.

    A few witnesses are asked first. Probes that once told a turn wrong join them.
    """

    def __init__(self, vertices: Array, triangles: Array, colours: Array | None) -> None:
        chosen, weights, density = scatter(vertices, triangles, DENSITY, 800_000)
        corners = vertices[triangles]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        self._normals = (normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30))[chosen]
        # On a very large surface, as of a heat sink, the gaps between the points are what limits it.
        self._reach = max(TOLERANCE, np.sqrt(18 / (np.pi * density)))
        self._points = blend(corners[chosen], weights)
        seen = np.random.default_rng(0).permutation(np.flatnonzero(_are_seen(self._points)))
        self._places = KDTree(self._points, balanced_tree=False)
        self._tree = self._places
        if colours is not None and np.ptp(colours, axis=0).any():
            shades = blend(colours[triangles[chosen]], weights) * (TOLERANCE / COLOUR_TOLERANCE)
            self._points = np.hstack([self._points, shades])
            self._tree = KDTree(self._points, balanced_tree=False)
        self._probes = self._points[seen[:PROBES]]
        self._witnesses = self._probes[:WITNESSES]

    def survive(self, turns: Array) -> Array:
        """Which of the turns no witness tells wrong."""
        is_alive = np.ones(len(turns), bool)
        for witnesses in np.split(self._witnesses, [2, 8, 40]):
            if is_alive.any():
                is_alive[is_alive] = np.isfinite(self._distances(turns[is_alive], witnesses)).all(axis=1)
        return is_alive

    def holds(self, turns: Array) -> bool:
        if not self.survive(turns).all():
            return False
        for turn in turns[np.unique(np.linspace(0, len(turns) - 1, FULL_CHECKS).astype(int))]:
            strays = self._probes[np.isinf(self._distances(turn[None], self._probes)[0])]
            if len(strays):
                self._witnesses = np.vstack([strays[:8], self._witnesses])
                return False
        return True

    def misfits(self, turns: Array) -> Array:
        """Roughly how far each turn is from one that holds."""
        reach = 4 * TOLERANCE
        return self._distances(turns, self._witnesses[:40], reach).clip(max=reach).mean(axis=1)

    def settled_axis(self, axis: Array, angle: float) -> Array:
        """The axis near this one about which the turn fits the shape best, by point-to-plane ICP."""
        points = self._probes[:600, :3]
        turn = Rotation.from_rotvec(axis * angle)
        for reach in TOLERANCE * np.array([5, 4, 3, 2, 1, 1]):
            moved = turn.apply(points)
            distances, nearest = self._places.query(moved, distance_upper_bound=reach)
            moved, nearest = moved[np.isfinite(distances)], nearest[np.isfinite(distances)]
            normals = self._normals[nearest]
            levers = np.cross(moved, normals)
            gaps = np.einsum("nk,nk->n", self._points[nearest, :3] - moved, normals)
            # A point beside an edge may have found the other face.
            is_near = np.abs(gaps) <= (np.quantile(np.abs(gaps), 0.9) if len(gaps) else 0)
            levers, gaps = levers[is_near], gaps[is_near]
            # The damping holds still what the shape leaves free.
            step = np.linalg.solve(levers.T @ levers + 0.01 * np.eye(3), levers.T @ gaps)
            turn = Rotation.from_rotvec(step) * turn
        return turn.as_rotvec() / turn.magnitude()

    def axes_of_marks(self) -> Array:
        """The principal axes of where the surface is unusual, in colour or in distance from the centre."""
        places = self._points[:, :3]
        traits = np.column_stack([np.linalg.norm(places, axis=1), self._points[:, 3:]])
        weights = np.square(traits - np.median(traits, axis=0)).sum(axis=1)
        return np.linalg.eigh((places.T * weights) @ places)[1].T

    def _distances(self, turns: Array, points: Array, reach: float | None = None) -> Array:
        """(turns, points), and infinite beyond the reach."""
        moved = np.tile(points, (len(turns), 1, 1))
        moved[..., :3] = points[:, :3] @ turns.swapaxes(1, 2)
        return self._tree.query(moved, distance_upper_bound=reach or self._reach)[0]


def even_directions(count: int) -> Array:
    """A Fibonacci spiral over the sphere, from +z down."""
    heights = 1 - (2 * np.arange(count) + 1) / count
    angles, radii = np.pi * (3 - np.sqrt(5)) * np.arange(count), np.sqrt(1 - heights**2)
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])


def _are_seen(points: Array) -> Array:
    """From outside. An assembly's buried faces have no say in how it looks."""
    is_seen = np.zeros(len(points), bool)
    for frame in Rotation.random(24, 0).as_matrix():
        x, y, depths = (frame @ points.T).astype(np.float32)
        columns, rows = (((along + 0.5) * SIGHT_CELLS).astype(np.intp) for along in (x, y))
        cells = rows * (SIGHT_CELLS + 1) + columns
        for side in (depths, -depths):
            nearest = np.full((SIGHT_CELLS + 1) ** 2, np.inf, np.float32)
            np.minimum.at(nearest, cells, side)
            is_seen |= side <= nearest[cells] + SIGHT_DEPTH
    return is_seen
