"""The content of the raw inputs, and a copy of that knowledge in the cache for those who lack them."""

import os
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from seldflow.errors import SeldflowError
from seldflow.files.hashing import Source, hash_file, hash_value
from seldflow.files.listing import list_files, list_other_files
from seldflow.files.records import read_record, write_record
from seldflow.planning.memory import FileMemory, project_id

_LAST_RUN = "last run"
_IN_USE = "in use"
_AT = " @ "


class Inventory:
    """Each input has a `name`, such as "events/audioset/audio", that says how it is read.

    A project's snapshot in the cache has an entry `<name> @ <place> <place>` for each input that it ever
    read. The places are hashes of its path, from the root and from the cache. Format 1 had only the name.
    """

    def __init__(self, cache: Path, snapshot: str | None = None, root: Path = Path()) -> None:
        self.hashes = FileMemory("hashes", hash_file)
        self.protected: list[Path] = []
        """The raw inputs, which nothing may write to or delete."""
        self.warnings: list[str] = []
        """About inputs that planning could not use, or had to take on trust."""
        self.recalled: dict[Path, Any] = {}
        """The absent inputs for which the cache's record stands."""
        self.unknown: list[Path] = []
        """The absent inputs of which the cache has no record."""
        self._cache, self._snapshot, self._root = cache, snapshot, root
        self._scanned: dict[str, Any] = {}

    def sources(self, paths: Sequence[Path]) -> list[Source]:
        return [Source(digest, path) for digest, path in zip(self.hashes.get(paths), paths, strict=True)]

    def file(self, name: str, path: Path) -> Source:
        if not path.exists():
            return Source(self.recall(name, path), None)
        [source] = self.sources([path])
        self.record(name, path, source.hash)
        return source

    def folder(self, name: str, path: Path, suffixes: Collection[str] | None = None) -> dict[str, Source]:
        """The files below `path`, or those with one of the `suffixes`, by their relative POSIX paths."""
        if not path.exists():
            return {relative: Source(digest, None) for relative, digest in self.recall(name, path).items()}
        files = list_files(path, suffixes) if suffixes else list_other_files(path, {".pyc"})
        cut = len(path.parts)
        found = {"/".join(source.file.parts[cut:]): source for source in self.sources(files)}
        self.record(name, path, {relative: source.hash for relative, source in found.items()})
        return found

    def derived(self, name: str, path: Path, read: Callable[[Path], Any]) -> Any:
        """JSON data that planning reads from a small input."""
        if not path.exists():
            return self.recall(name, path)
        self.record(name, path, value := read(path))
        return value

    def record(self, name: str, path: Path, value: Any) -> None:
        self._scanned[f"{name}{_AT}{' '.join(self._places(path))}"] = value
        self.protected.append(path)

    def recorded(self, name: str, path: Path) -> dict[str, Any]:
        """What each project knew of this very input. With `snapshot`, what that one knew by this name."""
        if self._snapshot:
            entries = self._snapshots.get(self._snapshot, {})
            found = self._at_place(entries, name, path) or self._by_name(entries, name)
            return {self._snapshot: found[-1]} if found and all(v == found[-1] for v in found) else {}
        versions = {}
        for project, entries in self._snapshots.items():
            if found := self._at_place(entries, name, path):
                versions[project] = found[-1]
            elif name in entries and project != self.project and self._handed_over:
                versions[project] = entries[name]
        return versions

    def recall(self, name: str, path: Path) -> Any:
        """What the project that filled the cache knew about an input that is absent here."""
        versions = self.recorded(name, path)
        if not versions:
            self.unknown.append(path)
            if name.startswith("datasets/") and self._knows_otherwise(path):
                raise SeldflowError(
                    f"{path}: not found, and the cache knows it only with another `name`, `splits`, "
                    "`ambisonics` or `dialect`. Use the settings that filled the cache, or get the data."
                )
            raise SeldflowError(
                f"{path}: not found. Correct the path, or mount its disk.{self._advice(name)}"
            )
        owner = self.project if self.project in versions else next(iter(versions))
        if owner != self.project and any(other != versions[owner] for other in versions.values()):
            raise SeldflowError(
                f"{path}: not found, and the cache holds several versions of {name}. "
                f"Set `snapshot` to one of {', '.join(versions)}."
            )
        whose = "this project" if owner == self.project else f"another project ({owner})"
        self.warnings.append(f"{path}: is absent, so the cache's record of {name} by {whose} stands for it.")
        self.recalled[path] = versions[owner]
        return versions[owner]

    @cached_property
    def project(self) -> str:
        return project_id(self._cache, self._root)

    @property
    def writable(self) -> bool:
        nearest = next(folder for folder in (self._cache, *self._cache.absolute().parents) if folder.exists())
        return os.access(nearest, os.W_OK)

    @property
    def shareable(self) -> bool:
        """Whether this project has raw inputs of its own, and may tell the cache about them."""
        return bool(self._scanned) and self.writable

    def publish(self) -> None:
        """Add what was read to this project's snapshot. Its other configs' entries stay."""
        if not self.shareable:
            return
        path = self._cache / "inventory" / f"{self.project}.json"
        earlier = read_record(path) if path.exists() else {}
        replaced = {*self._scanned, _IN_USE}
        kept = {entry: value for entry, value in earlier.items() if entry not in replaced}
        if (entries := kept | self._scanned | {_LAST_RUN: list(self._scanned)}) != earlier:
            write_record(path, entries)

    def facts_on(self, name: str) -> Any:
        """What any project recorded under a name that holds the hash of the content, or None."""
        return self._by_content.get(name)

    @cached_property
    def _by_content(self) -> dict[str, Any]:
        entries = (pair for snapshot in self._snapshots.values() for pair in snapshot.items())
        return {entry.rpartition(_AT)[0]: value for entry, value in entries}

    def format_1_claims(self) -> set[str]:
        """The cache files of other projects that have not run since claims got files of their own."""
        others = (entries for project, entries in self._snapshots.items() if project != self.project)
        return {path for entries in others for path in entries.get(_IN_USE, ())}

    @cached_property
    def _snapshots(self) -> dict[str, dict[str, Any]]:
        return {path.stem: read_record(path) for path in sorted(self._cache.glob("inventory/[!.]*.json"))}

    @cached_property
    def _handed_over(self) -> bool:
        """A cache within the project came with its config. Only there is a name of format 1 enough."""
        return self._cache.resolve().is_relative_to(self._root.resolve())

    def _places(self, path: Path) -> tuple[str, str]:
        """A relative path means the same only beside the same cache, as when both were copied."""
        absolute = os.path.abspath(path)  # noqa: PTH100 - links are not followed, as they may dangle
        beside_cache = absolute if path.is_absolute() else os.path.relpath(path, self._cache)
        return hash_value(absolute), hash_value(beside_cache)

    def _at_place(self, entries: dict[str, Any], name: str, path: Path) -> list[Any]:
        places = set(self._places(path))
        split = ((entry.rpartition(_AT), value) for entry, value in entries.items())
        return [value for (found, _, at), value in split if found == name and places & set(at.split())]

    def _knows_otherwise(self, path: Path) -> bool:
        places = self._places(path)
        return any(
            place in entry for entries in self._snapshots.values() for entry in entries for place in places
        )

    @staticmethod
    def _by_name(entries: dict[str, Any], name: str) -> list[Any]:
        latest = [entries[entry] for entry in entries.get(_LAST_RUN, ()) if entry.rpartition(_AT)[0] == name]
        return latest or ([entries[name]] if name in entries else [])

    def _advice(self, name: str) -> str:
        if self._snapshot:
            fault = (
                "has no one input of that name that was read with these settings"
                if self._snapshot in self._snapshots
                else "is not in the cache"
            )
            return f" The snapshot {self._snapshot} {fault}."
        owners = [project for project, entries in self._snapshots.items() if self._by_name(entries, name)]
        advice = f" To work from the cache's record of {name}, made from another path, set `snapshot` to "
        return f"{advice}{' or '.join(owners)}." if owners else ""
