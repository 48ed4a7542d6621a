"""What a project remembers about files between runs, so that each is read once."""

import os
import secrets
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

from seldflow.errors import DamagedFile, SeldflowError, warn
from seldflow.files.hashing import hash_value, signature
from seldflow.files.records import read_record, write_record
from seldflow.runtime.progress import track

STATE = Path(".seldflow")
_CLOCK_TICK_NS = 2 * 10**9


def load_state(name: str) -> dict[str, Any]:
    """All state can be worked out again, so a damaged file is named and then counts as absent."""
    path = STATE / f"{name}.json"
    try:
        return read_record(path) if path.exists() else {}
    except DamagedFile:
        warn([f"{path}: was damaged, and is made again."])
        path.unlink(missing_ok=True)
        return {}


def save_state(name: str, value: dict[str, Any]) -> None:
    write_record(STATE / f"{name}.json", value)


def project_id(cache: Path, root: Path = Path()) -> str:
    """Tells apart the projects that fill one cache, without naming a path or a user."""
    state, here = load_state("project"), hash_value(os.fspath(Path.cwd()))
    if "place" not in state:
        state = {"id": state.get("id") or f"project-{secrets.token_hex(4)}", "place": here}
        save_state("project", state)
    # A copy of a project is another project, unless the cache was copied with it.
    copied = state["place"] != here and not cache.resolve().is_relative_to(Path.cwd())
    if not copied and root == Path():
        return state["id"]
    return f"project-{hash_value([state['id'], here * copied, os.fspath(root)])[:8]}"


class FileMemory:
    """The results of `compute(path)`, kept for as long as the file's signature stays the same."""

    def __init__(self, name: str, compute: Callable[[Path], Any]) -> None:
        self._name, self._compute = name, compute
        self._started_ns = time.time_ns()
        self._changed = False
        self.seen: dict[str, list[Any]] = {}
        """path -> [signature, result] for each file asked about in this run."""

    @cached_property
    def _known(self) -> dict[str, Any]:
        return load_state(self._name)

    def get(self, paths: Sequence[Path]) -> list[Any]:
        names = [os.fspath(path) for path in paths]
        try:
            new = {}
            for name, path in zip(names, paths, strict=True):
                if name not in self.seen:
                    current, known = signature(path), self._known.get(name)
                    if known and known[0] == current:
                        self.seen[name] = known
                    else:
                        new[path] = current
            if new:
                self._changed = True
                with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
                    results = pool.map(self._compute, new)
                    shown = track(results, "Reading new files", len(new)) if len(new) > 1 else results
                    for path, result in zip(new, shown, strict=True):
                        self.seen[os.fspath(path)] = [new[path], result]
        except OSError as error:
            raise SeldflowError(f"{error.filename}: {error.strerror}.") from error
        return [self.seen[name][1] for name in names]

    def save(self) -> None:
        # A file written within the last clock tick could be written again and keep its signature.
        settled = self._started_ns - _CLOCK_TICK_NS
        if self._changed:
            fresh = {name: entry for name, entry in self.seen.items() if entry[0][2] < settled}
            save_state(self._name, self._known | fresh)
