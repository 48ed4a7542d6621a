"""What differs from the last run that finished: settings, files and code."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from seldflow.errors import some, warn
from seldflow.files.seals import read_seal
from seldflow.planning.graph import Task
from seldflow.planning.memory import load_state, save_state
from seldflow.planning.project import Plan
from seldflow.planning.stages import STAGES
from seldflow.recordings.manifest import MEDIA

_STATE = "last-run"


def _flatten(value: Any, prefix: str = "") -> dict[str, Any]:
    if not isinstance(value, dict) or not value:
        return {prefix[:-1]: value}
    return {
        name: leaf for key, item in value.items() for name, leaf in _flatten(item, f"{prefix}{key}.").items()
    }


def _describe(plan: Plan) -> dict[str, Any]:
    config, graph = plan.config, plan.graph
    shared = config.project.model_dump(mode="json", include={"classes", "seeds", "datasets", "compare"})
    placed = ("split", "room", "ambisonics", "time_offset_s", "yaw_offset_deg")
    return {
        "experiments": {
            n: _flatten(e.model_dump(mode="json") | shared) for n, e in config.experiments.items()
        },
        "recordings": {
            r.name: {key: getattr(r, key) for key in placed}
            | {f"has {m}": bool(getattr(r, m)) for m in MEDIA}
            for _, r in plan.manifest
        },
        "files": {path: entry[1] for path, entry in graph.inventory.hashes.seen.items()},
        "code": {module: digest for used in graph.code.used.values() for module, digest in used.items()},
    }


def _is_finished(task: Task) -> bool:
    seal = read_seal(task.output) if task.sealed else None
    return task.is_done() and (not seal or seal.key == task.key)


def conclude(plan: Plan) -> None:
    """After a run, which may have failed or have had only some of the targets."""
    published = (task for task in plan.missing if STAGES[task.step.stage].jobs == "published")
    if old := [str(task.output) for task in published if task.output.exists() and not _is_finished(task)]:
        warn([f"{len(old)} result(s) are still those of an earlier run: {some(old[::-1], 3)}."])
    if plan.config.root == Path() and all(map(_is_finished, reversed(plan.missing))):
        save_state(_STATE, _describe(plan))


def changes(plan: Plan) -> list[str]:
    before, now = load_state(_STATE), _describe(plan)
    if not before:
        return ["no run has finished here yet"]
    lines = []
    for part, noun in (("experiments", "experiment"), ("recordings", "recording")):
        owners = defaultdict(list)
        for name, values in now[part].items():
            old = before[part].get(name)
            if old is None:
                owners[f"new {noun}"].append(name)
            for key in sorted({*values, *old}) if old else ():
                if old.get(key) != values.get(key):
                    owners[f"{key}: {old.get(key)} -> {values.get(key)}"].append(name)
        owners[f"removed {noun}"] = [name for name in before[part] if name not in now[part]]
        lines += [f"{change} ({some(names)})" for change, names in owners.items() if names]
    known = set(before["files"].values())
    if new := [
        p
        for p, digest in now["files"].items()
        if before["files"].get(p, digest in known and digest) != digest
    ]:
        lines.append(f"new or changed file: {some(new)}")
    code = plan.graph.code
    # Released code is keyed by its revision, so an upgrade's edits are no reason in themselves.
    keyed = {m for name, used in code.used.items() if not code.is_released(name) for m in used}
    if edited := [m for m in sorted(keyed) if before["code"].get(m, now["code"][m]) != now["code"][m]]:
        lines.append(f"code: {some(edited)}")
    return lines
