import sys

import av
import numpy as np
from guides import DEADLINE_SECONDS, started
from scenes import overlap

import streamshape
from streamshape.cli.demo import MODEL, USUAL_FRAMES, VIDEO_WITHOUT_DISPLAY
from streamshape.demo.scene import FPS, GATE, HEIGHT, WIDTH, DemoScene


def true_mugs(scene, number):
    """Each mug's mask, hidden parts included, and the share of it that is in the frame."""
    for name, x, y in scene.placed(number):
        if "mug" in name:
            sprite = scene.sprites[name]
            white, black = np.full((HEIGHT, WIDTH, 3), 255, np.uint8), np.zeros((HEIGHT, WIDTH, 3), np.uint8)
            sprite.paste(white, x, y)
            sprite.paste(black, x, y)
            mask = white[..., 0] - black[..., 0] < 128
            yield name, mask, mask.sum() / (sprite.cover > 0.5).sum()


def test_the_shipped_model_follows_the_mugs_and_nothing_else():
    scene = DemoScene()
    frames = ((scene.frame(number), number / FPS) for number in range(USUAL_FRAMES))
    overlaps, strays, tracks = [], 0, set()
    for result in streamshape.stream(frames, MODEL, line={"gate": GATE}):
        if result.frame % 5:
            continue
        masks = {outline.track: outline.mask() for outline in result.outlines}
        mugs = list(true_mugs(scene, result.frame))
        strays += sum(all(overlap(mask, truth) < 0.3 for _, truth, _ in mugs) for mask in masks.values())
        for name, truth, share in mugs:
            if share > 0.99:
                best, track = max(
                    ((overlap(mask, truth), track) for track, mask in masks.items()), default=(0, 0)
                )
                overlaps.append(best)
                tracks |= {(name, track)} if best > 0.5 else set()
    assert len(overlaps) > 100 and np.mean(overlaps) > 0.85
    assert strays <= 2
    # Of the front belt's mugs, both pass the line; of the other's, one.
    assert result.counts == {"gate": {"mug": {"forward": 2, "back": 1}}}
    assert len(tracks) == len(dict(tracks)) == 3


def test_without_a_display_it_saves_a_video(tmp_path):
    env = {"DISPLAY": "", "WAYLAND_DISPLAY": ""}
    # Elsewhere there is always a display.
    saving = [] if sys.platform == "linux" else ["--save", VIDEO_WITHOUT_DISPLAY]
    with started(["streamshape", "demo", "--frames", "12", *saving], tmp_path, env) as running:
        assert running.process.wait(DEADLINE_SECONDS) == 0, running.output
        assert f"outlined a mug in 12 of 12 frames; saved to {VIDEO_WITHOUT_DISPLAY}" in running.output
        assert "counted in the demo: gate: mug 0 forward, 0 back" in running.output
    with av.open(tmp_path / VIDEO_WITHOUT_DISPLAY) as video:
        frames = list(video.decode(video=0))
    assert len(frames) == 12 and abs(frames[-1].time - 11 / FPS) < 0.002
    drawn_on = (
        np.abs(frames[-1].to_ndarray(format="bgr24") - DemoScene().frame(11).astype(int)).max(axis=2) > 60
    )
    assert 0.003 < drawn_on.mean() < 0.1
