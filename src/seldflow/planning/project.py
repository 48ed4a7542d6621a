"""A project's whole graph, and the part of it that has yet to run."""

from collections.abc import Iterable
from typing import Literal

from seldflow.config.loading import Config
from seldflow.errors import SeldflowError
from seldflow.planning.experiments import plan_systems
from seldflow.planning.features import Caches
from seldflow.planning.graph import Graph, Task
from seldflow.planning.recordings import read_manifest
from seldflow.planning.reserved import reserve_ingredients
from seldflow.planning.results import plan_results

Target = Literal["all", "features", "download"]
_INTERMEDIATE = ("keypoints", "tags")
"""Stages that a shared cache may lack, as long as what was made from them is there."""


def _new_graph(config: Config) -> Graph:
    return Graph(config.project.cache, config.project.weights, config.project.snapshot)


def missing_raw_data(config: Config) -> list[Task]:
    """Downloads and generated datasets. The rest can be planned only once their content is known."""
    graph = _new_graph(config)
    for wanted in config.project.downloads:
        graph.step("prepare").task(wanted.dataset, {"download": wanted}, output=wanted.path)
    for dataset in config.project.datasets:
        if dataset.generator:
            graph.step("prepare").task(dataset.label, {"dataset": dataset}, output=dataset.path, stamped=True)
    graph.code.memory.save()
    return [task for task in graph.tasks if not task.is_done()]


class Plan:
    """Given a list for `problems`, faults in the datasets go there, and planning goes on without them."""

    def __init__(self, config: Config, target: Target = "all", problems: list[str] | None = None) -> None:
        self.config, self.graph = config, (graph := _new_graph(config))
        try:
            faults = [] if problems is None else problems
            self.manifest = read_manifest(graph.inventory, config.project, faults)
            reserved = reserve_ingredients(graph.inventory, config.project, self.manifest, faults)
            if faults and problems is None:
                raise SeldflowError("\n".join(faults))
            caches = Caches(graph, self.manifest, list(config.project.classes), reserved)
            for name in config.listed:
                if not (experiment := config.experiments[name]).ensemble:
                    caches.recordings(name, experiment)
                if experiment.decoding.fusion:
                    caches.videos(experiment)
            caches.plan_index()
            self.systems = plan_systems(graph, config, caches) if target == "all" else {}
            if target == "all":
                plan_results(graph, config, caches, self.systems)
        finally:
            graph.inventory.hashes.save()
            graph.code.memory.save()
        if target == "download":
            self.missing = _missing(graph, (task for task in graph.tasks if task.step.stage == "weights"))
        else:
            self.missing = _missing(graph, (task for task in graph.tasks if not task.step.on_demand))

    def cache_files(self) -> list[str]:
        """What the project uses in the cache, relative to it."""
        inside = (
            task for task in self.graph.tasks if task.step.root == self.graph.cache and not task.stamped
        )
        return [f"{task.step.stage}/{task.step.key}/{task.key}{task.step.suffix}" for task in inside]


def _missing(graph: Graph, wanted: Iterable[Task]) -> list[Task]:
    """In the graph's order. What cannot be made for lack of raw data is an error only if it is needed."""
    absent: dict[Task, bool] = {}
    lacking: dict[Task, Task | None] = {}

    def is_absent(task: Task) -> bool:
        if task not in absent:
            absent[task] = not task.is_done()
        return absent[task]

    def blocker(task: Task) -> Task | None:
        if task not in lacking:
            raw_is_gone = any(source.path is None for source in task.sources)
            below = (blocker(need) for need in task.needs if is_absent(need))
            lacking[task] = task if raw_is_gone else next(filter(None, below), None)
        return lacking[task]

    pending = []
    for task in filter(is_absent, wanted):
        if not (blocked := blocker(task)):
            pending.append(task)
        elif task.step.stage not in _INTERMEDIATE:
            raise SeldflowError(
                f"{blocked.output} ({blocked.step.stage} of {blocked.name}) is missing, and so is the raw "
                "data to make it from. Use the settings and the seldflow version that filled the cache, "
                "or get the data."
            )
    chosen = set()
    while pending:
        if (task := pending.pop()) not in chosen:
            chosen.add(task)
            pending.extend(filter(is_absent, task.needs))
    return [task for task in graph.tasks if task in chosen]
