"""Meshes of our own, in millimetres, with z up. Their parts overlap, as in an assembly saved from CAD."""

from itertools import combinations, product

import numpy as np
import trimesh
from trimesh import creation


def bracket():
    """An angle with a rib and a boss, 80 x 50 x 45. No turn or mirror leaves it the same."""
    boss = creation.cylinder(radius=9, segment=[(62, 34, 0), (62, 34, 22)], sections=24)
    rib = creation.extrude_triangulation([(6, 6), (44, 6), (6, 36)], [(0, 1, 2)], 6)
    rib.apply_transform([[1, 0, 0, 0], [0, 0, -1, 12], [0, 1, 0, 0], [0, 0, 0, 1]])
    base, wall = creation.box(bounds=[(0, 0, 0), (80, 50, 6)]), creation.box(bounds=[(0, 0, 6), (6, 36, 45)])
    return trimesh.util.concatenate([base, wall, rib, boss])


def wire_frame(radius=1.5):
    """The edges of a 90 x 60 x 40 box from the origin, and two braces that leave it no symmetry."""
    corners = np.array(list(product((0, 90), (0, 60), (0, 40))), float)
    wires = [(a, b) for a, b in combinations(corners, 2) if np.count_nonzero(a - b) == 1]
    wires += [((0, 0, 0), (90, 0, 40)), ((30, 0, 40), (0, 60, 40))]
    return trimesh.util.concatenate([creation.cylinder(radius, segment=wire, sections=8) for wire in wires])


def turned_part(sections=48):
    """A stepped shaft on a flange, 50 across and 70 long, about the z axis. Its ends differ."""
    profile = [(0, 0), (25, 0), (25, 10), (14, 14), (14, 42), (8, 48), (8, 70), (0, 70)]
    return creation.revolve(profile, sections=sections)


def box(extents=(80, 50, 30)):
    """Centred on the origin."""
    return creation.box(extents)


def hexagon_nut():
    """30 across its flats and 15 thick, with a bore of 17 along z, centred on the origin."""
    nut = creation.annulus(r_min=8.5, r_max=15, height=15, sections=48)
    vertices = nut.vertices.copy()
    outer = np.hypot(vertices[:, 0], vertices[:, 1]) > 12
    off_flat = np.arctan2(vertices[outer, 1], vertices[outer, 0]) % (np.pi / 3) - np.pi / 6
    vertices[outer, :2] /= np.cos(off_flat)[:, None]
    return trimesh.Trimesh(vertices, nut.faces)
