import http.client
import shutil
import socket
import subprocess
import sys
import time
from urllib.parse import urlsplit

import numpy as np
import pytest
from true_results import result_of

from streamshape.display.viewers import open_viewers
from streamshape.errors import StreamshapeError

OPEN_TO_THE_NETWORK = """
import os, subprocess, urllib.error
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener
from streamshape.display.web.server import new_app, serving

subprocess.run(["ip", "link", "set", "lo", "up"], check=True)

def status(opener, path, **headers):
    try:
        return opener.open(Request("http://127.0.0.1:8642/" + path, headers=headers)).status
    except urllib.error.HTTPError as error:
        return error.code

for lasting in ("", "my-own"):
    os.environ["STREAMSHAPE_WEB_TOKEN"] = lasting
    with serving(new_app("live.html"), "0.0.0.0:8642") as url:
        assert "my-own" not in url
        token = lasting or url.partition("token=")[2]
        user = build_opener(ProxyHandler({}), HTTPCookieProcessor())
        refused = [status(user, path) for path in ("", "static/view.js", "?token=", "?token=%C3%A9")]
        admitted = [status(user, "?token=" + token), status(user, "static/view.js")]
        print(*refused, *admitted, status(user, "", Origin="http://127.0.0.1:1"))
"""


def status(url, **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)
    connection.request("GET", "/view", headers=headers)
    with connection.getresponse() as response:
        connection.close()
        return response.status


def test_it_listens_on_loopback_and_checks_host_and_origin(served_url):
    with open_viewers(web="0"):
        url = served_url()
        assert url.startswith("http://127.0.0.1:")
        assert status(url) == status(url, Origin=url.rstrip("/")) == 200
        assert status(url, Host="localhost:9000", Origin="http://localhost:9000") == 200  # an SSH tunnel
        for host in ("other.test", "127.0.0.1.other.test:80", "localhost.other.test", "[", ""):
            assert status(url, Host=host) in (400, 403)
        for origin in ("http://other.test", "null", "http://127.0.0.1:1"):
            assert status(url, Origin=origin) == 403
    with pytest.raises(ConnectionError):
        status(url)


def test_any_other_address_needs_the_token(served_url):
    isolated = ["unshare", "--map-root-user", "--net"]
    if not (shutil.which("unshare") and shutil.which("ip")) or subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("needs a network namespace of its own")
    ran = subprocess.run(
        [*isolated, sys.executable, "-c", OPEN_TO_THE_NETWORK], capture_output=True, text=True
    )
    assert ran.stdout.splitlines() == ["403 403 403 403 200 200 403"] * 2, ran.stderr


def test_a_taken_or_impossible_port_is_explained(served_url):
    with open_viewers(web="0"):
        for address, cause in [
            (str(urlsplit(served_url()).port), "another port"),
            ("belt.mp4", "give a port"),
        ]:
            with pytest.raises(StreamshapeError, match=cause), open_viewers(web=address):
                pytest.fail("opened")


def test_browsers_that_stop_reading_hold_up_nothing(served_url):
    noisy = result_of(0, size_wh=(1280, 720))
    noisy.image[:] = np.random.default_rng(0).integers(0, 255, noisy.image.shape)
    stuck = []
    with open_viewers(web="0") as viewers:
        viewers.show(noisy)
        for _ in range(8):
            stuck.append(socket.create_connection(("127.0.0.1", urlsplit(served_url()).port)))
            stuck[-1].sendall(b"GET /view HTTP/1.1\r\nHost: localhost\r\n\r\n" * 4)
        for _ in range(1000):
            viewers.show(noisy)
        assert status(served_url()) == 200
        closing = time.monotonic()
    assert time.monotonic() - closing < 5
    for connection in stuck:
        connection.close()


def test_without_the_extra_the_error_names_it():
    script = "import sys; sys.modules['flask'] = None; import streamshape.display.web.server"
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "MissingExtraError" in ran.stderr and "[web]" in ran.stderr
