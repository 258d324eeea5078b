"""A real rclpy node that plays the camera and listens to everything that ours publishes."""

import array
import time
from collections import defaultdict

import cv2
import numpy as np
import psutil
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from guides import DEADLINE_SECONDS
from posed_scenes import camera_info
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

RESEND_SECONDS = 0.5


class Robot:
    def __init__(self):
        networks = [name for name, network in psutil.net_if_stats().items() if network.isup]
        assert networks == ["lo"], "DDS would multicast on the real network; start this with tools/with_ros"
        rclpy.init(args=[])
        self.node = rclpy.create_node("robot")
        self.heard = defaultdict(list)
        self._publishers = {}
        self._stamps = iter(range(1, 10**6))
        self.listen(DiagnosticArray, "/diagnostics")

    def close(self):
        self.node.destroy_node()
        rclpy.shutdown()

    def listen(self, kind, topic):
        self.node.create_subscription(kind, topic, lambda message: self.heard[topic].append(message), 100)

    def until(self, condition, meanwhile=lambda: None):
        """The first true value of `condition()`. Images are best effort, so `meanwhile` sends again."""
        deadline, due = time.monotonic() + DEADLINE_SECONDS, 0
        while not (value := condition()):
            assert time.monotonic() < deadline, "gave up waiting"
            if time.monotonic() > due:
                meanwhile()
                due = time.monotonic() + RESEND_SECONDS
            rclpy.spin_once(self.node, timeout_sec=0.05)
        return value

    def send(self, topic, message):
        """Publish as a camera does, with the next stamp."""
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(
                type(message), topic, qos_profile_sensor_data
            )
        number = next(self._stamps)
        message.header = Header(frame_id="camera_optical")
        message.header.stamp.sec, message.header.stamp.nanosec = 1000 + number // 30, number % 30 * 33_333_333
        self._publishers[topic].publish(message)
        return message.header

    def answer(self, topic, message, reply_topic):
        """The reply to one of the sendings of `message`."""
        sent = []
        return self.until(
            lambda: next((reply for reply in self.heard[reply_topic] if reply.header in sent), None),
            lambda: sent.append(self.send(topic, message)),
        )

    def status(self, text, meanwhile=lambda: None):
        """The next diagnostic status whose message holds `text`."""
        reports = self.heard["/diagnostics"]
        reports.clear()
        return self.until(
            lambda: next((report.status[0] for report in reports if text in report.status[0].message), None),
            meanwhile,
        )


def figures(status):
    return {entry.key: float(entry.value) for entry in status.values}


def raw(frame, encoding="bgr8", padding=0):
    rows = np.pad(frame.reshape(len(frame), -1), ((0, 0), (0, padding)))
    height, width = frame.shape[:2]
    data = array.array("B", rows.tobytes())
    return Image(height=height, width=width, encoding=encoding, step=rows.shape[1], data=data)


def compressed(frame):
    return CompressedImage(format="jpeg", data=array.array("B", cv2.imencode(".jpg", frame)[1].tobytes()))


def calibration(**changes):
    fields = vars(camera_info(**changes))
    return CameraInfo(**{name: value for name, value in fields.items() if name != "roi"})
