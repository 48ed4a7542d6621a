"""Checking a project: the cheap part before every run, and all of it for `seldflow check`."""

import math
import shutil
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from seldflow.checks.findings import Findings
from seldflow.checks.recording import check_recording
from seldflow.checks.samples import check_samples
from seldflow.config.loading import Config
from seldflow.errors import SeldflowError
from seldflow.files.hashing import Source
from seldflow.planning.graph import Task
from seldflow.planning.inputs.inventory import Inventory
from seldflow.planning.inputs.recordings import Manifest, read_manifest
from seldflow.planning.project import Plan, missing_raw_data
from seldflow.recordings.manifest import MEDIA
from seldflow.runtime.progress import track
from seldflow.spatial.channels import N_CHANNELS
from seldflow.spatial.timing import FEATURE_RATE, SAMPLE_RATE


def check_new_inputs(plan: Plan) -> Findings:
    """The files that the plan is about to read. Those that it does not use cannot stop it."""
    findings, seconds = Findings(), {}
    reading = {source.hash for task in plan.missing for source in task.sources}
    used = {source.hash for task in plan.graph.tasks for source in task.arguments.sources}
    for _, recording in plan.manifest:
        files = {m: source for m in MEDIA if (source := getattr(recording, m)) and source.hash in used}
        if any(source.hash in reading for source in files.values()):
            unused: dict[str, Any] = dict.fromkeys(set(MEDIA) - set(files))
            only_used = replace(recording, **unused)
            seconds[recording.name] = check_recording(
                only_used, plan.config.project.classes, findings
            ).seconds
    _check_disk(plan, seconds, findings)
    return findings


def check_everything(config: Config) -> tuple[Findings, Manifest]:
    findings, plan = Findings(), None
    if waiting := missing_raw_data(config):
        findings.errors += [
            f"{task.output}: is not there yet. Run `seldflow run download`." for task in waiting
        ]
        return findings, []
    try:
        plan = Plan(config, "all", findings.errors)
    except SeldflowError as error:
        # Once a dataset could not be read, an experiment's lack of recordings is no fault of its own.
        if not (findings.errors and ": no recording " in str(error)):
            findings.errors += str(error).splitlines()
    project = config.project
    inventory = plan.graph.inventory if plan else Inventory(project.cache, project.snapshot)
    manifest = plan.manifest if plan else read_manifest(inventory, project, findings.errors)
    checked = {
        r.name: check_recording(r, project.classes, findings) for _, r in track(manifest, "Checking files")
    }
    check_samples(manifest, checked, findings)
    findings.warnings += dict.fromkeys(inventory.warnings)
    if plan:
        _check_disk(plan, {name: result.seconds for name, result in checked.items()}, findings)
        _check_networks(plan, findings)
        findings.warnings += [
            f"{task.output}: is missing or not yet verified. The run will see to it; for machines with no "
            "network, run `seldflow run download` first."
            for task in plan.missing
            if task.step.stage == "weights"
        ]
    findings.errors[:] = dict.fromkeys(findings.errors)
    return findings, manifest


def _check_networks(plan: Plan, findings: Findings) -> None:
    """Build each network that starts from nothing or from a user's file, as its training will."""
    from seldflow.jobs.train import to_run
    from seldflow.training.run import starting_point

    for step in dict.fromkeys(task.step for task in plan.missing if task.step.stage == "train"):
        if not any(need.step.stage == "train" for need in step.arguments.needs):
            with findings.collecting():
                starting_point(to_run(step.arguments.resolved))


def _check_disk(plan: Plan, seconds: Mapping[str, float | None], findings: Findings) -> None:
    """Counts features, scenes and encoded audio, which are nearly all that a run writes."""
    by_content = {
        audio.hash: seconds.get(r.name) or 0 for _, r in plan.manifest for audio in (r.foa, r.mic) if audio
    }
    needed: dict[Path, float] = defaultdict(float)
    for task in plan.missing:
        if per_second := _bytes_per_second(task):
            folder = Path() if task.step.stage == "scenes" else plan.graph.cache
            needed[folder] += per_second * _length_s(task, by_content)
    disks: dict[int, tuple[Path, float]] = {}
    for folder, size in needed.items():
        nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
        disks[nearest.stat().st_dev] = nearest, size + disks.get(nearest.stat().st_dev, (nearest, 0))[1]
    for folder, size in disks.values():
        if size > (free := shutil.disk_usage(folder).free):
            findings.errors.append(
                f"{folder}: the run needs about {size / 1e9:.3g} GB, and {free / 1e9:.3g} GB are free. "
                "Free some space, or point `cache` at a larger disk."
            )


def _bytes_per_second(task: Task) -> float:
    arguments = task.step.arguments.resolved | task.arguments.resolved
    if task.step.stage == "scenes":
        array = next(need for need in task.needs if need.step.stage == "rooms").arguments.resolved.get(
            "array"
        )
        return SAMPLE_RATE * 2 * (len(array.microphones_m) if array else N_CHANNELS * (len(task.parts) - 1))
    if task.step.stage == "encode":
        return SAMPLE_RATE * 4 * N_CHANNELS
    if task.step.stage == "audio_features":
        from seldflow.audio.kinds.choice import kind_of

        features = arguments["features"]
        kind = kind_of(features.kind, arguments.get("array"), options=features.options)
        return FEATURE_RATE * 4 * math.prod(kind.shape)
    return 0


def _length_s(task: Task, by_content: Mapping[str, float]) -> float:
    """Of the raw audio or the scene that the task starts from."""
    if task.step.stage == "scenes":
        return task.step.arguments.resolved["recipe"].duration_s
    if isinstance(audio := task.arguments.resolved["audio"], Source):
        return by_content[audio.hash]
    return _length_s(task.arguments.needs[0], by_content)
