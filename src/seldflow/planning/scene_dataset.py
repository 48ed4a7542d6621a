"""The synthesis stages, run without Snakemake to write a dataset of scenes."""

import json
import os
import shutil
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from seldflow.config.events import EventSettings
from seldflow.config.synthesis import SynthesisSettings
from seldflow.errors import SeldflowError, warn
from seldflow.files.atomic import atomic
from seldflow.planning.graph import Graph
from seldflow.planning.synthesis import plan_clips, plan_rooms, plan_scenes
from seldflow.recordings.layout import CLASS_LIST, listed_classes, write_class_list
from seldflow.runtime.progress import track
from seldflow.synthesis.naming import FORMATS, record_path, scene_files

_Call = tuple[str, Path, dict[str, Any]]


def write_scenes(
    out: Path,
    events: EventSettings,
    synthesis: SynthesisSettings,
    classes: Sequence[str],
    *,
    split: str = "train",
    jobs: int = 1,
) -> None:
    """Write the amount of scenes that `synthesis` asks for, in its `rooms`, as `split` of a dataset."""
    count = synthesis.training_scenes
    with ExitStack() as stack:
        work = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="seldflow-")))
        graph = Graph(work)
        clips = plan_clips(graph, events, synthesis, classes, work)
        rooms = plan_rooms(graph, synthesis.rooms, split, synthesis.seed, work)
        plan_scenes(graph, synthesis, classes, clips, rooms, split, count, work)
        warn(graph.inventory.warnings)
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
                write_class_list(out, classes)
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
