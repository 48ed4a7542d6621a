"""Tasks as Snakemake's jobs.

From training on, a job is one task. Before that, starting a job would cost more than a recording does, so a
job is a batch, with an empty receipt as its output. Batches follow from the config alone, not from what is
missing, so the DAG is the same before and after a run.
"""

import math
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from seldflow.files.hashing import hash_value
from seldflow.planning.graph import Step, Task
from seldflow.planning.memory import STATE
from seldflow.planning.stages import STAGES
from seldflow.runtime.orders import Order

CACHES = "caches"
"""The rule that waits for the batches whose files one job reads."""
_LONGEST_BATCH_S = 1800
_WORTH_LOADING_A_NETWORK_S = 10
_NETWORKS_SIDE_BY_SIDE = 32


@dataclass(eq=False)
class Job:
    stage: str
    output: Path
    tasks: list[Task]
    needs: list["Job"] = field(default_factory=list)
    due: list[Task] = field(default_factory=list)
    """Those of its tasks that have to run."""
    remade: Collection[Task] = ()

    @property
    def has_receipt(self) -> bool:
        return self.stage == CACHES or STAGES[self.stage].jobs == "batched"

    @property
    def pending(self) -> bool:
        return any(need.due for need in self.needs) if self.stage == CACHES else bool(self.due)

    @property
    def work(self) -> list[Task]:
        """Snakemake may have reasons of its own to run a job, and deletes its output first."""
        return self.due if self.has_receipt else self.tasks

    @property
    def title(self) -> str:
        tasks = self.work or self.tasks
        if self.has_receipt:
            return tasks[0].name + (f" and {len(tasks) - 1} more" if tasks[1:] else "") if tasks else "none"
        return "; ".join(dict.fromkeys([tasks[0].name, *tasks[0].aliases]))


def receipt(root: Path, stage: str, *identity: object) -> Path:
    return root / STATE / "done" / stage / hash_value(identity)


class Jobs:
    """All jobs of a plan, by their outputs."""

    def __init__(self, tasks: Sequence[Task], missing: Iterable[Task], remade: Collection[Task], root: Path):
        self._root, self._missing, self._remade = root, set(missing), remade
        self._job_of: dict[Task, Job] = {}
        self._caches: dict[frozenset[Task], Job] = {}
        self._tasks = tasks
        self.by_output: dict[str, Job] = {}

    def build(self, wanted: Iterable[Task], first: Job | None) -> Job:
        """Returns the job that waits for all `wanted` cache files. Raw data comes from the job `first`."""
        everything = self._caches_job(frozenset(task for task in wanted if task.step.batched))
        read_by_step: dict[tuple[Step, tuple[Task, ...]], Job | None] = {}
        reads: dict[Task, Job | None] = {}
        for task in (task for task in self._tasks if not task.step.batched):
            own = tuple(need for need in task.arguments.needs if need.step.batched)
            if (task.step, own) not in read_by_step:
                cached = frozenset(need for need in task.needs if need.step.batched)
                read_by_step[task.step, own] = self._caches_job(cached) if cached else None
            reads[task] = everything if task.step.stage == "results" else read_by_step[task.step, own]
        self._add_batches(first)
        for cached, job in self._caches.items():
            job.needs = sorted({self._job_of[task] for task in cached}, key=lambda need: need.output)
        for task, caches in reads.items():
            needs = [*filter(None, [caches]), *(self._job_of[need] for need in task.follows)]
            self._add(task.step.stage, task.output, [task], needs)
        return everything

    def _add(self, stage: str, output: Path, tasks: list[Task], needs: list[Job]) -> None:
        job = Job(
            stage, output, tasks, needs, [task for task in tasks if task in self._missing], self._remade
        )
        self.by_output[os.fspath(output)] = job
        self._job_of.update(dict.fromkeys(tasks, job))

    def _caches_job(self, cached: frozenset[Task]) -> Job:
        """Its name follows from the files alone, so that how they are batched is never a reason to train."""
        if cached not in self._caches:
            output = receipt(self._root, CACHES, sorted(task.key for task in cached))
            self._caches[cached] = self.by_output[os.fspath(output)] = Job(CACHES, output, list(cached))
        return self._caches[cached]

    def _add_batches(self, first: Job | None) -> None:
        """Only tasks with the same readers share a batch. A target thus builds no more than it needs, and a
        failure stops only those who needed that file."""
        batched = [task for task in self._tasks if task.step.batched]
        readers = dict.fromkeys(batched, 0)  # a bit for each job of the rule `caches`
        for number, cached in enumerate(self._caches):
            for task in cached:
                readers[task] |= 1 << number
        passed_on: dict[Step, int] = defaultdict(int)
        for task in reversed(batched):
            own = readers[task]
            for need in task.arguments.needs:
                readers[need] |= own
            if own & ~passed_on[task.step]:
                passed_on[task.step] |= own
                for need in task.step.arguments.needs:
                    readers[need] |= own
        groups: dict[tuple[Step, int], list[Task]] = defaultdict(list)
        for task in batched:
            groups[task.step, readers[task]].append(task)
        order = list(STAGES)
        for (step, _), tasks in sorted(groups.items(), key=lambda group: order.index(group[0][0].stage)):
            count = _batch_count(step.stage, tasks)
            for batch in (tasks[start::count] for start in range(count)):
                before = [*step.arguments.needs, *(need for task in batch for need in task.arguments.needs)]
                needs = list(dict.fromkeys(self._job_of[need] for need in before))
                needs += [first] if first and batch[0].sources else []
                names = [task.key for task in batch], [need.output.name for need in needs]
                self._add(step.stage, receipt(self._root, step.stage, *names), batch, needs)


def _batch_count(stage: str, tasks: Sequence[Task]) -> int:
    """A batch without a network runs on several processes, so one is enough until it takes too long."""
    total_s = sum(task.cost_s for task in tasks)
    count = math.ceil(total_s / _LONGEST_BATCH_S)
    if STAGES[stage].network:
        count = max(count, min(_NETWORKS_SIDE_BY_SIDE, round(total_s / _WORTH_LOADING_A_NETWORK_S)))
    return max(1, min(count, len(tasks)))


def order_for(task: Task, *, remake: bool = False) -> Order:
    seen = task.step.graph.inventory.hashes.seen
    parts = [*task.step.arguments.parts, *task.arguments.parts]
    in_part = {part.task for part in parts} if task.step.batched else set()
    whole = [need for need in dict.fromkeys(task.needs) if need.sealed and need not in in_part]
    reads = [(need.output, need.output) for need in whole if STAGES[need.step.stage].jobs != "published"]
    return Order(
        task.name,
        task.key,
        task.output,
        task.parts,
        task.stamp,
        arguments=task.step.arguments.resolved | task.arguments.resolved,
        watched={source.file: seen[os.fspath(source.file)][0] for source in task.sources},
        remake=remake,
        sealed=task.sealed,
        published=STAGES[task.step.stage].jobs == "published",
        reads=reads + [(part.task.output, part.path) for part in parts],
        follows={need.key: need.output for need in task.follows},
    )
