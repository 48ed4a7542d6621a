"""The AudioSet ontology, and lists of a tagger's outputs."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from seldflow.errors import SeldflowError
from seldflow.files.tables import read_records, read_text


class Ontology:
    def __init__(self, path: Path) -> None:
        try:
            entries = json.loads(read_text(path))
            self.names: dict[str, str] = {entry["id"]: entry["name"] for entry in entries}
            self._children = {entry["id"]: list(entry["child_ids"]) for entry in entries}
        except (ValueError, KeyError, TypeError) as error:
            raise SeldflowError(
                f"{path}: is not AudioSet's ontology.json, a list of entries with id, name and child_ids."
            ) from error
        self._parents = defaultdict(list)
        for parent, children in self._children.items():
            for child in children:
                self._parents[child].append(parent)

    def ancestors(self, ids: Iterable[str]) -> set[str]:
        return _reachable(ids, self._parents)

    def descendants(self, ids: Iterable[str]) -> set[str]:
        return _reachable(ids, self._children)


def _reachable(ids: Iterable[str], links: Mapping[str, Sequence[str]]) -> set[str]:
    found: set[str] = set()
    pending = list(ids)
    while pending:
        new = set(links.get(pending.pop(), ())) - found
        found |= new
        pending.extend(new)
    return found


def read_tag_ids(path: Path) -> list[str]:
    """The ids of a table with the columns index and mid, in the order of the index."""
    records = sorted(read_records(path, ["index", "mid"]), key=lambda record: record.number("index"))
    if not records:
        raise SeldflowError(f"{path}: has a header, but lists no tags. Copy it again.")
    for expected, record in enumerate(records):
        if record.number("index") != expected:
            raise record.row.error(f"has the index {record['index']} where {expected} is due.")
        if not record["mid"].startswith("/"):
            raise record.row.error(f"{record['mid'][:40]!r} is not an AudioSet id such as /m/09x0r.")
    return [record["mid"].lower() for record in records]
