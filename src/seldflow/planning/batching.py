"""Missing tasks, gathered into jobs and frozen on disk for the workers.

Starting a job costs more than a recording's features, so one job takes many tasks of a stage.
"""

import json
import math
import os
import pickle
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from seldflow.files.atomic import atomic, write_text
from seldflow.files.hashing import hash_value
from seldflow.planning.graph import Graph, Task
from seldflow.planning.memory import STATE
from seldflow.runtime.worker import Order

NETWORK_STAGES = ("keypoints", "tags", "train", "predict")
_WORTH_A_JOB_S = {True: 10, False: 1.5}  # with and without importing torch
_LONGEST_BATCH_S = 1800


def job_file(stage: str, job: str, suffix: str = ".pickle") -> Path:
    return STATE / "jobs" / stage / f"{job}{suffix}"


def receipt_file(stage: str, job: str) -> Path:
    """What Snakemake knows as the job's output."""
    return STATE / "done" / stage / job


def read_job(stage: str, job: str) -> dict[str, Any]:
    """The job's `inputs`, `threads`, `cost_s` and `title`."""
    return json.loads(job_file(stage, job, ".json").read_bytes())


@dataclass(eq=False)
class Job:
    stage: str
    name: str
    tasks: list[Task]
    needs: list["Job"]
    threads: int

    @property
    def receipt(self) -> Path:
        return receipt_file(self.stage, self.name)

    def freeze(self) -> None:
        orders = []
        for task in self.tasks:
            seen = task.step.graph.inventory.hashes.seen
            watched = {source.file: seen[os.fspath(source.file)][0] for source in task.sources}
            arguments = task.step.arguments.resolved | task.arguments.resolved
            orders.append(Order(task.name, task.key, task.output, task.parts, task.stamp, arguments, watched))
        # An earlier job of this name may have finished, and its files been deleted since.
        self.receipt.unlink(missing_ok=True)
        with atomic(job_file(self.stage, self.name)) as partial:
            partial.write_bytes(pickle.dumps((orders, self._code())))
        facts = {
            "inputs": [os.fspath(job.receipt) for job in self.needs],
            "threads": self.threads,
            "cost_s": sum(task.cost_s for task in self.tasks),
            "title": self.tasks[0].name + (f" and {len(self.tasks) - 1} more" if self.tasks[1:] else ""),
        }
        write_text(job_file(self.stage, self.name, ".json"), json.dumps(facts))

    def _code(self) -> dict[str, list[Any]]:
        steps = {task.step for task in self.tasks}
        # Prediction loads the plug-in that its checkpoint names.
        steps |= {need.step for task in self.tasks for need in task.needs if need.step.stage == "train"}
        plug_ins = {name for step in steps for name in step.arguments.plug_ins}
        return self.tasks[0].step.graph.code.files([self.stage, *plug_ins])

    def clear(self) -> None:
        for path in (self.receipt, job_file(self.stage, self.name), job_file(self.stage, self.name, ".json")):
            path.unlink(missing_ok=True)


class Capacity(NamedTuple):
    cores: int
    """How many jobs can run side by side."""
    gpu_slots: int | None = None
    """How many of them may run a network, where these share this machine's GPUs."""
    threads: int | None = None
    """Of a job that runs a network, where each job gets cores of its own."""


def make_jobs(missing: Sequence[Task], capacity: Capacity) -> list[Job]:
    """`missing` has each task after those it needs."""
    depth: dict[Task, int] = {}
    groups: dict[tuple[int, str], list[Task]] = defaultdict(list)
    for task in missing:
        depth[task] = 1 + max((depth.get(need, 0) for need in task.needs), default=0)
        groups[depth[task], task.step.stage].append(task)
    jobs: dict[Task, Job] = {}
    for (_, stage), tasks in sorted(groups.items()):
        network, total_s = stage in NETWORK_STAGES, sum(task.cost_s for task in tasks)
        slots = capacity.gpu_slots if network and capacity.gpu_slots else capacity.cores
        side_by_side = min(slots, round(total_s / _WORTH_A_JOB_S[network]))
        count = max(1, side_by_side, math.ceil(total_s / _LONGEST_BATCH_S))
        if count > slots:
            count = math.ceil(count / slots) * slots  # whole rounds, so that the last job does not run alone
        count = min(len(tasks), count)
        threads = _threads(tasks[0].step.graph, stage, capacity) if network else 1
        for start in range(count):
            batch = tasks[start::count]
            needs = dict.fromkeys(jobs[need] for task in batch for need in task.needs if need in jobs)
            name = hash_value([[task.key for task in batch], [job.name for job in needs]])
            jobs.update(dict.fromkeys(batch, Job(stage, name, batch, list(needs), threads)))
    return list(dict.fromkeys(jobs.values()))


def _threads(graph: Graph, stage: str, capacity: Capacity) -> int:
    """The order of a sum depends on the threads. So that a resumed run gives the same bits as an unbroken
    one, they follow from the whole graph, and not from what is left of it."""
    cores, gpu_slots, threads = capacity
    if threads:
        return threads
    if gpu_slots:
        return min(16, max(1, cores // (gpu_slots + 1)))  # the rest is for stages that need no GPU
    alike = sum(task.step.stage == stage for task in graph.tasks)
    return min(16, max(1, cores // alike, min(cores // 2, 8)))
