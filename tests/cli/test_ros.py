import sys
from pathlib import Path

from streamshape.cli.main import main


def test_without_ros_it_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "rclpy.node", None)
    assert main(["ros", "--model", "mug"]) == 1
    assert "Install ROS 2 and source /opt/ros/DISTRO/setup.bash" in capsys.readouterr().err


def test_the_launch_file_can_be_found(capsys):
    assert main(["ros", "--launch-file"]) == 0
    assert Path(capsys.readouterr().out.strip()).read_text(encoding="utf-8").startswith("<launch>")
