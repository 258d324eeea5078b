import av
import numpy as np
import pytest

from streamshape.media.frames import as_bgr
from streamshape.media.levels import Levels
from streamshape.media.opening import read_frames
from streamshape.media.pictures import write_picture


def thermal(hottest):
    """A ground of 29,500, a part that is 200 warmer, and a corner at `hottest`."""
    frame = np.full((48, 64), 29500, np.uint16)
    frame[20:40, 20:40], frame[:8, :8] = 29700, hottest
    return frame


def steps(images):
    return np.array([int(image[30, 30, 0]) - int(image[45, 60, 0]) for image in images])


def test_one_frame_is_stretched_over_its_own_range_without_stuck_pixels():
    frame = thermal(29500)
    frame[44, 3], frame[3, 44] = 65535, 0
    assert steps([as_bgr(frame)]) == 200


@pytest.mark.parametrize("form", ["arrays", "folder", "video"])
def test_the_gain_does_not_jump_when_something_hot_comes_in(tmp_path, form):
    frames, source = [thermal(29500)] * 2 + [thermal(31500)] * 6, tmp_path
    if form == "folder":
        for number, frame in enumerate(frames):
            write_picture(tmp_path / f"{number}.png", frame)
    elif form == "video":
        with av.open(source := str(tmp_path / "thermal.mkv"), "w") as video:
            stream = video.add_stream("ffv1", 30, width=64, height=48, pix_fmt="gray16le")
            for frame in [*(av.VideoFrame.from_ndarray(frame, format="gray16le") for frame in frames), None]:
                video.mux(stream.encode(frame))
    seen = steps(read_frames(iter(frames) if form == "arrays" else source))
    assert seen[0] == 200 and seen[-1] < 130 and (seen[1:] / seen[:-1]).min() > 0.88


def test_another_scene_is_windowed_afresh():
    levels = Levels()
    assert steps(
        as_bgr(thermal(29500) + np.uint16(offset), levels=levels) for offset in (0, 3000)
    ).tolist() == [200, 200]
