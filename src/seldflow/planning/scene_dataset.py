"""The synthesis stages, run without Snakemake to write a dataset of scenes."""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from seldflow.config.arrays import ARRAY_FILE
from seldflow.config.events import EventSettings
from seldflow.config.synthesis import SynthesisSettings
from seldflow.errors import SeldflowError, some, warn
from seldflow.files.atomic import atomic, write_json, write_text
from seldflow.files.hashing import hash_file
from seldflow.planning.graph import Graph, Task
from seldflow.planning.inputs.duplicates import same_samples
from seldflow.planning.jobs import order_for
from seldflow.planning.rooms import plan_rooms
from seldflow.planning.stages import STAGES
from seldflow.planning.synthesis import plan_clips, plan_scenes, sounds_of
from seldflow.recordings.arrays import array_file_text
from seldflow.recordings.layout import CLASS_LIST, write_class_list
from seldflow.runtime.orders import Order, carry_out_all
from seldflow.synthesis.destination import check_array, check_folder, check_report, check_scenes
from seldflow.synthesis.ingredients import Ingredients, read_ingredients, report_folder, write_ingredients
from seldflow.synthesis.naming import FORMATS, record_path, records_of, scene_files
from seldflow.synthesis.pool import ClipPool


def write_scenes(
    out: Path,
    events: EventSettings,
    synthesis: SynthesisSettings,
    classes: Sequence[str],
    *,
    split: str = "train",
    jobs: int = 1,
) -> None:
    """Write the amount of scenes that `synthesis` asks for, in its `rooms`, as `split` of a dataset.

    Unless `synthesis` sets the held-out share, validation and test scenes get all of sounds that are
    new to the dataset's training scenes.
    """
    count = synthesis.training_scenes
    with tempfile.TemporaryDirectory(prefix="seldflow-") as temporary:
        work = Path(temporary)
        graph = Graph(work)
        clips = plan_clips(graph, events, synthesis, classes, work)
        rooms = plan_rooms(graph, synthesis.rooms, split, synthesis.seed, work, array=synthesis.own_array)
        made = read_ingredients(out)
        sounds = sounds_of(clips)
        offered = Ingredients(frozenset(sound.hash for sound in sounds))
        is_new = split != "train" and "train" in made and not offered.shared_with(made["train"])
        if is_new and "held_out_share" not in synthesis.model_fields_set:
            synthesis = synthesis.model_copy(update={"held_out_share": 0.0})
        plan_scenes(graph, synthesis, classes, clips, rooms, split, count, work)
        warn(graph.inventory.warnings)
        orders = _orders(graph, out, {room.task for room in rooms} - {room.task for room in rooms[:count]})
        scenes = orders.pop("scenes")
        records = [order.output for order in scenes]
        check_scenes(records, split, synthesis.seed)
        check_folder(out, classes, graph.inventory.protected)
        check_array(out, synthesis.array)
        processes = jobs or os.cpu_count() or 1
        for stage, pending in orders.items():
            _run_all(stage, pending, 1 if STAGES[stage].network else processes)
        twins = same_samples(sounds, remember=False)
        _drop_copies(clips.selection.output, twins)
        heard = _sounds_for(split, clips.selection.output, synthesis.held_out_share)
        used = Ingredients(
            frozenset(digest for sound in heard for digest in twins.get(sound) or [sound]),
            frozenset(digest for room in rooms[:count] for digest in room.responses),
        )
        _refuse_leaks(out, split, used, made)
        if set(records_of(out, split)) - set(records):
            used |= made.get(split, Ingredients())
        _write_report(out, split, clips.selection.output, used)
        if not (out / CLASS_LIST).exists():
            write_class_list(out, classes)
        if synthesis.array and not (out / ARRAY_FILE).exists():
            write_text(out / ARRAY_FILE, array_file_text(synthesis.array))
        # A format that is not made this time must not outlive the labels that it belonged to.
        for record in records:
            for path in scene_files(record, split, FORMATS).values():
                path.unlink(missing_ok=True)
        _run_all("scenes", scenes, processes)


def _orders(graph: Graph, out: Path, unused: set[Task]) -> dict[str, list[Order]]:
    """Scenes go straight to `out`. Nothing is sealed, as nothing here is used a second time."""
    orders: dict[str, list[Order]] = {stage: [] for stage in STAGES}
    for task in (task for task in graph.tasks if task not in unused):
        output = record_path(out, task.name) if task.step.stage == "scenes" else task.output
        order = order_for(task, remake=True)._replace(output=output, stamp=None, sealed=False, reads=())
        orders[task.step.stage].append(order)
    return orders


def _drop_copies(selection: Path, twins: dict[str, list[str]]) -> None:
    """Files are held out by their hashes, so two with the same samples could fall on both sides."""
    clips = json.loads((selection / "kept.json").read_bytes())
    copies = {digest for digest, group in twins.items() if group and digest != group[0]}
    if names := [clip["name"] for clip in clips if copies.intersection(clip["origins"])]:
        warn([f"Left out {len(names)} file(s) with the samples of another: {some(names)}."])
        write_json(selection / "kept.json", [clip for clip in clips if copies.isdisjoint(clip["origins"])])


def _sounds_for(split: str, selection: Path, held_out_share: float) -> set[str]:
    by_class = ClipPool(selection, (), held_out_share=held_out_share, split=split).by_class
    everything = ClipPool(selection, (), held_out_share=0, split=split).by_class
    if lacking := sorted(name for name in everything if name and name not in by_class):
        warn([f"No {split} scene has {some(lacking)}: a class needs two files to be in two splits."])
    heard, offered = (
        {origin for clips in pool.values() for clip in clips for origin in clip["origins"]}
        for pool in (by_class, everything)
    )
    if held_out_share:
        print(
            f"The {split} scenes draw on {len(heard)} of {len(offered)} files; see --held-out.",
            file=sys.stderr,
        )
    return heard


def _refuse_leaks(out: Path, split: str, used: Ingredients, made: dict[str, Ingredients]) -> None:
    for other, theirs in made.items():
        # Validation and test draw on the same held-out sounds.
        ours = used if "train" in (split, other) else Ingredients(rooms=used.rooms)
        if other != split and records_of(out, other) and (shared := ours.shared_with(theirs)):
            raise SeldflowError(
                f"{out}: its {other} scenes would share {shared} with these {split} scenes. Give each "
                "split its own --rooms, and either its own --events or the same --held-out above 0."
            )


def _write_report(out: Path, split: str, selection: Path, used: Ingredients) -> None:
    """File by file, so that whatever else lies in the folder stays."""
    files = sorted(selection.iterdir())
    check_report(out, split, [file.name for file in files])
    for file in files:
        with atomic(report_folder(out, split) / file.name) as copy:
            shutil.copyfile(file, copy)
    write_ingredients(out, split, used, {file.name: hash_file(file) for file in files})


def _run_all(stage: str, orders: list[Order], processes: int) -> None:
    if not carry_out_all(stage, orders, processes):
        raise SeldflowError(f"The stage {stage} failed, as said above.")
