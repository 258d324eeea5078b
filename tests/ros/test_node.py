import json
import re
import shlex
import signal
import xml.etree.ElementTree as ET
from dataclasses import replace

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2: run `tools/with_ros pytest tests/ros`")

from counted import square_at
from diagnostic_msgs.msg import DiagnosticStatus
from guides import DEADLINE_SECONDS, Guide, eventually, started
from posed_scenes import CENTROID, PART_SIZE, pose_errors, posed_scene, turned, write_calibration
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from ros_robot import Robot, calibration, compressed, figures, raw
from scenes import BRACKET, backdrop, moving_part, overlap, paint, placed, taught_photo
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Image
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import ImageMarker, Marker, MarkerArray

from streamshape.cli.ros import LAUNCH_FILE
from streamshape.geometry.polygons import fill_rings
from streamshape.model.solid import Mesh, Solid, Symmetries
from streamshape.outline import Pose3d
from streamshape.ros import messages
from streamshape.ros.camera import Mount
from streamshape.ros.located import locate, sized_parts
from streamshape.vision.options import SearchOptions

DETECTIONS = "/streamshape/detections"
FRAME, TRUTH = next(moving_part(1))
POSE = turned(15, -12, 8), np.array([0.12, 0.06, 0.55])
POSED_FRAME = posed_scene(*POSE)[0]


@pytest.fixture
def robot():
    robot = Robot()
    robot.listen(Detection2DArray, DETECTIONS)
    yield robot
    robot.close()


def node(model, arguments=""):
    return started(["streamshape", "ros", "--model", model, *shlex.split(arguments)], model.parent)


def xyz(point):
    return np.array([point.x, point.y, point.z])


def assert_is_the_pose(position, orientation):
    rotation = Rotation.from_quat([*xyz(orientation), orientation.w])
    millimetres, degrees = pose_errors(rotation, xyz(position), *POSE)
    assert millimetres < 3 and degrees < 1


def test_every_output_has_the_header_and_the_outline_of_its_image(robot, bracket_file):
    topics = {"/cell/eye/outlines": ImageMarker, "/cell/eye/overlay": Image, "/found": Detection2DArray}
    for topic, kind in topics.items():
        robot.listen(kind, topic)
    image = raw(FRAME[..., ::-1], "rgb8", padding=16)
    remapping = "--ros-args -r __ns:=/cell -r __node:=eye -r image:=/camera/image_raw -r ~/detections:=/found"
    with node(bracket_file, remapping) as running:
        outlines, overlay, found = (robot.answer("/camera/image_raw", image, topic) for topic in topics)
        status = robot.status("running", lambda: robot.send("/camera/image_raw", image))
        assert robot.answer("/camera/image_raw", raw(backdrop(shapes=0)), "/found").detections == []
        assert running.interrupt() == 0

    (detection,) = found.detections
    (result,) = detection.results
    assert (detection.header, detection.id, result.hypothesis.class_id) == (found.header, "1", "bracket")
    assert result.hypothesis.score > 0.5 and result.pose.pose.position.z == 0
    box, low, high = detection.bbox, TRUTH[0].min(0), TRUTH[0].max(0)
    measured = box.center.position.x, box.center.position.y, box.size_x, box.size_y
    np.testing.assert_allclose(measured, [*(low + high) / 2, *(high - low)], atol=3)

    sides = np.array([(end.x, end.y) for end in outlines.points]).reshape(-1, 2, 2)
    rings = np.split(sides[:, 0], np.flatnonzero((sides[1:, 0] != sides[:-1, 1]).any(axis=1)) + 1)
    assert outlines.type == ImageMarker.LINE_LIST and len(outlines.outline_colors) == len(outlines.points)
    assert len(rings) == 2 and overlap(fill_rings(rings, (640, 480)), fill_rings(TRUTH, (640, 480))) > 0.95

    changed = (np.reshape(overlay.data, FRAME.shape) != FRAME).any(axis=2)
    assert (
        overlay.encoding == "bgr8" and changed[fill_rings(TRUTH, (640, 480))].all() and changed.mean() < 0.1
    )
    assert (status.level, status.name, status.hardware_id) == (
        DiagnosticStatus.OK,
        "cell/eye",
        "/camera/image_raw",
    )
    assert figures(status)["frames"] > 0


def test_the_launch_file_gives_a_pose_a_frame_and_markers(robot, bracket_file):
    # `ros2 launch` has no wheel, so this spells out the command that the file describes.
    launch = ET.parse(LAUNCH_FILE).getroot()
    values = {argument.get("name"): argument.get("default") for argument in launch.iter("arg")}
    values |= {
        "model": str(bracket_file),
        "image": "/camera/image_raw/compressed",
        "part_size": str(PART_SIZE),
    }
    action = launch.find("node")
    command = [action.get("exec"), action.get("args"), "--ros-args", "-r", f"__node:={action.get('name')}"]
    for option, tag, left, right in (("-p", "param", "name", "value"), ("-r", "remap", "from", "to")):
        command += [
            word for item in action.iter(tag) for word in (option, f"{item.get(left)}:={item.get(right)}")
        ]
    command = [re.sub(r"\$\(var (\w+)\)", lambda match: values[match[1]], word) for word in command]

    robot.listen(TFMessage, "/tf")
    robot.listen(MarkerArray, "/streamshape/markers")

    def film(info=None):
        if info:
            robot.send("/camera/camera_info", info)
        robot.send("/camera/image_raw/compressed", compressed(POSED_FRAME))

    with started(command, bracket_file.parent) as running:
        assert robot.status("no CameraInfo on /camera/camera_info", film).level == DiagnosticStatus.WARN
        robot.status("CameraInfo is for 320x480", lambda: film(calibration(width=320)))
        assert not robot.heard["/tf"]
        robot.heard["/streamshape/markers"].clear()
        (transform,) = robot.until(lambda: robot.heard["/tf"], lambda: film(calibration()))[0].transforms
        found = robot.answer("/camera/image_raw/compressed", compressed(POSED_FRAME), DETECTIONS)
        drawn = robot.until(
            lambda: [m for m in robot.heard["/streamshape/markers"] if len(m.markers) > 1], film
        )
        assert running.interrupt() == 0  # `ros2 launch` says "process has died" of any other status

    (detection,) = found.detections
    pose = detection.results[0].pose
    assert_is_the_pose(pose.pose.position, pose.pose.orientation)
    assert (np.linalg.eigvalsh(pose.covariance.reshape(6, 6)) > 0).all()
    assert_is_the_pose(transform.transform.translation, transform.transform.rotation)
    assert transform.header in [message.header for message in robot.heard[DETECTIONS]]
    assert transform.child_frame_id == f"streamshape/bracket_{detection.id}"
    clearing, rim, _hole = drawn[0].markers
    assert clearing.action == Marker.DELETEALL and rim.header.frame_id == "camera_optical"
    assert_is_the_pose(rim.pose.position, rim.pose.orientation)
    assert np.ptp([point.x for point in rim.points]) == pytest.approx(PART_SIZE, abs=0.002)


def test_a_calibration_file_and_millimetres(robot, bracket_file, tmp_path):
    robot.listen(String, "/streamshape/results")
    robot.listen(Detection3DArray, "/streamshape/detections3d")
    camera = write_calibration(tmp_path / "camera.yaml")
    with node(bracket_file, f"--camera {camera} --part-size {PART_SIZE} --mm-per-pixel 0.5"):
        (detection,) = robot.answer("/image", raw(POSED_FRAME), DETECTIONS).detections
        heard = robot.until(
            lambda: robot.heard["/streamshape/results"], lambda: robot.send("/image", raw(POSED_FRAME))
        )
        (in_space,) = robot.answer("/image", raw(POSED_FRAME), "/streamshape/detections3d").detections
    for pose in detection.results[0].pose.pose, in_space.results[0].pose.pose:
        assert_is_the_pose(pose.position, pose.orientation)
    assert (in_space.id, in_space.results[0].hypothesis.class_id) == (detection.id, "bracket")
    np.testing.assert_allclose(xyz(in_space.bbox.size), [PART_SIZE, 0.11, 0], atol=0.002)
    message = json.loads(heard[0].data)
    (outline,) = message["outlines"]
    assert message["header"]["frame_id"] == "camera_optical" and outline["measured"]["unit"] == "mm"
    np.testing.assert_allclose(outline["pose3d"]["translation"], POSE[1], atol=0.003)


def test_a_mesh_has_its_box_and_its_points_in_space(bracket_model):
    mesh = Mesh(np.array([(0, 0, 0), (0.1, 0, 0), (0, 0.2, 0.4)], np.float32), np.array([(0, 1, 2)]), None)
    solid = Solid(mesh, Symmetries(np.zeros(3), np.eye(3)[None], None), None, {"tip": (0, 0.2, 0.4)})
    parts = sized_parts([replace(bracket_model, solid=solid)], SearchOptions())
    pose = Pose3d(Rotation.from_euler("z", 90, degrees=True).as_matrix(), np.array([0.0, 0, 1]))
    outlines = replace(square_at(9, 9), pose3d=pose, view=17), square_at(9, 9, 2)
    header, located = Header(frame_id="eye"), [locate(outline, parts, Mount()) for outline in outlines]
    (detection,) = messages.detections3d_message(header, located).detections
    np.testing.assert_allclose(xyz(detection.bbox.center.position), [-0.1, 0.05, 1.2], atol=1e-6)
    np.testing.assert_allclose(xyz(detection.bbox.size), [0.1, 0.2, 0.4], atol=1e-6)
    assert detection.bbox.center.orientation == detection.results[0].pose.pose.orientation
    _, tip = messages.transforms_message(header, located, "node").transforms
    assert xyz(tip.transform.translation).tolist() == [0, 0.2, 0.4]
    _, box = messages.markers_message(header, located).markers
    assert (box.type, box.pose, box.scale) == (Marker.CUBE, detection.bbox.center, detection.bbox.size)


def test_a_crossing_is_an_event_a_count_and_a_row(robot, bracket_file, tmp_path):
    robot.listen(String, "/streamshape/events")
    options = f"--events {tmp_path}/events.csv --ros-args -p line:=gate=320,0,320,480"
    with node(bracket_file, options) as running:
        robot.until(lambda: robot.node.count_publishers("/streamshape/events"))
        for x in 300, 315, 330, 345:
            robot.answer("/image", raw(paint(backdrop(shapes=0), placed(BRACKET, x, 240))), DETECTIONS)
        (heard,) = robot.until(lambda: robot.heard["/streamshape/events"])
        counts, latched = [], QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        robot.node.create_subscription(
            String, "/streamshape/counts", lambda m: counts.append(m.data), latched
        )
        assert json.loads(robot.until(lambda: counts)[0]) == {"gate": {"bracket": {"forward": 1, "back": 0}}}
        assert running.interrupt() == 0 and "gate: bracket 1 forward, 0 back" in running.output
    event = json.loads(heard.data)
    assert (event["type"], event["direction"], event["header"]["frame_id"]) == (
        "crossed",
        1,
        "camera_optical",
    )
    assert event["id"] in (tmp_path / "events.csv").read_text()


def test_a_backlog_is_dropped_and_bad_images_are_reported(robot, bracket_file):
    image = compressed(cv2.resize(FRAME, None, fx=0.25, fy=0.25))
    broken = compressed(FRAME)
    broken.data = broken.data[:10]
    with node(bracket_file, "--ros-args -p compressed:=true") as running:
        robot.answer("/image", image, DETECTIONS)
        running.process.send_signal(signal.SIGSTOP)
        backlog = [robot.send("/image", image) for _ in range(40)]
        running.process.send_signal(signal.SIGCONT)
        robot.answer("/image", image, DETECTIONS)
        assert sum(found.header in backlog for found in robot.heard[DETECTIONS]) < len(backlog) / 2

        sent = []
        status = robot.status("can't decode", lambda: sent.append(robot.send("/image", broken)))
        assert status.level == DiagnosticStatus.ERROR and figures(status)["failed"] > 0
        robot.answer("/image", image, DETECTIONS)
        assert not any(found.header in sent for found in robot.heard[DETECTIONS])
        assert robot.status("no images").level == DiagnosticStatus.ERROR


def test_the_search_can_be_changed_while_running(robot, bracket_file):
    client = robot.node.create_client(SetParameters, "/streamshape/set_parameters")

    def change(name, value):
        robot.until(client.service_is_ready)
        request = SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()])
        return robot.until(client.call_async(request).result).results[0]

    with node(bracket_file, "--region 0,0,150,120"):
        assert not robot.answer("/image", raw(FRAME), DETECTIONS).detections
        assert change("region", [150, 100, 640, 480]).successful
        refused = change("region", [1, 2])
        assert not refused.successful and "[x0, y0, x1, y1]" in refused.reason
        assert not change("threshold", 7).successful and not change("model", "mug").successful
        robot.until(lambda: robot.answer("/image", raw(FRAME), DETECTIONS).detections)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "no model"),
        ("--ros-args -p model:=lost.shape", "lost.shape"),
        ("--model mug --ros-args -p part_size:=[0.1,0.2]", "part_size"),
        ("--model mug --line gate=1,2,3", "line gate"),
        ("--model mug --ros-args -p mqtt:=mqtt://me:secret@127.0.0.1", "STREAMSHAPE_MQTT_PASSWORD"),
        ("--model mug --ros-args --colour", "--colour"),
    ],
)
def test_a_bad_start_is_a_line_and_exits_1(robot, tmp_path, arguments, cause):
    with started(["streamshape", "ros", *arguments.split()], tmp_path) as running:
        assert running.process.wait(DEADLINE_SECONDS) == 1
        assert cause in running.output and len(running.output.splitlines()) <= 2


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_is_clean_however_often_it_is_asked_for(robot, bracket_file, stop):
    with node(bracket_file) as running:
        running.wait_for("ready")

        def stopped():
            running.process.send_signal(stop)
            return running.process.poll() is not None

        eventually(stopped)
        assert running.process.returncode == 0


def test_the_guide(robot, tmp_path):
    for folder, picture in zip(("images", "masks"), taught_photo(), strict=True):
        (tmp_path / "bracket" / folder).mkdir(parents=True)
        cv2.imwrite(str(tmp_path / "bracket" / folder / "top.png"), picture.astype(np.uint8))
    grip = np.array([210, 150]) - (160.5, 120.5) - CENTROID
    more_points = "--point x+=220,150 --point x-=200,150 --point 'far end=240,150'"
    guide = Guide("robot.md", tmp_path, swaps={"grip=210,150": f"grip=210,150 {more_points}"})
    guide.skip("pip install")  # tools/with_ros installs what it names
    guide.skip("ros2 launch")  # the launch file has its own test
    guide.skip("bracket.stl")  # tests/vision/test_solids.py trains from a mesh
    guide.run("streamshape train bracket ")
    robot.listen(TFMessage, "/tf")

    def film():
        robot.send("/camera/camera_info", calibration())
        robot.send("/camera/image_raw", raw(POSED_FRAME))

    with guide.started("streamshape ros --model"), guide.started("import rclpy") as listener:
        printed = robot.until(lambda: re.search(r"bracket \d+ at (\S+) (\S+) (\S+) m", listener.output), film)
        part, *points = robot.until(lambda: robot.heard["/tf"], film)[-1].transforms
    np.testing.assert_allclose(list(map(float, printed.groups())), POSE[1], atol=0.003)
    frames = {point.child_frame_id: point for point in points}
    for name, beyond_grip in {"grip": 0, "x+": 10, "x-": -10, "far_end": 30}.items():
        point = frames[f"{part.child_frame_id}/{name}"]
        assert point.header.frame_id == part.child_frame_id
        expected = np.array([grip[0] + beyond_grip, grip[1], 0]) / 1000
        np.testing.assert_allclose(xyz(point.transform.translation), expected, atol=0.001)
    guide.assert_all_tried()
