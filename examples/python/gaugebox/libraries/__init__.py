"""Sends the traffic of stock libraries through the host, which checks, secures and records it.

Each library has an adapter: a module here whose REPLACEMENTS are the attributes to change. It is
imported only if its library is, so a plugin pays for none that it does not use.
"""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import BuiltinImporter, ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from . import ssl_stand_in

Replacement = tuple[object, str, object]  # What has the attribute, its name, and its new value.

ADAPTERS = {
    "select": "for_select",
    "socket": "for_socket",
    "http.client": "for_http_client",
    "urllib.request": "for_urllib",
    "urllib3": "for_urllib3",
    "requests": "for_requests",
}


def replacements(library: str) -> list[Replacement]:
    adapter = importlib.import_module(f"{__name__}.{ADAPTERS[library]}")
    return list(adapter.REPLACEMENTS)


def adapt_on_import() -> None:
    """Has each library changed as soon as it is loaded, before other code can copy from it."""
    sys.meta_path.insert(0, _AdaptingFinder)
    sys.modules["ssl"] = ssl_stand_in


class _AdaptingFinder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in ADAPTERS:
            return None
        spec = BuiltinImporter.find_spec(name) or PathFinder.find_spec(name, path)
        if spec and spec.loader:
            spec.loader = _AdaptingLoader(spec.loader)  # type: ignore[assignment]
        return spec


class _AdaptingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        for owner, name, value in replacements(module.__name__):
            setattr(owner, name, value)
