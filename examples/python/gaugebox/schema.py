"""Holds the config and the state to their dataclasses, on the way from and to JSON."""

import dataclasses
import functools
import types
import typing
from typing import Any, Literal


def from_json(kind: Any, value: Any, key: str, lax: bool = False) -> Any:
    """Checks parsed JSON against a type, and builds its dataclasses. `lax` drops unknown keys."""
    base, arguments = typing.get_origin(kind) or kind, typing.get_args(kind)
    if base in (typing.Union, types.UnionType):
        for option in arguments:
            try:
                return from_json(option, value, key, lax)
            except TypeError:
                continue
    elif isinstance(kind, type) and dataclasses.is_dataclass(kind) and type(value) is dict:
        fields = _field_types(kind)
        if not lax and (unknown := sorted(value.keys() - fields.keys())):
            raise TypeError(f"{key}.{unknown[0]} is unknown; the keys are {list(fields)}")
        given = (name for name in fields if name in value)
        return kind(**{n: from_json(fields[n], value[n], f"{key}.{n}", lax) for n in given})
    elif base in (list, tuple, set, frozenset) and type(value) is list:
        if base is not tuple or not arguments or ... in arguments:
            arguments = (arguments[:1] or (Any,)) * len(value)
        if len(arguments) != len(value):
            raise TypeError(f"{key} must have {len(arguments)} items, not {len(value)}")
        return base(from_json(arguments[i], it, f"{key}[{i}]", lax) for i, it in enumerate(value))
    elif base is type(value) is dict and arguments:
        if value and arguments[0] is not str:
            raise TypeError(f"{key} must be declared with str keys, as it is held as JSON")
        return {n: from_json(arguments[1], item, f"{key}.{n}", lax) for n, item in value.items()}
    elif base is float and type(value) is int:
        return float(value)
    elif base in (Any, type(value)) or (base is Literal and value in arguments):
        return value
    expected = kind.__name__ if isinstance(kind, type) else kind
    raise TypeError(f"{key} must be {expected}, not {type(value).__name__}")


@functools.cache
def _field_types(kind: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(kind)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind)}


def to_json(value: Any, key: str = "state") -> Any:
    """Readies live state for JSON, and refuses what that would lose."""
    if dataclasses.is_dataclass(value):
        # Undeclared attributes are included, so that they are refused and not silently lost.
        names = [each.name for each in dataclasses.fields(value)]
        value = {name: getattr(value, name) for name in [*names, *getattr(value, "__dict__", ())]}
    if isinstance(value, dict):
        if odd := [name for name in value if not isinstance(name, str)]:
            raise TypeError(f"{key} is held as JSON, so needs str keys: use str({odd[0]!r})")
        return {name: to_json(item, f"{key}.{name}") for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item, f"{key}[{i}]") for i, item in enumerate(value)]
    if isinstance(value, str | int | float | None):
        return value
    raise TypeError(f"state is held as JSON, so {key} cannot be of type {type(value).__name__}")
