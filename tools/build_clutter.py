"""Rebuild streamshape/learning/synthesis/clutter.webp, the sheet of object-free photos that training uses.

    apt-get download opencv-doc lomiri-wallpapers-16.04 python3-skimage
    for package in *.deb; do dpkg -x "$package" unpacked; done
    python tools/build_clutter.py unpacked

The credits are in streamshape/learning/synthesis/clutter.md.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from streamshape.learning.synthesis.clutter import SHEET, TILE_WH

PHOTOS = {
    "examples/data": "aero1.jpg aloeL.jpg blox.jpg board.jpg building.jpg butterfly.jpg fruits.jpg home.jpg "
    "left.jpg leuvenA.jpg starry_night.jpg stuff.jpg basketball1.png graf1.png rubberwhale1.png "
    "box_in_scene.png sudoku.png",
    "examples/text": "scenetext02.jpg scenetext03.jpg scenetext04.jpg scenetext05.jpg scenetext06.jpg",
    "backgrounds": "aitzgorri_* friends_* picosdeeuropa_* life_* Picture_1A_* Wine_* seeding_*",
    "skimage/data": "astronaut.png camera.png rocket.jpg",
}


def tile(path: Path) -> np.ndarray:
    photo = cv2.imread(str(path))
    width, height = TILE_WH
    zoom = max(width / photo.shape[1], height / photo.shape[0])
    photo = cv2.resize(photo, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    top, left = (photo.shape[0] - height) // 2, (photo.shape[1] - width) // 2
    return photo[top : top + height, left : left + width]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("unpacked", type=Path)
    root = parser.parse_args().unpacked
    paths = [min(root.rglob(f"{home}/{name}")) for home, names in PHOTOS.items() for name in names.split()]
    cv2.imwrite(str(SHEET), np.vstack([tile(path) for path in paths]), [cv2.IMWRITE_WEBP_QUALITY, 80])


if __name__ == "__main__":
    main()
