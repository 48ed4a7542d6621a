"""Tasks from rooms and selected clips to scenes."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from seldflow.config.events import EventSettings
from seldflow.config.synthesis import (
    MeasuredRoom,
    RoomSource,
    SceneRecipe,
    Shoebox,
    SimulatedRooms,
    SynthesisSettings,
    TauRooms,
)
from seldflow.errors import SeldflowError
from seldflow.events.classes import resolve_classes, static_classes
from seldflow.files.hashing import Source
from seldflow.files.listing import AUDIO_SUFFIXES
from seldflow.planning.events import EventPlan, plan_events
from seldflow.planning.graph import Graph, Part, Task
from seldflow.planning.readings import room_arguments
from seldflow.recordings.manifest import Recording
from seldflow.synthesis.ingredients import Ingredients
from seldflow.synthesis.naming import DIALECT, FORMATS, record_path, scene_files, scene_stem

_TAU_FILE = re.compile(r"(?:.*/)?rirs_(\d\d)_(\w+)\.mat")
_TAU_NOISE = {"foa": "ambience_foa_sn3d_24k_edited.wav", "mic": "ambience_tetra_24k_edited.wav"}


@dataclass(frozen=True)
class SynthesisPlan:
    recordings: list[Recording[Part]] = field(default_factory=list)
    selection: Task | None = None
    """Its output is the folder with the report on the clips."""


class PlannedRoom(NamedTuple):
    name: str
    task: Task
    formats: tuple[str, ...]
    responses: frozenset[str] = frozenset()
    """The hashes of the files of measured responses, by which a room is recognised."""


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
        rooms[split] = plan_rooms(graph, sources[split], split, synthesis.seed, graph.scenes, beside=earlier)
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


def plan_rooms(
    graph: Graph,
    sources: Sequence[RoomSource],
    split: str,
    seed: int,
    root: Path,
    beside: Sequence[PlannedRoom] = (),
) -> list[PlannedRoom]:
    """No two different rooms get one name, among these and those `beside` them."""
    step = graph.step("rooms", root=root, on_demand=True)
    rooms: list[PlannedRoom] = []
    simulated = 0
    for source in sources:
        if isinstance(source, SimulatedRooms):
            ranges = Shoebox(**source.model_dump(exclude={"kind", "count"}))
            for number in range(simulated, simulated + source.count):
                arguments: dict[str, Any] = {
                    "kind": source.kind,
                    "ranges": ranges,
                    "seed": seed,
                    "split": split,
                    "number": number,
                }
                task = step.task(f"{split}-{number + 1}", arguments, cost_s=0.5)
                rooms.append(PlannedRoom(task.name, task, FORMATS))
            simulated += source.count
        elif isinstance(source, TauRooms):
            for name, arguments in _tau_rooms(graph, source).items():
                task = step.task(name, arguments, cost_s=30)
                rooms.append(PlannedRoom(task.name, task, FORMATS, frozenset([arguments["responses"].hash])))
        else:
            name, arguments, files = _measured_room(graph, source)
            task = step.task(name, arguments, cost_s=2)
            hashes = frozenset(file.hash for file in files)
            rooms.append(PlannedRoom(task.name, task, tuple(arguments["responses"]), hashes))
    return _with_distinct_names(rooms, beside)


def _with_distinct_names(rooms: Sequence[PlannedRoom], beside: Sequence[PlannedRoom]) -> list[PlannedRoom]:
    """Validation holds rooms out by name. The first keeps its name, and the same responses are one room."""
    owners = {room.name: room for room in beside}
    distinct = []
    for room in rooms:
        name, number = room.name, 1
        while (owner := owners.setdefault(name, room)) is not room and not owner.responses & room.responses:
            number += 1
            name = f"{room.name} ({number})"
        distinct.append(room._replace(name=name))
    return distinct


def _input_name(path: Path) -> str:
    """Rooms have no names in the config; the end of the path is the same on every machine."""
    return "/".join(["rooms", *(part for part in path.parts[-2:] if part != path.anchor)])


def _tau_rooms(graph: Graph, source: TauRooms) -> dict[str, dict[str, Any]]:
    files = graph.inventory.folder(_input_name(source.path), source.path, {".mat"})
    by_name = {relative.rpartition("/")[2]: file for relative, file in files.items()}
    found = {
        match[2]: (match[1], file) for name, file in by_name.items() if (match := _TAU_FILE.fullmatch(name))
    }
    absent = [name for name in ("rirdata.mat", "measinfo.mat") if name not in by_name]
    absent += [f"rirs_*_{name}.mat" for name in source.only if name not in found]
    if absent or not found:
        raise SeldflowError(
            f"{source.path}: lacks {', '.join(absent) or 'rirs_*.mat'}. Unpack TAU-SRIR_DB there."
        )
    noises = graph.inventory.folder(_input_name(source.noise), source.noise, {".wav"}) if source.noise else {}
    rooms = {}
    for name in source.only or found:
        number, responses = found[name]
        ambience = {
            audio_format: file
            for audio_format, filename in _TAU_NOISE.items()
            for relative, file in noises.items()
            if re.search(rf"(^|/){number}_[^/]*/{filename}$", relative)
        }
        if source.noise and len(ambience) < len(_TAU_NOISE):
            raise SeldflowError(f"{source.noise}: lacks {number}_*/{' or '.join(_TAU_NOISE.values())}.")
        tables = {"rirdata": by_name["rirdata.mat"], "measinfo": by_name["measinfo.mat"]}
        rooms[name] = {
            "kind": source.kind,
            "number": int(number),
            "responses": responses,
            "ambience": ambience,
            **tables,
        }
    return rooms


def _measured_room(graph: Graph, source: MeasuredRoom) -> tuple[str, dict[str, Any], list[Source]]:
    paths = {name: path for name, path in zip(FORMATS, (source.foa, source.mic), strict=True) if path}
    first = next(iter(paths.values()))
    arguments: dict[str, Any] = {"kind": source.kind}
    if source.kind == "sofa":
        files = {name: graph.inventory.file(_input_name(path), path) for name, path in paths.items()}
        arguments |= {"responses": files, "origin": source.origin}
        arguments |= room_arguments(
            graph, "sofa", {n: [file] for n, file in files.items()}, source.ambisonics
        )
        return first.stem.removesuffix("_foa").removesuffix("_mic"), arguments, list(files.values())
    folders = {name: graph.inventory.folder(_input_name(p), p, AUDIO_SUFFIXES) for name, p in paths.items()}
    table = source.table or first / "directions.csv"
    arguments |= {"responses": folders, "table": graph.inventory.file(_input_name(table), table)}
    arguments |= room_arguments(
        graph, "audio", {n: f.values() for n, f in folders.items()}, source.ambisonics
    )
    name = first.parent.name if first.name.lower() in FORMATS else first.name
    return name, arguments, [file for folder in folders.values() for file in folder.values()]
