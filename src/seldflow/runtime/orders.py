"""Carrying out tasks, for the workflow's jobs and the commands alike."""

import multiprocessing
import os
import shutil
import sys
import traceback
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from seldflow.errors import SeldflowError
from seldflow.files import seals
from seldflow.files.atomic import write_text
from seldflow.files.hashing import signature
from seldflow.runtime.progress import naming_task, track


class Order(NamedTuple):
    """A task as it was planned."""

    name: str
    key: str
    output: Path
    parts: tuple[Path, ...]
    stamp: Path | None
    arguments: dict[str, Any]
    watched: dict[Path, list[int]]
    """The raw files that it reads, with their signatures when they were hashed."""
    remake: bool = False
    """Whether an output that exists is made again."""
    sealed: bool = False
    published: bool = False
    reads: Sequence[tuple[Path, Path]] = ()
    """Each sealed output that it reads, and the file or folder of it."""
    follows: Mapping[str, Path] = {}
    """By key, the outputs whose digests go into its seal."""

    def check_sources(self) -> None:
        for path, planned in self.watched.items():
            if signature(path) != planned:
                raise SeldflowError(f"{path}: changed after this run was planned. Run again.")


def _stamp_text(key: str, output: Path) -> str:
    """The size gives away a result that was edited or saved over."""
    return f"{key} {output.stat().st_size if output.is_file() else 0}"


def is_done(key: str, output: Path, parts: tuple[Path, ...], stamp: Path | None) -> bool:
    present = output.exists() and all(part.exists() for part in parts)
    if not present or not stamp:
        return present
    return stamp.exists() and stamp.read_bytes() == _stamp_text(key, output).encode()


def carry_out(stage: str, order: Order) -> None:
    order.check_sources()
    for output, path in order.reads:
        if not seals.verify(output, path):
            seals.verify_unsealed(path)
    digests = {
        key: (seal := seals.read_seal(output)) and seal.digest for key, output in order.follows.items()
    }
    if order.stamp:
        order.stamp.unlink(missing_ok=True)
    if order.published:
        seals.mark_unfinished(order.output, order.parts)
    elif order.sealed and not order.output.exists():
        seals.seal_path(order.output).unlink(missing_ok=True)
    with naming_task(order.name):
        import_module(f"seldflow.jobs.{stage}").run(order.output, **order.arguments)
    try:
        order.check_sources()
    except SeldflowError:
        # Its name promises other content than it was made from.
        shutil.rmtree(order.output) if order.output.is_dir() else order.output.unlink()
        raise
    if order.sealed:
        seals.write_seal(order.output, seals.files_in([order.output, *order.parts]), order.key, digests)
    if order.stamp:
        write_text(order.stamp, _stamp_text(order.key, order.output))


def carry_out_all(stage: str, orders: Sequence[Order], processes: int = 1, log: TextIO | None = None) -> bool:
    """Whether all succeeded. A failure is reported, and costs only its own task."""
    orders = [o for o in orders if o.remake or not is_done(o.key, o.output, o.parts, o.stamp)]
    processes = max(1, min(processes, len(orders)))
    if processes == 1:
        return _carry_out_each(stage, orders, log)
    import_module(f"seldflow.jobs.{stage}")  # once, for all processes
    context = multiprocessing.get_context("fork")
    helpers = [
        context.Process(target=_help, args=(stage, orders[start::processes], log, os.getpid()), daemon=True)
        for start in range(1, processes)
    ]
    for helper in helpers:
        helper.start()
    succeeded = _carry_out_each(stage, orders[::processes], log)
    for helper in helpers:
        helper.join()
        if helper.exitcode and helper.exitcode < 0:
            print(f"Error in {stage}: a process was killed, perhaps for lack of memory.", file=sys.stderr)
    return succeeded and not any(helper.exitcode for helper in helpers)


def _help(stage: str, orders: Sequence[Order], log: TextIO | None, leader: int) -> None:
    try:
        # Only the leader shows progress, and without it there is nobody to work for.
        wanted = (order for order in orders if os.getppid() == leader)
        failures = sum(not _attempt(stage, order, log) for order in wanted)
    except KeyboardInterrupt:
        failures = 1
    sys.exit(bool(failures))


def _carry_out_each(stage: str, orders: Sequence[Order], log: TextIO | None) -> bool:
    return not sum(
        not _attempt(stage, order, log) for order in (track(orders, stage) if orders[1:] else orders)
    )


def _attempt(stage: str, order: Order, log: TextIO | None) -> bool:
    try:
        carry_out(stage, order)
    except Exception as error:
        cause = str(error)
        if not isinstance(error, SeldflowError | OSError):
            traceback.print_exc(file=log)
            cause = f"{type(error).__name__}: {error}"
        where = f" (log: {log.name})" if log else ""
        print(f"Error in {stage} of {order.name}: {cause}{where}", file=sys.stderr, flush=True)
        return False
    if log:
        print(f"made {stage}: {order.name} -> {order.output}", file=log, flush=True)
    return True
