"""`--mqtt`: events, counts and health for a broker. No frame waits for it.

paho connects, reconnects, and repeats what wasn't acknowledged. It is handed one batch at a time, since its
own queue would keep stale counts beside the events, and let new messages overtake old ones on reconnecting.
"""

import logging
import secrets
import ssl
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Any

from msgspec.json import encode

from streamshape.errors import InputError, StreamshapeError
from streamshape.extras import import_extra
from streamshape.media.certificates import INSECURE, tls_context
from streamshape.outline import MESSAGE_VERSION, Message
from streamshape.streaming.counting.broker import PASSWORD_VARIABLE, Broker

log = logging.getLogger(__name__)

KEPT_EVENTS = 50_000  # for a broker that is away; about 40 MB
BATCH = 20  # messages, which is what paho keeps in flight
KEEPALIVE_SECONDS = 10  # a broker sends the will after one and a half of these in silence
RETRY_SECONDS = 1, 2  # first and longest
HEALTH_SECONDS = 5.0  # between health messages, while no source's state changes
GREETING_SECONDS = 2.0  # that the start waits to hear whether the broker refuses us
# The end waits this long for each next acknowledgement: when the sources have ended, and when stopped.
FINISHING_SECONDS, STOPPING_SECONDS = 10.0, 2.0
_REFUSED_LOGINS = ("Bad user name or password", "Not authorized")


class MqttPublisher:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._changed = threading.Condition()  # never held in a call to paho, which calls back under its own
        self._events: deque[tuple[str, bytes]] = deque(maxlen=KEPT_EVENTS)
        self._retained: dict[str, bytes] = {}  # the newest of each topic
        self._unsent: set[str] = set()  # of those topics
        self._in_flight = self._events_in_flight = self._acknowledged = self._dropped = 0
        self._is_connected = self._has_started = self._is_closed = False
        self._trouble: str | None = None
        self._is_refused = False
        self._health: Message = {"version": MESSAGE_VERSION, "type": "health"}
        self._states: list[str] = []
        self._health_due = 0.0
        self._client = self._new_client()
        self._sender = threading.Thread(target=self._send, name="mqtt", daemon=True)

    def _new_client(self) -> Any:
        paho, broker = import_extra("paho.mqtt.client", "mqtt", "--mqtt"), self._broker
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, f"streamshape{secrets.token_hex(6)}")
        if broker.user:
            client.username_pw_set(broker.user, broker.password)
        if broker.tls:
            client.tls_set_context(tls_context(broker.tls))
        will = {**self._health, "online": False, "reason": "lost"}
        client.will_set(broker.topic("health"), encode(will), qos=1, retain=True)
        client.reconnect_delay_set(*RETRY_SECONDS)
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        client.on_disconnect, client.on_publish = self._on_disconnect, self._on_publish
        client.connect_async(broker.host, broker.port, KEEPALIVE_SECONDS)
        return client

    def __enter__(self) -> "MqttPublisher":
        """A broker that refuses us is an error. One that is away may yet come."""
        self._client.loop_start()
        self._sender.start()
        try:
            with self._changed:
                self._changed.wait_for(lambda: self._is_connected or self._trouble, GREETING_SECONDS)
                if self._is_refused:
                    raise InputError(f"{self._broker}: {self._trouble}")
                self._has_started = True
                if not self._is_connected:
                    self._warn(self._trouble or "no answer")
        except BaseException:
            self._close()
            raise
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            farewell = {**self._health, "online": False, "reason": "stopped" if kind else "finished"}
            self._retain(self._broker.topic("health"), farewell)
            self._drain(STOPPING_SECONDS if kind else FINISHING_SECONDS)
        finally:
            self._close()
        if lost := self._waiting + self._dropped:
            fault = f"{self._broker}: {lost} event(s) were not delivered; check the broker and its address"
            if not kind:
                raise StreamshapeError(fault)
            log.warning("%s", fault)

    def publish(self, message: Message) -> None:
        """The events and counts of an outline message."""
        with self._changed:
            for event in message["events"]:
                if len(self._events) == self._events.maxlen:
                    self._dropped += 1
                    if self._dropped.bit_count() == 1:
                        log.warning("%s: dropped the oldest event (%d so far)", self._broker, self._dropped)
                self._events.append((self._broker.topic(message["source"], "events"), encode(event)))
                self._changed.notify_all()
        self._retain(self._broker.topic(message["source"], "counts"), message["counts"])

    def report(self, health: Message) -> None:
        self._health = {**health, "events_waiting": self._waiting, "events_dropped": self._dropped}
        states, now = [source["state"] for source in health["sources"]], time.monotonic()
        if states != self._states or now >= self._health_due:
            self._states, self._health_due = states, now + HEALTH_SECONDS
            self._retain(self._broker.topic("health"), {**self._health, "online": True})

    @property
    def _waiting(self) -> int:
        return len(self._events) + self._events_in_flight

    def _retain(self, topic: str, message: Message) -> None:
        payload = encode(message)
        with self._changed:
            if self._retained.get(topic) != payload:
                self._retained[topic] = payload
                self._unsent.add(topic)
                self._changed.notify_all()

    def _drain(self, patience: float) -> None:
        def is_done() -> bool:
            return not self._waiting and not (self._is_connected and (self._unsent or self._in_flight))

        with self._changed:
            if self._waiting and not self._is_connected:
                log.warning("%s: waiting up to %g s to deliver the last events", self._broker, patience)
            heard = None
            while heard != self._acknowledged:
                heard = self._acknowledged
                if self._changed.wait_for(is_done, patience):
                    return

    def _close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        # Long enough to say goodbye. An attempt to connect can't be cancelled, and ends by itself.
        self._sender.join(STOPPING_SECONDS if self._is_connected else 0)

    def _send(self) -> None:
        while batch := self._next_batch():
            for topic, payload, is_retained in batch:
                self._client.publish(topic, payload, qos=1, retain=is_retained)
        self._client.disconnect()
        with suppress(AttributeError):  # paho forgets its thread if that ends just now
            self._client.loop_stop()

    def _next_batch(self) -> list[tuple[str, bytes, bool]]:
        """Waits until the last one is acknowledged. Empty once closed."""

        def is_due() -> bool:
            return self._is_connected and not self._in_flight and bool(self._events or self._unsent)

        with self._changed:
            self._changed.wait_for(lambda: self._is_closed or is_due())
            if self._is_closed:
                return []
            batch = [(*self._events.popleft(), False) for _ in range(min(len(self._events), BATCH))]
            self._events_in_flight = len(batch)
            if not self._events:  # counts never run ahead of their events, nor the farewell of either
                health = self._broker.topic("health")
                topics = sorted(self._unsent, key=lambda topic: topic == health)
                batch += [(topic, self._retained[topic], True) for topic in topics]
                self._unsent.clear()
            self._in_flight = len(batch)
            return batch

    def _on_publish(self, *_: object) -> None:
        with self._changed:
            self._in_flight -= 1
            self._events_in_flight = max(self._events_in_flight - 1, 0)  # they come first, and in order
            self._acknowledged += 1
            self._changed.notify_all()

    def _on_connect(self, client: Any, _data: object, _flags: object, reason: Any, _more: object) -> None:
        if self._is_closed:
            client.disconnect()
        elif str(reason) in _REFUSED_LOGINS:
            remedy = f"give mqtt://USER@HOST, and the password in {PASSWORD_VARIABLE}"
            self._fail(f"it refuses this user or password; {remedy}", is_refusal=True)
        elif reason.is_failure:
            self._fail(str(reason).lower())
        else:
            with self._changed:
                if self._trouble and self._has_started:
                    log.info("%s: connected", self._broker)
                self._is_connected, self._trouble = True, None
                self._unsent.update(self._retained)  # a restart may have lost them, or the will replaced one
                self._changed.notify_all()

    def _on_connect_fail(self, *_: object) -> None:
        error = sys.exc_info()[1]  # paho calls this while it handles the error
        if isinstance(error, ssl.SSLCertVerificationError):
            remedy = f"name its authority's file in SSL_CERT_FILE, or accept any with mqtts{INSECURE}://"
            self._fail(f"its certificate is not trusted ({error.verify_message}); {remedy}", is_refusal=True)
        else:
            self._fail(f"can't connect ({getattr(error, 'strerror', None) or error})")

    def _on_disconnect(self, *_: object) -> None:
        self._fail(self._trouble or "the connection was lost")

    def _fail(self, trouble: str, is_refusal: bool = False) -> None:
        with self._changed:
            if trouble != self._trouble and self._has_started and not self._is_closed:
                self._warn(trouble)
            self._is_connected, self._trouble = False, trouble
            self._is_refused |= is_refusal
            self._changed.notify_all()

    def _warn(self, trouble: str) -> None:
        self._trouble = trouble
        log.warning("%s: %s; trying again, and keeping up to %d events", self._broker, trouble, KEPT_EVENTS)
