"""Keys for code: a stage reruns when its module changes, or one that this imports.

`released_code.json` holds the digest of each module as released. A released stage is keyed by its revision,
so an upgrade that changes no result keeps every cache; edited code is keyed by its digest.
"""

import json
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from seldflow.files.hashing import hash_value
from seldflow.files.modules import read_module
from seldflow.planning.memory import FileMemory
from seldflow.planning.stages import STAGES

PACKAGE = Path(__file__).parents[2]
RELEASED_CODE = Path(__file__).with_name("released_code.json")
_OURS = "seldflow."
_NEVER_KEYED = ("planning", "checks", "controller", "cli")


class CodeKeys:
    def __init__(self) -> None:
        self.memory = FileMemory("modules", read_module)
        self.used: dict[str, dict[str, str]] = {}
        """For each stage and plug-in that was keyed, the digest of each of its modules."""
        self._files: dict[str, str] = {}
        self._released = json.loads(RELEASED_CODE.read_bytes())
        self._locate = cache(_locate)
        self.stage = cache(self._stage)
        self.plug_in = cache(self._plug_in)

    def files(self, starts: Iterable[str]) -> dict[str, list[Any]]:
        """For the modules of those stages and plug-ins, what was seen of each file."""
        paths = {self._files[module] for start in starts for module in self.used[start]}
        return {path: self.memory.seen[path] for path in paths}

    def is_released(self, start: str) -> bool:
        """Of a stage or plug-in that was keyed."""
        return all(self._released.get(module) == digest for module, digest in self.used[start].items())

    def _stage(self, stage: str) -> str:
        self.used[stage] = self._modules(f"seldflow.jobs.{stage}", ())
        return (
            f"revision {STAGES[stage].revision}" if self.is_released(stage) else hash_value(self.used[stage])
        )

    def _plug_in(self, module: str) -> str:
        """Follows imports in the plug-in's own package and in the project folder, but not into libraries."""
        used = self.used[module] = self._modules(module, (Path.cwd(), *(Path(entry) for entry in sys.path)))
        own = {name: digest for name, digest in used.items() if not name.startswith(_OURS)}
        if any(self._released.get(name) != used[name] for name in used.keys() - own.keys()):
            return hash_value(used)
        imported = [name for importer in own for name in self.memory.seen[self._files[importer]][1][1]]
        entries = [name for name in (module, *imported) if name in used and name not in own]
        return hash_value(own | _as_in_format_1(entries))

    def _modules(self, start: str, search: tuple[Path, ...]) -> dict[str, str]:
        home = next((root for root in search if self._locate(root, start)), None)
        installed = home is None or "site-packages" in home.parts
        digests: dict[str, str] = {}
        pending, visited = [start], set()
        while pending:
            name = pending.pop()
            if name in visited:
                continue
            visited.add(name)
            top = name.partition(".")[0]
            if top == "seldflow":
                # The package's own __init__ files hold no logic.
                path = self._locate(PACKAGE.parent, name)
                path = None if path and path.stem == "__init__" else path
            elif home and (not installed or top == start.partition(".")[0]):
                path = self._locate(home, name)
                pending.append(name.rpartition(".")[0] or name)
            else:
                path = None
            if path:
                [(digests[name], imports)] = self.memory.get([path])
                self._files[name] = str(path)
                package = name if path.stem == "__init__" else name.rpartition(".")[0]
                pending.extend(_absolute(imported, package) for imported in imports)
        return digests


def _as_in_format_1(entries: list[str]) -> dict[str, str]:
    """The digests that our modules, and those that they imported, had in the first release.

    A plug-in's key counts released modules by these, so that an upgrade does not move it. A change that
    alters a result raises the revision of the stage that runs the plug-in.
    """
    table = json.loads(Path(__file__).with_name("first_code.json").read_bytes())
    digests: dict[str, str] = {}
    while entries:
        if (name := entries.pop()) not in digests:
            digests[name], *imports = table.get(name.removeprefix(_OURS), "later").split()
            entries += [_OURS + imported for imported in imports]
    return digests


def released_modules() -> dict[str, str]:
    """The digest of each module that a stage or a plug-in may import, as it is now."""
    digests = {}
    for path in sorted(PACKAGE.rglob("[!_]*.py")):
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        if parts[0] not in _NEVER_KEYED:
            digests[_OURS + ".".join(parts)] = read_module(path)[0]
    return digests


def _locate(root: Path, module: str) -> Path | None:
    base = root.joinpath(*module.split("."))
    return next((path for path in (Path(f"{base}.py"), base / "__init__.py") if path.is_file()), None)


def _absolute(name: str, package: str) -> str:
    rest = name.lstrip(".")
    if rest == name:
        return name
    return f"{package.rsplit('.', len(name) - len(rest) - 1)[0]}.{rest}".strip(".")
