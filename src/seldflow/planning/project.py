"""A project's whole graph, and the part of it that has yet to run."""

import json
import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Literal

from seldflow.cache.claims import withdraw
from seldflow.config.loading import Config
from seldflow.errors import SeldflowError
from seldflow.files.hashing import hash_value
from seldflow.planning.experiments import plan_systems
from seldflow.planning.features import Caches
from seldflow.planning.graph import Graph, Task
from seldflow.planning.inputs.recordings import read_manifest
from seldflow.planning.inputs.reserved import reserve_ingredients
from seldflow.planning.memory import STATE, load_state, save_state
from seldflow.planning.pending import Pending, RawDataGone
from seldflow.planning.results import plan_results

Target = Literal["all", "features", "download"]


def new_graph(config: Config) -> Graph:
    return Graph(config.project.cache, config.project.weights, config.project.snapshot, config.root)


def plan_raw_data(config: Config) -> list[Task]:
    """Downloads and generated datasets. The rest can be planned only once their content is known."""
    graph = new_graph(config)
    for wanted in config.project.downloads:
        graph.step("prepare").task(wanted.dataset, {"download": wanted}, output=wanted.path)
    for dataset in config.project.datasets:
        if dataset.generator:
            graph.step("prepare").task(dataset.label, {"dataset": dataset}, output=dataset.path, stamped=True)
    graph.code.memory.save()
    return graph.tasks


def missing_raw_data(config: Config) -> list[Task]:
    """Those that must be made first. A download for which a shared cache stands is not among them."""
    missing = [task for task in plan_raw_data(config) if not task.is_done()]
    if (
        not missing
        or any(task.stamped for task in missing)
        or not (config.project.cache / "inventory").is_dir()
    ):
        return [task for task in missing if task.stamped] or missing
    graph = new_graph(config)
    try:
        Plan(config, "features", graph=graph)
    except RawDataGone as error:
        recalled = graph.inventory.recalled.items()
        lacking = [path for path, value in recalled if any(h in json.dumps(value) for h in error.hashes)]
    except SeldflowError:
        lacking = graph.inventory.unknown
    else:
        lacking = []
    if not graph.inventory.recalled:
        return missing
    return [task for task in missing if any(_lies_in(path, task.output) for path in lacking)]


class Plan:
    """Given a list for `problems`, faults in the datasets go there, and planning goes on without them."""

    def __init__(
        self,
        config: Config,
        target: Target = "all",
        problems: list[str] | None = None,
        *,
        is_forced: Callable[[Task], bool] | None = None,
        graph: Graph | None = None,
    ) -> None:
        STATE.mkdir(exist_ok=True)
        self.config, self.graph = config, (graph := graph or new_graph(config))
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
        pending = Pending(graph, is_forced)
        self.wanted = [task for task in graph.tasks if not task.step.on_demand or task in pending.remade]
        self.missing, self.remade = pending.needed_for(self.wanted), pending.remade
        if target == "download":
            self.wanted = self.missing = [task for task in self.missing if task.step.stage == "weights"]

    @property
    def owner(self) -> str:
        """This config of this project, as claims name it."""
        return f"{self.graph.inventory.project}-{hash_value([self.config.files, self.config.departures])[:8]}"

    def drop_claims_of_deleted_configs(self) -> None:
        """Only the project knows which files its configs were in, as the cache holds no paths."""
        files_of = load_state("configs") | {self.owner: self.config.files}
        for owner, files in list(files_of.items()):
            if owner.startswith(self.graph.inventory.project) and not all(Path(f).exists() for f in files):
                for folder in self.graph.outputs:
                    withdraw(folder, owner)
                del files_of[owner]
        save_state("configs", files_of)

    @cached_property
    def _outputs(self) -> list[str]:
        return [str(path) for task in self.graph.tasks for path in (task.output, *task.parts)]

    def used_in(self, folder: Path) -> list[str]:
        """What the plan makes in `folder`, or reads there as a raw input, by paths that start from it."""
        start = os.path.join(folder, "")  # noqa: PTH118 - as text, for the speed
        used = [path[len(start) :] for path in self._outputs if path.startswith(start)]
        inputs = (path.resolve() for path in dict.fromkeys(self.graph.inventory.protected))
        place = folder.resolve()
        return used + [path.relative_to(place).as_posix() for path in inputs if path.is_relative_to(place)]


def widest_plan(config: Config) -> Plan:
    """Of everything, or of the features alone for a project that cannot train."""
    try:
        return Plan(config, "all")
    except SeldflowError:
        return Plan(config, "features")


def _lies_in(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())
