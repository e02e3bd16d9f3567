"""Has urllib3, which opens sockets and does TLS in its own way, leave both to the host."""

from urllib3.connection import HTTPConnection, HTTPSConnection

from .for_http_client import connect

_OWN_TLS_SETTINGS = ["ca_certs", "ca_cert_dir", "ca_cert_data", "cert_file", "assert_fingerprint"]


def connect_with_tls(connection: HTTPSConnection) -> None:
    # Passing over these would trust more than the plugin meant to, or fail with no clue why.
    if any(getattr(connection, name, None) for name in _OWN_TLS_SETTINGS):
        raise OSError("the host does TLS: give `ca-file` and `cert-file` in the credentials")
    connect(connection)
    connection.is_verified = True


REPLACEMENTS = [
    (HTTPConnection, "connect", connect),
    (HTTPSConnection, "connect", connect_with_tls),
]
