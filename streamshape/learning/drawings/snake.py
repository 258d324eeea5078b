"""The gradient vector flow snake (Xu and Prince, 1998), which settles a rough contour on its edges."""

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from streamshape.arrays import Array, Points
from streamshape.geometry.polygons import outward_normals, resample_ring, ring_length

FLOW_SMOOTHNESS = 0.2  # the paper's mu; the explicit scheme is stable up to 0.25
FLOW_STEPS = 40  # carries an edge's pull about six pixels
TENSION = 0.02  # the paper's alpha, for points a pixel apart
RIGIDITY = 0.1  # the paper's beta
PULL = 2.0  # pixels a step, for a unit of flow
SNAKE_STEPS = 25


def gradient_vector_flow(edges: Array) -> Array:
    """A field (height, width, 2) that points to the nearest ridge of `edges`, which runs from 0 to 1."""
    gradient = np.dstack([np.gradient(edges.astype(np.float32), axis=axis) for axis in (1, 0)])
    trust = np.repeat((gradient**2).sum(2, keepdims=True), 2, axis=2)
    kept, added = 1 - trust, trust * gradient
    flow = gradient
    for _ in range(FLOW_STEPS):
        flow = kept * flow + added + cv2.Laplacian(flow, -1, scale=FLOW_SMOOTHNESS)
    return flow


def settle(ring: Points, flow: Array) -> Points:
    """The closed ring, moved by the flow against its own tension and rigidity."""
    ring = resample_ring(ring, max(round(ring_length(ring)), 8))
    # A closed snake's stiffness matrix is circulant, so the implicit step is a division of spectra.
    bending = 2 - 2 * np.cos(2 * np.pi * np.fft.rfftfreq(len(ring)))[:, None]
    stiffness = 1 + TENSION * bending + RIGIDITY * bending**2
    for _ in range(SNAKE_STEPS):
        force = [map_coordinates(flow[..., axis], ring.T[::-1], order=1, mode="nearest") for axis in (0, 1)]
        # Only the normal part is used: the rest would slide points into heaps.
        normals = outward_normals(ring)
        ring = ring + PULL * normals * (normals * np.transpose(force)).sum(1, keepdims=True)
        ring = np.fft.irfft(np.fft.rfft(ring, axis=0) / stiffness, len(ring), axis=0)
    return ring
