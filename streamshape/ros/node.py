"""The node: images in; detections, outlines, poses, events, an overlay and diagnostics out."""

import copy
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import cv2
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo, CompressedImage
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import ImageMarker, MarkerArray

from streamshape.arrays import Image
from streamshape.detector import Detector
from streamshape.display.overlay import draw
from streamshape.errors import InputError
from streamshape.geometry.camera import Camera
from streamshape.media.footage import Timeline
from streamshape.media.levels import Levels
from streamshape.model.storage import load, model_path
from streamshape.outline import MESSAGE_VERSION, Message, Result, counts_in_words
from streamshape.ros import messages
from streamshape.ros.camera import Mount, camera_from_info
from streamshape.ros.images import decode_compressed, decode_image
from streamshape.ros.inbox import Inbox
from streamshape.ros.located import Located, locate, sized_parts
from streamshape.ros.parameters import SEARCH_PARAMETERS, declare_parameters, search_keyword
from streamshape.streaming.counting.counters import Counters, open_counters
from streamshape.streaming.counting.options import CountingOptions
from streamshape.vision.compiling import announce_compiling
from streamshape.vision.features.edges import edge_map
from streamshape.vision.metric.sizes import check_sizes
from streamshape.vision.options import SearchOptions

QUEUE_DEPTH = 10  # results kept for a reliable subscriber
EVENTS_DEPTH = 1000  # a later result makes up for a lost one, and a later event doesn't
DIAGNOSTICS_SECONDS = 1.0
WARNING_SECONDS = 10.0  # between repeats of a logged warning
WAKE_SECONDS = 0.2  # Windows delivers Ctrl-C only between waits


class OutlineNode(Node):
    """The executor's thread receives and reports, so neither stops while `work` is busy with a frame."""

    def __init__(self, defaults: dict[str, Any]) -> None:
        super().__init__("streamshape")
        self._topic = self.resolve_topic_name("image")
        self._chosen = declare_parameters(self, defaults, self._topic)
        self._models = [load(model) for model in self._chosen.models]
        self._detector = Detector(self._models)
        # The sizes are added afterwards, since their camera may only come with a CameraInfo.
        self._search = replace(
            SearchOptions.checked(**self._chosen.search, camera=self._chosen.camera),
            part_size=self._chosen.part_sizes,
        )
        check_sizes(self._models, self._search)
        if self._chosen.rectified and self._search.camera and any(self._search.camera.distortion):
            raise InputError(
                f"{self._chosen.camera} is for raw images, and {self._topic} is rectified; "
                "leave out `camera`, so that CameraInfo is used"
            )
        self._parts = sized_parts(self._models, self._search)
        inputs: list[Any] = [*map(model_path, self._chosen.models), *filter(None, [self._chosen.camera])]
        self._counting = CountingOptions.checked([self._topic], inputs, **self._chosen.counting)
        self._counters: Counters
        self._last_counts: Message = {}
        self._frames = 0
        self._inbox = Inbox()
        self._timeline, self._levels = Timeline(None), Levels()
        self._tracks: bytes | None = None
        self._camera_info: CameraInfo | None = None
        self._pose_problem: str | None = None
        self._full_name = self.get_fully_qualified_name().lstrip("/")

        self._detections = self.create_publisher(Detection2DArray, "~/detections", QUEUE_DEPTH)
        self._detections3d = self.create_publisher(Detection3DArray, "~/detections3d", QUEUE_DEPTH)
        self._events = self.create_publisher(String, "~/events", EVENTS_DEPTH)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._counts = self.create_publisher(String, "~/counts", latched)
        self._results = self.create_publisher(String, "~/results", QUEUE_DEPTH)
        self._outlines = self.create_publisher(ImageMarker, "~/outlines", QUEUE_DEPTH)
        self._markers = self.create_publisher(MarkerArray, "~/markers", QUEUE_DEPTH)
        self._overlay = self.create_publisher(ImageMessage, "~/overlay", 1)
        self._transforms = self.create_publisher(TFMessage, "/tf", QUEUE_DEPTH)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", QUEUE_DEPTH)
        self._subscribe()
        # ROS's own clock stands still while a simulation or bag is paused.
        self.create_timer(DIAGNOSTICS_SECONDS, self._report, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self.add_on_set_parameters_callback(self._change_search)

    @contextmanager
    def counting(self) -> Iterator[None]:
        """The node reports and works only inside this."""
        labels = [model.label for model in self._models]
        with open_counters(self._counting, labels, self._search.threshold) as self._counters:
            try:
                yield
            finally:
                for place in self._last_counts.items():
                    self.get_logger().info(f"counted at {counts_in_words(*place)}")

    def _subscribe(self) -> None:
        newest_only = copy.copy(qos_profile_sensor_data)
        newest_only.depth = 1
        kind = CompressedImage if self._chosen.compressed else ImageMessage
        self.create_subscription(kind, "image", lambda image: self._inbox.put(image), newest_only)
        self._info_topic = self.resolve_topic_name("camera_info")
        if self._info_topic == self.resolve_topic_name("camera_info", only_expand=True):
            # Not remapped. A camera publishes it beside its images.
            self._info_topic = self._topic.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"
        if self._parts and not self._search.camera:
            self.create_subscription(CameraInfo, self._info_topic, self._calibrate, newest_only)

    def _calibrate(self, info: CameraInfo) -> None:
        self._camera_info = info

    def _change_search(self, changes: Sequence[Any]) -> SetParametersResult:
        try:
            changed = {
                change.name: search_keyword(change.name, change.value)
                for change in changes
                if change.name in SEARCH_PARAMETERS
            }
            checked = SearchOptions.checked(**changed)
            self._search = replace(self._search, **{name: getattr(checked, name) for name in changed})
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _report(self) -> None:
        header = Header(stamp=self.get_clock().now().to_msg())
        health = self._inbox.report()
        self._diagnostics.publish(
            messages.diagnostics_message(header, self._full_name, self._topic, health, self._pose_problem)
        )
        source = {"source": self._topic, "state": health.state, "error": health.error, **health.figures}
        self._counters.report({"version": MESSAGE_VERSION, "type": "health", "sources": [source]})
        if health.state == "no images" and not self.count_publishers(self._topic):
            self.get_logger().warning(
                f"nothing publishes {self._topic}; choose a topic with `--ros-args -r image:=TOPIC`",
                throttle_duration_sec=WARNING_SECONDS,
                skip_first=True,
            )

    def warm_up(self) -> None:
        announce_compiling()
        cv2.setNumThreads(1)  # on pictures this small, waking more costs more than it saves
        self._detector.warm_up()
        labels = ", ".join(model.label for model in self._models)
        self.get_logger().info(f"ready: looking for {labels} in {self._topic}")

    def work(self) -> None:
        """Outline the newest image, if one comes soon."""
        message = self._inbox.take(WAKE_SECONDS)
        if message is None:
            return
        header = message.header
        try:
            image = (decode_compressed if self._chosen.compressed else decode_image)(message, self._levels)
            time = self._timeline.place(header.stamp.sec + header.stamp.nanosec * 1e-9)
            camera, mount = self._camera_of(image)
            self._detector.options = replace(self._search, camera=camera)
            step = self._detector.advance(image, edge_map(image), self._tracks, time)
        except InputError as error:
            # Nothing is published, because no detections would say that the scene is empty.
            self._inbox.failed(str(error))
            self.get_logger().error(f"{self._topic}: {error}", throttle_duration_sec=WARNING_SECONDS)
            return
        self._tracks = step.state
        result = Result(self._topic, self._frames, time, image.shape[1], image.shape[0], step.outlines)
        if self._counting.places:
            result = self._counted(header, result)
        self._frames += 1
        self._publish(header, image, result, [locate(each, self._parts, mount) for each in step.outlines])
        self._inbox.done(registered=step.counters.get("registrations", 0) > 0)

    def _counted(self, header: Header, result: Result) -> Result:
        """Publish the frame's events, and the counts if they are new."""
        if not result.frame:
            self._counters.check_first_frame(self._topic, (result.width, result.height))
        message = result.to_message()
        self._counters.count(message)
        for event in message["events"]:
            self._events.publish(messages.json_message(event, header))
        if message["counts"] != self._last_counts:
            self._last_counts = message["counts"]
            self._counts.publish(messages.json_message(self._last_counts))
        return replace(Result.from_message({**message, "outlines": []}), outlines=result.outlines)

    def _camera_of(self, image: Image) -> tuple[Camera | None, Mount]:
        if not self._parts:
            return None, Mount()
        size_wh, info, rectified = (image.shape[1], image.shape[0]), self._camera_info, self._chosen.rectified
        try:
            if self._search.camera:
                mounted = self._search.camera.for_frame(size_wh), Mount()
            elif info is None:
                raise InputError(f"no CameraInfo on {self._info_topic}; remap `camera_info`")
            else:
                mounted = camera_from_info(info, size_wh, rectified), Mount.from_info(info, rectified)
        except InputError as error:
            self._pose_problem = f"no pose in metres: {error}"
            self.get_logger().warning(self._pose_problem, throttle_duration_sec=WARNING_SECONDS)
            return None, Mount()
        self._pose_problem = None
        return mounted

    def _publish(self, header: Header, image: Image, result: Result, located: list[Located]) -> None:
        # Transforms go first, so that whoever gets a detection can look its frame up.
        if self._parts and (tf := messages.transforms_message(header, located, self._full_name)).transforms:
            self._transforms.publish(tf)
        self._detections.publish(messages.detections_message(header, located))
        if self._detections3d.get_subscription_count():
            self._detections3d.publish(messages.detections3d_message(header, located))
        outlines = result.outlines
        if self._results.get_subscription_count():
            self._results.publish(messages.json_message(result.to_message(), header))
        if self._outlines.get_subscription_count():
            self._outlines.publish(messages.outlines_message(header, outlines))
        if self._markers.get_subscription_count():
            self._markers.publish(messages.markers_message(header, located))
        if self._overlay.get_subscription_count():
            self._overlay.publish(messages.image_message(header, draw(image, outlines, places=result.places)))


def run_node(defaults: dict[str, Any], ros_arguments: list[str]) -> None:
    """Run until interrupted."""
    try:
        # rclpy's own handlers would close the publishers in the middle of a frame.
        rclpy.init(args=["--ros-args", *ros_arguments], signal_handler_options=SignalHandlerOptions.NO)
    except (rclpy_implementation.RCLError, rclpy_implementation.UnknownROSArgsError) as error:
        raise InputError(f"ROS can't start: {error}") from None
    try:
        node = OutlineNode(defaults)
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        receiver = threading.Thread(target=executor.spin, name="executor")
        with ExitStack() as stack:
            stack.callback(node.destroy_node)
            stack.enter_context(node.counting())
            receiver.start()
            stack.callback(receiver.join)
            stack.callback(executor.shutdown)
            node.warm_up()
            while receiver.is_alive():
                node.work()
            raise InputError("ROS stopped delivering messages; see the error above")
    finally:
        rclpy.shutdown()
