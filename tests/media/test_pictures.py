import numpy as np
import PIL.Image
import pytest
from scenes import backdrop

from streamshape.errors import InputError, MissingFileError
from streamshape.media.pictures import list_pictures, read_picture, write_picture

PICTURE = backdrop((64, 48))


@pytest.mark.parametrize("name", ["a.png", "é 馬.PNG", "a.bmp", "a.tif", "a.ppm"])
def test_lossless_round_trip(tmp_path, name):
    write_picture(tmp_path / name, PICTURE)
    assert np.array_equal(read_picture(tmp_path / name), PICTURE)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_phone_photo_comes_upright(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(np.rot90(PICTURE[..., ::-1])).save(
        tmp_path / "a.jpg", exif=exif, quality=98, subsampling=0
    )
    assert np.abs(read_picture(tmp_path / "a.jpg").astype(int) - PICTURE).mean() < 2


@pytest.mark.parametrize(
    ("picture", "name", "bgr"),
    [
        (PIL.Image.new("RGBA", (8, 8), (9, 9, 9, 0)), "clear.png", (255, 255, 255)),
        (PIL.Image.new("LA", (8, 8), (0, 128)), "half.png", (127, 127, 127)),
        (PIL.Image.new("I;16", (8, 8), 0xC000), "deep.png", (192, 192, 192)),
        (PIL.Image.new("F", (8, 8), 0.2), "float.tif", (51, 51, 51)),
        (PIL.Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "print.jpg", (0, 0, 255)),
        (PIL.Image.new("1", (8, 8), 1), "bits.png", (255, 255, 255)),
    ],
)
def test_every_mode_gives_bgr(tmp_path, picture, name, bgr):
    picture.save(tmp_path / name)
    assert read_picture(tmp_path / name)[4, 4] == pytest.approx(bgr, abs=1)


def test_bad_files_are_named_with_the_cause(tmp_path):
    write_picture(tmp_path / "whole.jpg", backdrop())
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:5000])
    (tmp_path / "text.png").write_text("no picture")
    PIL.Image.new("1", (9000, 9000)).save(tmp_path / "huge.png")
    for name, cause in ("cut.jpg", "cut off"), ("text.png", "not a picture"), ("huge.png", "limit"):
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            read_picture(tmp_path / name)
    with pytest.raises(MissingFileError, match="absent"):
        read_picture(tmp_path / "absent.png")
    with pytest.raises(InputError, match=r"\.png or \.jpg"):
        write_picture(tmp_path / "a.doc", PICTURE)


def test_listing_is_natural_and_skips_strays(tmp_path):
    for name in "f10.png", "F2.JPG", "f1.png", "Thumbs.db", "._f1.png", "notes.txt":
        (tmp_path / name).touch()
    (tmp_path / "folder.png").mkdir()
    assert [path.name for path in list_pictures(tmp_path)] == ["f1.png", "F2.JPG", "f10.png"]
