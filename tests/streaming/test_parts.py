"""Ingest, worker and watch on their own, and the peers that they turn away."""

import os
import shutil
import signal
import socket
import stat
import subprocess
import time

import msgpack
import pytest
import zmq
from guides import eventually
from pipelines import free_endpoint, posix_only, require, sabotage
from scenes import BRACKET, taught_photo

import streamshape
from streamshape.errors import InputError, StreamshapeError
from streamshape.media.opening import read_frames
from streamshape.streaming.transport import wire
from streamshape.streaming.transport.keys import load_keys, make_keys
from streamshape.streaming.transport.sockets import Link, Listener, parse_endpoint

pytestmark = posix_only


def test_the_parts_find_each_other_in_any_order_and_after_restarts(start, long_clip, bracket_file, tmp_path):
    jobs, results, previews = free_endpoint(), free_endpoint(), free_endpoint()
    model = "--model", bracket_file
    ingest_arguments = "ingest", long_clip, "--realtime", *model, "--listen", jobs, "--publish", results
    watch = start("watch", results, "--previews", previews, "--jsonl", "-", "--save", "seen.mp4")
    worker = start("worker", jobs, *model)
    ingest = start(*ingest_arguments, "--previews", previews)
    watch.until_frames(40)

    ingest.process.kill()
    ingest.process.wait()
    ingest = start(*ingest_arguments)
    watch.until(lambda: len({message["run"] for message in watch.messages}) == 2)

    worker.interrupt()
    watch.until_logged("no worker answers")
    start("worker", jobs, *model)
    watch.until_frames(5)
    late = start("watch", results)
    late.until(lambda: "bracket #" in late.output)
    ingest.interrupt()
    watch.until_logged("stopped")
    watch.interrupt()
    # The overlay lies on the frame's own picture, and not on a plain background.
    assert next(read_frames(tmp_path / "seen.mp4"))[120:].mean() > 150


def test_a_worker_on_its_own_ends_itself_when_it_hangs(start, clip, bracket_file, tracked, tmp_path):
    jobs, results = free_endpoint(), free_endpoint()
    code = 'if time > 1 and not os.path.exists("hung"): open("hung", "w").close(); sleep(99)'
    watch = start("watch", results, "--jsonl", "-")
    worker = start("worker", jobs, "--model", bracket_file, "--timeout", 1, env=sabotage(tmp_path, code))
    start("ingest", clip, "--model", bracket_file, "--listen", jobs, "--publish", results).finish()
    assert [message["outlines"] for message in watch.finish().messages] == tracked
    assert len(worker.workers) == 2


def test_bad_peers_are_turned_away_and_counted_while_the_others_carry_on(
    start, long_clip, bracket_file, tmp_path
):
    picture, mask = taught_photo(BRACKET[:1])
    streamshape.train([picture], masks=[mask], label="plate").save(tmp_path / "plate.shape")
    jobs, results = free_endpoint(), free_endpoint()
    ingest = start(
        "ingest", long_clip, "--realtime", "--model", bracket_file, "--listen", jobs, "--publish", results
    )
    start("worker", jobs, "--model", bracket_file)
    stranger = start("worker", jobs, "--model", "plate.shape").finish(1)
    assert "'plate'" in stranger.log and "'bracket'" in stranger.log and "'plate'" in ingest.log

    health = []
    subscription = streamshape.subscribe(results, timeout=120, on_health=health.append)
    malformed = [
        [b"\xc1 not msgpack"],
        [msgpack.packb([1, 2])],
        [msgpack.packb({"version": 2, "type": "ready", "worker": "newer", "models": {}})],
        [msgpack.packb({"version": 1, "type": "reply", "id": 1, "outlines": [{"label": 3}]})],
        [wire.pack(wire.Ready("two parts", {})), b""],
    ]
    with zmq.Context() as context, context.socket(zmq.DEALER) as peer:
        peer.linger = 0
        peer.connect(jobs)
        for parts in malformed:
            peer.send_multipart(parts)
        next(result for result in subscription if health and health[-1]["rejected"] >= 1 + len(malformed))
        disconnected = health[-1]["disconnected"]
        peer.send(bytes(wire.MAX_MESSAGE_BYTES + 1))
        result = next(result for result in subscription if health[-1]["disconnected"] > disconnected)
    assert result.outlines and health[-1]["workers"] == 1
    assert "dropped a message" in ingest.interrupt().log


def test_a_subscriber_outlives_malformed_and_oversize_messages():
    good = {"version": 1, "type": "outlines", "source": "s", "frame": 7, "time": 0, "width": 9, "height": 9}
    bad = [b"\xc1", {**good, "version": 2, "outlines": []}, {**good, "outlines": [{}]}, good]
    with Listener(zmq.XPUB, parse_endpoint(0), 99, xpub_verbose=1, rcvtimeo=60_000) as publisher:
        results = streamshape.subscribe(publisher.address, timeout=60)
        assert publisher.socket.recv() == b"\1"
        for message in [
            *bad,
            {"version": 1, "type": "of a later release"},
            {**good, "outlines": [], "new": 1},
        ]:
            publisher.socket.send(message if isinstance(message, bytes) else msgpack.packb(message))
        assert next(results).frame == 7
        results.close()

        with Link(zmq.SUB, parse_endpoint(publisher.address), max_bytes=1000) as link:

            def heard():
                link.mend(time.monotonic())
                publisher.socket.send(b"small" if link.disconnected else bytes(1001))
                return link.socket.poll(0)

            eventually(heard, seconds=30)
            assert link.socket.recv() == b"small"


def test_a_busy_subscriber_can_skip_to_the_newest_of_each_source():
    with Listener(zmq.XPUB, parse_endpoint(0), 99, rcvtimeo=60_000) as publisher:
        results = streamshape.subscribe(publisher.address, newest=True)
        assert publisher.socket.recv() == b"\1"
        for source, frame in (("a", 0), ("b", 0), ("a", 1), ("a", 2)):
            publisher.socket.send(wire.pack(streamshape.Result(source, frame, 0, 9, 9, []).to_message()))
        publisher.socket.send(wire.pack(wire.End("run", "a", 3, "finished", None, remaining=0)))
        time.sleep(0.5)
        assert [(result.source, result.frame) for result in results] == [("a", 2), ("b", 0)]


def test_an_unlisted_key_gets_nothing_and_injects_nothing(tmp_path):
    make_keys(tmp_path, ["listed", "withdrawn"])
    (tmp_path / "ingest/peers/withdrawn.key").unlink()
    with Listener(zmq.ROUTER, parse_endpoint(0, tmp_path / "ingest"), 999) as ingest:
        for keys in (tmp_path / "withdrawn", None, tmp_path / "listed"):
            with Link(zmq.DEALER, parse_endpoint(ingest.address, keys), 999) as link:
                before = ingest.count_disconnected()
                eventually(lambda: link.socket.poll(0, zmq.POLLOUT) or ingest.count_disconnected() > before)  # noqa: B023
                admitted = (
                    link.socket.poll(0, zmq.POLLOUT)
                    and not link.socket.send(b"in")
                    and ingest.socket.poll(5000)
                )
                assert bool(admitted) == (keys == tmp_path / "listed")


def test_keys_are_private_kept_and_readable_after_a_trip_through_windows(start, tmp_path):
    start("keys", "keys", "robot").finish()
    secret = tmp_path / "keys/robot/own.key_secret"
    keys = load_keys(secret.parent)
    assert stat.S_IMODE(secret.stat().st_mode) == 0o600 and keys.secret not in repr(keys)
    assert "kept" in start("keys", "keys", "robot", "laptop").finish().output
    assert set(load_keys(tmp_path / "keys/ingest").peers) == {"robot", "laptop"}
    secret.write_bytes(b"\xef\xbb\xbf" + secret.read_bytes().replace(b"\n", b"\r\n"))
    assert load_keys(secret.parent) == keys
    secret.write_bytes(secret.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"own\.key_secret"):
        load_keys(secret.parent)


@pytest.mark.parametrize(
    "text", ["tcp://*:5555", "0.0.0.0:5555", "tcp://eth0:1", "tcp://[::]:1", "127.0.0.1.invalid:1"]
)
def test_other_addresses_need_keys_or_consent(text):
    with pytest.raises(InputError, match="--keys"):
        parse_endpoint(text)
    assert not parse_endpoint(text, insecure=True).local


@pytest.mark.parametrize("text", [5555, "localhost:5555", "tcp://127.0.0.1:5555"])
def test_loopback_needs_neither(text):
    assert parse_endpoint(text).address == "tcp://127.0.0.1:5555"


def test_an_ipc_path_is_not_stolen_but_a_stale_one_is_reused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as crashed:
        crashed.bind("results")
    with (
        Listener(zmq.XPUB, parse_endpoint("ipc://results"), 99),
        pytest.raises(StreamshapeError, match="in use"),
    ):
        Listener(zmq.XPUB, parse_endpoint("ipc://results"), 99)


@pytest.fixture
def two_machines():
    """Command prefixes for two network namespaces, at 10.0.0.1 and 10.0.0.2, joined only to each other."""
    require(shutil.which("ip") and os.geteuid() == 0, "network namespaces need root and iproute2")
    names = [f"streamshape-{os.urandom(4).hex()}" for _ in range(2)]
    commands = [f"netns add {name}" for name in names]
    commands.append(f"-n {names[0]} link add cable type veth peer name cable netns {names[1]}")
    for number, name in enumerate(names, 1):
        commands += [f"-n {name} addr add 10.0.0.{number}/24 dev cable", f"-n {name} link set cable up"]
    try:
        for command in commands:
            subprocess.run(["ip", *command.split()], check=True)
        yield [["ip", "netns", "exec", name] for name in names]
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name], check=False)


def test_a_file_loses_nothing_across_machines_and_a_partition(
    start, two_machines, clip, bracket_file, tracked, tmp_path
):
    here, there = two_machines
    make_keys(tmp_path, ["robot"])
    make_keys(tmp_path / "other", ["stranger"])
    shutil.copy(tmp_path / "ingest/own.key", tmp_path / "other/stranger/peers/ingest.key")
    model = "--model", bracket_file
    pause = 'if time > 1 and not os.path.exists("cut"): os.kill(os.getpid(), signal.SIGSTOP)'
    worker = start(
        "worker", "10.0.0.1:5556", *model, "--keys", "robot", prefix=there, env=sabotage(tmp_path, pause)
    )
    watch = start("watch", "10.0.0.1:5555", "--keys", "robot", "--jsonl", "-", prefix=there)
    stranger = start("watch", "10.0.0.1:5555", "--keys", "other/stranger", "--jsonl", "-", prefix=there)
    ingest = start(
        *("ingest", clip, *model, "--listen", "10.0.0.1:5556", "--publish", "10.0.0.1:5555"),
        *("--keys", "ingest", "--jsonl", "-", "--timeout", 2),
        prefix=here,
    )
    watch.until(lambda: len(watch.messages) == 31)
    subprocess.run([*there, "ip", "link", "set", "cable", "down"], check=True)
    (tmp_path / "cut").touch()
    os.kill(worker.workers[0], signal.SIGCONT)
    ingest.until_logged("no worker answers")
    watch.until_logged("nothing comes from")
    subprocess.run([*there, "ip", "link", "set", "cable", "up"], check=True)
    assert [message["outlines"] for message in ingest.finish().messages] == tracked
    assert stranger.output == "" and "turns us away" in stranger.log
