"""Tasks and their keys.

A task is one call of `seldflow.jobs.<stage>.run(output, **arguments)`. Its key, which is part of its
output path, is made from the stage's code and from every argument. Nothing else reaches a job, so a
file that exists is up to date.
"""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from seldflow.files.hashing import Source, hash_value
from seldflow.planning.inputs.inventory import Inventory
from seldflow.planning.keys.code import CodeKeys
from seldflow.planning.keys.plug_ins import files_named_by
from seldflow.planning.keys.settings import keyed_settings
from seldflow.planning.memory import STATE
from seldflow.planning.stages import STAGES
from seldflow.runtime.orders import is_done

_PLUG_IN = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")
_PLAIN = (str, bool, int, float, type(None))


class Part(NamedTuple):
    """One of the further files that a task writes. The job receives its path."""

    task: "Task"
    path: Path


@dataclass(eq=False, slots=True)
class Arguments:
    """JSON data, Settings, Sources, Tasks, Parts and other Arguments, nested in lists and dicts.

    `keyed` is their JSON form for the key. In `resolved`, for the job, Tasks and Parts have become paths.
    A long list that many tasks take is made into Arguments once, and handed to each of them.
    """

    keyed: Any = None
    resolved: Any = None
    needs: list["Task"] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    """Where only one file of a needed task is read."""
    sources: list[Source] = field(default_factory=list)
    plug_ins: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, value: Any, graph: "Graph") -> "Arguments":
        arguments = cls()
        arguments.keyed, arguments.resolved = arguments._split(value, graph)
        return arguments

    def _split(self, value: Any, graph: "Graph") -> tuple[Any, Any]:
        if isinstance(value, _PLAIN):
            return value, value
        if isinstance(value, dict):
            keyed, resolved = dict(value), dict(value)
            for name, item in value.items():
                if type(item) not in _PLAIN:  # most are, in a list of thousands of recordings
                    keyed[name], resolved[name] = self._split(item, graph)
            return keyed, resolved
        if isinstance(value, Task):
            self.needs.append(value)
            return f"@{value.key}", value.output
        if isinstance(value, Source):
            self.sources.append(value)
            return value.hash, value
        if isinstance(value, Part):
            self.needs.append(value.task)
            self.parts.append(value)
            return f"@{value.task.key}/{value.task.parts.index(value.path)}", value.path
        if isinstance(value, list | tuple):
            items = [self._split(item, graph) for item in value]
            return [pair[0] for pair in items], [pair[1] for pair in items]
        if isinstance(value, Arguments):
            self.needs += value.needs
            self.parts += value.parts
            self.sources += value.sources
            self.plug_ins += value.plug_ins
            return value.keyed, value.resolved
        if isinstance(value, BaseModel):
            return self.with_plug_ins(keyed_settings(value), graph), value
        raise TypeError(f"A {type(value).__name__} cannot be part of a key.")

    def with_plug_ins(self, value: Any, graph: "Graph") -> Any:
        """Settings, with the code of each plug-in and the content of the files that its options name."""
        if isinstance(value, Mapping):
            keyed = {name: self.with_plug_ins(item, graph) for name, item in value.items()}
            if files := files_named_by(value.get("options"), graph.inventory, graph.outputs):
                keyed["files"] = self._split(files, graph)[0]
            return keyed
        if isinstance(value, list):
            return [self.with_plug_ins(item, graph) for item in value]
        if isinstance(value, str) and _PLUG_IN.fullmatch(value):
            self.plug_ins.append(module := value.partition(":")[0])
            return f"{value} (code {graph.code.plug_in(module)})"
        return value


@dataclass(eq=False)
class Task:
    step: "Step"
    name: str
    key: str
    output: Path
    arguments: Arguments
    parts: tuple[Path, ...] = ()
    cost_s: float = 0.0
    stamped: bool = False
    aliases: list[str] = field(default_factory=list)
    """The names under which it was asked for again."""

    @property
    def needs(self) -> list["Task"]:
        return [*self.step.arguments.needs, *self.arguments.needs]

    @cached_property
    def follows(self) -> list["Task"]:
        """The tasks that it needs and that are jobs of their own."""
        return [] if self.step.batched else [n for n in dict.fromkeys(self.needs) if not n.step.batched]

    @property
    def stamp(self) -> Path | None:
        """Holds the key that made an output whose path does not show it."""
        return STATE / "stamps" / hash_value(os.fspath(self.output)) if self.stamped else None

    @property
    def sealed(self) -> bool:
        """A batch's HDF5 files hold their own checksums. All else that has a key in its path gets a seal."""
        return not self.stamped and not (self.step.batched and self.output.suffix == ".h5")

    def is_done(self) -> bool:
        return is_done(self.key, self.output, self.parts, self.stamp)

    @property
    def sources(self) -> list[Source]:
        return [*self.step.arguments.sources, *self.arguments.sources]


@dataclass(eq=False)
class Step:
    """A stage with the arguments that many tasks share. Their outputs lie in one folder."""

    graph: "Graph"
    stage: str
    key: str
    root: Path
    suffix: str
    on_demand: bool
    arguments: Arguments
    tasks: dict[tuple[str, Path | None], Task] = field(default_factory=dict)

    @cached_property
    def batched(self) -> bool:
        return STAGES[self.stage].jobs == "batched"

    @cached_property
    def folder(self) -> Path:
        return self.root / self.stage / self.key

    def task(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        cost_s: float = 0.0,
        output: Path | None = None,
        parts: Sequence[Path] = (),
        stamped: bool = False,
    ) -> Task:
        """Add a task, or return the equal one that exists. `name` is for people and is not in the key.

        `cost_s` is a rough time on one core, for batching. An `output` other than the default must be as
        unique as the key, unless it is `stamped`: the key that made it is then remembered apart. `parts`
        are further files that the job writes before `output`.
        """
        own = Arguments.of(dict(arguments or {}), self.graph)
        key = hash_value([self.key, own.keyed])
        if task := self.tasks.get((key, output)):
            task.aliases.append(name)
            return task
        path = output or self.folder / f"{key}{self.suffix}"
        task = self.tasks[key, output] = Task(self, name, key, path, own, tuple(parts), cost_s, stamped)
        self.graph.tasks.append(task)
        return task


class Graph:
    """All tasks of a project, each after those that it needs. `root` is the project folder."""

    def __init__(
        self, cache: Path, weights: Path = Path("weights"), snapshot: str | None = None, root: Path = Path()
    ) -> None:
        self.root, self.cache, self.weights = root, cache, weights
        self.runs, self.scenes, self.results = root / "runs", root / "scenes", root / "results"
        self.outputs = (cache, self.runs, self.scenes, self.results, root / "logs")
        self.code = CodeKeys()
        self.inventory = Inventory(cache, snapshot, root)
        self.tasks: list[Task] = []
        self._steps: dict[str, Step] = {}

    def step(
        self,
        stage: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        root: Path | None = None,
        suffix: str = ".h5",
        on_demand: bool = False,
    ) -> Step:
        """Outputs go to `<root>/<stage>/<key>/`, by default in the cache; with no suffix they are folders.

        Tasks `on_demand` run only when a missing file needs them.
        """
        shared = Arguments.of(dict(arguments or {}), self)
        key = hash_value([stage, self.code.stage(stage), shared.keyed])
        if key not in self._steps:
            self._steps[key] = Step(self, stage, key, root or self.cache, suffix, on_demand, shared)
        return self._steps[key]
