"""A virtual desktop: an X server with a window manager, as users have."""

import os
import re
import shutil
import subprocess

import pytest
from guides import eventually
from pipelines import require


@pytest.fixture(scope="session")
def xvfb():
    """The name of a virtual display."""
    import cv2

    if re.search(r"GUI:\s+NONE", cv2.getBuildInformation()):
        pytest.skip("this OpenCV has no windows")
    for program in ("Xvfb", "openbox", "xdotool"):
        require(shutil.which(program), f"{program} is not installed")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x900x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            env = {**os.environ, "DISPLAY": f":{int(server.stdout.readline())}"}
            quiet = {"env": env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            with subprocess.Popen(["openbox"], **quiet) as manager:
                try:
                    eventually(lambda: subprocess.call(["xdotool", "get_num_desktops"], **quiet) == 0)
                    yield env["DISPLAY"]
                finally:
                    manager.kill()
        finally:
            server.terminate()
