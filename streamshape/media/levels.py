"""Which part of a 16-bit range holds the picture. Nothing in a frame says."""

import cv2
import numpy as np

from streamshape.arrays import Array

EASING = 0.05  # share of the way that a stream's window moves, each frame, towards the frame's own
OFFSET_SHARE = 0.5  # of the brightest value: a darkest one above this is an offset, as in thermal frames


class Levels:
    """The window of values that becomes 0 to 255. In a stream it eases, so that the gain never jumps."""

    def __init__(self) -> None:
        self._window: tuple[float, float] | None = None

    def to_bytes(self, frame: Array) -> Array:
        frame = np.ascontiguousarray(frame, np.uint16)
        steady = cv2.medianBlur(frame, 3)  # without stuck and dead pixels
        darkest, brightest = int(steady.min()), int(steady.max())
        if OFFSET_SHARE * brightest < darkest < brightest:
            low, span = float(darkest), max(brightest + 1.0 - darkest, 256.0)
        else:
            # Cameras put 10, 12 or 14 bits at the low end of 16.
            low, span = 0.0, 2.0 ** max(brightest.bit_length(), 8)
        # A frame that lies mostly outside the window is another scene, or the camera has recalibrated.
        if self._window and 0 <= cv2.mean(steady)[0] - self._window[0] < self._window[1]:
            before, was = self._window
            eased = was * (span / was) ** EASING
            low, span = (
                before + (low - before) * (EASING if span == was else (eased - was) / (span - was)),
                eased,
            )
        self._window = low, span
        table = (
            ((np.arange(65536, dtype=np.float32) - low) * np.float32(256 / span))
            .clip(0, 255)
            .astype(np.uint8)
        )
        return table.take(frame)
