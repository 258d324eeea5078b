"""Fetches the parts of HLS over TLS. FFmpeg passes its certificate settings to the playlist alone."""

import io
import re
import ssl
import urllib.error
import urllib.request
from http.client import HTTPException
from urllib.parse import unquote, urljoin, urlsplit

from streamshape.errors import InputError
from streamshape.media.certificates import certificate_fault

MAX_PART_BYTES = 256 << 20
# FFmpeg can keep open only the connections that it made itself.
FETCHED_OPTIONS = {"http_persistent": "0", "http_multiple": "0"}
_ADDRESS = re.compile(r'^[^#\s].*?(?=\r?$)|(?<=URI=")[^"]+', re.MULTILINE)


class PartFetcher:
    """PyAV's `io_open`, for the playlist at `url` of the source with this `name`."""

    def __init__(self, name: str, url: str, context: ssl.SSLContext, timeout: float) -> None:
        self._name, self._timeout, self._failed = name, timeout, False
        parts, logins = urlsplit(url), urllib.request.HTTPPasswordMgrWithDefaultRealm()
        if parts.username:
            site = urljoin(_without_login(url), "/")
            logins.add_password(None, site, unquote(parts.username), unquote(parts.password or ""))
        self._opener = urllib.request.build_opener(
            urllib.request.HTTPSHandler(context=context),
            urllib.request.HTTPCookieProcessor(),
            urllib.request.HTTPDigestAuthHandler(logins),
            urllib.request.HTTPBasicAuthHandler(logins),
        )

    def __call__(self, url: str, _flags: int, options: dict[str, str]) -> io.BytesIO:
        if self._failed:  # PyAV carries one error out of FFmpeg, and prints any that follow
            return io.BytesIO()
        try:
            return io.BytesIO(self._fetch(_without_login(url), options))
        except (OSError, HTTPException, ValueError) as error:
            self._failed = True
            cause = getattr(error, "reason", None) or type(error).__name__
            fault = certificate_fault(url, self._timeout) if isinstance(cause, ssl.SSLError) else None
            fault = fault or f"can't fetch the stream ({cause}); check the address and the server"
            raise InputError(f"{self._name}: {fault}") from None

    def _fetch(self, url: str, options: dict[str, str]) -> bytes:
        if urlsplit(url).scheme not in ("http", "https"):
            raise urllib.error.URLError("its segments are encrypted, or not on a web server")
        request = urllib.request.Request(url)
        if "end_offset" in options:
            request.add_header("Range", f"bytes={options['offset']}-{int(options['end_offset']) - 1}")
        with self._opener.open(request, timeout=self._timeout) as response:
            content: bytes = response.read(MAX_PART_BYTES)
        if content.startswith(b"#EXTM3U"):  # FFmpeg can't see that a playlist was redirected
            return _ADDRESS.sub(lambda found: urljoin(response.url, found[0]), content.decode()).encode()
        return content


def _without_login(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
