"""Web servers on loopback, for the tests of sources."""

import functools
import http.server
import threading
from contextlib import contextmanager


class Files(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(handler, port=0, tls=None):
    """Yields the port. `tls` is an `ssl.SSLContext`."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", port), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def serving_folder(folder, handler=Files, tls=None):
    return serving(functools.partial(handler, directory=folder), tls=tls)
