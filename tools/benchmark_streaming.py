"""The parts of tools/benchmark.py that time the pipeline, on a part that circles over clutter."""

import json
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
import psutil
from scenes import moving_part, taught_photo

import streamshape
from streamshape.demo.scene import DemoScene
from streamshape.media.opening import read_frames

LOOP_FRAMES = 157  # one circle of the part
SOAK_SIZE = (320, 240)
SOAK_DEMO_FRAMES = 300  # in which mugs come, are followed and go
SOAK_SHIPPED_MODEL = "mug"
ROUNDS = 3
KILL_SECONDS = 4.0
WARM_UP_SHARE = 0.1  # of the soak


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    least: float = -np.inf
    most: float = np.inf


class Bench:
    def __init__(self, folder: Path, soak_frames: int) -> None:
        self.folder, self.soak_frames = folder, soak_frames
        self.cores = sorted(os.sched_getaffinity(0))[:2]
        self.model = folder / "bracket.shape"
        picture, mask = taught_photo()
        streamshape.train([picture], masks=[mask], label="bracket").save(self.model)

    def video(
        self,
        frames: int,
        size_wh: tuple[int, int] = (640, 480),
        fps: int = 30,
        loop: Iterable[np.ndarray] | None = None,
    ) -> Path:
        """At least so many frames of `loop`, or of the part going round, as a bare H.264 stream."""
        path = self.folder / f"{frames}-{size_wh[0]}-{fps}.h264"
        images = [
            cv2.resize(image, size_wh, interpolation=cv2.INTER_AREA)
            for image in loop or (image for image, _ in moving_part(LOOP_FRAMES))
        ]
        with av.open(str(path), "w") as container:
            stream = container.add_stream("libx264", fps, options={"preset": "veryfast"})
            stream.width, stream.height = size_wh
            for image in images:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
            container.mux(stream.encode())
        path.write_bytes(path.read_bytes() * -(-frames // len(images)))
        return path

    @contextmanager
    def run(self, *arguments: object, cores: int = 2) -> Iterator[Any]:
        """`streamshape run`, pinned with its workers, printing its messages."""
        command = [
            sys.executable,
            "-m",
            "streamshape",
            "run",
            *arguments,
            "--model",
            self.model,
            "--jsonl",
            "-",
        ]
        with subprocess.Popen(
            list(map(str, command)),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: os.sched_setaffinity(0, self.cores[:cores]),
        ) as process:
            yield process
        if process.returncode not in (0, 130):
            sys.exit(f"{' '.join(map(str, command))} exited {process.returncode}")


def seconds_an_item(items: Any) -> float:
    """From the first item to the last, so without the start and the end."""
    arrivals = [time.perf_counter() for _ in items]
    return (arrivals[-1] - arrivals[0]) / (len(arrivals) - 1)


def overhead(bench: Bench) -> Iterator[Figure]:
    """What `run` and `stream()` add to decoding and `Detector.track`, with everything on one core."""
    video = bench.video(4 * LOOP_FRAMES)
    os.sched_setaffinity(0, bench.cores[:1])
    rounds = []
    for _ in range(ROUNDS):
        detector = streamshape.Detector(streamshape.load(bench.model))
        bare = seconds_an_item(
            detector.track(image, time=n / 30) for n, image in enumerate(read_frames(video))
        )
        with bench.run(video, cores=1) as process:
            command = seconds_an_item(process.stdout)
        rounds.append((bare, command, seconds_an_item(streamshape.stream(video, bench.model))))
    os.sched_setaffinity(0, bench.cores)
    bare, command, stream = 1000 * np.min(rounds, axis=0)
    yield Figure("decoding and Detector.track, ms a frame", bare)
    yield Figure("run adds, ms a frame", command - bare, most=1.5)
    yield Figure("stream() adds, ms a frame", stream - bare, most=1.5)


def start(bench: Bench) -> Iterator[Figure]:
    """From the command to its first message with a warm cache, and from Ctrl-C to its end."""
    video, rounds = bench.video(4 * LOOP_FRAMES), []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        with bench.run(video) as process:
            process.stdout.readline()
            first = time.perf_counter()
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        rounds.append((first - began, time.perf_counter() - first))
    starting, stopping = np.min(rounds, axis=0)
    yield Figure("start to first message, s", starting, most=2)
    yield Figure("Ctrl-C to exit, s", stopping, most=2)


def scaling(bench: Bench) -> Iterator[Figure]:
    """Four files with the default number of workers, on two cores and on one."""
    videos, seconds = [bench.video(2 * LOOP_FRAMES)] * 4, {1: np.inf, 2: np.inf}
    for cores in [1, 2] * ROUNDS:
        with bench.run(*videos, cores=cores) as process:
            seconds[cores] = min(seconds[cores], seconds_an_item(process.stdout))
    yield Figure("four files on two cores, times the rate on one", seconds[1] / seconds[2], least=1.6)


def feeds(bench: Bench) -> Iterator[Figure]:
    """Eight cameras' worth of 640x480 at 15 frames a second. They start together, which is the worst case."""
    with bench.run(*[bench.video(LOOP_FRAMES, fps=15)] * 8, "--realtime") as process:
        arrivals = [(time.time_ns(), line) for line in process.stdout]
    delays = [(arrival - json.loads(line)["captured"]) / 1e6 for arrival, line in arrivals]
    yield Figure("eight live feeds, % dropped", 100 * (1 - len(delays) / (8 * LOOP_FRAMES)), most=1)
    yield Figure("decode to output at the 95th percentile, ms", float(np.percentile(delays, 95)), most=50)


def soak_footage() -> Iterator[np.ndarray]:
    """A taught part is only followed. A drawn model's mugs are also searched for, bent and segmented."""
    yield from (image for image, _ in moving_part(LOOP_FRAMES))
    yield from map(DemoScene().frame, range(SOAK_DEMO_FRAMES))


def soak(bench: Bench) -> Iterator[Figure]:
    """Two small files and two workers. One is killed again and again; the other shows any leak."""
    each = bench.soak_frames // 2
    expected: Counter[str] = Counter()
    faults = kills = 0
    samples = []  # ingest's and the spared worker's memory and descriptors
    labels: set[str] = set()
    videos = [bench.video(each, SOAK_SIZE, loop=soak_footage())] * 2
    with bench.run(*videos, "--model", SOAK_SHIPPED_MODEL, "--frames", each, "--workers", 2) as process:
        ingest, next_kill = psutil.Process(process.pid), 0.0
        while batch := [json.loads(line) for line in islice(process.stdout, 100)]:
            for message in batch:
                faults += message["frame"] != expected[message["source"]] or "error" in message
                expected[message["source"]] = message["frame"] + 1
                labels.update(outline["label"] for outline in message["outlines"])
            if time.monotonic() < next_kill or max(expected.values()) > each - 500:
                continue
            spared, *victims = sorted(ingest.children(), key=psutil.Process.create_time)
            # One that is still starting has no frame to lose.
            if victims and victims[0].net_connections("unix"):
                if expected.total() > WARM_UP_SHARE * bench.soak_frames:
                    samples.append([(p.memory_info().rss, p.num_fds()) for p in (ingest, spared)])
                victims[0].kill()
                kills, next_kill = kills + 1, time.monotonic() + KILL_SECONDS
    yield Figure("soak: frames", expected.total(), least=2 * each)
    yield Figure("models that outlined something", len(labels), least=2)
    yield Figure("workers killed", kills, least=1)
    yield Figure("frames lost, repeated or given up", faults, most=0)
    early, *_, late = (np.median(part, axis=0) for part in np.array_split(samples, min(len(samples), 5)))
    for who, growth in zip(("ingest", "worker"), 100 * (late / early - 1), strict=True):
        yield Figure(f"{who}'s memory, % growth", growth[0], most=5)
        yield Figure(f"{who}'s descriptors, % growth", growth[1], most=5)
    yield Figure("a worker's memory at most, MB", np.max(samples, axis=0)[1, 0] / 1e6, most=300)


PARTS = {part.__name__: part for part in (overhead, start, scaling, feeds, soak)}
