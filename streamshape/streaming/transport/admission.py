"""Admits the listed CURVE keys alone, by answering ZeroMQ's authentication requests (ZAP, RFC 27).

pyzmq's own authenticator needs an event loop that Python on Windows doesn't have.
"""

import threading
from collections.abc import Iterable
from contextlib import suppress

import zmq
from zmq.utils import z85


def admit_only(context: "zmq.Context[zmq.Socket[bytes]]", public_keys: Iterable[str]) -> None:
    """Holds for every CURVE server of this context, until the context is terminated."""
    listed = [[b"CURVE", z85.decode(key.encode())] for key in public_keys]
    requests = context.socket(zmq.REP)
    requests.linger = 0
    requests.bind("inproc://zeromq.zap.01")

    def answer() -> None:
        with requests, suppress(zmq.ContextTerminated):
            while True:
                version, number, _domain, _address, _identity, *credentials = requests.recv_multipart()
                status = b"200" if credentials in listed else b"400"
                requests.send_multipart([version, number, status, b"", b"", b""])

    threading.Thread(target=answer, name="admission", daemon=True).start()
