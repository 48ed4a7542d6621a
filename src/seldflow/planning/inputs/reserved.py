"""The sounds and rooms of synthesised validation and test sets, which no training scene may have."""

from seldflow.config.datasets import DatasetSettings
from seldflow.config.project import Project
from seldflow.planning.inputs.inventory import Inventory
from seldflow.recordings.manifest import Manifest
from seldflow.synthesis.ingredients import Ingredients, read_ingredients
from seldflow.synthesis.naming import split_of_stem


def reserve_ingredients(
    inventory: Inventory, project: Project, manifest: Manifest, problems: list[str]
) -> Ingredients:
    """For the workflow's own scenes to avoid. Datasets that share them already are a problem."""
    uses = {
        (label, made_as, recording.split)
        for label, recording in manifest
        if recording.synthetic and recording.split != "eval" and (made_as := split_of_stem(recording.name))
    }
    if all(split == "train" for _, _, split in uses):
        return Ingredients()
    parts = []
    for dataset in project.datasets:
        own = sorted((made_as, split) for label, made_as, split in uses if label == dataset.label)
        made = _ingredients(inventory, dataset) if own else {}
        parts += [(dataset.path, split, made[made_as]) for made_as, split in own if made_as in made]
    reserved = Ingredients()
    for path, split, unseen in (part for part in parts if part[1] != "train"):
        reserved |= unseen
        problems += [
            f"The {split} scenes of {path} share {shared} with the training scenes of {other}, which "
            "flatters the scores. Make both again with the same --held-out above 0, and with their own rooms."
            for other, other_split, seen in parts
            if other_split == "train" and (shared := seen.shared_with(unseen))
        ]
    return reserved


def _ingredients(inventory: Inventory, dataset: DatasetSettings) -> dict[str, Ingredients]:
    name, found = f"datasets/{dataset.label}/ingredients", {}
    if dataset.path.exists():
        found = {split: made.as_json() for split, made in read_ingredients(dataset.path).items()}
        if found:
            inventory.record(name, dataset.path, found)
    elif inventory.recorded(name, dataset.path):  # most datasets have none
        found = inventory.recall(name, dataset.path)
    return {split: Ingredients.from_json(made) for split, made in found.items()}
