import gc
import os
import struct
import warnings
from itertools import pairwise

import av
import cv2
import numpy as np
import PIL.Image
import pytest
from pipelines import write_video

from streamshape.errors import InputError, MissingFileError
from streamshape.media.footage import Timeline
from streamshape.media.opening import check_source, open_source, read_frames
from streamshape.media.sources import Reading, parse_source, parse_sources


def read(source, **reading):
    """The images, their times, and the error that came after them."""
    frames, error = [], None
    try:
        for frame in open_source(parse_source(source), Reading(**reading)).frames:
            frames.append(frame)
    except InputError as raised:
        error = str(raised)
    times = [time for _, time in frames]
    assert all(earlier < later for earlier, later in pairwise(times))
    return [image for image, _ in frames], times, error


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("plain.mp4", "libx264", "yuv420p"),
        ("ten-bit.mov", "libx265", "yuv420p10le"),
        ("motion.avi", "mjpeg", "yuvj420p"),
        ("no-timestamps.h264", "libx264", "yuv420p"),
        ("é.ts" if os.name == "nt" else "a:b é.ts", "libx264", "yuv420p"),
    ],
)
def test_every_frame_comes_in_its_own_colours(tmp_path, images, name, codec, pixels):
    frames, times, error = read(write_video(tmp_path / name, images[:8], codec, pixels))
    assert (len(frames), error) == (8, None)
    assert times == pytest.approx(np.arange(8) / 30, abs=0.002)
    assert cv2.absdiff(frames[7], images[7]).mean() < 6


def test_a_title_that_is_not_utf8_is_no_obstacle(tmp_path, images):
    write_video(path := tmp_path / "old.avi", images[:3], "mjpeg", "yuvj420p")
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", "Café".encode("latin-1")))
    found, _, error = read(path)
    assert (len(found), error) == (3, None)


def test_grey_and_odd_sized(tmp_path, images):
    odd = [np.ascontiguousarray(image[:-1, :-3]) for image in images[:3]]
    frames, _, error = read(write_video(tmp_path / "grey.mkv", odd, "ffv1", "gray"))
    assert error is None and frames[0].shape == (239, 317, 3) and frames[0].flags.c_contiguous
    assert cv2.absdiff(frames[2][..., 0], cv2.cvtColor(odd[2], cv2.COLOR_BGR2GRAY)).mean() < 2


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_a_phone_video_is_shown_as_its_display_matrix_says(tmp_path, images, degrees, mirrored):
    sign = -1 if mirrored else 1
    stored = [np.ascontiguousarray(np.rot90(image[:, ::sign], -degrees // 90)) for image in images[:2]]
    path = write_video(tmp_path / "phone.mp4", stored)
    # The track header's matrix, which older PyAV can read but not write.
    content = bytearray(path.read_bytes())
    cos, sin = (round(65536 * part(np.radians(degrees))) for part in (np.cos, np.sin))
    struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, sign * cos, -sin, 0, sign * sin, cos)
    path.write_bytes(content)
    frames, _, _ = read(path)
    assert len(frames) == 2 and cv2.absdiff(frames[1], images[1]).mean() < 6


def write_planes(path, planes, matrix, colour_range):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", 30)
        encoder = stream.codec_context
        (encoder.height, encoder.width), encoder.pix_fmt = planes.shape[1:], "yuv444p"
        frame = av.VideoFrame.from_ndarray(planes.round().astype(np.uint8), "yuv444p")
        frame.colorspace, frame.color_range = encoder.colorspace, encoder.color_range = matrix, colour_range
        container.mux([*stream.encode(frame), *stream.encode()])
    return path


@pytest.mark.parametrize(("colour_range", "black", "luma", "chroma"), [(1, 16, 219, 224), (2, 0, 255, 255)])
def test_ycgco_comes_in_its_own_colours(tmp_path, images, colour_range, black, luma, chroma):
    blue, green, red = images[0].transpose(2, 0, 1) / 255
    y, cg, co = green / 2 + (red + blue) / 4, green / 2 - (red + blue) / 4, (red - blue) / 2
    planes = np.array([black + luma * y, 128 + chroma * cg, 128 + chroma * co])
    (frame,), _, error = read(write_planes(tmp_path / "ycgco.mkv", planes, 8, colour_range))
    assert error is None and cv2.absdiff(frame, images[0]).max() <= 3


def test_a_colour_matrix_that_cannot_be_converted_is_named(tmp_path):
    assert "ICtCp" in read(write_planes(tmp_path / "hdr.mkv", np.ones((3, 48, 64)), 14, 1))[2]


def test_uneven_timing_is_kept(tmp_path, images):
    _, times, error = read(write_video(tmp_path / "uneven.mp4", images[:4], stamps=[0, 1, 7, 60]))
    assert error is None and times == pytest.approx([0, 1 / 30, 7 / 30, 2], abs=1e-5)


def test_size_and_timestamps_change_in_the_middle(tmp_path, images):
    halves = [images[:10], [cv2.resize(image, (160, 120)) for image in images[10:20]]]
    parts = [write_video(tmp_path / f"{number}.ts", half).read_bytes() for number, half in enumerate(halves)]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    frames, _, error = read(tmp_path / "joined.ts")
    assert error is None and [frame.shape[1] for frame in frames] == [320] * 10 + [160] * 10


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv"])
def test_a_cut_file_gives_what_it_has_and_says_so(tmp_path, images, name):
    path = write_video(tmp_path / name, images[:90], movflags="faststart")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames, _, error = read(path)
    assert 20 < len(frames) < 60 and name in error and "cut short" in error


def test_damage_in_the_middle_is_passed_and_named(tmp_path, images):
    path = write_video(tmp_path / "damaged.mp4", images[:90])
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 2000] = bytes(2000)
    path.write_bytes(content)
    frames, times, error = read(path)
    assert len(frames) > 75 and times[-1] > 2.9 and "damaged:" in error


FORMATS = [
    ("motion.avi", "mjpeg", "yuvj420p"),
    ("old.avi", "mpeg4", "yuv420p"),
    ("broadcast.ts", "mpeg2video", "yuv420p"),
    ("recorder.ts", "libx264", "yuv420p"),
    ("camcorder.m2ts", "libx264", "yuv420p"),
    ("motion.mkv", "mjpeg", "yuvj420p"),
]


@pytest.mark.parametrize(("name", "codec", "pixels"), FORMATS)
@pytest.mark.parametrize("harm", ["cut", "zeroed", "holed"])
def test_no_frame_is_lost_in_silence(tmp_path, images, name, codec, pixels, harm):
    path = write_video(tmp_path / name, images[:90], codec, pixels)
    content = path.read_bytes()
    start, length = len(content) // 2 | 1, len(content) // 10
    rest = {
        "cut": b"",
        "zeroed": bytes(length) + content[start + length :],
        "holed": content[start + length :],
    }
    path.write_bytes(content[:start] + rest[harm])
    frames, _, error = read(path)
    assert 20 < len(frames) < 90 and name in error
    assert ("cut short" if harm == "cut" else "damaged") in error


@pytest.mark.parametrize(("name", "codec", "pixels"), [*FORMATS, ("overlay.webm", "libvpx", "yuva420p")])
def test_a_camera_that_skipped_frames_has_damaged_nothing(tmp_path, images, name, codec, pixels):
    stamps = [0, 1, 2, 9, 10, 40, 41, 42]
    frames, _, error = read(write_video(tmp_path / name, images[:8], codec, pixels, stamps=stamps))
    assert (len(frames), error) == (8, None)


def test_checking_a_file_leaves_it_closed(clip):
    process = pytest.importorskip("psutil").Process()
    count = getattr(process, "num_fds", None) or process.num_handles
    gc.disable()
    try:
        before = count()
        for _ in range(5):
            check_source(parse_source(clip), Reading())
        assert count() == before
    finally:
        gc.enable()


def test_reading_pictures_leaves_the_hosts_warnings_alone(tmp_path, images, monkeypatch):
    """Filters belong to the process, so threads that set and restore them undo each other."""
    cv2.imwrite(str(tmp_path / "1.png"), images[0])
    filters, seen, real = list(warnings.filters), [], PIL.Image.open
    monkeypatch.setattr(
        PIL.Image, "open", lambda *a, **k: seen.append(list(warnings.filters)) or real(*a, **k)
    )
    assert len(read(tmp_path)[0]) == 1 and seen == [filters]


@pytest.mark.parametrize(
    "pipeline", ["nvarguscamerasrc ! video/x-raw, width=1280 ! appsink", "rtspsrc user-pw=Sekret ! appsink"]
)
def test_a_gstreamer_pipeline_is_told_how_to_get_in(pipeline):
    with pytest.raises(InputError, match=r"GStreamer.*--live") as raised:
        parse_source(pipeline)
    assert "Sekret" not in str(raised.value)


def test_a_folder_is_read_in_natural_order_past_a_bad_picture(tmp_path, images):
    for number in (1, 2, 10):
        cv2.imwrite(str(tmp_path / f"{number}.png"), images[number])
    (tmp_path / "3.png").write_bytes(b"no picture")
    (tmp_path / "Thumbs.db").touch()
    frames, times, error = read(tmp_path, fps=10)
    assert np.array_equal(frames, [images[1], images[2], images[10]]) and times == [0, 0.1, 0.3]
    assert "1 of 4" in error and "3.png" in error


@pytest.mark.parametrize(("name", "content"), [("empty.mp4", b""), ("notes.txt", b"notes\n" * 999)])
def test_a_file_that_is_no_video_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        next(read_frames(tmp_path / name))


def test_missing_and_empty_sources(tmp_path):
    with pytest.raises(MissingFileError, match=r"absent\.mp4"):
        parse_source(tmp_path / "absent.mp4")
    with pytest.raises(InputError, match="no pictures"):
        next(read_frames(tmp_path))


def test_an_oversize_video_is_refused_from_its_header(tmp_path):
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W10000 H10000 F30:1 C420\nFRAME\n")
    with pytest.raises(InputError, match="10000x10000 is past the limit"):
        next(read_frames(tmp_path / "huge.y4m"))


def test_time_increases_whatever_the_timestamps():
    random = np.random.default_rng(0)
    timeline = Timeline(30)
    stamps = random.choice([None, 0.0, 1e-7, 5.0, 5.0000004, -3.0, 1e6], 2000)
    times = [timeline.place(stamp) for stamp in stamps]
    assert times[0] == 0 and all(earlier < later for earlier, later in pairwise(times))


def test_names_are_distinct_and_a_real_path_is_never_split(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "speed=2.mp4").touch()
    sources = parse_sources(["speed=2.mp4", "speed=2.mp4", "belt=speed=2.mp4", "0"])
    assert [source.name for source in sources] == ["speed=2.mp4", "speed=2.mp4 #2", "belt", "camera 0"]
