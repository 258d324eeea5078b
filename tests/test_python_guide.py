import shutil

from guides import Guide
from scenes import moving_part

from streamshape.media.pictures import write_picture


def test_the_guide_runs(bracket_file, tmp_path):
    shutil.copy(bracket_file, tmp_path)
    write_picture(tmp_path / "belt.png", next(moving_part(1))[0])
    guide = Guide("python.md", tmp_path)
    printed = guide.run("detector.detect")
    assert printed.startswith("bracket") and "edge pixels are the object's" in printed
    guide.assert_all_tried()
