"""What one label file proves about the dialect holds for the others of its form in its folder."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from seldflow.errors import SeldflowError
from seldflow.files.listing import is_litter
from seldflow.recordings.dialects import UNIT_DIALECTS, distance_units, readings
from seldflow.recordings.label_tables import LabelTable, read_label_table


def form_of(table: LabelTable) -> str | None:
    """Files of one form can prove something about each other. None where a header leaves nothing open."""
    if table.names is None:
        return f"{table.values.shape[1]} columns"
    return "distance with no unit" if "distance" in table.names else None


def joint_readings(tables: Sequence[LabelTable], *, labels: bool) -> list[str]:
    """The dialects that all `tables`, of one form, can be in. Under a header, they stand for the unit."""
    if tables[0].names is None:
        found = readings(np.concatenate([table.values for table in tables]), labels=labels)
    else:
        units = distance_units(np.concatenate([_distances(table) for table in tables]))
        found = [UNIT_DIALECTS[unit] for unit in units]
    # Generators are often poured into one folder. One file in centimetres does not make 1.85 so.
    if "starss23" in found and any(_is_in_metres(_distances(table)) for table in tables):
        return []
    return found


def folder_readings(tables: Sequence[LabelTable], *, labels: bool) -> list[list[str]]:
    """For each table, the dialects that its folder leaves. Empty where its files disagree, or need none."""
    groups = defaultdict(list)
    for table in tables:
        if form := form_of(table):
            groups[table.path.parent, form].append(table)
    shared = {}
    for (folder, form), group in groups.items():
        is_proven = len(joint_readings(group, labels=False)) <= 1
        others = [] if is_proven else _neighbours(folder, form, {table.path for table in group})
        shared[folder, form] = joint_readings([*group, *others], labels=labels)
    return [shared.get((table.path.parent, form_of(table) or ""), []) for table in tables]


def _neighbours(folder: Path, form: str, known: set[Path]) -> list[LabelTable]:
    """Files that were not asked for may hold the proof."""
    found = []
    for path in sorted(folder.glob("*.[cC][sS][vV]")):
        if path not in known and not is_litter(path.name):
            with suppress(SeldflowError):
                found.append(read_label_table(path, lambda _: 0))
    return [table for table in found if form_of(table) == form]


def _distances(table: LabelTable) -> np.ndarray:
    return table.values[:, table.names.index("distance") if table.names else -1]


def _is_in_metres(distances: np.ndarray) -> bool:
    return bool((distances % 1).any()) and distance_units(distances) == ["distance_m"]
