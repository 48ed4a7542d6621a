"""Checking a project: the cheap part before every run, and all of it for `seldflow check`."""

import shutil
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from seldflow.checks import directions
from seldflow.checks.findings import Findings
from seldflow.checks.recording import Checked, check_recording
from seldflow.config.features import FEATURE_SHAPE
from seldflow.config.loading import Config
from seldflow.files.hashing import Source
from seldflow.planning.inventory import Inventory
from seldflow.planning.project import Plan, missing_raw_data
from seldflow.planning.recordings import Manifest, read_manifest
from seldflow.recordings.audio_files import open_audio, stream_spatial
from seldflow.recordings.manifest import MEDIA
from seldflow.runtime.progress import track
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
    with findings.collecting():
        plan = Plan(config, "all", findings.errors)
    project = config.project
    inventory = plan.graph.inventory if plan else Inventory(project.cache, project.snapshot)
    manifest = plan.manifest if plan else read_manifest(inventory, project, findings.errors)
    checked = {
        r.name: check_recording(r, project.classes, findings) for _, r in track(manifest, "Checking files")
    }
    _check_samples(manifest, checked, findings)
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


def _check_samples(manifest: Manifest, checked: Mapping[str, Checked], findings: Findings) -> None:
    from seldflow.audio.spilling import temporary_features

    measured: dict[str, dict[Path, np.ndarray]] = defaultdict(dict)
    for dataset, recording in track(manifest, "Reading audio"):
        if recording.mic and recording.mic.path:
            with findings.collecting(), open_audio(recording.mic.path) as file:
                for _ in stream_spatial(file, "mic"):
                    pass
        if recording.foa and recording.foa.path and checked[recording.name].seconds:
            made = temporary_features(recording.foa.path, "foa-iv", recording.ambisonics)
            with findings.collecting(), made as (features, _):
                if recording.labels and (labels := checked[recording.name].labels):
                    measured[dataset][recording.labels.file] = directions.measure(features, labels)
    for dataset, files in measured.items():
        # A whole dataset has enough directions to tell the causes apart. One file may have a single one.
        if not _agree(
            f"Dataset {dataset}", np.concatenate(list(files.values()), axis=1), findings.errors, findings
        ):
            continue
        for path, pairs in files.items():
            _agree(str(path), pairs, findings.warnings, findings)


def _agree(subject: str, pairs: np.ndarray, explained: list[str], findings: Findings) -> bool:
    if (
        pairs.shape[1] < directions.MIN_FRAMES
        or (off_deg := directions.disagreement_deg(pairs)) < directions.AGREEING_DEG
    ):
        return True
    message = f"{subject}: the labelled directions lie {off_deg:.0f} degrees from those in the FOA audio."
    if cause := directions.likely_cause(pairs):
        explained.append(f"{message} Most likely {cause}.")
    elif off_deg > directions.HOPELESS_DEG:
        findings.warnings.append(f"{message} Check that the audio is FOA and that these are its labels.")
    return not cause


def _check_disk(plan: Plan, seconds: Mapping[str, float | None], findings: Findings) -> None:
    """Counts features and scenes, which are nearly all that a run writes."""
    by_content = {
        audio.hash: seconds.get(r.name) or 0 for _, r in plan.manifest for audio in (r.foa, r.mic) if audio
    }
    needed: dict[Path, float] = defaultdict(float)
    for task in plan.missing:
        shared = task.step.arguments.resolved
        if task.step.stage == "scenes":
            needed[Path()] += shared["recipe"].duration_s * SAMPLE_RATE * 8 * (len(task.parts) - 1)
        elif task.step.stage == "audio_features":
            audio = task.arguments.resolved["audio"]
            if isinstance(audio, Source):
                length_s = by_content[audio.hash]
            else:
                length_s = task.needs[0].step.arguments.resolved["recipe"].duration_s
            needed[plan.graph.cache] += (
                length_s * FEATURE_RATE * 4 * np.prod(FEATURE_SHAPE[shared["features"].kind])
            )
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
