"""Which files of an event source match nothing, and which shards are not read as their names suggest."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from seldflow.config.events import CutSettings
from seldflow.errors import SeldflowError, some
from seldflow.events.file_names import EVENT_SUFFIXES, is_bare_clip_name
from seldflow.files.hashing import Source, hash_value
from seldflow.files.listing import list_other_files
from seldflow.planning.graph import Graph
from seldflow.planning.inputs.readings import Facts, remembered

_NO_SOUND = {"", ".csv", ".tsv", ".txt", ".md", ".json", ".yaml", ".html", ".pdf", ".log", ".jpg", ".png"}
_NO_MATCH = {
    "audioset": "match no excerpt of the tables. Name them <YouTube id>_<start in ms>, or add their table",
    "fsd50k": "are in neither dev.csv nor eval.csv",
    "folders": "lie in no class's subfolder. Move them into one",
}


def warn_of_unused(graph: Graph, folder: Path, kind: str, unmatched: Sequence[str]) -> None:
    others = list_other_files(folder, EVENT_SUFFIXES | _NO_SOUND)
    unknown = [path.relative_to(folder).as_posix() for path in others]
    for names, why in ((unmatched, _NO_MATCH[kind]), (unknown, "have no suffix of audio or video")):
        if names:
            graph.inventory.warnings.append(
                f"{folder}: {len(names)} file(s) are not used ({some(sorted(names), 5)}), as they {why}."
            )


def audit_shards(
    graph: Graph, folder: Path, shared: Mapping[str, Any], shards: Sequence[Mapping[str, Source]]
) -> list[Facts]:
    """For each shard, its `unmatched` files and its `reading`, if any. `shared` is the step's arguments."""
    tables: list[Source] = shared.get("tables", [])
    context = [
        shared["kind"],
        [table.hash for table in tables],
        shared.get("ids"),
        shared["cut"].model_dump(),
    ]
    digests = [hash_value([context, {name: file.hash for name, file in shard.items()}]) for shard in shards]
    by_digest = dict(zip(digests, shards, strict=True))
    places = {
        digest: folder if all(file.path for file in (*tables, *shard.values())) else None
        for digest, shard in by_digest.items()
    }

    @cache
    def auditor() -> Callable[[Mapping[str, Source]], Facts]:
        if shared["kind"] == "audioset":
            return _audioset_auditor(tables, shared["ids"], shared["cut"])
        return _fsd50k_auditor(tables) if tables else lambda files: _facts([], _notes(files))

    found = remembered(graph, "shard", places, lambda digest: auditor()(by_digest[digest]), threads=1)
    return [found[digest] for digest in digests]


def _facts(unmatched: list[str], notes: Mapping[str, str]) -> Facts:
    reading = {name: note for name, note in notes.items() if note}
    return {name: value for name, value in (("unmatched", unmatched), ("reading", reading)) if value}


def _notes(files: Mapping[str, Source]) -> dict[str, str]:
    from seldflow.planning.inputs.probes import probe

    return {name: probe("event", file.file).get("note", "") for name, file in files.items()}


def _fsd50k_auditor(tables: Sequence[Source]) -> Callable[[Mapping[str, Source]], Facts]:
    from seldflow.files.tables import read_records

    stems = {record["fname"] for table in tables for record in read_records(table.file, ["fname", "mids"])}

    def audit(files: Mapping[str, Source]) -> Facts:
        listed = {name: file for name, file in files.items() if PurePosixPath(name).stem in stems}
        return _facts([name for name in files if name not in listed], _notes(listed))

    return audit


def _audioset_auditor(
    tables: Sequence[Source], ids: Mapping[str, list[str]] | None, cut: CutSettings
) -> Callable[[Mapping[str, Source]], Facts]:
    from seldflow.events.audioset import Catalogue

    catalogue = Catalogue([table.file for table in tables], ids or {}, cut)

    def audit(files: Mapping[str, Source]) -> Facts:
        matched = catalogue.match(files)
        notes = _notes({name: files[name] for name in matched.values()})
        for excerpt, name in matched.items():
            if not is_bare_clip_name(name):
                notes[name] = "renamed"
            with suppress(SeldflowError):  # such a file has its note already
                if catalogue.shortfall(excerpt, files[name].file):
                    notes[name] = "incomplete"
        return _facts(catalogue.unmatched(files), notes)

    return audit
