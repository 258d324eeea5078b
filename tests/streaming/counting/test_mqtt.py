"""Against a real mosquitto."""

import signal
import subprocess
from contextlib import contextmanager

import pytest
from brokers import Mosquitto
from counted import message_of, square_at
from guides import eventually
from pipelines import posix_only

from streamshape.errors import InputError, StreamshapeError
from streamshape.streaming.counting import mqtt
from streamshape.streaming.counting.broker import PASSWORD_VARIABLE, parse_broker
from streamshape.streaming.counting.counters import open_counters
from streamshape.streaming.counting.options import CountingOptions

pytestmark = posix_only
PASSWORD = "s3cr/e#t?@x"


@pytest.fixture
def broker(tmp_path, monkeypatch):
    monkeypatch.setattr(mqtt, "RETRY_SECONDS", (0.05, 0.05))
    with Mosquitto(tmp_path) as broker:
        yield broker


@contextmanager
def crossing(url, source="belt"):
    """Yields a function that has an object cross so many times, and returns the events so far."""
    events = []
    options = CountingOptions.checked([source], [], "gate=300,0,300,480", mqtt=url)
    with open_counters(options, ["bracket"], 0.5) as counters:

        def cross(times):
            for _ in range(times):
                message = message_of(
                    len(events) + 1, [square_at(250 if len(events) % 2 else 350, 200)], source
                )
                counters.count(message)
                events.extend(message["events"])
            return events

        counters.count(message_of(0, [square_at(250, 200)], source))
        yield cross


def distinct(events):
    return list({event["id"]: event for event in events}.values())


def test_no_event_is_lost_to_a_broker_that_is_late_hangs_and_is_killed(broker, caplog):
    with broker.start().listening():
        pass
    broker.stop()  # which saves the listener's session
    topic = "plant/7/a%2Fb%2B%23 é/"
    with crossing(f"{broker.url}/plant/7/", "a/b+# é") as cross:
        events = cross(50)
        assert "can't connect (Connection refused)" in caplog.text
        with broker.start().listening() as before:
            eventually(lambda: len(distinct(before(topic + "events"))) == 50)
        broker.process.send_signal(signal.SIGSTOP)
        cross(50)  # some are sent, and never acknowledged
        broker.stop(kill=True)
        cross(51)
        broker.start()
    with broker.listening() as after:
        eventually(lambda: after("plant/7/health"))
        assert distinct(before(topic + "events") + after(topic + "events")) == events
    with broker.listening("latecomer") as retained:
        (health,) = eventually(lambda: retained("plant/7/health"))
        assert (health["online"], health["reason"]) == (False, "finished")
        assert eventually(lambda: retained(topic + "counts")) == [
            {"gate": {"bracket": {"forward": 76, "back": 75}}}
        ]
        assert not retained(topic + "events")


def test_counts_are_retained_again_by_a_broker_that_forgot_them(broker):
    with crossing(broker.start().url) as cross:
        cross(1)
        for name in "first", "second":
            with broker.listening(name) as heard:
                counts = {"gate": {"bracket": {"forward": 1, "back": 0}}}
                eventually(lambda heard=heard, counts=counts: counts in heard("streamshape/belt/counts"))
            broker.stop(kill=True)
            broker.start()


def test_past_the_bound_the_oldest_go_and_the_end_says_so(broker, monkeypatch):
    monkeypatch.setattr(mqtt, "KEPT_EVENTS", 30)
    with broker.start().listening():
        pass
    broker.stop()
    with (
        pytest.raises(StreamshapeError, match=r"5 event\(s\) were not delivered"),
        crossing(broker.url) as cross,
    ):
        events = cross(35)
        broker.start()
    with broker.listening() as heard:
        eventually(lambda: heard("streamshape/health"))
        assert heard("streamshape/belt/events") == events[5:]


def test_a_broker_that_never_comes_fails_the_run_at_its_end(broker, monkeypatch):
    monkeypatch.setattr(mqtt, "FINISHING_SECONDS", 0.1)
    with pytest.raises(StreamshapeError, match=r"3 event\(s\) were not"), crossing(broker.url) as cross:
        cross(3)


def test_a_login_stays_out_of_sight_and_a_killed_run_leaves_its_will(
    broker, start, long_clip, bracket_file, monkeypatch
):
    subprocess.run(["mosquitto_passwd", "-c", "-b", broker.folder / "users", "me", PASSWORD], check=True)
    broker.start(f"password_file {broker.folder / 'users'}")
    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
    with crossing(broker.url.replace("//", "//me@")):
        pass
    with broker.listening(login=("me", PASSWORD)) as heard:
        arguments = (
            "run",
            f"cam={long_clip}",
            "--model",
            bracket_file,
            "--line",
            "gate=180,0,180,240",
            "--mqtt",
        )
        refused = start(*arguments, broker.url.replace("//", f"//me:{PASSWORD}2@")).finish(1)
        assert "refuses this user or password" in refused.log and not refused.workers
        run = start(*arguments, broker.url.replace("//", f"//me:{PASSWORD}@"), "--realtime")
        event = run.until(lambda: heard("streamshape/cam/events"))[0]
        health = run.until(lambda: [each for each in heard("streamshape/health") if each["online"]])[0]
        run.process.kill()
        eventually(lambda: heard("streamshape/health")[-1].get("reason") == "lost")
    assert (event["type"], event["name"], health["sources"][0]["source"]) == ("crossed", "gate", "cam")
    assert "s3cr" not in f"{refused.log} {run.log} {run.output} {health} {parse_broker(broker.url)!r}"


def test_a_certificate_must_be_trusted(broker, monkeypatch):
    authority, folder = pytest.importorskip("trustme").CA(), broker.folder
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "own.pem")
    broker.start("allow_anonymous true", f"certfile {folder}/own.pem", f"keyfile {folder}/own.pem")
    with (
        pytest.raises(InputError, match="certificate is not trusted"),
        crossing(broker.url.replace("mqtt", "mqtts")),
    ):
        pass
    with crossing(broker.url.replace("mqtt", "mqtts+insecure")) as cross:
        cross(1)
    monkeypatch.setenv("SSL_CERT_FILE", str(folder / "ca.pem"))
    with crossing(broker.url.replace("mqtt", "mqtts")) as cross:
        cross(1)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("me:s3cr@127.0.0.1:1883", "must begin with"),
        ("http://127.0.0.1", "must begin with"),
        ("mqtt://", "bad host"),
        ("mqtt://me:s3cr", "bad host or port"),
        ("mqtt://127.0.0.1:99999", "bad host or port"),
        ("mqtt://127.0.0.1/a/+", "prefix"),
        ("mqtt://me:s3cr@127.0.0.1/a/#", "prefix"),
        ("mqtt://127.0.0.1/$SYS", "prefix"),
        ("mqtt://:s3cr@127.0.0.1", "no user"),
    ],
)
def test_a_bad_address_is_explained_and_not_quoted(url, cause):
    with pytest.raises(InputError, match=cause) as raised:
        parse_broker(url)
    assert "s3cr" not in str(raised.value)
