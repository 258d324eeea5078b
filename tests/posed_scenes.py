"""A flat part at a known pose in metres, seen through a lens. The lenses' formulas are written out here."""

from types import SimpleNamespace

import cv2
import numpy as np
from scenes import BRACKET, backdrop, paint
from scipy.spatial.transform import Rotation

from streamshape.geometry.polygons import resample_ring

METRES_PER_PIXEL = 0.001
PART_SIZE = 0.145  # metres: the bracket's longer side
CENTROID = sum(
    sign * np.array([moments["m10"], moments["m01"], moments["m00"]])
    for sign, moments in zip((1, -1), (cv2.moments(np.float32(ring)) for ring in BRACKET), strict=True)
)
CENTROID = CENTROID[:2] / CENTROID[2]
PART = [ring - CENTROID for ring in BRACKET]
MATRIX = np.array([[610.0, 0, 325], [0, 600, 236], [0, 0, 1]])
LENSES = {
    "plumb_bob": [-0.3, 0.1, 0.002, -0.001, 0.0],
    "rational_polynomial": [0.2, 0.05, 0.001, 0.001, 0.0, 0.5, 0.04, 0.0],
    "equidistant": [-0.02, 0.01, 0.0, 0.0],
}


def camera_info(lens="plumb_bob", **changes):
    """The fields of a CameraInfo."""
    fields = {
        "width": 640,
        "height": 480,
        "distortion_model": lens,
        "d": LENSES.get(lens, []),
        "k": MATRIX.ravel().tolist(),
        "r": np.eye(3).ravel().tolist(),
        "p": np.column_stack([MATRIX, np.zeros(3)]).ravel().tolist(),
        "binning_x": 0,
        "binning_y": 0,
        "roi": SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0),
    }
    return SimpleNamespace(**fields | changes)


def write_calibration(path, lens="plumb_bob", zoom=1):
    """As ROS's camera_calibration saves it, for frames `zoom` times as large as the scenes."""
    matrix = np.array([[zoom, 0, (zoom - 1) / 2], [0, zoom, (zoom - 1) / 2], [0, 0, 1]]) @ MATRIX
    path.write_text(
        f"image_width: {640 * zoom}\nimage_height: {480 * zoom}\ncamera_name: narrow_stereo\n"
        f"camera_matrix:\n  rows: 3\n  cols: 3\n  data: {matrix.ravel().tolist()}\n"
        f"distortion_model: {lens}\n"
        f"distortion_coefficients:\n  rows: 1\n  cols: {len(LENSES[lens])}\n  data: {LENSES[lens]}\n"
    )
    return path


def through_lens(points, lens):
    x, y = (points[:, :2] / points[:, 2:]).T
    r2 = x * x + y * y
    if lens == "equidistant":
        angle = np.arctan(np.sqrt(r2))
        gain = angle * np.polyval([*LENSES[lens][::-1], 1], angle**2) / np.sqrt(r2)
        x, y = x * gain, y * gain
    else:
        k1, k2, p1, p2, k3, k4, k5, k6 = [*LENSES.get(lens, []), *[0] * 8][:8]
        gain = np.polyval([k3, k2, k1, 1], r2) / np.polyval([k6, k5, k4, 1], r2)
        x, y = (
            x * gain + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
            y * gain + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y,
        )
    return np.column_stack([x, y, np.ones_like(x)]) @ MATRIX[:2].T


def turned(tilt_x, tilt_y, spin):
    return Rotation.from_euler("zyx", (spin, tilt_y, tilt_x), degrees=True)


def posed_scene(rotation, position, lens="plumb_bob", seed=0, part=PART):
    """A blurred, noisy, cluttered frame, and the affine map from the part that fits it best."""
    rings = [resample_ring(ring, 1500) for ring in part]
    in_space = [
        rotation.apply(np.pad(ring, ((0, 0), (0, 1))) * METRES_PER_PIXEL) + position for ring in rings
    ]
    seen = [through_lens(ring, lens) for ring in in_space]
    frame = cv2.GaussianBlur(paint(backdrop(seed=seed), seen), (0, 0), 0.8)
    noisy = frame + np.random.default_rng(seed).normal(0, 2, frame.shape)
    affine = np.linalg.lstsq(np.pad(rings[0], ((0, 0), (0, 1)), constant_values=1), seen[0], rcond=None)[0].T
    return noisy.round().clip(0, 255).astype(np.uint8), affine


def random_poses(count, seed=0, spin=180):
    """0.45 to 0.7 m away, anywhere that keeps the part in view, tilted up to 25 degrees on each axis."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        depth = random.uniform(0.45, 0.7)
        ray = random.uniform(-1, 1, 2) * (np.array([0.52, 0.39]) - 0.095 / depth)
        yield turned(*random.uniform(-25, 25, 2), random.uniform(-spin, spin)), np.append(ray, 1) * depth


def pose_errors(rotation, position, true_rotation, true_position):
    """Millimetres and degrees."""
    turn = (rotation * true_rotation.inv()).magnitude()
    return 1000 * np.linalg.norm(np.subtract(position, true_position)), np.degrees(turn)
