"""`seldflow synthesize`: the workflow's synthesis stages, run straight from a folder of sounds."""

import json
import os
import re
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from seldflow.errors import SeldflowError
from seldflow.recordings.layout import CLASS_LIST, listed_classes

if TYPE_CHECKING:
    from seldflow.config.events import EventSettings
    from seldflow.config.synthesis import SynthesisSettings

_Call = tuple[str, Path, dict[str, Any]]
_SIMULATED_ROOMS = 20


def synthesize(
    events: Annotated[
        Path, typer.Option(help="One subfolder of sounds per class; sorted by name, they count from 0.")
    ],
    out: Annotated[Path, typer.Option(help="The dataset folder to write to.")],
    count: Annotated[int, typer.Option(min=1, help="How many scenes.")] = 10,
    seconds: Annotated[float, typer.Option(min=1, max=3600, help="The length of each.")] = 60,
    seed: Annotated[int, typer.Option(min=0, help="Decides the simulated rooms and every scene.")] = 0,
    rooms: Annotated[
        list[str] | None,
        typer.Option(
            help="A number of simulated rooms, a SOFA file, TAU-SRIR's folder, or a folder of FOA responses "
            f"with directions.csv. May be repeated. Default: {_SIMULATED_ROOMS}."
        ),
    ] = None,
    ambisonics: Annotated[
        str, typer.Option(help="Of measured rooms: acn-sn3d, acn-n3d or fuma.")
    ] = "acn-sn3d",
    polyphony: Annotated[int | None, typer.Option(help="The most events at one time. Default: 2.")] = None,
    split: Annotated[
        str, typer.Option(help="train, validation or test; each has its own simulated rooms.")
    ] = "train",
    held_out: Annotated[
        float,
        typer.Option(help="The share of files that only validation and test get. At 0, any split gets all."),
    ] = 0.0,
    formats: Annotated[list[str] | None, typer.Option("--format", help="foa or mic. Default: both.")] = None,
    interference: Annotated[
        Path | None, typer.Option(help="A folder of sounds to mix in without labels.")
    ] = None,
    settings: Annotated[
        Path | None,
        typer.Option(help="A YAML file with `scene` and `rooms`, as under `synthesis` in a config."),
    ] = None,
    jobs: Annotated[int, typer.Option(min=0, help="How many processes; 0 is one per core.")] = 0,
) -> None:
    """Make spatial scenes with labels, in FOA and MIC and in the STARSS layout, from your own sounds.

    Example: seldflow synthesize --events sounds --count 100 --seconds 60 --seed 1 --out synthetic
    """
    from pydantic import ValidationError

    from seldflow.config.events import EventSettings, EventSource
    from seldflow.config.synthesis import SynthesisSettings
    from seldflow.synthesis.naming import SPLITS

    if split not in SPLITS:
        raise SeldflowError(f"Unknown --split {split!r}. Use {', '.join(SPLITS)}.")
    folders = {"events": events, **({"interference": interference} if interference else {})}
    for folder in folders.values():
        if not folder.is_dir():
            raise SeldflowError(f"{folder}: no such folder.")
    values = _read_settings(settings) if settings else {}
    scene = {
        **values.get("scene", {}),
        "duration_s": seconds,
        **({} if polyphony is None else {"polyphony": polyphony}),
    }
    values |= {"scenes": count, "seed": seed, "held_out_share": held_out, "scene": scene}
    values |= {"interference": list(folders)[1:], "formats": formats or ("foa", "mic")}
    if rooms:
        values["rooms"] = [_room_source(text, ambisonics) for text in rooms]
    try:
        synthesis = SynthesisSettings(**values)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in error.errors())
        raise SeldflowError(" ".join(faults)) from error
    sources = {name: EventSource(path=folder) for name, folder in folders.items()}
    write_scenes(
        out, EventSettings(sources=sources), synthesis, _class_folders(events), split=split, jobs=jobs
    )
    typer.echo(f"Wrote {count} scene(s) to {out}.")


def _class_folders(folder: Path) -> list[str]:
    from seldflow.events.file_names import EVENT_SUFFIXES
    from seldflow.files.listing import is_litter, list_files

    names = sorted(path.name for path in folder.iterdir() if path.is_dir() and not is_litter(path.name))
    # An empty class folder keeps its number, but one such as _licences holds no class.
    classes = [name for name in names if name[0] != "_" or list_files(folder / name, EVENT_SUFFIXES)]
    if not classes:
        raise SeldflowError(f"{folder}: has no subfolders. Put the sounds of each class into one.")
    numbers = [int(found[0]) for name in classes if (found := re.match(r"\d+", name))]
    if len(numbers) == len(classes) and numbers != sorted(numbers):
        raise SeldflowError(
            f"{folder}: sorted by name, 10 comes before 2. Pad the folders' numbers with zeros."
        )
    return classes


def _read_settings(path: Path) -> dict[str, Any]:
    import yaml

    from seldflow.files.tables import read_text

    try:
        values = yaml.safe_load(read_text(path)) or {}
    except yaml.YAMLError as error:
        raise SeldflowError(f"{path}: is not YAML ({error}).") from error
    if (
        not isinstance(values, dict)
        or set(values) - {"scene", "rooms"}
        or not isinstance(values.get("scene", {}), dict)
    ):
        raise SeldflowError(f"{path}: may hold only the mapping `scene` and the list `rooms`.")
    return values


def _room_source(text: str, ambisonics: str) -> dict[str, Any]:
    path = Path(text).expanduser()
    if text.isdecimal():
        return {"kind": "simulated", "count": int(text)}
    if path.is_file() and path.suffix.lower() == ".sofa":
        return {
            "kind": "sofa",
            "mic" if path.stem.endswith("_mic") else "foa": path,
            "ambisonics": ambisonics,
        }
    if (path / "rirdata.mat").is_file():
        return {"kind": "tau-srir", "path": path}
    if (path / "directions.csv").is_file():
        return {"kind": "folder", "foa": path, "ambisonics": ambisonics}
    raise SeldflowError(
        f"--rooms {text}: is no number, SOFA file, or folder with rirdata.mat or directions.csv."
    )


def write_scenes(
    out: Path,
    events: "EventSettings",
    synthesis: "SynthesisSettings",
    classes: Sequence[str],
    *,
    split: str = "train",
    jobs: int = 1,
) -> None:
    """Write the amount of scenes that `synthesis` asks for, in its `rooms`, as `split` of a dataset."""
    import shutil
    import tempfile
    from concurrent.futures import ProcessPoolExecutor
    from contextlib import ExitStack
    from multiprocessing import get_context

    from seldflow.files.atomic import atomic, write_text
    from seldflow.planning.graph import Graph
    from seldflow.planning.synthesis import plan_clips, plan_rooms, plan_scenes
    from seldflow.runtime.progress import track
    from seldflow.synthesis.naming import FORMATS, record_path, scene_files

    count = synthesis.training_scenes
    with ExitStack() as stack:
        work = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="seldflow-")))
        graph = Graph(work)
        clips = plan_clips(graph, events, synthesis, classes, work)
        rooms = plan_rooms(graph, synthesis.rooms, split, synthesis.seed, work)
        plan_scenes(graph, synthesis, classes, clips, rooms, split, count, work)
        unused = {room.task for room in rooms} - {room.task for room in rooms[:count]}
        calls: dict[str, list[_Call]] = {
            stage: [] for stage in ("weights", "rooms", "clips", "tags", "selection", "scenes")
        }
        for task in (task for task in graph.tasks if task not in unused):
            stage = task.step.stage
            output = record_path(out, task.name) if stage == "scenes" else task.output
            calls[stage].append((stage, output, task.step.arguments.resolved | task.arguments.resolved))
        records = [output for _, output, _ in calls["scenes"]]
        _refuse_to_overwrite(out, records, split, synthesis.seed, classes, graph.inventory.protected)
        workers = min(jobs or os.cpu_count() or 1, count)
        pool = (
            stack.enter_context(ProcessPoolExecutor(workers, get_context("spawn"))) if workers > 1 else None
        )
        for stage, pending in calls.items():
            if stage == "scenes":
                with atomic(out / "selection" / split) as report:
                    shutil.copytree(clips.selection.output, report)
                write_text(out / CLASS_LIST, "".join(f"{name}\n" for name in classes))
                # A format that is not made this time must not outlive the labels that it belonged to.
                for record in records:
                    for path in scene_files(record, split, FORMATS).values():
                        path.unlink(missing_ok=True)
            for _ in track(pool.map(_run, pending) if pool else map(_run, pending), stage, len(pending)):
                pass


def _refuse_to_overwrite(
    out: Path, records: Sequence[Path], split: str, seed: int, classes: Sequence[str], inputs: Sequence[Path]
) -> None:
    """Only scenes that this command made, and from the same seed, are replaced."""
    from seldflow.synthesis.naming import FORMATS, scene_files

    for raw in inputs:
        if out.resolve().is_relative_to(raw.resolve()):
            raise SeldflowError(f"{out}: lies within the input {raw}. Choose another --out.")
    foreign = [
        path
        for record in records
        if not record.exists()
        for path in scene_files(record, split, FORMATS).values()
    ]
    if not (out / "selection" / split / "kept.json").exists():
        foreign.append(out / "selection" / split)
    if found := next((path for path in foreign if path.exists()), None):
        raise SeldflowError(
            f"{found}: exists, and is no finished scene of this command. Move it, or choose another --out."
        )
    if (listed := listed_classes(out)) and listed != list(classes):
        raise SeldflowError(
            f"{out / CLASS_LIST}: lists other classes than the subfolders of --events. Choose another --out."
        )
    if not listed and any(out.glob("*_dev")):
        raise SeldflowError(f"{out}: holds a dataset that this command did not make. Choose another --out.")
    for record in filter(Path.exists, records):
        if (earlier := json.loads(record.read_bytes())["seed"]) != seed:
            raise SeldflowError(
                f"{out}: holds scenes of seed {earlier}, which would be lost. For more scenes, keep that "
                "seed and raise --count, or choose another --out."
            )


def _run(call: _Call) -> None:
    stage, output, arguments = call
    import_module(f"seldflow.jobs.{stage}").run(output, **arguments)
