"""One run of one project: its plans, its jobs, and what it writes down for workers and for `prune`."""

import atexit
import json
import os
import pickle
import secrets
import shutil
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from seldflow.cache.claims import claim
from seldflow.config.loading import Config
from seldflow.errors import SeldflowError, warn
from seldflow.files.atomic import atomic, write_text
from seldflow.files.hashing import hash_value
from seldflow.planning import changes
from seldflow.planning.graph import Task
from seldflow.planning.jobs import CACHES, Job, Jobs, order_for, receipt
from seldflow.planning.memory import STATE
from seldflow.planning.project import Plan, Target, missing_raw_data, plan_raw_data
from seldflow.planning.requests import Machine, Request, request_for
from seldflow.planning.stages import STAGES
from seldflow.reporting import published
from seldflow.runtime import warm
from seldflow.runtime.tuning import collect_garbage_rarely

RUN_VARIABLE = "SELDFLOW_RUN"


@cache
def start_run() -> None:
    """Name this run. Its frozen jobs lie in a folder of its own, which no other process writes to."""
    collect_garbage_rarely()
    os.environ[RUN_VARIABLE] = secrets.token_hex(6)
    atexit.register(shutil.rmtree, job_file(Path()).parent, ignore_errors=True)


def job_file(output: Path) -> Path:
    return STATE / "jobs" / os.environ.get(RUN_VARIABLE, "") / f"{hash_value(os.fspath(output))}.pickle"


def frozen_request(output: Path) -> Request:
    """For Snakemake on a cluster's node, which plans nothing."""
    path = job_file(output).with_suffix(".json")
    return Request(*json.loads(path.read_bytes())) if path.exists() else Request()


class Run:
    """Unless it is `real`, it only looks, as a dry run does. On a cluster, `machine` is None."""

    def __init__(
        self, config: Config, machine: Machine | None, *, real: bool, is_forced: Callable[[Task], bool] | None
    ) -> None:
        self.config, self.machine, self._real, self._is_forced = config, machine, real, is_forced
        self.jobs: dict[str, Job] = {}
        self._targets: dict[Target, Job] = {}
        self._requests: dict[Job, Request] = {}
        self._in_graph: Counter[str] = Counter()
        self._preparation: Job | None = None
        self._prepared = False
        self._of_format_1 = published.is_of_format_1(config.root / "results")

    def preparation(self, finished: Callable[[Job], bool]) -> Job | None:
        """The job that must finish before the rest can be planned. One download may reveal another."""
        while not self._prepared and (not self._preparation or finished(self._preparation)):
            due = missing_raw_data(self.config)
            if self._is_forced and not self._preparation:
                due = [t for t in plan_raw_data(self.config) if t.stamped and self._is_forced(t)] or due
            name = [os.fspath(task.output) for task in due], len(self.jobs)
            self._prepared = not due
            self._preparation = Job("prepare", receipt(self.config.root, "prepare", name), due, [], due, due)
            self.jobs[os.fspath(self._preparation.output)] = self._preparation
        return None if self._prepared else self._preparation

    def plan(self, target: Target) -> Job:
        """Returns the job that waits for the target's cache files."""
        if target == "features" and "all" in self._targets:
            target = "all"
        if target not in self._targets:
            plan = Plan(self.config, target, is_forced=self._is_forced)
            warn(plan.graph.inventory.warnings)
            if target != "download" and any(task.sources for task in plan.missing if task.step.batched):
                _check_inputs(plan)
            jobs = Jobs(plan.graph.tasks, plan.missing, plan.remade, self.config.root)
            self._targets[target] = jobs.build(plan.wanted, self._finished_preparation())
            self.jobs |= jobs.by_output
            self._in_graph |= Counter(task.step.stage for task in plan.graph.tasks)
            if self._real and target != "download":
                self._announce(plan)
        return self._targets[target]

    def _finished_preparation(self) -> Job | None:
        """It stays in the DAG, so that the DAG shows where the data came from."""
        if not (tasks := plan_raw_data(self.config)):
            return None
        job = Job("prepare", receipt(self.config.root, "prepare", [task.key for task in tasks]), tasks)
        return self.jobs.setdefault(os.fspath(job.output), job)

    def _announce(self, plan: Plan) -> None:
        """Before any file is made, so that nobody prunes what this run reads or is making."""
        graph = plan.graph
        graph.inventory.publish()
        plan.drop_claims_of_deleted_configs()
        folders = [graph.cache] if graph.inventory.writable else []
        folders += [graph.scenes, graph.runs, graph.results] if plan.systems else [graph.scenes]
        for folder in folders:
            if (used := plan.used_in(folder)) or folder.exists():
                claim(folder, plan.owner, used)
                if plan.missing:
                    running = claim(folder, plan.owner, used, os.environ[RUN_VARIABLE])
                    atexit.register(running.unlink, missing_ok=True)
        if plan.systems and self._of_format_1:
            published.adopt_format_1(graph.results)
        if plan.missing:
            atexit.register(changes.conclude, plan)

    def check_place(self, job: Job) -> None:
        """Refuse, before any work, to publish over a user's own file."""
        if job.due and STAGES[job.stage].jobs == "published" and not self._of_format_1:
            published.refuse_foreign([job.output, *job.tasks[0].parts])

    @staticmethod
    def spare_changes(job: Job) -> None:
        """Before Snakemake deletes the job's outputs."""
        if job.stage != CACHES and STAGES[job.stage].jobs == "published":
            published.set_aside_changes([job.output, *job.tasks[0].parts])

    def request(self, job: Job) -> Request:
        """Snakemake asks this when it is about to run a job, which is then frozen for its worker."""
        if job not in self._requests:
            request = request_for(job.stage, job.work, self.config.project, self.machine, self._in_graph)
            self._requests[job] = request = request._replace(openmmlab=_runs_openmmlab(job))
            if self._real:
                self._freeze(job, request)
        return self._requests[job]

    def _freeze(self, job: Job, request: Request) -> None:
        self.spare_changes(job)
        orders = [order_for(task, remake=task in job.remade) for task in job.work]
        if not job.has_receipt:
            orders = [orders[0]._replace(name=job.title)]
        project = self.config.project
        environment = {"SELDFLOW_DEVICE": project.device, "SELDFLOW_PROCESSES": str(project.gpus)}
        with atomic(job_file(job.output)) as partial:
            partial.write_bytes(pickle.dumps((orders, _code_of(job), environment)))
        if self.machine or not STAGES[job.stage].network:
            warm.start(request.cores, network=STAGES[job.stage].network)
        if not self.machine:
            write_text(job_file(job.output).with_suffix(".json"), json.dumps(request))


def _runs_openmmlab(job: Job) -> bool:
    if job.stage != "keypoints":
        return False
    settings = job.tasks[0].step.arguments.resolved["settings"]
    return bool(settings.detector.config or settings.pose.config)


def _code_of(job: Job) -> dict[str, list[Any]]:
    steps = {task.step for task in job.tasks}
    # Prediction loads the plug-in that its checkpoint names.
    steps |= {need.step for task in job.tasks for need in task.follows if need.step.stage == "train"}
    plug_ins = {name for step in steps for name in step.arguments.plug_ins}
    return job.tasks[0].step.graph.code.files([job.stage, *plug_ins])


def _check_inputs(plan: Plan) -> None:
    from seldflow.checks.project import check_new_inputs

    findings = check_new_inputs(plan)
    warn(findings.warnings)
    if findings.errors:
        raise SeldflowError("\n".join(findings.errors))
