import numpy as np
import pytest
from scenes import taught_photo

from streamshape.errors import InputError
from streamshape.media.pictures import read_picture, write_picture
from streamshape.teach.lesson import Lesson


def test_restoring_overwrites_nothing_that_took_the_name_meanwhile(tmp_path):
    (photo, mask), lesson = taught_photo(), Lesson(tmp_path, "part")
    lesson.add_photo(photo, mask)
    lesson.remove("images/view.png")
    write_picture(tmp_path / "images/view.png", 255 - photo)
    (removed,) = lesson.removed()
    lesson.restore(removed.path)
    assert np.array_equal(read_picture(tmp_path / "images/view.png"), 255 - photo)
    assert np.array_equal(read_picture(tmp_path / "images/view-2.png"), photo)
    assert np.array_equal(read_picture(tmp_path / "masks/view-2.png")[..., 0] > 0, mask)
    for name in (removed.path, "..", ""):
        with pytest.raises(InputError, match="no longer"):
            lesson.restore(name)


def test_labels_that_cannot_be_read_are_named_until_they_are_mended(tmp_path):
    lesson = Lesson(tmp_path, "part")
    lesson.add_photo(*taught_photo())
    (tmp_path / "cut.json").write_text('{"shapes": [')
    assert "cut.json" in lesson.contents().problem
    (tmp_path / "cut.json").unlink()
    assert (lesson.contents().problem, len(lesson.contents().examples)) == ("", 1)
