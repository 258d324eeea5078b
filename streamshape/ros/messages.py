"""Located outlines and health as standard ROS messages."""

import array
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import cv2
import msgspec
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Pose, Quaternion, TransformStamped, Vector3
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import ColorRGBA, Header, String
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import (
    Detection2D,
    Detection2DArray,
    Detection3D,
    Detection3DArray,
    ObjectHypothesisWithPose,
)
from visualization_msgs.msg import ImageMarker, Marker, MarkerArray

from streamshape.arrays import Array, Image, Points
from streamshape.display.overlay import colour_of
from streamshape.outline import Message, Outline, Pose3d
from streamshape.ros.inbox import Health
from streamshape.ros.located import Located, Placed

# Each corner is a Python object here, so straight runs are joined.
RING_TOLERANCE = 0.3  # pixels
MARKER_TOLERANCE = 0.002  # of the ring's size
MARKER_LINE_WIDTH = 0.02  # of the part's size
LINE_WIDTH = 2.0  # pixels
BOX_OPACITY = 0.4  # of a mesh's marker


def detections_message(header: Header, located: Sequence[Located]) -> Detection2DArray:
    return Detection2DArray(header=header, detections=[_detection(header, seen) for seen in located])


def detections3d_message(header: Header, located: Sequence[Located]) -> Detection3DArray:
    """Those that have a pose in metres, each with the box round it along its own axes."""
    detections = []
    for seen in located:
        if seen.placed:
            detection = Detection3D(header=header, results=[_hypothesis(seen)], id=_id(seen.outline))
            detection.bbox.center, detection.bbox.size = _box(seen.placed)
            detections.append(detection)
    return Detection3DArray(header=header, detections=detections)


def _id(outline: Outline) -> str:
    return str(outline.track or "")


def _hypothesis(seen: Located) -> ObjectHypothesisWithPose:
    outline = seen.outline
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = outline.label, float(outline.score)
    if seen.placed:
        result.pose.pose = _pose(seen.placed.pose)
        if seen.placed.pose.covariance is not None:
            result.pose.covariance = seen.placed.pose.covariance.ravel()
    return result


def _detection(header: Header, seen: Located) -> Detection2D:
    detection = Detection2D(header=header, results=[_hypothesis(seen)], id=_id(seen.outline))
    x0, y0, x1, y1 = seen.outline.box
    box = detection.bbox
    box.center.position.x, box.center.position.y = (x0 + x1) / 2, (y0 + y1) / 2
    box.size_x, box.size_y = x1 - x0, y1 - y0
    return detection


def json_message(message: Message, header: Header | None = None) -> String:
    """For what no standard type has a field: measurements, flaws, events and counts."""
    if header:
        stamp = {"sec": header.stamp.sec, "nanosec": header.stamp.nanosec}
        message = {**message, "header": {"stamp": stamp, "frame_id": header.frame_id}}
    return String(data=msgspec.json.encode(message).decode())


def outlines_message(header: Header, outlines: Sequence[Outline]) -> ImageMarker:
    """Every ring's sides in pixels, as the one marker that a viewer draws on the image."""
    ends, colours = [], []
    for outline in outlines:
        for ring in outline.rings:
            corners = _closed_line(ring, RING_TOLERANCE)
            sides = [end for side in pairwise(corners) for end in side]
            ends += sides
            colours += [_colour(outline)] * len(sides)
    return ImageMarker(
        header=header, type=ImageMarker.LINE_LIST, scale=LINE_WIDTH, points=ends, outline_colors=colours
    )


def markers_message(header: Header, located: Sequence[Located]) -> MarkerArray:
    """The rings of each flat part that has a pose, and the box of each mesh, in place of the last frame's."""
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for seen in located:
        if not seen.placed:
            continue
        pose, colour = _pose(seen.placed.pose), _colour(seen.outline)
        size = float(seen.placed.part.sides.max())
        if not seen.placed.part.rings:
            box = Marker(header=header, ns=seen.outline.label, id=len(markers), type=Marker.CUBE)
            (box.pose, box.scale), box.color = _box(seen.placed), _colour(seen.outline, BOX_OPACITY)
            markers.append(box)
        for ring in seen.placed.part.rings:
            marker = Marker(header=header, ns=seen.outline.label, id=len(markers), type=Marker.LINE_STRIP)
            marker.pose, marker.color, marker.scale.x = pose, colour, MARKER_LINE_WIDTH * size
            marker.points = _closed_line(ring, MARKER_TOLERANCE * size)
            markers.append(marker)
    return MarkerArray(markers=markers)


def transforms_message(header: Header, located: Sequence[Located], prefix: str) -> TFMessage:
    """A frame `PREFIX/LABEL_TRACK` for each part that has a pose, and under it one for each named point."""
    transforms = []
    for seen in located:
        if not (seen.placed and seen.outline.track and header.frame_id):
            continue
        name = f"{prefix}/{_frame_name(seen.outline.label)}_{seen.outline.track}"
        pose = _pose(seen.placed.pose)
        part = TransformStamped(header=header, child_frame_id=name)
        part.transform.translation = _vector(seen.placed.pose.translation)
        part.transform.rotation = pose.orientation
        transforms.append(part)
        points = seen.placed.part.points
        for point_name, at in zip(_distinct_frame_names(points), points.values(), strict=True):
            point = TransformStamped(child_frame_id=f"{name}/{point_name}")
            point.header = Header(stamp=header.stamp, frame_id=name)
            point.transform.translation = _vector(at)
            transforms.append(point)
    return TFMessage(transforms=transforms)


def image_message(header: Header, picture: Image) -> ImageMessage:
    height, width = picture.shape[:2]
    # rclpy takes an array.array whole, and checks any other sequence byte by byte.
    pixels = array.array("B")
    pixels.frombytes(picture.reshape(-1).data)
    return ImageMessage(
        header=header, height=height, width=width, encoding="bgr8", step=3 * width, data=pixels
    )


def diagnostics_message(
    header: Header, name: str, topic: str, health: Health, pose_problem: str | None
) -> DiagnosticArray:
    if health.state == "running":
        level = DiagnosticStatus.WARN if pose_problem else DiagnosticStatus.OK
        detail = pose_problem
    else:
        level = DiagnosticStatus.WARN if health.state == "starting" else DiagnosticStatus.ERROR
        detail = health.error if health.state == "failing" else None
    status = DiagnosticStatus(
        level=level,
        name=name,
        hardware_id=topic,
        message=f"{health.state}: {detail}" if detail else health.state,
        values=[KeyValue(key=key, value=str(round(value, 4))) for key, value in health.figures.items()],
    )
    return DiagnosticArray(header=header, status=[status])


def _pose(pose: Pose3d) -> Pose:
    position = dict(zip("xyz", pose.translation.tolist(), strict=True))
    orientation = dict(zip("xyzw", Rotation.from_matrix(pose.rotation).as_quat().tolist(), strict=True))
    return Pose(position=Point(**position), orientation=Quaternion(**orientation))


def _vector(values: Array) -> Vector3:
    return Vector3(**dict(zip("xyz", map(float, values), strict=True)))


def _box(placed: Placed) -> tuple[Pose, Vector3]:
    """The pose of the box's centre, and its sides."""
    centred = replace(placed.pose, translation=placed.pose.apply(placed.part.centre))
    return _pose(centred), _vector(placed.part.sides)


def _closed_line(ring: Points, tolerance: float) -> list[Point]:
    corners = cv2.approxPolyDP(ring.astype(np.float32), tolerance, True).reshape(-1, 2)
    points = [Point(x=x, y=y) for x, y in corners.tolist()]
    return points + points[:1]


def _colour(outline: Outline, opacity: float = 1.0) -> ColorRGBA:
    blue, green, red = colour_of(outline)
    return ColorRGBA(r=red / 255, g=green / 255, b=blue / 255, a=opacity)


def _frame_name(text: str) -> str:
    return re.sub(r"\W", "_", text)


def _distinct_frame_names(texts: Iterable[str]) -> list[str]:
    """Names that differ only in punctuation, such as `x+` and `x-`, keep it. TF itself allows any."""
    plain = {text: _frame_name(text) for text in texts}
    uses = Counter(plain.values())
    return [name if uses[name] == 1 else text for text, name in plain.items()]
