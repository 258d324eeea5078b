"""A web server for one page, which only its user's browser can reach."""

from __future__ import annotations

import ipaddress
import logging
import os
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import flask
import waitress
from waitress import wasyncore
from werkzeug.exceptions import HTTPException

from streamshape.errors import InputError, StreamshapeError

DEFAULT_PORT = 8642
TOKEN_VARIABLE = "STREAMSHAPE_WEB_TOKEN"
COOKIE_SECONDS = 400 * 24 * 3600  # the longest that browsers keep one; each visit renews it
MAX_REQUEST_BYTES = 100_000_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def new_app(page: str) -> flask.Flask:
    """An application with one of the pages in static/ at its root. Errors go to the page as text."""
    app = flask.Flask(__name__)
    app.add_url_rule("/", "page", lambda: app.send_static_file(page))
    app.register_error_handler(HTTPException, lambda error: _text(error.description, error.code))
    app.register_error_handler(StreamshapeError, lambda error: _text(str(error), 400))
    app.register_error_handler(OSError, lambda error: _text(str(error), 500))

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        if flask.request.path.endswith(".js") and response.status_code == 200:
            response.mimetype = "text/javascript"  # Windows' registry often says text/plain
        return response

    return app


@contextmanager
def serving(app: flask.Flask, address: str) -> Iterator[str]:
    """Serve at "PORT" or "HOST:PORT" on threads of its own, and yield the URL to open."""
    with _listen(address) as listener:
        host, port = listener.getsockname()[:2]
        token = None if _is_loopback(host) else os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(16)
        app.before_request(lambda: _turn_away(token, f"streamshape-{port}"))
        logging.getLogger("waitress").setLevel(logging.ERROR)  # it warns whenever requests queue
        channels: dict[int, Any] = {}
        # Waitress buffers each answer and sends it without blocking, so a slow browser holds no thread.
        server = waitress.create_server(
            app, channels, sockets=[listener], max_request_body_size=MAX_REQUEST_BYTES
        )
        thread = threading.Thread(target=server.run, name="web", daemon=True)
        thread.start()
        if ipaddress.ip_address(host).is_unspecified:
            host = socket.gethostname()
        url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        if token and not os.environ.get(TOKEN_VARIABLE):
            url += f"?token={quote(token)}"
        elif token:
            url += f"?token=${TOKEN_VARIABLE}"  # a lasting secret stays out of the log
        try:
            yield url
        finally:
            server.task_dispatcher.shutdown(timeout=1)
            server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
            thread.join(0.5)


def _listen(address: str) -> socket.socket:
    host, _, port = (address or str(DEFAULT_PORT)).rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise InputError(f"--web {address}: give a port up to 65535, or HOST:PORT")
    host = host.strip("[]") or "127.0.0.1"
    try:
        return socket.create_server(
            (host, int(port)), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise StreamshapeError(f"can't serve at {host}:{port} ({cause}); give --web another port") from None


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _turn_away(token: str | None, cookie: str) -> Any:
    """The answer to a request that may not go on, or None."""
    request = flask.request
    if request.origin and request.origin.partition("://")[2] != request.headers.get("Host"):
        return _text("Pages from other sites may not use this one.", 403)
    if token is None:
        # Any site can point a name of its own at 127.0.0.1, and would then pass for the same origin.
        if _is_loopback(urlsplit(f"//{request.host}").hostname):
            return None
        return _text("Open this page as 127.0.0.1 or localhost.", 403)
    # An address is typed or pasted as it is, so a + or & in its token is no form's space or separator.
    typed = request.query_string.decode(errors="replace").partition("token=")[2]
    offers = [unquote(typed), request.args.get("token", ""), request.cookies.get(cookie, "")]
    if not any(_is_same(offer, form) for offer in offers for form in (token, unquote(token))):
        return _text("Open the whole address that streamshape printed, with its token.", 403)
    if request.path == "/":

        @flask.after_this_request
        def remember(response: flask.Response) -> flask.Response:
            response.set_cookie(cookie, token, COOKIE_SECONDS, httponly=True, samesite="Lax")
            return response

    if request.path == "/" and "token" in request.args:
        return flask.redirect("/")  # out of the address bar, which a display shows to all
    return None


def _is_same(offer: str, token: str) -> bool:
    return secrets.compare_digest(offer.encode(), token.encode())


def _text(text: str, status: int) -> flask.Response:
    return flask.Response(text, status, mimetype="text/plain")
