"""Running every kernel once, so that no frame waits while one is compiled or loaded.

It goes step by step, because a real search skips whichever steps its picture doesn't call for.
Run as a program, it compiles the second half, while its parent compiles the first.
"""

import math
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import cv2
import numpy as np

from streamshape.model.storage import load, shipped_names
from streamshape.model.types import Model
from streamshape.vision.following import follow
from streamshape.vision.gate import open_regions, run_early_phases, within
from streamshape.vision.identity import seen
from streamshape.vision.kernel import can_cache_kernels, kernels_are_cached, mark_kernels_cached
from streamshape.vision.regions import box_overlap
from streamshape.vision.scene import Scene
from streamshape.vision.search import Sighting, register_at
from streamshape.vision.segmentation import segment
from streamshape.vision.tracing import trace


def warm_up(model: Model) -> None:
    with _second_half_alongside():
        scene = Scene(model.shapes[0].picture)
        sighting = Sighting(0, replace(register_at(model, scene, 0, np.eye(2, 3)), odds=math.inf), 0.0)
        track = seen(None, 1, sighting, trace(model, scene, sighting), 0.0)
        for missed in (0, 1):  # only moved, and refitted
            follow(model, scene, replace(track, missed=missed))
    _second_half(model)
    mark_kernels_cached()


def _second_half(model: Model) -> None:
    shape = model.shapes[0]
    scene = Scene(shape.picture)
    segment(scene, [(1.0, shape.rings)], None, None)
    ambiguity, box = run_early_phases(model, scene), np.ones(4)
    open_regions([model], scene, [ambiguity], -math.inf)
    within(box, ambiguity.pixels, True)
    box_overlap(box, box)


@contextmanager
def _second_half_alongside() -> Iterator[None]:
    """If the other process fails, nothing is lost but time: what it didn't cache is compiled here."""
    if kernels_are_cached() or not can_cache_kernels() or cv2.getNumberOfCPUs() < 2:
        yield
        return
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        [sys.executable, "-m", __name__], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet
    ) as other:
        yield
        other.wait()


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the parent closes the pipe, or dies
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _second_half(load(shipped_names()[0]))
