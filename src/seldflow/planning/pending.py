"""Which tasks have yet to run."""

import os
from collections.abc import Callable, Iterable

from seldflow.errors import SeldflowError
from seldflow.files import seals
from seldflow.files.hashing import hash_file
from seldflow.planning.graph import Arguments, Graph, Step, Task
from seldflow.planning.memory import FileMemory
from seldflow.planning.stages import STAGES

_INTERMEDIATE = ("keypoints", "tags")
"""Stages that a shared cache may lack, as long as what was made from them is there."""
_WORTH_A_LISTING = 8


class RawDataGone(SeldflowError):
    def __init__(self, task: Task) -> None:
        super().__init__(
            f"{task.output} ({task.step.stage} of {task.name}) is missing, and so is the raw data to make it "
            "from. Use the settings and the seldflow version that filled the cache, or get the data."
        )
        self.hashes = {source.hash for source in task.sources if source.path is None}


class Pending:
    """A task is due if its file is absent, or if that file must be made again."""

    def __init__(self, graph: Graph, is_forced: Callable[[Task], bool] | None = None) -> None:
        self._graph = graph
        self._absent: dict[Task, bool] = {}
        self._listings: dict[Step, set[str]] = {}
        self._lacking: dict[Task, Task | None] = {}
        self.remade = self._forced(is_forced) if is_forced else set()
        """Those whose files are made again even if they exist."""
        self._add_outdated()

    def needed_for(self, wanted: Iterable[Task]) -> list[Task]:
        """In the graph's order. What cannot be made for lack of raw data is an error only if it is needed."""
        waiting = []
        for task in filter(self._is_due, wanted):
            if not (blocked := self._blocker(task)):
                waiting.append(task)
            elif task.step.stage not in _INTERMEDIATE:
                raise RawDataGone(blocked)
        chosen: set[Task] = set()
        visited: set[Arguments] = set()
        while waiting:
            if (task := waiting.pop()) not in chosen:
                chosen.add(task)
                for arguments in {task.step.arguments, task.arguments} - visited:
                    visited.add(arguments)
                    waiting.extend(filter(self._is_due, arguments.needs))
        return [task for task in self._graph.tasks if task in chosen]

    def _is_due(self, task: Task) -> bool:
        if task not in self._absent:
            self._absent[task] = not self._is_done(task)
        return self._absent[task] or task in self.remade

    def _is_done(self, task: Task) -> bool:
        """One listing of a step's folder costs less than a look at each of its thousands of files."""
        step = task.step
        if len(step.tasks) < _WORTH_A_LISTING or task.parts or task.stamped or not step.batched:
            return task.is_done()
        if step not in self._listings:
            self._listings[step] = set(os.listdir(step.folder)) if step.folder.is_dir() else set()  # noqa: PTH208
        return task.key + step.suffix in self._listings[step]

    def _blocker(self, task: Task) -> Task | None:
        if not self._graph.inventory.recalled:
            return None
        if task not in self._lacking:
            raw_is_gone = any(source.path is None for source in task.sources)
            below = (self._blocker(need) for need in task.needs if self._is_due(need))
            self._lacking[task] = task if raw_is_gone else next(filter(None, below), None)
        return self._lacking[task]

    def _forced(self, is_forced: Callable[[Task], bool]) -> set[Task]:
        """With all that follows from them. A shared cache's files stay where they could not be made again."""
        self.remade = set()
        for task in self._graph.tasks:
            asked = is_forced(task) or not self.remade.isdisjoint(task.needs)
            if asked and not self._blocker(task):
                self.remade.add(task)
        return self.remade

    def _add_outdated(self) -> None:
        """Training need not give the same weights twice, so what came from a file follows it when it is
        made again. A published file has no key in its path: its seal says whether it is current."""
        digests: dict[Task, str | None] = {}
        published = FileMemory("published", hash_file)
        for task in self._graph.tasks:
            if task.step.batched or self._is_due(task):
                continue
            seal = seals.read_seal(task.output)
            current = all(
                need in digests and digests[need] == (seal.inputs.get(need.key) if seal else None)
                for need in task.follows
            )
            if current and STAGES[task.step.stage].jobs == "published":
                files = seals.sealed_files(task.output, seal) if seal and seal.key == task.key else {}
                current = bool(files) and all(path.exists() for path in files)
                current = current and published.get(list(files)) == list(files.values())
            if current:
                digests[task] = seal.digest if seal else None
            else:
                self.remade.add(task)
        published.save()
