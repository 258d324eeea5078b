"""ZeroMQ sockets that are safe by default, and that survive their peers' faults."""

from __future__ import annotations

import errno
import ipaddress
import logging
import os
import re
import socket
from pathlib import Path
from typing import Any

import zmq
from msgspec import Struct
from zmq.utils.monitor import recv_monitor_message

from streamshape.errors import InputError, StreamshapeError
from streamshape.streaming.forks import OwnStack
from streamshape.streaming.transport.admission import admit_only
from streamshape.streaming.transport.keys import INGEST, Keys, load_keys

log = logging.getLogger(__name__)

PARTITION_SECONDS = 6  # a TCP peer that is silent for this long is gone
CONNECT_SECONDS = 2  # without a limit, the kernel waits ever longer between tries
RECONNECT_SECONDS = 0.05
REBUILD_SECONDS = 1.0  # how long ZeroMQ gets to mend a link by itself
HAS_IPC = os.name != "nt"
_TCP = re.compile(r"(?:tcp://)?(?:(\[[0-9a-fA-F:]+\]|[\w.*-]+):)?([0-9]{1,5})")
_FAILED_HANDSHAKE = (
    zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
)


class Endpoint(Struct, frozen=True):
    address: str
    local: bool = True
    keys: Keys | None = None


def parse_endpoint(
    text: str | int, keys: str | os.PathLike[str] | None = None, insecure: bool = False
) -> Endpoint:
    """A port, HOST:PORT, tcp://HOST:PORT or ipc://PATH. Other machines need keys, or `insecure`."""
    address = str(text)
    local = address.startswith("ipc://")
    if local and not HAS_IPC:
        raise InputError(f"{text}: Windows has no ipc:// endpoints; give a port, such as 5555")
    if not local:
        match = _TCP.fullmatch(address)
        if not match or int(match[2]) > 65535:
            raise InputError(f"{text}: not an endpoint; write it like tcp://127.0.0.1:5555 or ipc://PATH")
        host = "127.0.0.1" if match[1] in (None, "localhost") else match[1]
        address, local = f"tcp://{host}:{match[2]}", is_loopback(host)
    if not (local or keys or insecure):
        raise InputError(
            f"{text} reaches past this machine; add --keys FOLDER (see `streamshape keys`), or --insecure"
        )
    return Endpoint(address, local, load_keys(Path(keys)) if keys else None)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


class _Watched:
    """A socket with a monitor, in a context of its own."""

    def __init__(self, kind: int, endpoint: Endpoint, max_bytes: int) -> None:
        self.endpoint = endpoint
        self._kind, self._max_bytes = kind, max_bytes
        self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self._open = OwnStack()

    def _create(self) -> None:
        self.socket = new = self._open.enter_context(self._context.socket(self._kind))
        new.linger = 0
        new.maxmsgsize = self._max_bytes
        new.ipv6 = "[" in self.endpoint.address
        # The kernel notices a partition at no cost, and doesn't mistake a slow reader for one.
        new.tcp_keepalive, new.tcp_keepalive_intvl = 1, 1
        new.tcp_keepalive_idle = new.tcp_keepalive_cnt = PARTITION_SECONDS // 2
        # Loopback can't be partitioned, and a system without this option would refuse every connection.
        if self._kind in (zmq.ROUTER, zmq.DEALER) and not self.endpoint.local:
            new.tcp_maxrt = 1000 * PARTITION_SECONDS
        if keys := self.endpoint.keys:
            new.curve_publickey, new.curve_secretkey = keys.public.encode(), keys.secret.encode()
        self._monitor = self._open.enter_context(self._context.socket(zmq.PAIR))
        self._monitor.rcvhwm = 0  # a full monitor would block all traffic
        name = f"inproc://monitor-{os.urandom(8).hex()}"
        new.monitor(name, zmq.EVENT_DISCONNECTED | zmq.EVENT_HANDSHAKE_SUCCEEDED | _FAILED_HANDSHAKE)
        self._monitor.connect(name)
        self._open.callback(new.disable_monitor)

    def _events(self) -> list[int]:
        events = []
        while has_message(self._monitor):
            events.append(recv_monitor_message(self._monitor)["event"])
        return events

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()
        self._context.term()


class Listener(_Watched):
    """A bound socket. With keys, it admits the listed peers alone. `options` are ZeroMQ's own."""

    def __init__(self, kind: int, endpoint: Endpoint, max_bytes: int, **options: int) -> None:
        super().__init__(kind, endpoint, max_bytes)
        self._disconnected = 0
        try:
            if endpoint.keys:
                # Before the bind, or any key would do.
                admit_only(self._context, endpoint.keys.peers.values())
            self._create()
            if endpoint.keys:
                self.socket.curve_server = True
            for name, value in options.items():
                setattr(self.socket, name, value)
            if _is_served(endpoint.address):
                raise zmq.ZMQError(errno.EADDRINUSE)
            self.socket.bind(endpoint.address)
        except zmq.ZMQError as error:
            self.__exit__()
            taken = error.errno == zmq.EADDRINUSE
            remedy = "stop the program that has it, or choose another" if taken else "check the address"
            raise StreamshapeError(
                f"can't listen on {endpoint.address}: {zmq.strerror(error.errno or 0)}; {remedy}"
            ) from None
        self.address = self.socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def count_disconnected(self) -> int:
        """Peers that have left or been cut off: for an oversize part, an unlisted key or another protocol."""
        self._disconnected += self._events().count(zmq.EVENT_DISCONNECTED)
        return self._disconnected


def _is_served(address: str) -> bool:
    """A second bind to an ipc path would take it from its owner without a word."""
    if not address.startswith("ipc://"):
        return False
    path = Path(address.removeprefix("ipc://"))
    if not path.is_socket():
        return path.exists()  # ZeroMQ would delete the file
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


class Link(_Watched):
    """A connecting socket. ZeroMQ gives up after an oversize part or a failed handshake; this doesn't."""

    def __init__(self, kind: int, endpoint: Endpoint, max_bytes: int) -> None:
        if endpoint.keys and INGEST not in endpoint.keys.peers:
            raise InputError(f"--keys holds no peers/{INGEST}.key; use a machine's folder, not ingest's own")
        super().__init__(kind, endpoint, max_bytes)
        self.disconnected = 0
        self._warned = False
        try:
            self._connect()
        except zmq.ZMQError as error:
            self.__exit__()
            raise InputError(f"can't connect to {endpoint.address}: {error}; check the address") from None

    def _connect(self) -> None:
        self._create()
        self._broken_at: float | None = None
        self.socket.reconnect_ivl = round(1000 * RECONNECT_SECONDS)
        self.socket.connect_timeout = 1000 * CONNECT_SECONDS
        if self.endpoint.keys:
            self.socket.curve_serverkey = self.endpoint.keys.peers[INGEST].encode()
        if self._kind == zmq.SUB:
            self.socket.subscribe(b"")
        else:
            self.socket.immediate = True  # queue nothing for an ingest that isn't there
        self.socket.connect(self.endpoint.address)

    def mend(self, now: float) -> None:
        """Call this now and then. `socket` may be a new one afterwards."""
        for event in self._events():
            if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                self._broken_at, self._warned = None, False
                continue
            self._broken_at = self._broken_at or now
            self.disconnected += event == zmq.EVENT_DISCONNECTED
            if event & _FAILED_HANDSHAKE and not self._warned:
                log.warning(
                    "%s turns us away; check the address, and --keys at both ends", self.endpoint.address
                )
                self._warned = True
        if self._broken_at and now - self._broken_at > REBUILD_SECONDS and not has_message(self.socket):
            self._open.close()
            self._connect()


def has_message(socket: zmq.Socket[bytes]) -> bool:
    return bool(int(socket.getsockopt(zmq.EVENTS)) & int(zmq.POLLIN))
