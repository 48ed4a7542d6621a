"""The time and memory that jobs took, which the report shows."""

import os
import resource
import time
from pathlib import Path
from typing import Any

from seldflow.errors import DamagedFile, warn
from seldflow.files.atomic import write_json
from seldflow.files.records import read_json

_FOLDER = Path("logs/times")


def record_time(stage: str, tasks: int, seconds: float) -> None:
    peak_kb = max(
        resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    usage = {"stage": stage, "tasks": tasks, "seconds": seconds, "peak_mb": peak_kb >> 10}
    write_json(_FOLDER / f"{time.time_ns()}-{os.getpid()}.json", usage)


def read_times() -> dict[str, dict[str, Any]]:
    """For each stage, over all runs of the project: tasks made, seconds, and the largest peak."""
    stages: dict[str, dict[str, Any]] = {}
    for path in sorted(_FOLDER.glob("[!.]*.json")):
        try:
            job = read_json(path)
        except DamagedFile:
            warn([f"{path}: is damaged, and is left out of the report's times."])
            continue
        total = stages.setdefault(job["stage"], {"tasks": 0, "seconds": 0.0, "peak_mb": 0})
        total["tasks"] += job["tasks"]
        total["seconds"] += job["seconds"]
        total["peak_mb"] = max(total["peak_mb"], job["peak_mb"])
    return stages
