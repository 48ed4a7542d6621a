"""The functions behind the rules' directives."""

import inspect
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from seldflow.config.loading import Config, read_config
from seldflow.controller.run import RUN_VARIABLE, Run, frozen_request, job_file, start_run
from seldflow.errors import SeldflowError
from seldflow.files.seals import SEALS
from seldflow.planning import requests
from seldflow.planning.graph import Task
from seldflow.planning.jobs import CACHES, Job
from seldflow.planning.memory import STATE
from seldflow.planning.project import Target
from seldflow.planning.stages import STAGES
from seldflow.runtime import client, warm
from seldflow.runtime.gpus import local_gpus

Function = Callable[..., Any]
_PUBLISHING = ("publish_model", "publish_adapted", "publish_predictions", "publish_scores")
_DELETES_OUTPUT = "--delete-all-output" in sys.argv and not {"-n", "--dry-run", "--dryrun"} & set(sys.argv)
_runs: dict[Path, Run] = {}
"""By project folder. `use rule ... with` reads a module's Snakefile again, and must not plan again."""


@contextmanager
def _stopping() -> Iterator[None]:
    """A user's mistake ends the run with its message, and no traceback."""
    try:
        yield
    except SeldflowError as error:
        print(f"Error: {error}", file=sys.stderr, flush=True)
        sys.exit(1)


def _directive(function: Function) -> Function:
    """Snakemake asks for a function's signature at each call, so it is worked out once."""
    stopping = _stopping()(function)
    stopping.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    return stopping


class Flow:
    """One project in a Snakefile. `names` are the globals of our Snakefile, which a `module` gives its own.

    Only the controlling process plans. On a cluster's node, Snakemake finds its one job frozen.
    """

    def __init__(self, names: Mapping[str, Any]) -> None:
        self._workflow, self._checkpoints = names["workflow"], names["checkpoints"]
        self._ancient, self._unpack = names["ancient"], names["unpack"]
        self._rule_names: dict[str, str] = {}
        self._patterns: dict[str, str] = {}
        self.comes_first = not self._workflow.rules
        self.leaves_all_to_user = self._workflow.modifier.is_main_snakefile() and self._workflow.is_rule(
            "all"
        )
        self.controls = self._workflow.is_main_process
        prefixed = self._workflow.modifier.modify_path
        self._root = Path(prefixed("runs/")).parent
        with _stopping():
            if any(Path(prefixed(f"{name}/")).parent != self._root for name in ("results", STATE)):
                raise SeldflowError("A module of seldflow takes `prefix`, but not `replace_prefix`.")
            if self.controls:
                start_run()
                self._config = self._read_config(names["config"])
        if RUN_VARIABLE in os.environ:
            self._workflow.register_envvars(RUN_VARIABLE)

    def note(self, rules: Any) -> None:
        """The names and paths that our rules have, after a `module` has changed them."""
        for name in {*STAGES, CACHES, *_PUBLISHING} - {"publish"}:
            rule = getattr(rules, name)
            self._rule_names[name], self._patterns[name] = rule.rule.name, os.path.normpath(rule.output[0])

    def _read_config(self, config: Mapping[str, Any]) -> Config:
        """Snakemake's `config`. Its files are read again, as only our reader refuses a key set twice."""
        files = [Path(file) for file in dict.fromkeys(self._workflow.configfiles)]
        default = self._root / "config.yaml"
        if self._workflow.modifier.skip_configfile:  # a module with a config of its own
            files = []
        elif not files and (
            default.exists() or config == self._workflow.config_settings.config or not config
        ):
            files = [default]
        return read_config(*files, overrides=config, root=self._root)

    @cached_property
    def _run(self) -> Run:
        """Made while the DAG is built, when the executor is known."""
        workflow, machine = self._workflow, None
        if self._root in _runs:
            return _runs[self._root]
        if workflow.local_exec:
            # A resource limits nothing until it has a total.
            totals = {"mem_mb": requests.physical_memory_mb(), "gpu": len(local_gpus())}
            for name, total in totals.items():
                if name in workflow.global_resources:
                    totals[name] = workflow.global_resources[name].value
                elif total:
                    workflow.register_resource(name, total)
            machine = requests.Machine(workflow.resource_settings.cores or 1, totals["mem_mb"], totals["gpu"])
        real = workflow.executor_plugin is not None and not (workflow.dryrun or workflow.touch)
        _runs[self._root] = Run(self._config, machine, real=real, is_forced=self._forcing())
        return _runs[self._root]

    def _forcing(self) -> Callable[[Task], bool] | None:
        """Batches skip the files that exist, so they have to be told of --forcerun and --forceall."""
        dag, settings = self._workflow.dag, self._workflow.dag_settings
        forced = {rule.name for rule in dag.forcerules}
        stages = {stage for stage in STAGES if self._rule_names.get(stage) in forced}
        named = {*settings.forcerun, *(settings.targets if settings.forcetargets else ())}
        files = {Path(os.path.relpath(name)) for name in named}
        return (lambda task: task.step.stage in stages or task.output in files) if stages or files else None

    def _output(self, rule: str, wildcards: Any) -> str:
        return self._patterns[rule].format_map(dict(wildcards.items()))

    def _prepare(self, output: str | None = None) -> None:
        """Until the raw data is there, this raises Snakemake's signal to try again after the checkpoint."""

        def finished(job: Job) -> bool:
            return any(os.path.normpath(f) == os.fspath(job.output) for f in self._checkpoints.created_output)

        if job := self._run.preparation(finished):
            self._insist(os.fspath(job.output))
            if output:
                self._insist(output)
            self._checkpoints.prepare.get(key=job.output.name)

    def _insist(self, output: str) -> None:
        """Snakemake takes a file that exists for done, however much is missing before it."""
        if os.path.exists(output):  # noqa: PTH110
            self._workflow.dag.forcefiles.add(output)

    def _job(self, rule: str, wildcards: Any) -> Job:
        output = self._output(rule, wildcards)
        if output not in self._run.jobs:
            self._prepare(output)
            self._run.plan("all")
        if output not in self._run.jobs:
            raise SeldflowError(
                f"{output}: is no result of this config. Check the experiment's name and seed. An ensemble "
                "has no model, an adapted experiment has a folder `model`, and scores need labels."
            )
        return self._run.jobs[output]

    def _as_input(self, need: Job, awaited: bool) -> Any:
        """Unless it is `awaited`, its date says nothing: the key in its path says all."""
        if need.has_receipt and not awaited and not need.output.exists():
            need.output.parent.mkdir(parents=True, exist_ok=True)
            need.output.touch()
        path = os.fspath(need.output.relative_to(self._root) if self._root.parts else need.output)
        return path if awaited else self._ancient(path)

    def inputs(self, rule: str, **stages: str) -> Any:
        """Under each name, the outputs of those stages (apart by spaces) that a job of `rule` reads."""
        wanted = {name: text.split() for name, text in stages.items()}

        def files(wildcards: Any) -> dict[str, list[Any]]:
            if not self.controls:
                return {}
            job = self._job(rule, wildcards)
            if _DELETES_OUTPUT:
                self._run.spare_changes(job)
            if pending := job.pending:
                self._run.check_place(job)
                self._insist(os.fspath(job.output))
            return {
                name: [self._as_input(n, pending and n.pending) for n in job.needs if n.stage in among]
                for name, among in wanted.items()
            }

        return self._unpack(_directive(files))

    def target(self, target: Target) -> Function:
        """The cache files of `features`, or the weights of `download`."""

        def files(wildcards: Any) -> list[Any]:
            self._prepare()
            job = self._run.plan(target)
            return [self._as_input(job, job.pending)] if job.needs else []

        return _directive(files)

    def experiments(self, *, adapted: bool | None = None) -> str:
        """A pattern for their names. Those that a config no longer has match too, and are then refused."""
        if not self.controls:
            return "(?!)"
        known = self._config.experiments
        names = [name for name in known if adapted in (None, bool(known[name].adapt))]
        others = [f for f in (self._root / "results/experiments").glob("*") if f.name not in known]
        names += [folder.name for folder in others if not adapted and any(folder.glob(f"*/{SEALS}"))]
        return "|".join(map(re.escape, names)) or "(?!)"

    def refuse_part_of_folder(self, wildcards: Any) -> None:
        with _stopping():
            raise SeldflowError(
                f"{wildcards.folder}/{wildcards.file} of {wildcards.experiment}: Snakemake cannot keep one "
                f"file of a folder current. Name the folder `{wildcards.folder}` as the input."
            )

    def _request(self, rule: str, wildcards: Any) -> requests.Request:
        if not self.controls:
            return frozen_request(Path(self._output(rule, wildcards)))
        # A job that waits for the checkpoint is not planned yet.
        job = self._run.jobs.get(self._output(rule, wildcards))
        return self._run.request(job) if job else requests.Request()

    @staticmethod
    def is_local(rule: str) -> bool:
        return STAGES[_stage_of(rule)].local

    def threads(self, rule: str) -> Function:
        return _directive(lambda wildcards: self._request(rule, wildcards).cores)

    def resources(self, rule: str) -> dict[str, Any]:
        """On a cluster, each retry gets more memory and time."""
        stage = STAGES[_stage_of(rule)]
        if stage.local:
            return {"mem_mb": stage.mem_mb}

        def partition_in(resources: Any, wildcards: Any, rulename: str) -> str | None:
            if not resources or "slurm_partition" not in resources:
                return None
            context = {"input": [], "attempt": 1, "threads": 1, "rulename": rulename, "async_run": None}
            value = resources["slurm_partition"].evaluate(wildcards, **context).value
            return None if value is None else str(value)

        def partition(wildcards: Any, rulename: str) -> str | None:
            usual = partition_in(self._workflow.resource_settings.default_resources, wildcards, rulename)
            needs_one = self.controls and not self._run.machine and self._request(rule, wildcards).gpus
            return requests.gpu_partition(self._config.project, usual) if needs_one else usual

        def runtime(wildcards: Any, attempt: int, rulename: str) -> int:
            wanted = attempt * self._request(rule, wildcards).minutes
            if not self.controls or self._run.machine:
                return wanted
            chosen = partition_in(self._workflow.get_rule(rulename).resources, wildcards, rulename)
            return min(wanted, requests.longest_minutes(self._config.project, chosen))

        def memory(wildcards: Any, attempt: int) -> int:
            return self._request(rule, wildcards).mem_mb * 2 ** (attempt - 1)

        functions: dict[str, Function] = {"mem_mb": memory, "runtime": runtime}
        if stage.network:
            functions |= {
                "gpu": lambda wildcards: self._request(rule, wildcards).gpus,
                "slurm_partition": partition,
            }
        return {"nodes": 1, **{name: _directive(function) for name, function in functions.items()}}

    def params(self, rule: str) -> dict[str, Function]:
        """They take `input`, which keeps Snakemake from running a job again because they changed."""

        def worker(wildcards: Any, input: Any) -> str:
            frozen = job_file(Path(self._output(rule, wildcards)))
            sockets = str(warm.folder()) if self.controls else os.devnull
            return shlex.join(
                [sys.executable, "-I", "-S", client.__file__, sockets, _stage_of(rule), str(frozen)]
            )

        def title(wildcards: Any, input: Any) -> str:
            job = self._run.jobs.get(self._output(rule, wildcards)) if self.controls else None
            return job.title if job else ""

        return {"worker": _directive(worker), "title": _directive(title)}

    def if_openmmlab(self, environment: str) -> Function:
        """That environment, for the jobs of `keypoints` that run mmdet or mmpose."""

        def chosen(wildcards: Any) -> str | None:
            return environment if self._request("keypoints", wildcards).openmmlab else None

        return _directive(chosen)

    def openmmlab_variable(self, wildcards: Any, input: Any) -> str:
        """The worker runs in our own Python, and starts OpenMMLab's from the environment that is active."""
        methods = {method.name for method in self._workflow.deployment_settings.deployment_method}
        in_use = "CONDA" in methods and self._request("keypoints", wildcards).openmmlab
        return 'SELDFLOW_OPENMMLAB="$CONDA_PREFIX"' if in_use else ""


def _stage_of(rule: str) -> str:
    return "publish" if rule in _PUBLISHING else rule
