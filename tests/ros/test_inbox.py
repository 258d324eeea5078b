import pytest

from streamshape.ros.inbox import STALL_SECONDS, Inbox


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def test_only_the_newest_image_is_worked_on_and_the_rest_are_counted():
    clock = Clock()
    inbox = Inbox(clock)
    assert inbox.take(0) is None
    for number in range(4):
        clock.now += 0.1
        inbox.put(number)
    assert inbox.take(0) == 3
    clock.now += 0.1
    inbox.done(registered=True)
    assert inbox.take(0) is None
    expected = {"frames": 1, "dropped": 3, "failed": 0, "rate": 2, "latency": 0.1, "registered": 1}
    assert inbox.report().figures == pytest.approx(expected)


def test_each_trouble_has_its_own_state():
    clock = Clock()
    inbox = Inbox(clock)
    assert inbox.report().state == "starting"
    inbox.take(0)
    assert inbox.report().state == "no images"
    inbox.put("bad")
    inbox.take(0)
    inbox.failed("its cause")
    assert (inbox.report().state, inbox.report().error) == ("failing", "its cause")
    inbox.put("slow")
    inbox.take(0)
    clock.now += STALL_SECONDS + 1
    inbox.put("next")
    assert inbox.report().state == "stalled"
    inbox.done(registered=False)
    assert inbox.report().state == "running"
    clock.now += STALL_SECONDS + 1
    assert inbox.report().state == "no images"
