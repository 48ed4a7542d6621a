"""What the key of a label file must hold beside its content: how its folder and the classes have it read."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from seldflow.errors import SeldflowError
from seldflow.files.hashing import Source, hash_value
from seldflow.files.tables import column_name
from seldflow.planning.inputs.facts import Facts
from seldflow.recordings.class_names import find_class
from seldflow.recordings.manifest import Recording


def settle_labels(recordings: Sequence[Recording[Source]], classes: Sequence[str]) -> list[Recording[Source]]:
    """Set `dialect` and `strict_labels` where they change the reading, and nowhere else."""
    facts, settled = Facts("label-files"), list(recordings)
    is_confusable = cache(partial(_is_confusable, classes=classes))
    folders: dict[tuple[Path, str], dict[int, list[str]]] = defaultdict(dict)
    for number, recording in enumerate(recordings):
        if not (source := recording.labels) or recording.label_entry:
            continue
        found = facts.get(source.hash, _examine, source.file)
        is_strict = found.get("strict") or (found.get("unknown header") and not recording.dialect)
        if is_strict or any(map(is_confusable, found.get("classes", ()))):
            settled[number] = replace(recording, strict_labels=True)
        if "form" in found and not recording.dialect:
            folders[source.file.parent, found["form"]][number] = found["dialects"]
    for (_, form), own in folders.items():
        if {len(dialects) for dialects in own.values()} == {1} and len({d[0] for d in own.values()}) == 1:
            continue
        sources = [source for number in own if (source := recordings[number].labels)]
        shared = facts.get(hash_value(sorted(source.hash for source in sources)), _among_these, sources)
        if len(shared) > 1:
            shared = _with_unlisted_files(sources)
        for number, dialects in own.items():
            is_open = len(dialects) > 1 or form.endswith("columns")
            if len(shared) == 1 and shared != dialects and is_open:
                settled[number] = replace(settled[number], dialect=shared[0])
    facts.save()
    return settled


def _is_confusable(word: str, classes: Sequence[str]) -> bool:
    """Whether the word would be another class if signs, as in C#, did not count."""
    by_letters = {column_name(name) or name: number for number, name in enumerate(classes)}
    return by_letters.get(column_name(word) or word) not in (None, find_class(word, classes))


def _examine(path: Path) -> dict[str, Any]:
    """A faulty file tells nothing: reading it for the cache reports the fault."""
    from seldflow.recordings.folder_dialects import form_of, joint_readings
    from seldflow.recordings.headers import UnknownHeaderError
    from seldflow.recordings.label_tables import ThousandsError, read_label_table

    found: dict[str, Any] = {}
    words: dict[str, int] = {}

    def note(word: str) -> int:
        return words.setdefault(word, 0)

    with suppress(SeldflowError):
        try:
            table = read_label_table(path, note)
        except UnknownHeaderError:
            found["unknown header"] = True
            read_label_table(path, note, by_position=True)
        except ThousandsError:
            found["strict"] = True
        else:
            if table.marked or (table.header and not table.header.plain):
                found["strict"] = True
            if form := form_of(table):
                found |= {"form": form, "dialects": joint_readings([table], labels=True)}
    return found | ({"classes": list(words)} if words else {})


def _tables(sources: Sequence[Source]) -> list[Any]:
    from seldflow.recordings.label_tables import read_label_table

    return [read_label_table(source.file, lambda _: 0) for source in sources]


def _among_these(sources: Sequence[Source]) -> list[str]:
    from seldflow.recordings.folder_dialects import joint_readings

    return joint_readings(_tables(sources), labels=True)


def _with_unlisted_files(sources: Sequence[Source]) -> list[str]:
    """Not remembered, since nothing notices when those files change."""
    from seldflow.recordings.folder_dialects import folder_readings

    return folder_readings(_tables(sources), labels=True)[0]
