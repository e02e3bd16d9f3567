"""Keeps `requests` from looking for files and modules that an instance does not have."""

import contextlib
import encodings
import importlib
import pkgutil

from requests import adapters, sessions

# For a reply that names no charset, `Response.text` tries every encoding.
for _encoding in pkgutil.iter_modules(encodings.__path__):
    with contextlib.suppress(ImportError):  # Some are only for Windows.
        importlib.import_module(f"encodings.{_encoding.name}")

REPLACEMENTS = [
    (adapters.HTTPAdapter, "cert_verify", lambda adapter, conn, url, verify, cert: None),
    (sessions, "get_netrc_auth", lambda url: None),
]
