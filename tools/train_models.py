"""Rebuild the shipped models from their drawings, or train any folders: each gives NAME.shape."""

import argparse
import os
import sys
from pathlib import Path

from streamshape.cli.main import main as streamshape

MODELS = Path(__file__).resolve().parent.parent / "models"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="Further options, given after the folders, go to `streamshape train`.",
        allow_abbrev=False,
    )
    parser.add_argument("folders", nargs="*", type=Path, help="default: every folder in models/drawings")
    parser.add_argument("-o", "--output", type=Path, default=MODELS, help="default: models/")
    args, options = parser.parse_known_args()
    output = args.output.resolve()
    if not args.folders:
        os.chdir(MODELS)  # a model keeps its examples' paths, which must be the same in every clone
    for folder in args.folders or sorted(path for path in Path("drawings").iterdir() if path.is_dir()):
        model = output / f"{folder.resolve().name}.shape"
        if status := streamshape(["train", str(folder), "-o", str(model), *options]):
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
