"""Keys for code: a stage reruns when its module changes, or one that this imports.

`revisions.json` pairs each stage's revision with the digest of its released code. Released code is keyed
by its revision, so an upgrade that changes no result keeps every cache; edited code is keyed by its digest.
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

PACKAGE = Path(__file__).parents[1]
REVISIONS = Path(__file__).with_name("revisions.json")


class CodeKeys:
    def __init__(self) -> None:
        self.memory = FileMemory("modules", read_module)
        self.used: dict[str, dict[str, str]] = {}
        """For each stage and plug-in that was keyed, the digest of each of its modules."""
        self._files: dict[str, str] = {}
        self._revisions = json.loads(REVISIONS.read_bytes())
        self._locate = cache(_locate)
        self.stage = cache(self._stage)
        self.plug_in = cache(self._plug_in)

    def digest(self, stage: str) -> str:
        self.used[stage] = self._modules(f"seldflow.jobs.{stage}", ())
        return hash_value(self.used[stage])

    def files(self, starts: Iterable[str]) -> dict[str, list[Any]]:
        """For the modules of those stages and plug-ins, what was seen of each file."""
        paths = {self._files[module] for start in starts for module in self.used[start]}
        return {path: self.memory.seen[path] for path in paths}

    def _stage(self, stage: str) -> str:
        digest, released = self.digest(stage), self._revisions.get(stage, {})
        return f"revision {released['revision']}" if released.get("digest") == digest else digest

    def _plug_in(self, module: str) -> str:
        """Follows imports in the plug-in's own package and in the project folder, but not into libraries."""
        self.used[module] = self._modules(module, (Path.cwd(), *(Path(entry) for entry in sys.path)))
        return hash_value(self.used[module])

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


def _locate(root: Path, module: str) -> Path | None:
    base = root.joinpath(*module.split("."))
    return next((path for path in (Path(f"{base}.py"), base / "__init__.py") if path.is_file()), None)


def _absolute(name: str, package: str) -> str:
    rest = name.lstrip(".")
    if rest == name:
        return name
    return f"{package.rsplit('.', len(name) - len(rest) - 1)[0]}.{rest}".strip(".")
