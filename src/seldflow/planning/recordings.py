"""All datasets as one manifest of hashed recordings."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from seldflow.config.datasets import DatasetSettings
from seldflow.config.project import Project
from seldflow.errors import SeldflowError, some
from seldflow.events.classes import match_class
from seldflow.files.hashing import Source
from seldflow.planning.inventory import Inventory
from seldflow.recordings.discovery import find_recordings, with_unique_names
from seldflow.recordings.layout import CLASS_LIST, listed_classes
from seldflow.recordings.manifest import MEDIA, Recording
from seldflow.recordings.table import read_recordings_table

Manifest = list[tuple[str, Recording[Source]]]
"""Each recording with the name of its dataset."""


def read_manifest(inventory: Inventory, project: Project, problems: list[str]) -> Manifest:
    """What can be read. The rest, and any leak between splits, is described in `problems`."""
    origins, recordings = [], []
    for dataset in project.datasets:
        try:
            _compare_classes(inventory, dataset, project.classes, problems)
            found = _read_dataset(inventory, dataset, problems)
        except SeldflowError as error:
            problems.append(str(error))
            continue
        recordings += found
        origins += [dataset.label] * len(found)
    recordings = with_unique_names(recordings, origins)
    problems += _leaks(recordings)
    for split in ("train", "validation", "test"):
        if unlabelled := [r.name for r in recordings if r.split == split and not r.labels]:
            use = "scored" if split == "test" else "used"
            inventory.warnings.append(
                f"{len(unlabelled)} {split} recording(s) have no labels, and are not {use}: "
                f"{some(unlabelled)}."
            )
    return list(zip(origins, recordings, strict=True))


def _compare_classes(
    inventory: Inventory, dataset: DatasetSettings, classes: Sequence[str], problems: list[str]
) -> None:
    listed = listed_classes(dataset.path)
    meant = {number: match_class(name, classes) for number, name in enumerate(listed)}
    advice = "Make `classes` agree with it, or put the sounds in `events.sources`, which maps them by name."
    for number, name in meant.items():
        if name and classes.index(name) != number:
            place = f"{dataset.path / CLASS_LIST}, line {number + 1}"
            problems.append(
                f"{place}: {name!r} is class {number} there, and {classes.index(name)} in the config. "
                f"{advice}"
            )
    if unknown := [listed[number] for number, name in meant.items() if not name]:
        inventory.warnings.append(
            f"{dataset.path / CLASS_LIST}: `classes` has other names for {some(unknown)}."
        )


def _read_dataset(
    inventory: Inventory, dataset: DatasetSettings, problems: list[str]
) -> list[Recording[Source]]:
    name, declared = f"datasets/{dataset.label}", {"dialect": dataset.dialect}
    if not dataset.name and dataset.path.suffix:
        name = "/".join(["datasets", *dataset.path.parts[-2:]])  # most tables are called recordings.csv
    convention = dataset.ambisonics.replace("auto", "acn-sn3d")
    if dataset.dialect or convention != "acn-sn3d":
        # So that a cache's record of the dataset is never taken for one that is read in another way.
        name += f" as {convention} with {dataset.dialect or 'any'} labels"
    if not dataset.path.exists():
        rows = inventory.recall(name, dataset.path)
        return [Recording(**row | {m: Source(row[m], None) for m in MEDIA if row[m]}) for row in rows]
    if dataset.path.is_dir():
        found = find_recordings(dataset.path)
        declared["ambisonics"] = dataset.ambisonics
    else:
        found = read_recordings_table(dataset.path, dataset.ambisonics, problems)
    fields: list[dict[str, Any]] = [vars(recording) | declared for recording in found]
    sources = iter(inventory.sources([row[medium] for row in fields for medium in MEDIA if row[medium]]))
    for row in fields:
        row.update({medium: next(sources) for medium in MEDIA if row[medium]})
    inventory.record(name, dataset.path, [row | {m: row[m].hash for m in MEDIA if row[m]} for row in fields])
    return [Recording(**row) for row in fields]


def _leaks(recordings: Sequence[Recording[Source]]) -> list[str]:
    by_content: dict[str, dict[str, str]] = defaultdict(dict)
    by_room: dict[str, dict[str, str]] = defaultdict(dict)
    for recording in recordings:
        for audio in filter(None, (recording.foa, recording.mic)):
            by_content[audio.hash][recording.split] = str(audio.path or recording.name)
        if recording.room and (recording.foa or recording.mic):
            by_room[recording.room][recording.split] = recording.name
    faults = [
        f"{files[seen]} ({seen}) and {files[unseen]} ({unseen}) are the same recording. Keep it in one split."
        for files in by_content.values()
        if len(files) > 1
        for seen, unseen in (("train", "validation"), ("train", "test"), ("validation", "test"))
        if seen in files and unseen in files
    ]
    return faults + [
        f"The room {room!r} is in both {seen} ({names[seen]}) and test ({names['test']}), which flatters the "
        "scores. Keep it in one split or, if that is intended, give its recordings no room in a table."
        for room, names in by_room.items()
        for seen in ("train", "validation")
        if seen in names and "test" in names
    ]
