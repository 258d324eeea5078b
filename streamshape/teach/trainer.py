"""Training behind the page, with its progress."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from streamshape.detector import Detector
from streamshape.errors import StreamshapeError
from streamshape.model.storage import load
from streamshape.model.types import Model
from streamshape.teach.choices import Choices, Recipe, recipe_of, save_recipe
from streamshape.teach.contents import Contents, stamp_of
from streamshape.teach.lesson import Lesson
from streamshape.teach.player import Player
from streamshape.vision.kernel_cache import kernels_are_cached

log = logging.getLogger(__name__)

GATHERING = "watching the feed: show the object from several sides"
GATHERING_SHARE = 0.25  # of the progress bar


@dataclass(frozen=True)
class Status:
    running: bool = False
    done: float = 0.0
    stage: str = ""
    error: str = ""
    changed: str = ""  # "examples" or "options", if the saved model was trained from others
    notes: list[str] = field(default_factory=list)


class Trainer:
    """Follows the object with the saved model, and starts from the options that it was trained with."""

    def __init__(
        self, lesson: Lesson, model_file: Path, player: Player, scale: tuple[float, float] | None
    ) -> None:
        self.model_file = model_file
        self.choices = Choices()
        self._lesson, self._player = lesson, player
        self._turn = threading.Lock()  # held by the job that runs
        self._state = threading.RLock()
        self._jobs = 0
        self._progress = Status()
        self._remark = ""
        self._stamp = ""  # of the model's file, when it was last read or written
        self._saved: tuple[Recipe, list[str]] | None = None  # with the model's notes
        self._failure: tuple[Recipe, str] | None = None
        self._follow_model_file()
        if scale:
            self.choices = replace(self.choices, scale=scale)

    @property
    def has_model(self) -> bool:
        return self._saved is not None

    def status(self, contents: Contents) -> Status:
        """Errors and notes hold only for the examples and options that gave them."""
        with self._state:
            if not self._progress.running:
                self._follow_model_file()
            if self._progress.running:
                return self._progress
            wanted = Recipe(self.choices, contents.fingerprint)
            error = self._failure[1] if self._failure and self._failure[0] == wanted else contents.problem
            if not self._saved:
                return Status(error=error)
            recipe, notes = self._saved
            if recipe.fingerprint != wanted.fingerprint:
                return Status(error=error, changed="examples")
            return Status(error=error, changed="" if recipe == wanted else "options", notes=notes)

    def train(self, adapt: bool = False) -> None:
        """Asked for during a training, this one follows it. `adapt` also learns from the feed."""
        lesson, recipe = self._lesson, self._wanted()
        start = GATHERING_SHARE * adapt

        def gathering(share: float) -> None:
            self._report(start * share, GATHERING)

        def training(done: float, stage: str) -> None:
            self._report(start + (1 - start) * done, stage)

        def learn() -> Model:
            from streamshape.learning.training import train  # slow to import, and the page opens without it

            keywords = {name: value for name, value in asdict(recipe.choices).items() if value is not None}
            frames = self._player.gather(gathering) if adapt else None
            model = train(lesson.folder, label=lesson.label, adapt=frames, progress=training, **keywords)
            model.save(self.model_file)
            save_recipe(recipe, self.model_file)
            self._stamp, self._saved = stamp_of(self.model_file), (recipe, list(model.notes))
            log.info("saved the model of %s to %s", lesson.label, self.model_file)
            return model

        self._start(learn, "reading the examples", recipe)

    def _wanted(self) -> Recipe:
        return Recipe(self.choices, self._lesson.contents().fingerprint)

    def _follow_model_file(self) -> None:
        """It may be from an earlier sitting, or have been replaced or deleted by another program."""
        stamp = stamp_of(self.model_file)
        if stamp == self._stamp:
            return
        self._stamp, self._saved, self._failure, self._player.detector = stamp, None, None, None
        if not stamp:
            return
        try:
            model = load(self.model_file)
            recipe = recipe_of(model, self.model_file, self._lesson.folder)
        except (StreamshapeError, OSError) as error:
            self._failure = self._wanted(), str(error)
            return
        self.choices, self._saved = recipe.choices, (recipe, list(model.notes))
        self._start(lambda: model, "loading the model", self._wanted())

    def _start(self, job: Callable[[], Model], stage: str, recipe: Recipe) -> None:
        with self._state:
            self._jobs += 1
            if not self._progress.running:
                self._progress = Status(running=True, stage=stage)
            threading.Thread(target=self._run, args=(job, stage, recipe, self._jobs), daemon=True).start()

    def _run(self, job: Callable[[], Model], stage: str, recipe: Recipe, number: int) -> None:
        with self._turn:
            if number != self._jobs:
                return  # a later one is waiting, with newer examples
            self._failure = recipe, "Training failed; the terminal says why."
            self._remark = "" if kernels_are_cached() else " (slow this once: compiling for your processor)"
            self._report(0.0, stage)
            try:
                detector = Detector(job())
                self._report(1.0, "starting")
                detector.warm_up()
                self._player.detector, self._failure = detector, None
            except (StreamshapeError, OSError) as error:
                self._failure = recipe, str(error)
            finally:
                with self._state:
                    self._progress = replace(self._progress, running=number != self._jobs)

    def _report(self, done: float, stage: str) -> None:
        self._progress = Status(running=True, done=done, stage=stage + self._remark)
