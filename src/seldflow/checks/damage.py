"""Finding damaged files, and deleting them with what came from them."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from seldflow.cache import maintenance, store
from seldflow.cache.claims import claim_files
from seldflow.cache.index import read_views
from seldflow.config.loading import Config
from seldflow.errors import DamagedFile, SeldflowError
from seldflow.files import seals
from seldflow.files.records import read_record
from seldflow.planning.graph import Task
from seldflow.planning.memory import STATE
from seldflow.planning.project import Plan, widest_plan
from seldflow.runtime.progress import track

_FOLDERS_OF_RECORDS = (STATE.name, "inventory", "index", ".claims")
_Check = tuple[Callable[[Path], object], Path]


def _data_checks(root: Path) -> Iterator[_Check]:
    for folder, name in maintenance.keyed_files(root):
        path = folder / name
        if path.match(seals.SEALS):
            if seals.sealed_output(path).exists():
                yield seals.verify, seals.sealed_output(path)
        elif not path.name.startswith(".") and not seals.seal_path(path).exists():
            if path.suffix == ".h5":
                yield maintenance.verify, path
            elif path.suffix == ".pt" or folder.parent.name == "score":
                yield seals.verify_unsealed, path


def _record_checks(cache: Path, folders: list[Path], with_project: bool) -> Iterator[_Check]:
    records = [*cache.glob("inventory/[!.]*.json"), *(file for root in folders for file in claim_files(root))]
    if with_project:
        results = Path("results")
        records += [*STATE.glob("[!.]*.json"), *claim_files(results), *results.rglob(seals.SEALS)]
    yield from ((read_record, path) for path in records)
    yield from ((read_views, path) for path in cache.glob("index/[!.]*.json"))


def _failed(checks: list[_Check]) -> dict[Path, SeldflowError]:
    faults = {}
    for check, path in track(checks, "Verifying"):
        try:
            check(path)
        except SeldflowError as error:
            faults[path] = error
    return faults


def _examine(cache: Path, with_project: bool) -> tuple[dict[Path, SeldflowError], int]:
    folders = [cache, Path("runs"), Path("scenes")] if with_project else [cache]
    data = [check for root in folders for check in _data_checks(root)]
    return _failed([*data, *_record_checks(cache, folders, with_project)]), len(data)


def find_damage(cache: Path, *, with_project: bool) -> tuple[list[SeldflowError], int]:
    """The faults, and how many outputs were read. The project is that of the current folder."""
    if not cache.is_dir():
        raise SeldflowError(f"{cache}: no such cache folder.")
    faults, count = _examine(cache, with_project)
    return list(faults.values()), count


def repair(config: Config) -> list[Path]:
    """Returns what was deleted."""
    faults, _ = _examine(config.project.cache, with_project=True)
    damaged = {output: fault.path for output, fault in faults.items() if isinstance(fault, DamagedFile)}
    # Planning reads the records and seals, and the output of a damaged seal may well be whole.
    records = [path for output, path in damaged.items() if _is_record(output, path)]
    for path in records:
        path.unlink()
    outputs = [output for output, path in damaged.items() if not _is_record(output, path)]
    if outputs:
        outputs = [*reversed(_made_from(widest_plan(config), set(outputs))), *outputs]
    for path in outputs:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
        seals.seal_path(path).unlink(missing_ok=True)
    return [*records, *outputs]


def _is_record(output: Path, damaged: Path) -> bool:
    return damaged.match(seals.SEALS) or output.parent.name in _FOLDERS_OF_RECORDS


def _made_from(plan: Plan, damaged: set[Path]) -> list[Path]:
    """The outputs into which the damage may have passed. Published files follow by their seals."""
    broken = {task for task in plan.graph.tasks if task.output in damaged}
    doubtful: dict[Task, None] = {}
    for task in plan.graph.tasks:
        if task in broken or task.stamped or task.output.is_relative_to(plan.graph.results):
            continue
        read_broken = not broken.isdisjoint(task.needs) and not _checked_its_inputs(task)
        if read_broken or not doubtful.keys().isdisjoint(task.needs):
            doubtful[task] = None
    return [task.output for task in doubtful if task.output.exists()]


def _checked_its_inputs(task: Task) -> bool:
    """Then it was made before the damage. Only the first release read files without checking them."""
    if task.sealed:
        return seals.seal_path(task.output).exists()
    if not task.output.exists():
        return False
    with store.open_file(task.output, verify=False) as file:
        return store.DESCRIPTION in file.attrs
