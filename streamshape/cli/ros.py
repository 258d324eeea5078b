"""Run as a ROS 2 node."""

import argparse
import signal
import sys
from importlib.util import find_spec
from pathlib import Path

from streamshape.cli import options
from streamshape.cli.signals import interrupt_on_termination
from streamshape.errors import MissingExtraError

LAUNCH_FILE = Path(__file__).parent.parent / "ros" / "streamshape.launch.xml"
_MESSAGE_PACKAGES = ("diagnostic_msgs", "sensor_msgs", "tf2_msgs", "vision_msgs", "visualization_msgs")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_search(parser, required=False)
    options.add_units(parser)
    options.add_counting(parser)
    parser.add_argument("--launch-file", action="store_true", help="print the launch file's path and exit")
    parser.add_argument(
        "--ros-args",
        nargs=argparse.REMAINDER,
        default=[],
        help="the rest goes to ROS, as in: --ros-args -r image:=/camera/image_raw -p threshold:=0.7",
    )


def run(args: argparse.Namespace) -> None:
    if args.launch_file:
        print(LAUNCH_FILE)
        return
    interrupt_on_termination()
    try:
        _require_ros()
        from streamshape.ros.node import run_node

        defaults = {"model": args.model, **options.search_keywords(args), **options.counting_keywords(args)}
        run_node(defaults, args.ros_args)
    except KeyboardInterrupt:
        # A signal is a node's only way to end, and `ros2 launch` reports any status but 0 as a death.
        for repeated in signal.SIGINT, signal.SIGTERM:
            signal.signal(repeated, signal.SIG_IGN)


def _require_ros() -> None:
    try:
        import rclpy.node  # noqa: F401
    except ImportError as error:
        raise MissingExtraError(
            f"ROS 2 isn't available to {sys.executable} ({str(error).splitlines()[0]}).\n"
            "Install ROS 2 and source /opt/ros/DISTRO/setup.bash; then install streamshape in an environment "
            "made by `/usr/bin/python3 -m venv --system-site-packages`, as in docs/robot.md."
        ) from None
    if missing := [name for name in _MESSAGE_PACKAGES if not find_spec(name)]:
        packages = " ".join(f"ros-$ROS_DISTRO-{name.replace('_', '-')}" for name in missing)
        raise MissingExtraError(f"ROS 2 lacks {', '.join(missing)}; run `sudo apt install {packages}`")
