"""Arguments for the inputs whose result depends on more than their content and the settings suggest.

A header may choose a file's convention, move its pictures, or have it refused. The task then gets the further
argument `reading`, so that no cache file made without regard to the header is taken for its result. All
other tasks get none, and keep their keys.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from seldflow.errors import SeldflowError
from seldflow.files.hashing import Source
from seldflow.planning.graph import Graph
from seldflow.planning.memory import STATE, load_state, save_state
from seldflow.recordings.containers.conventions import Declaration, settle_convention
from seldflow.runtime.progress import track

_ANY_FILE = Path()
Facts = dict[str, Any]
"""JSON data, which is empty for an ordinary input."""


def remembered(
    graph: Graph,
    kind: str,
    inputs: Mapping[str, Path | None],
    find: Callable[[str], Facts],
    *,
    threads: int = 8,
) -> dict[str, Facts]:
    """The facts about inputs, by their hashes. `find(hash)` runs once for each in a project.

    Facts reach the cache's record, where those who lack an input (whose path is None) look them up.
    """
    known = load_state(f"readings-{kind}")
    # Only what follows from the content may be remembered, and not that a file could not be opened.
    if new := [
        digest for digest, path in inputs.items() if digest not in known and path and os.access(path, os.R_OK)
    ]:
        with ThreadPoolExecutor(min(threads, os.cpu_count() or 1)) as pool:
            found = pool.map(find, new)
            known |= zip(new, track(found, "Reading headers", len(new)) if new[1:] else found, strict=True)
        if STATE.is_dir():  # `seldflow synthesize` plans outside any project
            save_state(f"readings-{kind}", known)
    facts = {}
    for digest, path in inputs.items():
        name = f"readings/{kind}/{digest}"
        facts[digest] = (known.get(digest) if path else graph.inventory.facts_on(name)) or {}
        if path and facts[digest]:
            graph.inventory.record(name, path, facts[digest])
    return facts


def file_facts(graph: Graph, kind: str, files: Iterable[Any]) -> dict[str, Facts]:
    """`kind` is one of `probes.PROBES`. Files that a stage makes are passed over."""
    paths = {file.hash: file.path for file in files if isinstance(file, Source)}
    return remembered(graph, kind, paths, partial(_probe, kind, paths))


def _probe(kind: str, paths: Mapping[str, Any], digest: str) -> Facts:
    from seldflow.planning.inputs.probes import probe  # heavy, and needed for new files only

    return probe(kind, paths[digest])


def _reading(notes: Iterable[str]) -> dict[str, str]:
    reading = ", ".join(sorted(set(filter(None, notes))))
    return {"reading": reading} if reading else {}


def video_arguments(graph: Graph, videos: Sequence[Source]) -> list[dict[str, str]]:
    facts = file_facts(graph, "video", videos)
    return [_reading([facts[video.hash].get("note", "")]) for video in videos]


def _settle(facts: Facts, audio_format: str, stated: str) -> tuple[str, str]:
    """The convention of a file, and a note. With these two, equal results have equal keys."""
    declared = [Declaration("", facts["conventions"])] if "conventions" in facts else []
    try:
        return settle_convention(_ANY_FILE, declared, audio_format, stated), facts.get("note", "")
    except SeldflowError:
        return stated, "refused"


def audio_arguments(graph: Graph, recordings: Sequence[Any], audio_format: str) -> list[dict[str, Any]]:
    """For each recording, the arguments of its features."""
    files = [getattr(recording, audio_format) for recording in recordings]
    facts, arguments = file_facts(graph, "audio", files), []
    for recording, file in zip(recordings, files, strict=True):
        own = facts[file.hash] if isinstance(file, Source) else {}
        convention, note = _settle(own, audio_format, recording.ambisonics)
        arguments.append({"audio": file, "ambisonics": convention, **(_reading([note]) if note else {})})
    return arguments


def room_arguments(
    graph: Graph, kind: str, files: Mapping[str, Iterable[Source]], stated: str = "auto"
) -> dict[str, str]:
    """`ambisonics` and any `reading` of a room, from each format's files of the `kind` "audio" or "sofa"."""
    conventions, notes = set(), []
    for audio_format, sources in files.items():
        for facts in file_facts(graph, kind, sources).values():
            convention, note = _settle(facts, audio_format, stated)
            notes.append(note)
            if audio_format == "foa":
                conventions.add(convention)
    if len(conventions) > 1:
        return {"ambisonics": stated, **_reading(notes)}
    return {
        "ambisonics": conventions.pop() if conventions else _settle({}, "foa", stated)[0],
        **_reading(notes),
    }
