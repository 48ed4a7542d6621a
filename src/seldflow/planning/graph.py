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
from seldflow.planning.code import CodeKeys
from seldflow.planning.inventory import Inventory
from seldflow.planning.memory import STATE
from seldflow.runtime.worker import is_done

_PLUG_IN = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")


class Part(NamedTuple):
    """One of the further files that a task writes. The job receives its path."""

    task: "Task"
    path: Path


@dataclass(eq=False)
class Arguments:
    """A job's arguments: JSON data, Settings, Sources, Tasks and Parts, nested in lists and dicts.

    `keyed` is their JSON form for the key. In `resolved`, for the job, Tasks and Parts have become paths.
    """

    keyed: dict[str, Any] = field(default_factory=dict)
    resolved: dict[str, Any] = field(default_factory=dict)
    needs: list["Task"] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    plug_ins: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, values: Mapping[str, Any], code: CodeKeys) -> "Arguments":
        arguments = cls()
        arguments.keyed, arguments.resolved = arguments._split(dict(values), code)
        return arguments

    def _split(self, value: Any, code: CodeKeys) -> tuple[Any, Any]:
        if value is None or isinstance(value, str | int | float):
            return value, value
        if isinstance(value, Source):
            self.sources.append(value)
            return value.hash, value
        if isinstance(value, Task):
            self.needs.append(value)
            return f"@{value.key}", value.output
        if isinstance(value, Part):
            self.needs.append(value.task)
            return f"@{value.task.key}/{value.task.parts.index(value.path)}", value.path
        if isinstance(value, BaseModel):
            return self._with_plug_in_code(value.model_dump(mode="json"), code), value
        if isinstance(value, dict):
            pairs = {name: self._split(item, code) for name, item in value.items()}
            return {n: pair[0] for n, pair in pairs.items()}, {n: pair[1] for n, pair in pairs.items()}
        if isinstance(value, list | tuple):
            items = [self._split(item, code) for item in value]
            return [pair[0] for pair in items], [pair[1] for pair in items]
        raise TypeError(f"A {type(value).__name__} cannot be part of a key.")

    def _with_plug_in_code(self, value: Any, code: CodeKeys) -> Any:
        if isinstance(value, dict):
            return {name: self._with_plug_in_code(item, code) for name, item in value.items()}
        if isinstance(value, list):
            return [self._with_plug_in_code(item, code) for item in value]
        if isinstance(value, str) and _PLUG_IN.fullmatch(value):
            self.plug_ins.append(module := value.partition(":")[0])
            return f"{value} (code {code.plug_in(module)})"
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

    @property
    def needs(self) -> list["Task"]:
        return [*self.step.arguments.needs, *self.arguments.needs]

    @property
    def stamp(self) -> Path | None:
        """Holds the key that made an output whose path does not show it."""
        return STATE / "stamps" / hash_value(os.fspath(self.output)) if self.stamped else None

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
    tasks: dict[str, Task] = field(default_factory=dict)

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
        own = Arguments.of(arguments or {}, self.graph.code)
        key = hash_value([self.key, own.keyed])
        if key not in self.tasks:
            output = output or self.folder / f"{key}{self.suffix}"
            self.tasks[key] = Task(self, name, key, output, own, tuple(parts), cost_s, stamped)
            self.graph.tasks.append(self.tasks[key])
        return self.tasks[key]


class Graph:
    """All tasks of a project, each after those that it needs. Paths are relative to the project folder."""

    def __init__(self, cache: Path, weights: Path = Path("weights"), snapshot: str | None = None) -> None:
        self.cache = cache
        self.weights = weights
        self.runs = Path("runs")
        self.code = CodeKeys()
        self.inventory = Inventory(cache, snapshot)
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
        shared = Arguments.of(arguments or {}, self.code)
        key = hash_value([stage, self.code.stage(stage), shared.keyed])
        if key not in self._steps:
            self._steps[key] = Step(self, stage, key, root or self.cache, suffix, on_demand, shared)
        return self._steps[key]
