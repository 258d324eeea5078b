"""The parts of tools/benchmark.py that time searching, drawing and training."""

import http.client
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import cv2
import meshes
import numpy as np
from benchmark_streaming import LOOP_FRAMES, ROUNDS, Bench, Figure, seconds_an_item
from mesh_photos import CAMERA, photo, pose_of
from parts import filmed, scene_with, stool
from scenes import BRACKET, backdrop, moving_part, paint, placed, taught_photo

import streamshape
from streamshape import Detector
from streamshape.demo.scene import DemoScene
from streamshape.geometry.polygons import fill_rings
from streamshape.learning.synthesis.clutter import clutter_photos
from streamshape.media.pictures import write_picture
from streamshape.vision.candidate import Target
from streamshape.vision.features.edge_pixels import in_frame
from streamshape.vision.features.edges import edge_map
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.options import SearchOptions
from streamshape.vision.proposal.cascade import survivors
from streamshape.vision.proposal.gate import run_early_phases
from streamshape.vision.proposal.sizes import octave_of
from streamshape.vision.proposal.votes import cast_all_votes
from streamshape.vision.refinement.refine import refine
from streamshape.vision.reporting import report
from streamshape.vision.suppression import resolve_rivals
from streamshape.vision.template_search import propose, register_ambiguous
from streamshape.vision.vote_search import align_votes

DRAWINGS = Path(__file__).parent.parent / "models/drawings"
WEB_PORT = 18643
SIZE_BOUNDS = {(640, 480): 2, (1920, 1080): 8, (3840, 2160): 30}  # times the cost of 320x240


def milliseconds(make: Callable[[], Callable], frames: Sequence[np.ndarray]) -> np.ndarray:
    """Each frame's best time over the rounds. `make` gives a fresh function for each round."""

    def timed(call: Callable, frame: np.ndarray) -> float:
        began = time.perf_counter()
        call(frame)
        return 1000 * (time.perf_counter() - began)

    return np.min(
        [[timed(call, frame) for frame in frames] for call in (make() for _ in range(ROUNDS + 1))], axis=0
    )


def searching(models: object, frames: Sequence[np.ndarray], **options: object) -> float:
    return float(milliseconds(lambda: Detector(models, **options).detect, frames).mean())


def tracking(models: object, frames: Sequence[np.ndarray]) -> float:
    return float(milliseconds(lambda: Detector(models).track, frames)[1:].mean())


def ordinary_truth(size_wh: tuple[int, int] = (640, 480)) -> list[np.ndarray]:
    return placed(BRACKET, size_wh[0] / 2, size_wh[1] / 2, 8, size_wh[1] / 400)


def ordinary_frames(size_wh: tuple[int, int] = (640, 480), count: int = 16) -> list[np.ndarray]:
    """The part on real photos. They are training's clutter, mirrored, so they serve for timing only."""
    truth = ordinary_truth(size_wh)
    return [
        paint(cv2.resize(photo[:, ::-1], size_wh, interpolation=cv2.INTER_CUBIC), truth)
        for photo in clutter_photos()[::2][:count]
    ]


def stages(bench: Bench) -> Iterator[Figure]:
    """Where a 640x480 frame's time goes, each stage on its own."""
    model, frames = streamshape.load(bench.model), ordinary_frames()
    rows = [_stage_times(model, frame) for frame in frames]
    for name in rows[0]:
        yield Figure(f"{name}, ms", float(np.mean([row[name] for row in rows])))
    yield Figure("Detector.detect, ms", searching(model, frames))
    yield Figure("Detector.track, ms", tracking(model, [frame for frame, _ in moving_part(60)]))
    demo = list(map(DemoScene().frame, range(60)))
    yield Figure("Detector.detect with five drawings, ms", searching(streamshape.load("mug"), demo[::4]))
    yield Figure("Detector.track with five drawings, ms", tracking(streamshape.load("mug"), demo))


def _stage_times(model: streamshape.Model, frame: np.ndarray) -> dict[str, float]:
    best: dict[str, float] = {}

    def timed(name: str, call: Callable, *arguments: object) -> object:
        began = time.perf_counter()
        result = call(*arguments)
        best[name] = min(best.get(name, np.inf), 1000 * (time.perf_counter() - began))
        return result

    for _ in range(ROUNDS):
        pyramid = Pyramid(frame, timed("edge map", edge_map, frame))
        target = Target(0, model, SearchOptions(), pyramid)
        ambiguity = timed("probes and early phases", run_early_phases, model, pyramid, None)
        tallies = timed("votes", cast_all_votes, model.voting, pyramid, ambiguity.pixels)
        aligned = timed("alignment", align_votes, target, tallies, ambiguity)
        clear = list(filter(target.is_confirmed, aligned))
        regions, _ = timed("regions", propose, target, ambiguity, clear, False)
        registered, _ = timed("registration", register_ambiguous, target, [], clear, regions)
        candidates = [*filter(target.stands, aligned), *registered]
        winners = timed("non-maximum suppression", resolve_rivals, [model], candidates, 0.0)
        found = timed("refinement", refine, [model], pyramid, winners)
        timed("reporting", list, (report(model, *pair, None, pyramid.size_wh) for pair in found))
    return best


def sizes(bench: Bench) -> Iterator[Figure]:
    model = streamshape.load(bench.model)
    base = searching(model, ordinary_frames((320, 240), 6))
    for (width, height), most in SIZE_BOUNDS.items():
        cost = searching(model, ordinary_frames((width, height), 6)) / base
        yield Figure(f"{width}x{height}, times the cost of 320x240", cost, most=most)
    frames = ordinary_frames()
    share = searching(model, frames, region=(160, 120, 480, 360)) / searching(model, frames)
    yield Figure("--region of a quarter, share of the cost", share, most=1)


def scenes(bench: Bench) -> Iterator[Figure]:
    random = np.random.default_rng(0)
    noise = random.integers(0, 256, (6, 480, 640, 3), np.uint8)
    kinds = {
        "empty scene": [backdrop(shapes=0)],
        "dense texture": [backdrop(seed=seed, shapes=1500) for seed in range(6)],
        "noise": [*noise, *(cv2.resize(frame[::4, ::4], (640, 480)) for frame in noise)],
    }
    for name in bench.model, "mug":
        model = streamshape.load(name)
        ordinary = searching(model, ordinary_frames())
        for kind, frames in kinds.items():
            worst = milliseconds(lambda model=model: Detector(model).detect, frames).max()
            yield Figure(f"{model.label}: {kind} at worst, times a search", worst / ordinary, most=3)


def crowds(bench: Bench) -> Iterator[Figure]:
    model, frames = streamshape.load(bench.model), ordinary_frames()
    # Nine other parts: the bracket with its corners moved at random.
    others = [
        [BRACKET[0] + np.random.default_rng(seed).uniform(-22, 22, BRACKET[0].shape)] for seed in range(9)
    ]
    models = [
        model,
        *(
            streamshape.train([p], masks=[m], label=str(n))
            for n, (p, m) in enumerate(map(taught_photo, others))
        ),
    ]
    yield Figure(
        "10 models, times the search with one", searching(models, frames) / searching(model, frames), most=4
    )
    video = [frame for frame, _ in moving_part(30)]
    yield Figure(
        "10 models, times the tracking with one", tracking(models, video) / tracking(model, video), most=4
    )
    places = [(90 + 150 * (n % 4), 90 + 150 * (n // 4)) for n in range(10)]
    one, ten = (
        [scene_with(*(placed(BRACKET, x + t, y, 0, 0.8) for x, y in places[:count])) for t in range(13)]
        for count in (1, 10)
    )
    yield Figure("objects found of 10", len(Detector(model).detect(ten[0])), least=10)
    yield Figure(
        "10 objects, times the search for one", searching(model, ten) / searching(model, one), most=4
    )
    yield Figure("10 objects, times the tracking of one", tracking(model, ten) / tracking(model, one), most=4)


def views(bench: Bench) -> Iterator[Figure]:
    frames, costs = [scene_with(placed(stool(20), 320, 240, 0, 1.5), seed=seed) for seed in range(6)], []
    for step in (360, 15):
        pictures, masks = zip(
            *(taught_photo(stool(azimuth)) for azimuth in range(20, 380, step)), strict=True
        )
        costs.append(searching(streamshape.train(list(pictures), masks=list(masks)), frames))
    yield Figure("24 views, times the search with one", costs[1] / costs[0], most=8)


def gating(bench: Bench) -> Iterator[Figure]:
    """What each early phase keeps, and what a search costs when verdicts are ignored."""
    model, frames = streamshape.load(bench.model), ordinary_frames()
    on_object = cv2.dilate(fill_rings(ordinary_truth(), (640, 480)).astype(np.uint8), np.ones((7, 7))) > 0
    octave = octave_of(np.sqrt(on_object.sum()))
    counts = np.zeros((len(model.early_phases) + 1, 2))
    for pyramid in map(Pyramid, frames):
        left = survivors(model.early_phases, pyramid.grids(octave), pyramid.edge_pixels(octave))
        for row, pixels in zip(counts, left, strict=True):
            columns, rows = in_frame(pixels, octave).astype(int).T
            row += np.bincount(on_object[rows, columns], minlength=2)
    for number, (clutter, own) in enumerate(counts[1:] / counts[0], 1):
        yield Figure(f"share of the object's edge pixels after phase {number}", own, least=0.7)
        yield Figure(f"share of clutter's after phase {number}", clutter, most=0.6 / number)
    cost = searching(ungated(model), frames) / searching(model, frames)
    yield Figure("every verdict ignored, times a gated search", cost, least=3)


def ungated(model: streamshape.Model) -> streamshape.Model:
    """Every edge pixel outlasts the phases, nearly every peak is aligned, and every region registered."""
    voting, templates = model.voting, model.templates
    return replace(
        model,
        early_phases=[replace(phase, cut=0.0) for phase in model.early_phases],
        voting=voting and replace(voting, least_votes=0.1, clear_votes=0.1),
        templates=templates and replace(templates, least_response=0.0),
    )


def still(bench: Bench) -> Iterator[Figure]:
    random, wall = np.random.default_rng(0), ordinary_frames(count=1)[0]
    frames = [filmed(wall, random, noise=1) for _ in range(40)]
    yield Figure("a scene in which nothing changes: ms a frame", tracking(bench.model, frames))


def solids(bench: Bench) -> Iterator[Figure]:
    mesh, began = meshes.bracket(), time.perf_counter()
    mesh.export(bench.folder / "bracket.stl")
    model = streamshape.train(bench.folder / "bracket.stl", up="z")
    yield Figure("training from a mesh: s", time.perf_counter() - began, most=120)
    frames = [photo(mesh, *pose_of(mesh, 4 * n, centre=(0.002 * n, 0, 0.42)))[0] for n in range(30)]
    yield Figure("searching for a solid: ms", searching(model, frames[::5], camera=CAMERA))
    times = milliseconds(lambda: Detector(model, camera=CAMERA).track, frames)[1:]
    yield Figure("following a solid: ms, the median", float(np.median(times)), most=3)
    yield Figure("the same, with the searches for others: ms, the mean", float(times.mean()))


def viewers(bench: Bench) -> Iterator[Figure]:
    frames = ordinary_frames()
    outlines = Detector(streamshape.load(bench.model)).detect(frames[0])
    drawing = milliseconds(lambda: lambda frame: streamshape.draw(frame, outlines, caption="30 fps"), frames)
    yield Figure("drawing the overlay, ms", drawing.mean(), most=2)
    video = bench.video(4 * LOOP_FRAMES)
    options = {"": [], "--save": ["--save", bench.folder / "saved.mp4"], "--web": ["--web", WEB_PORT]}
    seconds = dict.fromkeys(options, np.inf)
    for name in [*options] * ROUNDS:
        with bench.run(video, *options[name]) as process:
            process.stdout.readline()
            if name == "--web":
                threading.Thread(target=_watch_the_page, daemon=True).start()
            seconds[name] = min(seconds[name], seconds_an_item(process.stdout))
    for name in "--save", "--web":
        yield Figure(f"run {name} on two cores, times a plain run", seconds[name] / seconds[""])


def _watch_the_page() -> None:
    """Fetch frames as a browser does, until the run ends."""
    connection = http.client.HTTPConnection("127.0.0.1", WEB_PORT, timeout=5)
    with suppress(OSError, http.client.HTTPException):
        while True:
            connection.request("GET", "/view")
            connection.getresponse().read()
            time.sleep(1 / 30)


def training(bench: Bench) -> Iterator[Figure]:
    def trained(folder: Path) -> tuple[float, float]:
        began = time.perf_counter()
        command = [sys.executable, "-m", "streamshape", "train", folder, "-o", bench.folder / "trained.shape"]
        _, status, usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
        if status:
            sys.exit(f"training from {folder} failed")
        return time.perf_counter() - began, usage.ru_maxrss / 1e3

    yield Figure("training from 5 drawings, s", trained(DRAWINGS / "chair")[0], most=15)
    figures = []
    for count in 24, 240:
        for number in range(count):
            truth = placed(stool(360 * number / count), 320, 240, 0, 1.5)
            write_picture(bench.folder / f"{count}/images/{number}.jpg", scene_with(truth, seed=number))
            write_picture(
                bench.folder / f"{count}/masks/{number}.png",
                paint(backdrop(shapes=0) * 0, truth, (255,) * 3)[..., 0] // 128 * 255,
            )
        figures.append(trained(bench.folder / str(count)))
    yield Figure("training from 240 photos, s", figures[1][0])
    yield Figure("that, times 24 photos", figures[1][0] / figures[0][0], most=10)
    yield Figure("its memory, MB", figures[1][1], most=2000)


def first_start(bench: Bench) -> Iterator[Figure]:
    command = [sys.executable, "-m", "streamshape", "run", bench.video(1), "--model", "mug", "--frames", "1"]
    began = time.perf_counter()
    subprocess.run(
        command,
        env={**os.environ, "NUMBA_CACHE_DIR": str(bench.folder / "kernels")},
        check=True,
        capture_output=True,
    )
    yield Figure("start to first outline with nothing compiled, s", time.perf_counter() - began, most=60)


PARTS = {
    part.__name__: part
    for part in (stages, sizes, scenes, crowds, views, gating, still, solids, viewers, training, first_start)
}
