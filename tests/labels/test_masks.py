import cv2
import numpy as np
import PIL.Image
import pytest
from scenes import overlap, taught_photo

from streamshape.errors import InputError
from streamshape.labels.masks import read_mask, split_instances
from streamshape.learning.examples.folders import read_training_set
from streamshape.media.pictures import write_picture

PHOTO, MASK = taught_photo()
ONES = MASK.astype(np.uint8)
SOFT = cv2.GaussianBlur(ONES * 255, (0, 0), 0.8)
VOID_BAND = np.where(MASK, 15, cv2.dilate(ONES, np.ones((7, 7))) * 255).astype(np.uint8)


def paletted(codes, colours, **info):
    picture = PIL.Image.fromarray(codes)
    picture.putpalette([value for index in range(256) for value in colours.get(index, (0, 0, 0))])
    picture.info.update(info)
    return picture


KINDS = {
    "bits.png": MASK,
    "zero-one.png": ONES,
    "zero-255.png": ONES * 255,
    "sixteen-bit.png": ONES.astype(np.uint16) * 65535,
    "sixteen-bit-one.png": ONES.astype(np.uint16),
    "float.tif": ONES.astype(np.float32),
    "inverted.png": 255 - ONES * 255,
    "soft.png": SOFT,
    "soft.gif": SOFT,
    "lossy.jpg": ONES * 255,
    "rgb-one.png": np.dstack([ONES] * 3),
    "dark-blue.png": np.dstack([ONES * 0, ONES * 0, ONES * 128]),
    "red-on-white.png": np.dstack([ONES * 0 + 255, 255 - ONES * 255, 255 - ONES * 255]),
    "alpha.png": np.dstack([PHOTO, ONES * 255]),
    "faint-alpha.png": np.dstack([PHOTO * 0, ONES * 100]),
    "opaque-alpha.png": np.dstack([ONES * 255] * 3 + [ONES * 0 + 255]),
    "palette.png": paletted(ONES, {1: (128, 0, 0)}),
    "palette-unset.png": paletted(ONES, {}),
    "palette-reversed.png": paletted(1 - ONES, {0: (255, 255, 255)}),
    "palette-clear.png": paletted(ONES, {0: (255, 255, 255)}, transparency=0),
    "palette-on-colour.png": paletted(ONES, {0: (250, 250, 200), 1: (0, 0, 128)}),
    "pascal.png": paletted(VOID_BAND, {15: (192, 128, 128), 255: (224, 224, 192)}),
}


def save(path, picture):
    path.parent.mkdir(exist_ok=True)
    (PIL.Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(path)
    return path


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_mask_reads_the_same(tmp_path, name):
    assert overlap(read_mask(save(tmp_path / name, KINDS[name])), MASK) > 0.995


@pytest.mark.parametrize(
    ("encode", "listed", "label"),
    [
        (lambda codes: codes, r"1 \(1\), 2 \(1\)", "2"),
        (lambda codes: paletted(codes, {1: (128, 0, 0), 2: (0, 128, 0)}), r"1 \(1\), 2 \(1\)", "2"),
        (lambda codes: np.uint8([(0, 0, 0), (0, 0, 255), (255, 0, 0)])[codes], "0000ff.*ff0000", "ff0000"),
    ],
)
def test_several_classes_are_listed_and_picked(tmp_path, encode, listed, label):
    codes = ONES * 2
    codes[5:40, 5:40] = 1
    write_picture(tmp_path / "images/a.png", PHOTO)
    save(tmp_path / "masks/a_mask.png", encode(codes))
    with pytest.raises(InputError, match=f"--label: {listed}"):
        read_training_set(tmp_path)
    assert np.array_equal(read_training_set(tmp_path, label=label).examples[0].mask, MASK)


def test_an_occluded_object_stays_whole_and_a_far_speck_goes():
    cut = MASK.copy()
    cut[:, 150:160] = False
    specked = cut.copy()
    specked[2:5, 2:5] = True
    (instance,) = split_instances(specked)
    assert np.array_equal(instance, cut)
