import pytest
from pipelines import Command, write_video

import streamshape
from streamshape.media.opening import open_source
from streamshape.media.sources import Reading, parse_source


@pytest.fixture
def start(tmp_path):
    """Starts commands, and ends those that the test leaves running."""
    commands = []

    def start(*arguments, **keywords):
        commands.append(Command(tmp_path, *arguments, **keywords))
        return commands[-1]

    yield start
    for command in commands:
        command.process.kill()
        command.process.wait()


@pytest.fixture(scope="session")
def long_clip(images, tmp_path_factory):
    """Over a minute, to be played as a camera."""
    return write_video(tmp_path_factory.mktemp("videos") / "long.mp4", images * 16)


@pytest.fixture(scope="session")
def tracked(clip, bracket_model):
    """The clip's outlines, frame by frame, from `Detector.track` in this process."""
    detector = streamshape.Detector(bracket_model)
    frames = open_source(parse_source(clip), Reading()).frames
    found = [[o.to_message() for o in detector.track(image, time=time)] for image, time in frames]
    assert sum(map(bool, found)) > 55
    return found
