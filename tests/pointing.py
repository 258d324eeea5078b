"""A user's hand on the teach page and the window, and a video for it to point at."""

import os
import subprocess
import time

import av
import numpy as np


def write_video(path, frames, fps=25):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", fps, options={"preset": "ultrafast", "crf": "16"})
        stream.height, stream.width = frames[0].shape[:2]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24")))
        container.mux(stream.encode(None))


def on_screen(area, points, size_wh=(640, 480)):
    """Where positions in a picture are, once it is fitted into this area of the page."""
    scale = min(area["width"] / size_wh[0], area["height"] / size_wh[1])
    centre = area["x"] + area["width"] / 2, area["y"] + area["height"] / 2
    return ((np.array(points) - np.divide(size_wh, 2)) * scale + centre).tolist()


def drag(page, points, size_wh=(640, 480)):
    """Press, move through these positions in the picture on the stage, and let go."""
    first, *rest = on_screen(page.locator(".screen").bounding_box(), points, size_wh)
    page.mouse.move(*first)
    page.mouse.down()
    for point in rest:
        page.mouse.move(*point)
    page.mouse.up()


def box_round(page, rings, margin=15, size_wh=(640, 480)):
    """Drag a box round the rings, and wait for the proposed mask."""
    page.locator("[data-mode=live], [data-mode=frozen]").locator(".screen > img[src]").wait_for()
    corners = np.concatenate(rings)
    drag(page, [corners.min(0) - margin, corners.max(0) + margin], size_wh)
    page.locator("[data-mode=mask]").wait_for()


def press(page, name):
    page.get_by_role("button", name=name).click()


def press_in_window(key, display=None):
    env = {**os.environ, "DISPLAY": display or os.environ["DISPLAY"]}
    # With no window manager, keys go to the window under the pointer.
    find = ["search", "--sync", "--onlyvisible", "--name", "^streamshape$"]
    for command in ([*find, "mousemove", "--window", "%1", "9", "9"], ["key", key]):
        subprocess.run(["xdotool", *command], check=True, timeout=120, env=env)
    time.sleep(0.4)  # of keys that come faster than it looks, OpenCV keeps only the last
