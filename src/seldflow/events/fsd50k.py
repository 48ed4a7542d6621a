"""FSD50K's ground truth."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from seldflow.events.ontology import Ontology
from seldflow.files.tables import read_records


def read_ground_truth(
    tables: Iterable[Path], ids: Mapping[str, Collection[str]], ontology: Ontology
) -> dict[str, tuple[str, bool]]:
    """For each file stem of a target class: that class, and whether the file holds nothing else.

    FSD50K adds the ancestors to every label, so that a knock is a door too. Only the most specific count.
    """
    owners = {tag: name for name, tags in ids.items() for tag in tags}
    found = {}
    for table in tables:
        for record in read_records(table, ["fname", "mids"]):
            tags = {tag.strip().lower() for tag in record["mids"].split(",")}
            specific = sorted(tags - ontology.ancestors(tags))
            if names := [owners[tag] for tag in specific if tag in owners]:
                found[record["fname"]] = (names[0], len(names) == len(specific) and len(set(names)) == 1)
    return found
