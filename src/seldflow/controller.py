"""What the Snakefile asks of the library. Only the controlling process plans; workers read frozen jobs."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from seldflow.config.loading import read_config
from seldflow.errors import SeldflowError, warn
from seldflow.planning import changes
from seldflow.planning.batching import Capacity, Job, job_file, make_jobs
from seldflow.planning.project import Plan, Target, missing_raw_data
from seldflow.runtime.gpus import local_gpus


class Controller:
    def __init__(self, config_files: Sequence[Path], overrides: Mapping[str, Any]) -> None:
        # Files named on the command line replace config.yaml, so that none inherits the demo's networks.
        self.config = read_config(*map(Path, config_files or [Path("config.yaml")]), overrides=overrides)
        self._plans: dict[Target, tuple[Plan, list[Job]]] = {}
        self._gpus: dict[bool, int] = {}
        self._started = False

    def gpus_per_job(self, stage: str, *, local: bool) -> int:
        """What a job that runs a network reserves."""
        if local not in self._gpus:
            device = self.config.project.device
            present = device != "cpu" and (
                local_gpus() if local else device != "auto" or "gpu" in _ask_slurm("%G")
            )
            self._gpus[local] = int(bool(present))
        return self._gpus[local] * (self.config.project.gpus if stage == "train" else 1)

    @cached_property
    def preparation(self) -> Job | None:
        """The job that must finish before the rest can be planned."""
        for job in make_jobs(missing_raw_data(self.config), Capacity(1)):
            job.freeze()
            return job
        return None

    def jobs(self, target: Target, capacity: Capacity) -> list[Job]:
        if target not in self._plans:
            plan = Plan(self.config, target)
            warn(plan.graph.inventory.warnings)
            if target != "download" and any(task.sources for task in plan.missing):
                _check_inputs(plan)
            jobs = make_jobs([t for t in plan.missing if t.step.stage != "results"], capacity)
            for job in jobs:
                job.freeze()
            if target == "all":
                # Frozen even when it is done, as Snakemake may be told to run it anyway.
                Job("results", "all", plan.graph.tasks[-1:], [], 1).freeze()
            self._plans[target] = plan, jobs
            self._publish()
        return self._plans[target][1]

    def before_results(self, capacity: Capacity) -> list[Path]:
        """The inputs of the rule `results`. Its job file is always new, so naming it makes the rule run."""
        receipts = [job.receipt for job in self.jobs("all", capacity)]
        plan = self._plans["all"][0]
        return [*receipts, job_file("results", "all")] if plan.graph.tasks[-1] in plan.missing else []

    def start(self) -> None:
        """Jobs will really run: this is no dry run."""
        self._started = True
        self._publish()

    def _publish(self) -> None:
        # Before any file is made, so that another project never prunes what this run is making.
        for target, (plan, _) in self._plans.items():
            if self._started and target != "download":
                plan.graph.inventory.publish(plan.cache_files())

    def finish(self) -> None:
        for plan, jobs in self._plans.values():
            changes.remember(plan)
            for job in jobs:
                job.clear()


def _check_inputs(plan: Plan) -> None:
    from seldflow.checks.project import check_new_inputs

    findings = check_new_inputs(plan)
    warn(findings.warnings)
    if findings.errors:
        raise SeldflowError("\n".join(findings.errors))


def _ask_slurm(field: str) -> str:
    """A line for each kind of node; nothing under another scheduler."""
    try:
        return subprocess.run(["sinfo", "-h", "-e", "-o", field], capture_output=True, text=True).stdout
    except FileNotFoundError:
        return ""


@cache
def cluster_threads() -> int:
    """Eight feed a GPU, but a job that asks for more than a node has would wait for ever."""
    return min([8, *map(int, re.findall(r"\d+", _ask_slurm("%c")))])


def physical_memory_mb() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") >> 20
