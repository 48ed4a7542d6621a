"""All datasets as one manifest of hashed recordings."""

import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import repeat
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from seldflow.config.arrays import array_as_data, array_from
from seldflow.config.datasets import DatasetSettings
from seldflow.config.project import Project
from seldflow.errors import SeldflowError, some
from seldflow.events.classes import match_class
from seldflow.files.hashing import Source
from seldflow.planning.inputs.duplicates import with_sample_ids, without_copies
from seldflow.planning.inputs.inventory import Inventory
from seldflow.planning.inputs.label_reading import settle_labels
from seldflow.recordings.arrays import IMPLIED, declared_fields
from seldflow.recordings.discovery import Found, scan_folder, with_unique_names
from seldflow.recordings.layout import CLASS_LIST, listed_classes
from seldflow.recordings.manifest import MEDIA, Manifest, Recording
from seldflow.recordings.table import read_recordings_table

_RARE_FIELDS = {"strict_labels": False, "samples": None, "also_in": (), "label_entry": None}
"""In the cache's record only where they have another value."""


def read_manifest(inventory: Inventory, project: Project, problems: list[str]) -> Manifest:
    """What can be read. The rest, and any leak between splits, is described in `problems`."""
    manifest: Manifest = []
    for dataset in project.datasets:
        try:
            _compare_classes(inventory, dataset, project.classes, problems)
            manifest += zip(repeat(dataset.label), _read_dataset(inventory, dataset, project, problems))
        except SeldflowError as error:
            problems.append(str(error))
    manifest = with_sample_ids(manifest)
    for dataset in project.datasets:
        own = dataset.label
        rows = [_as_row(recording) for label, recording in manifest if label == own]
        if rows and dataset.path.exists():
            inventory.record(_input_name(dataset), dataset.path, rows)
    problems += _shared_rooms([recording for _, recording in manifest])
    manifest = without_copies(manifest, project.classes, problems, inventory.warnings)
    origins = [label for label, _ in manifest]
    recordings = with_unique_names([recording for _, recording in manifest], origins)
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


def _input_name(dataset: DatasetSettings) -> str:
    name = f"datasets/{dataset.label}"
    if not dataset.name and dataset.path.suffix:
        name = "/".join(["datasets", *dataset.path.parts[-2:]])  # most tables are called recordings.csv
    convention = dataset.ambisonics.replace("auto", "acn-sn3d")
    if dataset.dialect or convention != "acn-sn3d":
        # So that a cache's record of the dataset is never taken for one that is read in another way.
        name += f" as {convention} with {dataset.dialect or 'any'} labels"
    return name + "".join(f", {folder} as {split}" for folder, split in sorted(dataset.splits.items()))


def _read_dataset(
    inventory: Inventory, dataset: DatasetSettings, project: Project, problems: list[str]
) -> list[Recording[Source]]:
    declared: dict[str, Any] = {
        "dialect": dataset.dialect,
    }
    declared |= declared_fields(dataset.path, dataset.array)
    if not dataset.path.exists():
        rows = inventory.recall(_input_name(dataset), dataset.path)
        return [_from_row(row, dataset) for row in rows]
    if dataset.path.is_dir():
        scan = scan_folder(dataset.path, dataset.splits)
        problems += scan.problems
        inventory.warnings += _remarks(scan, dataset, project)
        found = scan.recordings
        declared["ambisonics"] = dataset.ambisonics
    elif dataset.splits:
        raise SeldflowError(f"{dataset.path}: a table gives its splits in a column. Remove `splits`.")
    else:
        found = read_recordings_table(dataset.path, dataset.ambisonics, problems)
    fields: list[dict[str, Any]] = [vars(recording) | declared for recording in found]
    sources = iter(inventory.sources([row[medium] for row in fields for medium in MEDIA if row[medium]]))
    for row in fields:
        row.update({medium: next(sources) for medium in MEDIA if row[medium]})
    return settle_labels([Recording(**row) for row in fields], project.classes)


def _as_row(recording: Recording[Source]) -> dict[str, Any]:
    row = dict(vars(recording))
    for name, usual in _RARE_FIELDS.items():
        if row[name] == usual:
            del row[name]
    del row["array"], row["array_implied"]
    if recording.array and not recording.array_implied:
        row["array"] = array_as_data(recording.array)
    return row | {medium: row[medium].hash for medium in MEDIA if row[medium]}


def _from_row(row: dict[str, Any], dataset: DatasetSettings) -> Recording[Source]:
    """MIC audio that is recorded without an array is STARSS's, as all was in format 1."""
    fields: dict[str, Any] = row | {medium: Source(row[medium], None) for medium in MEDIA if row[medium]}
    if array := dataset.array or row.get("array"):
        fields["array"] = array_from(array, dataset.path)
    elif row["mic"]:
        fields |= IMPLIED
    return Recording(**fields)


def _remarks(scan: Found, dataset: DatasetSettings, project: Project) -> list[str]:
    remarks, root = [], os.path.abspath(dataset.path)  # noqa: PTH100
    places = {os.path.abspath(path) for path in _paths_in(project)} if scan.unused else set()  # noqa: PTH100
    if root == os.getcwd():  # noqa: PTH109
        places |= {f"{root}/{folder}" for folder in ("results", "runs", "scenes")}
    # The config may name other inputs that lie within the dataset's folder.
    inner = tuple(f"{place}/" for place in places if place.startswith(f"{root}/"))
    if unused := [str(p) for p in scan.unused if not f"{os.path.abspath(p)}/".startswith(inner)]:  # noqa: PTH100
        remarks.append(
            f"{len(unused)} file(s) are part of no recording, and are not used: {some(unused)}. Audio "
            "belongs under foa/ or mic/, and its video and CSV under video/ and metadata/, with the same "
            "subfolder and stem. For any other arrangement, list the recordings in a table."
        )
    unscored = [r.name for r in scan.recordings if r.split == "eval" and r.labels]
    if unscored and not scan.problems and "eval" not in dataset.splits.values():
        remarks.append(
            f"{len(unscored)} eval recording(s) have labels, but are only predicted: {some(unscored, 3)}. "
            "To score them, make their folder `test` in the dataset's `splits`."
        )
    if scan.published and len(names := scan.published.classes) != len(project.classes):
        remarks.append(
            f"{dataset.path}: is arranged as {scan.published.title}, which has {len(names)} classes and not "
            f"{len(project.classes)}. If it is that, set `classes: [{', '.join(names)}]`."
        )
    return remarks


def _paths_in(value: Any) -> list[Path]:
    if isinstance(value, BaseModel | dict):
        value = list(dict(value).values())
    if isinstance(value, list | tuple):
        return [path for item in value for path in _paths_in(item)]
    return [value] if isinstance(value, Path) else []


def _shared_rooms(recordings: Sequence[Recording[Source]]) -> list[str]:
    by_room: dict[str, dict[str, str]] = defaultdict(dict)
    for recording in recordings:
        if recording.room and (recording.foa or recording.mic):
            by_room[recording.room][recording.split] = recording.name
    return [
        f"The room {room!r} is in both {seen} ({names[seen]}) and test ({names['test']}), which flatters the "
        "scores. Keep it in one split or, if that is intended, give its recordings no room in a table."
        for room, names in by_room.items()
        for seen in ("train", "validation")
        if seen in names and "test" in names
    ]
