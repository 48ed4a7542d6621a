"""The sounds and measured rooms that each split of a synthesised dataset was made from."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from seldflow.errors import SeldflowError
from seldflow.files.atomic import write_json
from seldflow.synthesis.naming import SPLITS, records_of

INGREDIENTS = "ingredients.json"


class Ingredients(NamedTuple):
    """As hashes of files."""

    sounds: frozenset[str] = frozenset()
    rooms: frozenset[str] = frozenset()

    def __or__(self, other: "Ingredients") -> "Ingredients":
        return Ingredients(self.sounds | other.sounds, self.rooms | other.rooms)

    def as_json(self) -> dict[str, list[str]]:
        return {"sounds": sorted(self.sounds), "rooms": sorted(self.rooms)}

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Ingredients":
        return cls(frozenset(value["sounds"]), frozenset(value["rooms"]))

    def shared_with(self, other: "Ingredients") -> str:
        """In words; empty if they share nothing."""
        count = len(self.sounds & other.sounds)
        parts = [f"{count} sound file(s)"] * bool(count) + ["a measured room"] * bool(
            self.rooms & other.rooms
        )
        return " and ".join(parts)


def report_folder(root: Path, split: str) -> Path:
    return root / "selection" / split


def read_ingredients(root: Path) -> dict[str, Ingredients]:
    """By split. Empty for a dataset that `seldflow synthesize` did not make."""
    found = {}
    for split in SPLITS:
        report = report_folder(root, split)
        try:
            if (report / INGREDIENTS).is_file():
                found[split] = Ingredients.from_json(json.loads((report / INGREDIENTS).read_bytes()))
            elif (report / "kept.json").is_file():
                found[split] = _from_records(root, split)
        except (ValueError, KeyError, TypeError) as error:
            raise SeldflowError(
                f"{report}: its files, or the records of its scenes, are damaged. Make the scenes again in "
                "a new folder."
            ) from error
    return found


def write_ingredients(root: Path, split: str, ingredients: Ingredients, report: dict[str, str]) -> None:
    """`report` has the hashes of the files beside it."""
    write_json(report_folder(root, split) / INGREDIENTS, ingredients.as_json() | {"files": report})


def _from_records(root: Path, split: str) -> Ingredients:
    """Where the list is absent, the scenes' records still name their clips."""
    clips = json.loads((report_folder(root, split) / "kept.json").read_bytes())
    events = (event for path in records_of(root, split) for event in json.loads(path.read_bytes())["events"])
    used = {(event["source"], event["clip"]) for event in events}
    heard = (clip for clip in clips if (clip["source"], clip["name"]) in used)
    return Ingredients(frozenset(origin for clip in heard for origin in clip["origins"]))
