"""Is `ssl` in the .wasm, which has no OpenSSL. Many clients import that even for plain TCP.

TLS is the host's, so the settings of a context have no effect.
"""

import enum
from types import SimpleNamespace
from typing import NoReturn

# urllib3 checks these as it is imported.
OPENSSL_VERSION = "OpenSSL (absent)"
OPENSSL_VERSION_INFO = (3, 0, 0, 0, 0)
OPENSSL_VERSION_NUMBER = 0x30000000
HAS_SNI = True

VerifyMode = enum.IntEnum("VerifyMode", "CERT_NONE CERT_OPTIONAL CERT_REQUIRED", start=0)
VerifyFlags = enum.IntFlag("VerifyFlags", "VERIFY_X509_STRICT VERIFY_X509_PARTIAL_CHAIN")
TLSVersion = enum.IntEnum("TLSVersion", "MINIMUM_SUPPORTED TLSv1 TLSv1_1 TLSv1_2 TLSv1_3")
Purpose = enum.Enum("Purpose", "SERVER_AUTH CLIENT_AUTH")
CERT_NONE, CERT_OPTIONAL, CERT_REQUIRED = VerifyMode


class SSLError(OSError):
    pass


class SSLSocket:
    pass


class SSLObject:
    pass


class SSLContext:
    options = verify_flags = 0
    post_handshake_auth = None

    def __init__(self, *_: object, **__: object) -> None:
        self.verify_mode, self.check_hostname = CERT_REQUIRED, True

    def wrap_socket(self, *_: object, **__: object) -> NoReturn:
        raise SSLError("the host does TLS: turn it off in the client, and name the host tls://HOST")

    def _ignore(self, *_: object, **__: object) -> None:
        pass

    load_cert_chain = load_default_certs = load_verify_locations = _ignore
    set_alpn_protocols = set_ciphers = _ignore


create_default_context = _create_default_https_context = _create_unverified_context = SSLContext


def get_default_verify_paths() -> SimpleNamespace:
    return SimpleNamespace(cafile=None, capath=None)


def __getattr__(name: str) -> object:
    """Makes the other errors and constants, which clients name but never meet."""
    if name.endswith("Error"):
        return globals().setdefault(name, type(name, (SSLError,), {}))
    if name.startswith(("HAS_", "OP_", "PROTOCOL_", "VERIFY_")):
        return 0
    raise AttributeError(f"a plugin's `ssl` has no {name}, as the host does TLS")
