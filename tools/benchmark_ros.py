"""What the ROS node adds to a frame, against `Detector.track` on the same frames.

tools/with_ros python tools/benchmark_ros.py
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import cv2
import psutil
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray
from visualization_msgs.msg import ImageMarker, MarkerArray

import streamshape

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from guides import started
from posed_scenes import PART_SIZE
from ros_robot import Robot, calibration, raw
from scenes import moving_part, taught_photo

ROUNDS = 3  # each times the bare call and then the node, so that both meet the same machine
DETECTIONS = "/streamshape/detections"
VIEWS = {"outlines": ImageMarker, "markers": MarkerArray, "overlay": Image}
CASES = {
    "detections": ([], {}),
    "and the pose in metres": (["--part-size", PART_SIZE], {}),
    "and outlines, markers and overlay": (["--part-size", PART_SIZE], VIEWS),
}


def time_bare_call(detector, frames):
    began = time.process_time()
    for frame in frames:
        detector.track(frame)
    return (time.process_time() - began) / len(frames)


def time_node(robot, process, images):
    """Processor seconds a frame, in all of the node's threads, the middleware's included."""
    began, answered = sum(process.cpu_times()[:2]), len(robot.heard[DETECTIONS])
    for image in images:
        robot.answer("/image", image, DETECTIONS)
    return (sum(process.cpu_times()[:2]) - began) / (len(robot.heard[DETECTIONS]) - answered)


def main():
    cv2.setNumThreads(1)
    picture, mask = taught_photo()
    model = streamshape.train([picture], masks=[mask], label="bracket", rigid=True)
    detector = streamshape.Detector(model)
    frames = [frame for frame, _ in moving_part(157)]  # one whole circle
    images = list(map(raw, frames))
    time_bare_call(detector, frames)
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "bracket.shape"))
        for case, (arguments, views) in CASES.items():
            robot = Robot()
            robot.listen(Detection2DArray, DETECTIONS)
            for name, kind in views.items():
                robot.listen(kind, f"/streamshape/{name}")
            with started(["streamshape", "ros", "--model", "bracket.shape", *arguments], folder) as node:
                robot.answer("/image", images[0], DETECTIONS)
                for _ in range(2):
                    robot.send("/camera_info", calibration(lens=""))
                    robot.status("")
                process = psutil.Process(node.process.pid)
                rounds = [
                    (time_bare_call(detector, frames), time_node(robot, process, images))
                    for _ in range(ROUNDS)
                ]
            robot.close()
            bare = 1000 * statistics.median(bare for bare, _ in rounds)
            added = 1000 * statistics.median(node - bare for bare, node in rounds)
            print(f"{case:<36} bare call {bare:.2f} ms, node adds {added:.2f} ms", flush=True)


if __name__ == "__main__":
    main()
