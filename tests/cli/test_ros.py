from pathlib import Path

from guides import DEADLINE_SECONDS, started

from streamshape.cli.main import main


def test_without_ros_it_says_what_to_install(tmp_path):
    hiding = (
        "import runpy, sys; sys.modules['rclpy'] = None; runpy.run_module('streamshape', None, '__main__')"
    )
    with started(["python", "-c", hiding, "ros", "--model", "mug"], tmp_path) as running:
        assert running.process.wait(DEADLINE_SECONDS) == 1
        assert "Install ROS 2 and source /opt/ros/DISTRO/setup.bash" in running.output


def test_the_launch_file_can_be_found(capsys):
    assert main(["ros", "--launch-file"]) == 0
    assert Path(capsys.readouterr().out.strip()).read_text(encoding="utf-8").startswith("<launch>")
