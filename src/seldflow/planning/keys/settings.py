"""How settings enter keys."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel


@cache
def _first_settings() -> dict[str, list[str]]:
    """The settings that format 1 had, by class. This table never grows."""
    table = json.loads(Path(__file__).with_name("first_settings.json").read_bytes())
    return {name: fields.split() for name, fields in table.items()}


def keyed_settings(settings: BaseModel) -> dict[str, Any]:
    """Settings as JSON data. One that came after format 1 counts only where it differs from its default,
    so that adding it moves no key."""
    return _without_later_defaults(settings, settings.model_dump(mode="json"))


def _without_later_defaults(value: Any, dumped: Any) -> Any:
    if isinstance(value, BaseModel):
        always, fields = _first_settings().get(type(value).__name__, ()), type(value).model_fields
        return {
            name: _without_later_defaults(getattr(value, name), item)
            for name, item in dumped.items()
            if name in always or getattr(value, name) != fields[name].get_default(call_default_factory=True)
        }
    if isinstance(value, dict):
        return dict(zip(dumped, map(_without_later_defaults, value.values(), dumped.values()), strict=True))
    if isinstance(value, tuple):
        return list(map(_without_later_defaults, value, dumped))
    return dumped
