"""Tasks that simulate or read rooms."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from seldflow.config.arrays import ArrayGeometry
from seldflow.config.synthesis import (
    MeasuredRoom,
    RoomSource,
    Shoebox,
    SimulatedRooms,
    TauRooms,
)
from seldflow.errors import SeldflowError
from seldflow.files.hashing import Source
from seldflow.files.listing import AUDIO_SUFFIXES
from seldflow.planning.graph import Graph, Task
from seldflow.planning.inputs.readings import room_arguments
from seldflow.synthesis.naming import FORMATS

_TAU_FILE = re.compile(r"(?:.*/)?rirs_(\d\d)_(\w+)\.mat")
_TAU_NOISE = {"foa": "ambience_foa_sn3d_24k_edited.wav", "mic": "ambience_tetra_24k_edited.wav"}


class PlannedRoom(NamedTuple):
    name: str
    task: Task
    formats: tuple[str, ...]
    responses: frozenset[str] = frozenset()
    """The hashes of the files of measured responses, by which a room is recognised."""


def plan_rooms(
    graph: Graph,
    sources: Sequence[RoomSource],
    split: str,
    seed: int,
    root: Path,
    beside: Sequence[PlannedRoom] = (),
    array: ArrayGeometry | None = None,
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
                if array:
                    arguments["array"] = array
                cost_s = len(array.microphones_m) / 4 if array else 0.5
                task = step.task(f"{split}-{number + 1}", arguments, cost_s=cost_s)
                rooms.append(PlannedRoom(task.name, task, ("mic",) if array else FORMATS))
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
