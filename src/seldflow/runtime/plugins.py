"""Classes chosen by a built-in name or as `module:Class`."""

import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from seldflow.errors import SeldflowError


def load_class(name: str, built_in: Mapping[str, str], *, role: str) -> type[Any]:
    """`built_in` maps short names to `module:Class`. A user's module may lie in the project folder."""
    module, _, attribute = built_in.get(name, name).partition(":")
    if not attribute:
        raise SeldflowError(f"Unknown {role} {name!r}. Use {', '.join([*built_in, 'module:Class'])}.")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = getattr(import_module(module), attribute, None)
    except ImportError as error:
        raise SeldflowError(f"Cannot load the {role} {name!r}: {error}.") from error
    if not isinstance(found, type):
        raise SeldflowError(f"Cannot load the {role} {name!r}: {module} has no class {attribute}.")
    return found
