"""A real mosquitto on loopback, and a client that listens to it."""

import getpass
import json
import shutil
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager

import pytest
from guides import DEADLINE_SECONDS, eventually
from pipelines import free_port, require

PROGRAM = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")


class Mosquitto(ExitStack):
    """It keeps its listeners' sessions in `folder`, from one start to the next."""

    def __init__(self, folder):
        super().__init__()
        require(PROGRAM, "mosquitto is not installed")
        self._paho = pytest.importorskip("paho.mqtt.client")
        self.folder, self.port = folder, free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"

    def start(self, *settings):
        config = self.folder / "mosquitto.conf"
        lines = [f"listener {self.port} 127.0.0.1", f"user {getpass.getuser()}", "persistence true"]
        lines += [f"persistence_location {self.folder}/", *(settings or ["allow_anonymous true"])]
        config.write_text("\n".join(lines) + "\n")
        self.process = subprocess.Popen([PROGRAM, "-c", config])
        self.callback(self.process.wait)
        self.callback(self.process.kill)
        eventually(self._is_up)
        return self

    def _is_up(self):
        assert self.process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self, kill=False):
        self.process.kill() if kill else self.process.terminate()
        self.process.wait()

    @contextmanager
    def listening(self, name="listener", login=()):
        """Yields a function from a topic to its messages so far. Under one name, none is missed."""
        heard, subscribed = [], threading.Event()
        client = self._paho.Client(self._paho.CallbackAPIVersion.VERSION2, name, clean_session=False)
        client.on_message = lambda _, __, message: heard.append((message.topic, json.loads(message.payload)))
        client.on_subscribe = lambda *_: subscribed.set()
        if login:
            client.username_pw_set(*login)
        client.connect("127.0.0.1", self.port)
        client.subscribe("#", qos=1)
        client.loop_start()
        try:
            assert subscribed.wait(DEADLINE_SECONDS)
            yield lambda wanted: [message for topic, message in heard if topic == wanted]
        finally:
            client.disconnect()
