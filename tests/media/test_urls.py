from pathlib import PurePosixPath, PureWindowsPath
from urllib.parse import unquote, urlsplit

import pytest

from streamshape.errors import MissingFileError
from streamshape.media.sources import parse_source
from streamshape.media.urls import Secrets

WITH_SECRETS = {
    "rtsp://admin:Sekret@camera.invalid/live": "rtsp://camera.invalid/live",
    "rtsp://admin:Sek@re/t#x@camera:554/1": "rtsp://camera:554/1",
    "rtsp://admin:12/Sekret@camera.invalid/1": "rtsp://camera.invalid/1",
    "rtsp://me@mail.invalid:Sek?ret@[::1]:554/1": "rtsp://[::1]:554/1",
    "rtsp://admin:Sek?r=et@camera/1": "rtsp://camera/1",
    "rtsp://admin:it's \\Sek//ret@camera/1": "rtsp://camera/1",
    "https://Sekret@nas/clip@2x.mp4": "https://nas/clip@2x.mp4",
    "http://camera/v?user=a&password=Sek@ret": "http://camera/v?user=***&password=***",
    "http://camera:81/v?password=Sek@ret.invalid": "http://camera:81/v?password=***",
    "http://camera/v.cgi?loginuse=a&loginpas=Sekret": "http://camera/v.cgi?loginuse=***&loginpas=***",
    "http://camera/v?channel=2&p=Sek#ret&x=1": "http://camera/v?channel=2&p=***&x=1",
    "http://camera/v?pwd=12&Sekret==": "http://camera/v?pwd=***&***",
    "rtsp://camera/user=a&password=Sekret&channel=1": "rtsp://camera/user=a&password=***&channel=1",
}


@pytest.mark.parametrize(("url", "name"), WITH_SECRETS.items())
def test_a_name_holds_no_secret(url, name):
    assert parse_source(url).name == name
    assert parse_source(f"door={url}").name == "door"
    assert "Sek" not in repr(parse_source(url))


@pytest.mark.parametrize("url", WITH_SECRETS)
def test_secrets_are_found_however_a_message_quotes_the_url(url):
    secrets = Secrets([f"--model={url}"])
    for spelling in (url, PurePosixPath(url), PureWindowsPath(url), repr(url), repr(f'"{url}"')):
        assert "Sek" not in secrets.removed_from(f"{spelling}: no such file")


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://camera/cam/realmonitor?channel=1&subtype=0",
        "rtsp://camera/cam/realmonitor?channel=2&subtype=0",
        "http://camera/?action=stream",
        "http://nas/clip@2x.mp4",
        "http://nas:8080/clip@2x.mov",
        "http://nas.invalid:8080/@me/live",
        "file:///videos/clip@2x.mp4",
    ],
)
def test_a_url_without_secrets_is_its_own_name_and_address(url):
    source = parse_source(url)
    assert (source.name, source.location) == (url, url)
    assert not Secrets([url])


@pytest.mark.parametrize("password", ["a#b", "a/b", "a?b", "a@b", "1/2", "@/?# :", "a%2Fb"])
def test_any_password_reaches_its_host(password):
    parts = urlsplit(parse_source(f"rtsp://admin:{password}@127.0.0.1:8554/live?channel=1").location)
    assert (parts.hostname, parts.port, parts.path, parts.query) == ("127.0.0.1", 8554, "/live", "channel=1")
    assert unquote(parts.password) == unquote(password)


def test_a_password_in_the_query_keeps_its_hash():
    assert parse_source("http://camera/v?pwd=a#b&x=1").location == "http://camera/v?pwd=a%23b&x=1"


@pytest.mark.parametrize(
    "typed",
    ["rtsp:/admin:Sekret@camera", "rtsp//admin:Sekret@camera", "admin:Sekret@camera", "cam/v?p=Sekret"],
)
def test_a_mistyped_url_is_reported_without_its_password(typed):
    with pytest.raises(MissingFileError, match="cam") as raised:
        parse_source(typed)
    assert "Sek" not in str(raised.value)


@pytest.mark.parametrize("path", ["clip@2x.mp4", "C:/clips/clip@2x.mp4", "C:\\me@work\\clip.mp4"])
def test_a_missing_file_keeps_its_name(path):
    with pytest.raises(MissingFileError) as raised:
        parse_source(path)
    assert str(raised.value).startswith(f"{path}: ") and not Secrets([path])
