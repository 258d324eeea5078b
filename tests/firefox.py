"""Drives a stock Firefox through Marionette, its own remote protocol. Playwright needs a patched build."""

import itertools
import json
import socket
import subprocess
from contextlib import contextmanager

from guides import eventually

PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,  # it looks up its maker's hosts at every start
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
}
CONTROL, SHIFT, ENTER = "\ue009", "\ue008", "\ue007"


class Firefox:
    def __init__(self, stream):
        self._stream, self._numbers = stream, itertools.count()
        self._read()  # its greeting
        self.ask("NewSession", unhandledPromptBehavior="ignore")

    def _read(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def ask(self, command, **parameters):
        """Send one of WebDriver's commands."""
        request = json.dumps([0, next(self._numbers), f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(request), request))
        self._stream.flush()
        _, _, error, answer = self._read()
        assert not error, error
        return answer.get("value") if isinstance(answer, dict) else answer

    def evaluate(self, expression, *arguments):
        return self.ask("ExecuteScript", script=f"return {expression}", args=arguments)

    def texts(self, selector):
        """Of the elements that are displayed."""
        found = "[...document.querySelectorAll(arguments[0])].filter(part => part.checkVisibility())"
        return self.evaluate(f"{found}.map(part => part.textContent)", selector)

    def expect(self, selector, *texts):
        eventually(lambda: self.texts(selector) == list(texts), 60)

    def click(self, selector):
        eventually(lambda: self.texts(selector), 60)
        (element,) = self.ask("FindElement", using="css selector", value=selector).values()
        self.ask("ElementClick", id=element)

    def drag(self, points):
        first, *rest = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in points)
        actions = [first, {"type": "pointerDown", "button": 0}, *rest, {"type": "pointerUp", "button": 0}]
        self.ask("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": actions}])

    def press(self, *keys):
        """All at once."""
        actions = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp") for key in keys]
        self.ask("PerformActions", actions=[{"type": "key", "id": "keys", "actions": actions}])


@contextmanager
def opened(program, profile):
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            announced = profile / "MarionetteActivePort"
            port = int(eventually(lambda: announced.exists() and announced.read_text()))
            with socket.create_connection(("127.0.0.1", port), 180) as link, link.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()
