import signal

import pytest
from pipelines import SMALL, write_video
from scenes import moving_part, taught_photo

import streamshape

pytest_plugins = ["desktop", "screens"]

# A shell's background job ignores Ctrl-C, and so would every program that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def bracket_model():
    picture, mask = taught_photo()
    return streamshape.train([picture], masks=[mask], label="bracket")


@pytest.fixture(scope="session")
def bracket_file(bracket_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "bracket.shape"
    bracket_model.save(path)
    return path


@pytest.fixture(scope="session")
def images():
    return [image for image, _ in moving_part(157, SMALL)]  # one whole circle


@pytest.fixture(scope="session")
def clip(images, tmp_path_factory):
    """60 frames."""
    return write_video(tmp_path_factory.mktemp("videos") / "clip.mp4", images[:60])
