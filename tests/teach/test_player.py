import subprocess
import sys

from pointing import write_video
from scenes import backdrop

# In a process of its own, as a player never stops.
GATHERING = """
import sys, threading
from streamshape.errors import InputError
from streamshape.media.sources import Reading, parse_source
from streamshape.teach import player
playing = player.Player(parse_source(sys.argv[1]), Reading())
usual, player.GATHER_SECONDS = player.GATHER_SECONDS, 0.01
try:
    list(playing.gather(lambda share: None))
except InputError as error:
    print(error)
player.GATHER_SECONDS = 100 * usual
threading.Thread(target=playing.play, daemon=True).start()
frames = [frame.tobytes() for frame in playing.gather(lambda share: None)]
print(len(frames), len(set(frames)), flush=True)
import os; os._exit(0)
"""


def test_gathering_gives_a_recordings_frames_once_and_says_when_there_are_none(tmp_path):
    write_video(tmp_path / "scene.mp4", [backdrop(seed=seed) for seed in range(6)])
    command = [sys.executable, "-c", GATHERING, tmp_path / "scene.mp4"]
    refusal, counts = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    gathered, distinct = map(int, counts.split())
    assert refusal.startswith("No frames came from") and 0 < gathered == distinct <= 6
