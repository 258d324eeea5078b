import signal

import pytest
from scenes import taught_photo

import streamshape

pytest_plugins = ["screens"]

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
