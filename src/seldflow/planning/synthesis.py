"""Tasks from rooms and selected clips to scenes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from seldflow.config.arrays import STARSS, canonical, geometry_of
from seldflow.config.events import EventSettings
from seldflow.config.synthesis import (
    SceneRecipe,
    SynthesisSettings,
)
from seldflow.errors import SeldflowError
from seldflow.events.classes import resolve_classes, static_classes
from seldflow.files.hashing import Source
from seldflow.planning.events import EventPlan, plan_events
from seldflow.planning.graph import Graph, Part, Task
from seldflow.planning.rooms import PlannedRoom, plan_rooms
from seldflow.recordings.manifest import Manifest, Recording
from seldflow.synthesis.ingredients import Ingredients
from seldflow.synthesis.naming import DIALECT, record_path, scene_files, scene_stem


@dataclass(frozen=True)
class SynthesisPlan:
    recordings: list[Recording[Part]] = field(default_factory=list)
    selection: Task | None = None
    """Its output is the folder with the report on the clips."""


def plan_synthesis(
    graph: Graph,
    events: EventSettings,
    synthesis: SynthesisSettings,
    classes: Sequence[str],
    reserved: Ingredients | None = None,
) -> SynthesisPlan:
    """Plans nothing, and reads no input, unless scenes are asked for. No scene has what is `reserved`."""
    counts = {"train": synthesis.training_scenes, "validation": synthesis.validation_scenes}
    if not any(counts.values()):
        return SynthesisPlan()
    clips = plan_clips(graph, events, synthesis, classes, graph.scenes)
    sources = {"train": synthesis.rooms, "validation": synthesis.validation_rooms}
    rooms: dict[str, list[PlannedRoom]] = {}
    for split in filter(counts.get, counts):
        earlier = rooms.get("train", ())
        rooms[split] = plan_rooms(
            graph, sources[split], split, synthesis.seed, graph.scenes, earlier, synthesis.own_array
        )
    reserved = reserved or Ingredients()
    _refuse_shared_rooms(rooms, reserved)
    excluded = (
        reserved.sounds.intersection(sound.hash for sound in sounds_of(clips)) if reserved.sounds else ()
    )
    recordings = []
    for split, planned in rooms.items():
        barred = excluded if split == "train" else ()
        recordings += plan_scenes(
            graph, synthesis, classes, clips, planned, split, counts[split], graph.scenes, barred
        )
    return SynthesisPlan(recordings, clips.selection)


def for_the_datasets(synthesis: SynthesisSettings, manifest: Manifest) -> SynthesisSettings:
    """Scenes that name no array are heard by that of the project's recordings, if all are of one."""
    arrays = {None if recording.foa else recording.array for _, recording in manifest}
    if synthesis.array or len(arrays) != 1 or not synthesis.suits_any_array or not geometry_of(*arrays):
        return synthesis
    return synthesis.model_copy(update={"array": arrays.pop()})


def sounds_of(clips: EventPlan) -> list[Source]:
    return [source for shard in clips.shards for source in shard.arguments.sources]


def _refuse_shared_rooms(rooms: dict[str, list[PlannedRoom]], reserved: Ingredients) -> None:
    in_validation = {digest for room in rooms.get("validation", ()) for digest in room.responses}
    for room in rooms.get("train", ()):
        for taken, where in (
            (in_validation, "`synthesis.validation_rooms`"),
            (reserved.rooms, "the validation or test scenes of a dataset"),
        ):
            if room.responses & taken:
                raise SeldflowError(
                    f"The room {room.name!r} is in both `synthesis.rooms` and {where}. "
                    "Keep it in one; for TAU-SRIR, use `only`."
                )


def plan_clips(
    graph: Graph, events: EventSettings, synthesis: SynthesisSettings, classes: Sequence[str], root: Path
) -> EventPlan:
    others = synthesis.interference
    names = [n for n in events.sources if n not in others] if synthesis.sources is None else synthesis.sources
    if not names:
        raise SeldflowError("`synthesis` asks for scenes, but has no sounds. Add one of `events.sources`.")
    for name in (*names, *others):
        if name not in events.sources:
            raise SeldflowError(
                f"`synthesis`: {name!r} is not among `events.sources` ({', '.join(events.sources)})."
            )
        if name in others and (name in names or events.sources[name].kind != "folders"):
            raise SeldflowError(
                f"`synthesis.interference`: {name!r} must be of kind folders, and not in `synthesis.sources`."
            )
    return plan_events(graph, events, classes, sources=sorted(set(names)), interference=others, root=root)


def plan_scenes(
    graph: Graph,
    synthesis: SynthesisSettings,
    classes: Sequence[str],
    clips: EventPlan,
    rooms: Sequence[PlannedRoom],
    split: str,
    count: int,
    root: Path,
    excluded: Collection[str] = (),
) -> list[Recording[Part]]:
    """All but the index is shared, so that the step's folder is a dataset that more scenes only add to."""
    formats = [[name for name in room.formats if name in synthesis.formats] for room in rooms]
    if not all(formats):
        room = rooms[formats.index([])]
        raise SeldflowError(
            f"The room {room.name!r} has only {room.formats[0]}. Add that to `synthesis.formats`."
        )
    shared = {
        "selection": clips.selection,
        "shards": clips.shards,
        "rooms": [
            {"name": r.name, "file": r.task, "formats": f} for r, f in zip(rooms, formats, strict=True)
        ],
        "classes": list(classes),
        "recipe": _with_class_names(synthesis.scene, classes),
        "held_out_share": synthesis.held_out_share,
        "split": split,
        "seed": synthesis.seed,
    }
    if excluded:
        shared["excluded"] = sorted(excluded)
    step = graph.step("scenes", shared, root=root, on_demand=True)
    recordings = []
    for index in range(count):
        number = index % len(rooms)
        stem = scene_stem(split, number, index)
        output = record_path(step.folder, stem)
        files = scene_files(output, split, formats[number])
        cost_s = synthesis.scene.duration_s * len(formats[number]) / 200
        task = step.task(stem, {"index": index}, cost_s=cost_s, output=output, parts=list(files.values()))
        parts = {medium: Part(task, path) for medium, path in files.items()}
        recordings.append(
            Recording(
                f"synthetic-{step.key[:8]}-{stem}",
                split,
                f"synthetic-{rooms[number].name}",
                foa=parts.get("foa"),
                mic=parts.get("mic"),
                labels=parts["labels"],
                synthetic=True,
                dialect=DIALECT,
                array=canonical(synthesis.array or STARSS) if "mic" in parts else None,
            )
        )
    return recordings


def _with_class_names(recipe: SceneRecipe, classes: Sequence[str]) -> SceneRecipe:
    static = static_classes(classes) if recipe.static_classes is None else recipe.static_classes
    weighted = resolve_classes(recipe.class_weights, classes, "synthesis.scene.class_weights")
    resolved = {
        "static_classes": tuple(resolve_classes(static, classes, "synthesis.scene.static_classes")),
        "class_weights": dict(zip(weighted, recipe.class_weights.values(), strict=True)),
    }
    return recipe.model_copy(update=resolved)
