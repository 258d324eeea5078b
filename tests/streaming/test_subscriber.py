"""Subscribers that fall behind."""

import threading

import pytest
import zmq
from counted import message_of, square_at
from guides import eventually
from pipelines import free_endpoint
from true_results import outline_at

import streamshape
from streamshape.streaming import subscriber
from streamshape.streaming.counting.counter import Counter
from streamshape.streaming.transport import wire
from streamshape.streaming.transport.sockets import Listener, parse_endpoint

OUTLINES = [outline_at(100, 100).to_message()] * 10  # about 7 kB, so that the system's buffers hold few


def publishing(endpoint):
    """It would sooner fail than drop a message, so whatever is lost, the subscriber lost."""
    waits = {"sndtimeo": 20_000, "rcvtimeo": 60_000, "linger": 20_000}
    return Listener(zmq.XPUB, parse_endpoint(endpoint), 99, xpub_nodrop=1, **waits)


def publish_run(endpoint, frames, reason="finished", source="belt"):
    with publishing(endpoint) as publisher:
        assert publisher.socket.recv() == b"\1"
        for frame in range(frames):
            message = streamshape.Result(source, frame, frame, 640, 480, []).to_message()
            publisher.socket.send(wire.pack({**message, "outlines": OUTLINES}))
        publisher.socket.send(wire.pack(wire.End("run", source, frames, reason, None, remaining=0)))


@pytest.fixture(params=["tcp", "ipc"])
def endpoint(request, tmp_path, monkeypatch):
    if request.param == "ipc" and not zmq.has("ipc"):
        pytest.skip("this system has no ipc")
    monkeypatch.chdir(tmp_path)
    return free_endpoint() if request.param == "tcp" else "ipc://results"


def test_thousands_of_messages_behind_at_the_end_it_gets_them_all_and_finishes(endpoint):
    results = streamshape.subscribe(endpoint, timeout=30)
    publish_run(endpoint, 4000)
    assert [result.frame for result in results] == list(range(4000))


def test_a_rebuilt_link_holds_as_much():
    endpoint = free_endpoint()
    with subscriber.Subscription([parse_endpoint(endpoint)]) as subscription:
        turns, (link,) = iter(subscription), subscription._links
        first = link.socket
        publish_run(endpoint, 1, "stopped")
        eventually(lambda: not next(turns) and link.socket is not first, 30)
        publish_run(endpoint, 4000)
        assert sum(map(len, turns)) == 4001


def test_past_its_limit_it_skips_the_oldest_results_and_says_so_but_keeps_an_end(monkeypatch, caplog):
    monkeypatch.setattr(subscriber, "BACKLOG_BYTES", 200_000)
    short, long = free_endpoint(), free_endpoint()
    results = streamshape.subscribe([short, long], timeout=30)
    publish_run(short, 2, source="short")
    publish_run(long, 1000)
    frames = [result.frame for result in results]
    assert len(frames) < 900 and frames[-20:] == list(range(980, 1000))
    assert "too far behind" in caplog.text


def test_the_newest_are_kept_apart_for_publishers_whose_sources_share_a_name():
    endpoints = free_endpoint(), free_endpoint()
    results = streamshape.subscribe(endpoints, newest=True, timeout=30)
    runs = [threading.Thread(target=publish_run, args=run) for run in zip(endpoints, (3, 300), strict=True)]
    for run in runs:
        run.start()
        run.join()
    frames = [result.frame for result in results]
    assert frames[0] == 2 and frames[-1] == 299 and len(frames) < 100


def test_newest_skips_results_but_not_their_events():
    endpoint, counter = free_endpoint(), Counter({"gate": [(300, 0), (300, 480)]}, ["bracket"])
    results = streamshape.subscribe(endpoint, newest=True, timeout=30)
    with publishing(endpoint) as publisher:
        assert publisher.socket.recv() == b"\1"
        for frame, x in enumerate([250, 350, 360, 250, 240]):
            message = message_of(frame, [square_at(x, 200)])
            publisher.socket.send(wire.pack(message | counter.count(message)))
        publisher.socket.send(wire.pack(wire.End("run", "belt", 5, "finished", None, remaining=0)))
    assert [(event.frame, event.direction) for each in results for event in each.events] == [(1, 1), (3, -1)]
