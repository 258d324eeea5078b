"""An MQTT broker's address, checked, and the topics under it."""

import os
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

from streamshape.errors import InputError
from streamshape.media.certificates import with_tls_options
from streamshape.media.urls import connectable

PASSWORD_VARIABLE = "STREAMSHAPE_MQTT_PASSWORD"  # a command line is there for every user to read
USUAL_PREFIX = "streamshape"
_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    prefix: str
    tls: dict[str, str] | None  # as `tls_context` takes them
    user: str | None = field(repr=False)
    password: str | None = field(repr=False)

    def __str__(self) -> str:
        return f"MQTT broker {f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"

    def topic(self, *levels: str) -> str:
        """Each name stays one level, and its own: what MQTT would read or refuse is escaped as in a URL."""
        return "/".join([self.prefix, *("".join(map(_in_topic, level)) for level in levels)])


def _in_topic(character: str) -> str:
    is_plain = character.isprintable() and character not in "/+#%"
    return character if is_plain else quote(character, safe="", errors="replace")


def parse_broker(url: str) -> Broker:
    """No error quotes the URL: in a mistyped one, there is no telling which part is the password."""

    def refusal(fault: str) -> InputError:
        return InputError(f"the MQTT address {fault}; write it like mqtt://HOST:1883/PREFIX, or mqtts://...")

    url, tls = with_tls_options(connectable(str(url)))
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
        host.encode("idna")
    except ValueError:
        raise refusal("has a bad host or port") from None
    if parts.scheme not in _PORTS:
        raise refusal("must begin with mqtt:// or mqtts://")
    if host.split() != [host] or not host.isprintable() or port == 0:
        raise refusal("has a bad host or port")
    prefix = unquote(parts.path).strip("/") or USUAL_PREFIX
    if set("?#") & set(url) or set("+#") & set(prefix) or prefix[0] == "$" or not prefix.isprintable():
        raise refusal("has a prefix that no topic can have: leave out +, #, ? and a leading $")
    user = unquote(parts.username) if parts.username else None
    password = unquote(parts.password) if parts.password else os.environ.get(PASSWORD_VARIABLE) or None
    if parts.password and not user:
        raise refusal("has a password but no user")
    is_secure = parts.scheme == "mqtts"
    return Broker(host, port or _PORTS[parts.scheme], prefix, tls if is_secure else None, user, password)
