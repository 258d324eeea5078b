"""Checking a server's certificate, the same with every PyAV."""

import os
import socket
import ssl
from pathlib import Path
from urllib.parse import urlsplit

INSECURE = "+insecure"  # after a scheme, accepts any certificate
TLS_PORTS = {"https": 443, "rtsps": 322, "rtmps": 443, "tls": 443}
# PyAV's wheels look only where Red Hat keeps them, or in Windows' own store.
_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem")


def with_tls_options(url: str) -> tuple[str, dict[str, str]]:
    """The URL and the options to give FFmpeg. A plain URL needs them too, as it may redirect."""
    scheme, _, rest = url.partition("://")
    if scheme.lower().endswith(INSECURE):
        return f"{scheme[: -len(INSECURE)]}://{rest}", {"tls_verify": "0"}
    bundle = _trusted_bundle()
    return url, {"tls_verify": "1", **({"ca_file": bundle} if bundle else {})}


def tls_context(options: dict[str, str]) -> ssl.SSLContext:
    """One that trusts what FFmpeg would with these options."""
    context = ssl.create_default_context(cafile=options.get("ca_file"))
    if options["tls_verify"] == "0":
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def certificate_fault(url: str, timeout: float) -> str | None:
    """What is wrong with this server's certificate, and the remedy. FFmpeg says only "I/O error"."""
    try:
        parts = urlsplit(url)
        if parts.scheme in TLS_PORTS:
            context = tls_context(with_tls_options(url)[1])
            with socket.create_connection(
                (parts.hostname, parts.port or TLS_PORTS[parts.scheme]), timeout
            ) as plain:
                context.wrap_socket(plain, server_hostname=parts.hostname).close()
    except ssl.SSLCertVerificationError as error:
        return (
            f"its certificate is not trusted ({error.verify_message}); "
            f"to accept any certificate from this camera, begin the address with {parts.scheme}{INSECURE}://"
        )
    except (OSError, ValueError):
        pass  # something else is wrong, which FFmpeg has named
    return None


def _trusted_bundle() -> str | None:
    paths = (os.environ.get("SSL_CERT_FILE", ""), *_BUNDLES)
    return next((path for path in paths if Path(path).is_file()), None)
