"""The content of the raw inputs, and a copy of that knowledge in the cache for those who lack them."""

import json
import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from seldflow.errors import SeldflowError
from seldflow.files.atomic import write_text
from seldflow.files.hashing import Source, hash_file
from seldflow.files.listing import list_files
from seldflow.planning.memory import FileMemory, project_id

IN_USE = "in use"


class Inventory:
    """Each input has a `name`, such as "events/audioset/audio", that is the same on every machine."""

    def __init__(self, cache: Path, snapshot: str | None = None) -> None:
        self.hashes = FileMemory("hashes", hash_file)
        self.protected: list[Path] = []
        """The raw inputs, which nothing may write to or delete."""
        self.warnings: list[str] = []
        """About inputs that planning could not use, or had to take on trust."""
        self._folder, self._snapshot = cache / "inventory", snapshot
        self._scanned: dict[str, Any] = {}
        self._recalled: dict[str, Any] = {}

    def sources(self, paths: Sequence[Path]) -> list[Source]:
        return [Source(digest, path) for digest, path in zip(self.hashes.get(paths), paths, strict=True)]

    def file(self, name: str, path: Path) -> Source:
        if not path.exists():
            return Source(self.recall(name, path), None)
        [source] = self.sources([path])
        self.record(name, path, source.hash)
        return source

    def folder(self, name: str, path: Path, suffixes: Collection[str]) -> dict[str, Source]:
        """The files below `path` that have one of the `suffixes`, by their relative POSIX paths."""
        if not path.exists():
            return {relative: Source(digest, None) for relative, digest in self.recall(name, path).items()}
        files, cut = list_files(path, suffixes), len(path.parts)
        found = {"/".join(source.file.parts[cut:]): source for source in self.sources(files)}
        self.record(name, path, {relative: source.hash for relative, source in found.items()})
        return found

    def derived(self, name: str, path: Path, read: Callable[[Path], Any]) -> Any:
        """JSON data that planning reads from a small input."""
        if not path.exists():
            return self.recall(name, path)
        self.record(name, path, read(path))
        return self._scanned[name]

    def record(self, name: str, path: Path, value: Any) -> None:
        self._scanned[name] = value
        self.protected.append(path)

    def recall(self, name: str, path: Path) -> Any:
        """What the project that filled the cache knew about an input that is absent here."""
        if name in self._recalled:
            return self._recalled[name]
        files = sorted(self._folder.glob("[!.]*.json"))
        chosen = self._snapshot or project_id()
        found = {file.stem: json.loads(file.read_bytes()) for file in files}
        versions = {stem: values[name] for stem, values in found.items() if name in values}
        if not versions:
            raise SeldflowError(f"{path}: not found, and the cache does not know {name}. Correct the path.")
        owner = chosen if chosen in versions else next(iter(versions))
        value = versions[owner]
        if chosen not in versions and any(other != value for other in versions.values()):
            raise SeldflowError(
                f"{path}: not found, and the cache holds several versions of {name}. "
                f"Set `snapshot` to one of {', '.join(versions)}; they are in {self._folder}."
            )
        whose = "this project" if owner == project_id() else f"another project ({owner})"
        self.warnings.append(f"{path}: is absent, so the cache's record of {name} by {whose} stands for it.")
        self._recalled[name] = value
        return value

    @property
    def shareable(self) -> bool:
        """Whether this project has raw inputs of its own, and may tell the cache about them."""
        nearest = next(
            folder for folder in (self._folder, *self._folder.absolute().parents) if folder.exists()
        )
        return bool(self._scanned) and os.access(nearest, os.W_OK)

    def publish(self, in_use: Sequence[str]) -> None:
        """Write this project's snapshot, with the cache files that it uses, which pruning then spares."""
        path = self._folder / f"{project_id()}.json"
        text = json.dumps(self._recalled | self._scanned | {IN_USE: in_use})
        if self.shareable and not (path.exists() and path.read_text("utf-8") == text):
            write_text(path, text)
