"""The window's own process: pictures come in on standard input, and keys go out on standard output.

Apart, the window has the main thread that macOS insists on, never meets PyAV, with which OpenCV's
Qt can hang, and can abort for want of a display without taking the run with it.
"""

import queue
import sys
import threading

import cv2
import msgpack
import numpy as np

from streamshape.arrays import Image
from streamshape.children import take_standard_input

TITLE = "streamshape"
READY, HEADLESS, ESCAPE = b"\x01", b"\x02", b"\x1b"
KEY_WAIT_MILLISECONDS = 8


def _say(signal_or_key: bytes) -> None:
    sys.stdout.buffer.write(signal_or_key)
    sys.stdout.buffer.flush()


def _receive(descriptor: int, pictures: "queue.Queue[Image | None]") -> None:
    with open(descriptor, "rb", buffering=0) as pipe:
        for shape, pixels in msgpack.Unpacker(pipe, read_size=1 << 20):
            pictures.put(np.frombuffer(pixels, np.uint8).reshape(shape))
    pictures.put(None)


def main() -> None:
    try:
        cv2.namedWindow(TITLE, cv2.WINDOW_NORMAL | cv2.WINDOW_KEEPRATIO | cv2.WINDOW_GUI_NORMAL)
    except cv2.error:
        _say(HEADLESS)
        return
    _say(READY)
    pictures: queue.Queue[Image | None] = queue.Queue(1)
    threading.Thread(target=_receive, args=(take_standard_input(), pictures), daemon=True).start()
    shape, was_visible = None, False
    while True:
        if not pictures.empty():
            if (picture := pictures.get()) is None:
                return
            cv2.imshow(TITLE, picture)
            if picture.shape != shape:
                shape = picture.shape
                cv2.resizeWindow(TITLE, shape[1], shape[0])
        key = cv2.waitKey(KEY_WAIT_MILLISECONDS)
        if ESCAPE[0] <= key < 128:
            _say(bytes([key]))
        # On macOS the window has no close button, and one that is minimised counts as invisible.
        visible = sys.platform == "darwin" or cv2.getWindowProperty(TITLE, cv2.WND_PROP_VISIBLE) >= 1
        if was_visible and not visible:
            return
        was_visible = visible


if __name__ == "__main__":
    main()
