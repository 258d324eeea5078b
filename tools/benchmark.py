"""Time the product on generated inputs: `python tools/benchmark.py [PART...]`.

Run it on Linux, with two idle cores and psutil installed. It exits 1 if a figure misses its bound.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import cv2

sys.path.append(str(Path(__file__).parent.parent / "tests"))  # for the generated scenes
import benchmark_detection
import benchmark_streaming
from benchmark_streaming import Bench

PARTS = benchmark_detection.PARTS | benchmark_streaming.PARTS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--soak-frames", type=int, default=3_000)
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    cv2.setNumThreads(1)
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), args.soak_frames)
        for name in args.parts or PARTS:
            for figure in PARTS[name](bench):
                within = figure.least <= figure.value <= figure.most
                missed |= not within
                print(f"{figure.name:50}{figure.value:10.2f}{'' if within else '  MISSED'}", flush=True)
    return missed


if __name__ == "__main__":
    sys.exit(main())
