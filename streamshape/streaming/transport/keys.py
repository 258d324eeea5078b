"""CURVE keys. Each machine has a folder with its own pair, and the public keys of the peers it trusts."""

import re
from collections.abc import Sequence
from pathlib import Path

import zmq
from msgspec import Struct

from streamshape.errors import InputError

INGEST = "ingest"
_KEY = re.compile(r"[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}")


class Keys(Struct):
    public: str
    secret: str
    peers: dict[str, str]  # public key by name

    def __repr__(self) -> str:
        return f"Keys(public={self.public!r})"


def make_keys(folder: Path, names: Sequence[str]) -> list[Path]:
    """Give ingest and each named machine a folder, and return the new ones. Existing keys are kept."""
    from zmq.auth import create_certificates

    for name in names:
        if name.casefold() == INGEST or not re.fullmatch(r"\w[\w.-]*", name):
            raise InputError(
                f"{name!r} can't name a machine; use letters, digits and dashes, but not {INGEST}"
            )
    made = []
    for home in (folder / name for name in (INGEST, *names)):
        if not (home / "own.key_secret").exists():
            home.mkdir(parents=True, exist_ok=True)
            home.chmod(0o700)
            (home / "peers").mkdir(exist_ok=True)
            Path(create_certificates(home, "own")[1]).chmod(0o600)
            made.append(home)
    for name in names:
        for owner, peer in ((INGEST, name), (name, INGEST)):
            (folder / owner / "peers" / f"{peer}.key").write_bytes((folder / peer / "own.key").read_bytes())
    return made


def load_keys(folder: Path) -> Keys:
    own = folder / "own.key_secret"
    if not own.is_file():
        raise InputError(f"{folder}: holds no {own.name}; name one machine's folder from `streamshape keys`")
    secret = _read_key(own, secret=True)
    peers = {path.stem: _read_key(path) for path in sorted(folder.glob("peers/[!.]*.key"))}
    return Keys(zmq.curve_public(secret.encode()).decode(), secret, peers)


def throwaway_keys() -> tuple[Keys, Keys]:
    """For one run's ingest and its own workers."""
    ingest, worker = ([key.decode() for key in zmq.curve_keypair()] for _ in range(2))
    return Keys(ingest[0], ingest[1], {"worker": worker[0]}), Keys(worker[0], worker[1], {INGEST: ingest[0]})


def _read_key(path: Path, secret: bool = False) -> str:
    from zmq.auth import load_certificate

    try:
        key = (load_certificate(path)[secret] or b"").decode()
    except ValueError:
        key = ""
    if not _KEY.fullmatch(key):
        raise InputError(f"{path}: not a key file as `streamshape keys` wrote it; copy it again")
    return key
