from streamshape.streaming.previews import PATIENCE_SECONDS, Pairing, Previews

LATE = PATIENCE_SECONDS + 1


def preview(frame, run="new"):
    return {"source": "door", "frame": frame, "jpeg": f"{run} {frame}".encode(), "run": run}


def paired(pairs):
    return [(pair.outlines["frame"], pair.jpeg) for pair in pairs]


def waiting(*frames):
    previews = Previews()
    pairing = Pairing("door", previews)
    for frame in frames:
        pairing.add({"frame": frame}, now=0)
    return previews, pairing


def test_either_half_may_come_first_and_frames_without_a_preview_are_left_out():
    previews, pairing = waiting(0, 1, 2)
    assert pairing.ready("new", 0) == []
    for frame in (1, 3):
        previews.add(preview(frame))
    assert paired(pairing.ready("new", 0)) == [(1, b"new 1")]
    pairing.add({"frame": 3}, now=0)
    assert paired(pairing.ready("new", LATE)) == [(3, b"new 3")]


def test_outlines_never_meet_the_preview_of_another_run():
    previews, pairing = waiting(0)
    previews.add(preview(0, "other"))
    assert paired(pairing.ready("new", LATE)) == [(0, None)]


def test_a_publisher_whose_previews_name_no_run_is_still_paired():
    previews, pairing = waiting(0)
    previews.add({"source": "door", "frame": 0, "jpeg": b"old"})
    assert paired(pairing.ready("new", 0)) == [(0, b"old")]


def test_without_previews_every_frame_is_shown_once_until_they_come():
    previews, pairing = waiting(0, 1)
    assert pairing.ready("new", None) == []
    assert paired(pairing.ready("new", LATE)) == [(0, None), (1, None)]
    pairing.add({"frame": 2}, LATE)
    assert paired(pairing.ready("new", LATE)) == [(2, None)]
    previews.add(preview(2))
    pairing.add({"frame": 3}, LATE)
    assert pairing.ready("new", LATE) == []
    previews.add(preview(3))
    assert paired(pairing.ready("new", LATE)) == [(3, b"new 3")]


def test_a_short_run_without_previews_is_shown_at_its_end():
    assert paired(waiting(0, 1)[1].last("new")) == [(0, None), (1, None)]
