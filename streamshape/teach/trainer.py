"""Training behind the page, with its progress."""

from __future__ import annotations

import logging
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from streamshape.detector import Detector
from streamshape.errors import StreamshapeError
from streamshape.model.storage import load
from streamshape.model.types import Model
from streamshape.teach.lesson import Lesson
from streamshape.teach.player import Player
from streamshape.vision.kernel_cache import kernels_are_cached

log = logging.getLogger(__name__)


@dataclass
class Progress:
    running: bool = False
    done: float = 0.0
    stage: str = ""
    error: str = ""
    notes: list[str] = field(default_factory=list)
    rotation: float = 20.0  # degrees; this and the next as last asked for
    rigid: bool = False


class Trainer:
    def __init__(self, lesson: Lesson, label: str, model_file: Path, player: Player) -> None:
        self.label, self.model_file = label, model_file
        self.progress = Progress()
        self._lesson, self._player = lesson, player
        self._turn = threading.Lock()
        self._jobs = 0
        self._remark = ""

    def resume(self) -> None:
        """Follow the object with the model of an earlier sitting, if there is one."""
        if self.model_file.exists():
            self._start(lambda: load(self.model_file), "loading the model")

    def train(self, rotation: float, rigid: bool) -> None:
        """Asked for during a training, this one follows it."""
        self.progress.rotation, self.progress.rigid = rotation, rigid

        def learn() -> Model:
            from streamshape.learning.training import train  # slow to import, and the page opens without it

            started = time.time()
            folder, report = self._lesson.folder, self._report
            model = train(folder, label=self.label, rotation=rotation, rigid=rigid, progress=report)
            model.save(self.model_file)
            # Dated from its start, the model is older than any example that it has missed.
            os.utime(self.model_file, (started, started))
            log.info("saved the model of %s to %s", self.label, self.model_file)
            return model

        self._start(learn, "reading the examples")

    def is_outdated(self) -> bool:
        return self.model_file.exists() and self.model_file.stat().st_mtime < self._lesson.changed_at()

    def _start(self, job: Callable[[], Model], stage: str) -> None:
        self._jobs += 1
        self.progress.running = True
        threading.Thread(target=self._run, args=(job, stage, self._jobs), daemon=True).start()

    def _run(self, job: Callable[[], Model], stage: str, number: int) -> None:
        with self._turn:
            if number != self._jobs:
                return  # a later one is waiting, with the same examples
            self.progress.error = "Training failed; the terminal says why."
            self._remark = "" if kernels_are_cached() else " (slow this once: compiling for your processor)"
            self._report(0.0, stage)
            try:
                model = job()
                detector = Detector(model)
                self._report(1.0, "starting")
                detector.warm_up()
                self._player.detector = detector
                self.progress.error, self.progress.notes = "", list(model.notes)
            except (StreamshapeError, OSError) as error:
                self.progress.error = str(error)
            finally:
                self.progress.running = number != self._jobs

    def _report(self, done: float, stage: str) -> None:
        self.progress.done, self.progress.stage = done, stage + self._remark
