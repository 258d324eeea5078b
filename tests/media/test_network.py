"""Videos on web servers: passwords, certificates and HLS."""

import base64
import ssl
import sys
import time
from contextlib import closing
from itertools import islice

import numpy as np
import pytest
from pipelines import write_video
from servers import Files, serving_folder

from streamshape.errors import InputError
from streamshape.media.opening import open_source, read_frames
from streamshape.media.sources import Reading, parse_source

SEGMENT_FRAMES = 30


@pytest.fixture(scope="module")
def site(tmp_path_factory, images):
    """A file, and the same four seconds as a finished playlist and as one that is still growing."""
    folder = tmp_path_factory.mktemp("site")
    write_video(folder / "clip.mp4", images[:9], movflags="faststart")
    playlist = "#EXTM3U\n#EXT-X-VERSION:3\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n"
    for number in range(4):
        stamps = range(number * SEGMENT_FRAMES, (number + 1) * SEGMENT_FRAMES)
        write_video(folder / f"{number}.ts", [images[stamp] for stamp in stamps], stamps=stamps)
        playlist += f"#EXTINF:1.0,\n{number}.ts\n"
    (folder / "live.m3u8").write_text(playlist)
    (folder / "finished.m3u8").write_text(playlist + "#EXT-X-ENDLIST\n")
    return folder


@pytest.mark.parametrize(("name", "count"), [("clip.mp4", 9), ("finished.m3u8", 4 * SEGMENT_FRAMES)])
def test_a_file_on_a_web_server_is_a_recording(site, name, count):
    with serving_folder(site) as port:
        footage = open_source(parse_source(f"http://127.0.0.1:{port}/{name}"), Reading())
        assert not footage.live and len(list(footage.frames)) == count


def test_live_hls_comes_frame_by_frame_from_its_newest_segment(site, images):
    with serving_folder(site) as port:
        footage = open_source(parse_source(f"http://127.0.0.1:{port}/live.m3u8"), Reading())
        with closing(footage.frames) as frames:
            arrivals = [(time.monotonic(), image) for image, _ in islice(frames, 25)]
    assert footage.live and arrivals[-1][0] - arrivals[0][0] > 0.6  # of the 0.8 s that they span
    differences = [np.abs(arrivals[0][1].astype(int) - image).mean() for image in images[:120:SEGMENT_FRAMES]]
    assert np.argmin(differences) == 3


def guarded(password):
    """A server that wants this password, and redirects one playlist."""

    class Guarded(Files):
        def do_GET(self):
            if (
                self.headers["Authorization"]
                != "Basic " + base64.b64encode(f"me:{password}".encode()).decode()
            ):
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            elif self.path == "/moved/finished.m3u8":
                self.send_response(302)
                self.send_header("Location", "/finished.m3u8")
            else:
                return super().do_GET()
            self.end_headers()

    return Guarded


@pytest.mark.parametrize("password", ["a#b", "a/b", "a?b", "p@ss w:rd+100%"])
def test_a_password_may_hold_any_character(site, password):
    with serving_folder(site, guarded(password)) as port:
        assert len(list(read_frames(f"http://me:{password}@127.0.0.1:{port}/clip.mp4"))) == 9
        with pytest.raises(InputError, match="401"):
            next(read_frames(f"http://me:wrong@127.0.0.1:{port}/clip.mp4"))


@pytest.fixture
def authority():
    return pytest.importorskip("trustme").CA()


def serving_with_certificate(site, authority, host="127.0.0.1", handler=Files):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(host).configure_cert(context)
    return serving_folder(site, handler, context)


@pytest.mark.parametrize(("name", "count"), [("clip.mp4", 9), ("finished.m3u8", 4 * SEGMENT_FRAMES)])
def test_an_unknown_certificate_is_refused_with_the_way_in(site, authority, name, count):
    with serving_with_certificate(site, authority) as port:
        with pytest.raises(InputError, match=r"certificate is not trusted \(.+\).* https\+insecure://"):
            next(read_frames(f"https://127.0.0.1:{port}/{name}"))
        assert len(list(read_frames(f"https+insecure://127.0.0.1:{port}/{name}"))) == count


def test_hls_over_tls_logs_in_and_follows_a_redirection(site, authority):
    with serving_with_certificate(site, authority, handler=guarded("a/b")) as port:
        frames = read_frames(f"https+insecure://me:a/b@127.0.0.1:{port}/moved/finished.m3u8")
        assert len(list(frames)) == 4 * SEGMENT_FRAMES


@pytest.mark.skipif(sys.platform == "win32", reason="FFmpeg asks Windows' own store")
@pytest.mark.parametrize(("name", "count"), [("clip.mp4", 9), ("finished.m3u8", 4 * SEGMENT_FRAMES)])
@pytest.mark.parametrize("where", ["the system's bundle", "SSL_CERT_FILE"])
def test_a_trusted_certificate_is_accepted(site, authority, tmp_path, monkeypatch, where, name, count):
    authority.cert_pem.write_to_path(bundle := str(tmp_path / "trusted.pem"))
    if where == "SSL_CERT_FILE":
        monkeypatch.setenv(where, bundle)
    else:
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        monkeypatch.setattr("streamshape.media.certificates._BUNDLES", (str(tmp_path / "absent"), bundle))
    with serving_with_certificate(site, authority) as port:
        assert len(list(read_frames(f"https://127.0.0.1:{port}/{name}"))) == count
    with (
        serving_with_certificate(site, authority, "other.invalid") as port,
        pytest.raises(InputError, match="mismatch"),
    ):
        next(read_frames(f"https://127.0.0.1:{port}/{name}"))
