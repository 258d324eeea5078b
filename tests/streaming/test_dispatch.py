import random
from collections import Counter, deque
from types import SimpleNamespace

import pytest

from streamshape.streaming.ingest.dispatch import ORDINARY_PIXELS, TRIES, Dispatcher, Lane, TrackIds
from streamshape.streaming.transport.wire import Reply


class Recording:
    def __init__(self, count, pixels=1):
        self.frames = deque(SimpleNamespace(number=number, pixels=pixels) for number in range(count))

    def take(self, instead_of=None):
        return instead_of or (self.frames.popleft() if self.frames else None)


def dispatching(queues, **options):
    dispatcher = Dispatcher(**options)
    dispatcher.lanes += [Lane(queue, TrackIds(index, len(queues))) for index, queue in enumerate(queues)]
    return dispatcher


def given(dispatcher, worker=b"a", now=0):
    dispatcher.ready(worker, now)
    (job,) = dispatcher.assign(now)
    return job


def answered(dispatcher, job, **reply):
    return dispatcher.accept(job.worker, Reply(job.id, **reply), job.sent)


def test_a_source_has_one_frame_in_flight():
    dispatcher = dispatching([Recording(9)])
    given(dispatcher)
    dispatcher.ready(b"b", 0)
    assert not list(dispatcher.assign(0))


def test_sources_take_turns():
    dispatcher = dispatching([Recording(99) for _ in range(3)])
    served = [answered(dispatcher, given(dispatcher)).lane for _ in range(9)]
    assert served == dispatcher.lanes * 3


def test_a_late_reply_is_ignored_and_the_second_try_gets_longer():
    dispatcher = dispatching([Recording(9)], timeout=5)
    first = given(dispatcher)
    assert (dispatcher.overdue(4.9), dispatcher.overdue(5.1)) == ([], [b"a"])
    dispatcher.lose(b"a")
    second = given(dispatcher, b"b", now=6)
    assert second.frame is first.frame and second.deadline == 16
    assert answered(dispatcher, first) is None
    assert dispatcher.accept(b"a", Reply(second.id), 7) is None
    assert answered(dispatcher, second).frame is first.frame
    assert answered(dispatcher, second) is None


def test_a_large_frame_gets_longer():
    assert given(dispatching([Recording(1, 4 * ORDINARY_PIXELS)], timeout=5)).deadline == 20


def test_an_idle_worker_that_falls_silent_is_overdue():
    dispatcher = dispatching([Recording(0)], timeout=5)
    dispatcher.ready(b"a", 0)
    dispatcher.ready(b"b", 0)
    dispatcher.ready(b"b", 3)
    assert dispatcher.overdue(6) == [b"a"]


def test_a_frame_is_given_up_only_for_workers_that_it_reached():
    dispatcher = dispatching([Recording(9)])
    answered(dispatcher, given(dispatcher), state=b"tracks")
    assert not any(dispatcher.lose(given(dispatcher).worker, reached=False) for _ in range(9))
    *retried, answer = [dispatcher.lose(given(dispatcher).worker) for _ in range(TRIES)]
    assert not any(retried) and answer.frame.number == 1 and "given up" in answer.reply.error
    job = given(dispatcher)
    assert (job.frame.number, job.lane.state) == (2, b"tracks")


def test_a_state_that_keeps_failing_is_dropped_and_its_ids_are_not_reused():
    dispatcher = dispatching([Recording(9)])
    answered(dispatcher, given(dispatcher), state=b"bad", outlines=[{"track": 1}, {"track": 2}])
    for _ in range(2):
        answered(dispatcher, given(dispatcher), error="fails")
    job = given(dispatcher)
    assert job.lane.state is None
    assert answered(dispatcher, job, outlines=[{"track": 1}]).reply.outlines == [{"track": 3}]


@pytest.mark.parametrize("seed", range(20))
def test_any_order_of_events_gives_each_frame_once_and_in_order(seed):
    chance = random.Random(seed)
    dispatcher = dispatching([Recording(40) for _ in range(3)])
    jobs, answers = [], []
    for now in range(5000):
        worker = bytes([chance.randrange(4)])
        event = chance.choice(["ready", "reply", "reply", "loss"])
        if event == "ready":
            dispatcher.ready(worker, now)
        elif event == "loss":
            answers.append(dispatcher.lose(worker))
        elif jobs:
            answers.append(answered(dispatcher, chance.choice(jobs[-4:]), outlines=[{"track": 1}]))
        jobs += dispatcher.assign(now)
    answers = [answer for answer in answers if answer]
    for lane in dispatcher.lanes:
        assert [answer.frame.number for answer in answers if answer.lane is lane] == list(range(40))
    owners = {(outline["track"], answer.lane) for answer in answers for outline in answer.reply.outlines}
    assert set(Counter(track for track, _ in owners).values()) == {1}
