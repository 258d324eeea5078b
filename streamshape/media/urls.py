"""URLs as people paste them: what to connect to, and what is safe to show."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

HIDDEN = "***"
# Also a mistyped scheme, and what stands before it, such as `door=` or `--model=`.
_SCHEME = re.compile(r"[^:@?]*?[a-z0-9]{2}(?::[/\\]+|//)", re.IGNORECASE)
_HOST = re.compile(r"(\[[^\]/@]+\]|[\w.*-]*)(?::[0-9]*)?(?=[/?#]|$)")
_SURE_HOST = re.compile(r"\[.+\]|localhost|[0-9]+(\.[0-9]+){3}|.+\.[a-z]{2,}", re.IGNORECASE)
_FILE_NAME = re.compile(r".*\.(mp4|m4v|mov|mkv|avi|webm|ts|m3u8|h264|mjpe?g|jpe?g|png)", re.IGNORECASE)
_PASSWORD_BEGUN = re.compile(r"[^/\\?#:]{2,}:")
_SECRET_NAME = r"(?:pas|pwd|psw|pin|token|key|secret|auth|sig)\w*"
_SECRET_IN_PATH = re.compile(rf"({_SECRET_NAME}=)[^&]*", re.IGNORECASE)
_QUERY_ENDS_IN_PASSWORD = re.compile(r"(pas|pwd|psw)\w*=[^&]*$", re.IGNORECASE)
# Any other value could be a secret. These tell a recorder's streams apart.
_HARMLESS_PARAMETER = re.compile(
    r"(action|camera|channel|fps|profile|resolution|streamtype|subtype|videocodec)=\w{1,12}"
    rf"|(?!\w*{_SECRET_NAME}=)\w+=[0-9]{{0,2}}|",
    re.IGNORECASE,
)


def connectable(url: str) -> str:
    """The URL with those characters of its password escaped that would end it early."""
    scheme, login, address = _split(url)
    login = re.sub(r"[/?#\s]|@(?!$)", lambda match: quote(match[0], safe=""), login)
    head, mark, tail = address.partition("#")
    if mark and "?" in head and _QUERY_ENDS_IN_PASSWORD.search(head):
        address = head + (mark + tail).replace("#", "%23")
    return scheme + login + address


def without_secrets(url: str) -> str:
    """A URL without its user and password, and with no value that could be a secret."""
    scheme, _, address = _split(url)
    place, mark, query = address.partition("?")
    return (
        scheme + _SECRET_IN_PATH.sub(rf"\1{HIDDEN}", place) + mark + "&".join(map(_shown, query.split("&")))
    )


class Secrets:
    """The secrets of some URLs, to be taken out of any text that quotes them."""

    def __init__(self, texts: Iterable[str]) -> None:
        pieces = {
            spelling: shown
            for text in texts
            if _SCHEME.match(text) or _split(text)[1] or "?" in text
            for piece, shown in _secret_pieces(text)
            for spelling in _spellings(piece)
        }
        self._pieces = sorted(pieces.items(), key=lambda item: -len(item[0]))

    def __bool__(self) -> bool:
        return bool(self._pieces)

    def removed_from(self, text: str) -> str:
        for piece, shown in self._pieces:
            text = text.replace(piece, shown)
        return text


def _shown(parameter: str) -> str:
    if _HARMLESS_PARAMETER.fullmatch(parameter):
        return parameter
    name, equals, value = parameter.partition("=")
    # What has no value is a bare token, perhaps padded, or the rest of a password that holds an &.
    return f"{name}={HIDDEN}" if value.strip("=") and equals else HIDDEN


def _secret_pieces(url: str) -> Iterator[tuple[str, str]]:
    """Each with enough around it not to match other text, and what to show in its place."""
    _, login, address = _split(url)
    place, _, query = address.partition("?")
    if len(login) > 1:
        yield login, ""
    for match in _SECRET_IN_PATH.finditer(place):
        yield match[0], match[1] + HIDDEN
    for number, parameter in enumerate(query.split("&")):
        if (shown := _shown(parameter)) != parameter:
            mark = "&" if number else "?"
            yield mark + parameter, mark + shown


def _spellings(piece: str) -> set[str]:
    """As it was typed, as a path on any system, and each of those as Python quotes it."""
    as_path = re.sub(r"/(\.?/)+", "/", piece).rstrip("/")
    plain = {piece, as_path, as_path.replace("/", "\\")}
    return plain | {repr(each)[1:-1] for each in plain} | {repr(f'"{each}')[2:-1] for each in plain}


def _split(url: str) -> tuple[str, str, str]:
    """The scheme with its slashes, the login with its @, and the rest.

    `urlsplit` alone would end a password at its first / ? or #, and show the remainder as the path.
    """
    scheme = match[0] if (match := _SCHEME.match(url)) else ""
    rest = url[len(scheme) :]
    starts = [0, *(at.end() for at in re.finditer("@", rest))]
    hosts = {
        start: host[1]
        for start in starts
        if (host := _HOST.match(rest, start)) and _can_be_login(rest[:start], host[1], bool(scheme))
    }
    sure = [start for start, host in hosts.items() if _SURE_HOST.fullmatch(host)]
    start = (
        sure[0] if sure else max(hosts, default=starts[-1] if scheme and _PASSWORD_BEGUN.match(rest) else 0)
    )
    return scheme, rest[:start], rest[start:]


def _can_be_login(login: str, host: str, has_scheme: bool) -> bool:
    if not login or (has_scheme and not re.search(r"[/\\?#]", login)):
        return True
    # Past the place where the standard ends a login, an @ may as well be in a file's name or in the query.
    return bool(_PASSWORD_BEGUN.match(login)) and not (
        _FILE_NAME.fullmatch(host) or re.search(r"[?&]\w+=", login)
    )
