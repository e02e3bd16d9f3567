"""The module that componentize-py builds. It readies Python, and only then imports plugin.py."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from wit_world import exports

from . import libraries, snapshot
from .source import Source as PluginSource
from .wit import model, source

if TYPE_CHECKING:
    from wit_world.exports import events

snapshot.guard_host()
libraries.adapt_on_import()
_instance: PluginSource = importlib.import_module("plugin").Source()
if (_instance.definition.on_event is not None) != hasattr(exports, "Events"):
    raise RuntimeError("the plugin needs the other world")  # build.py looks for these words.
snapshot.prepare()


class Source:
    def init(self, config: str) -> source.PluginInfo:
        snapshot.resume()
        return _instance.init(config)

    def get_metrics(self, call: source.CallInfo) -> model.Report:
        return _instance.get_metrics(call)


class Events:
    def on_events(self, batch: list[events.Event]) -> None:
        _instance.on_events(batch)
