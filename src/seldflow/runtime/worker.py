"""Runs one frozen job. The rules call this module with the arguments of `main`."""

import os
import pickle
import shutil
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from seldflow.errors import SeldflowError
from seldflow.files.atomic import write_text
from seldflow.files.hashing import signature
from seldflow.files.modules import read_module
from seldflow.runtime.gpus import reserve
from seldflow.runtime.progress import track
from seldflow.runtime.times import record_time
from seldflow.runtime.tuning import tune_pytorch


class Order(NamedTuple):
    """A task as the controller saw it."""

    name: str
    key: str
    output: Path
    parts: tuple[Path, ...]
    stamp: Path | None
    arguments: dict[str, Any]
    watched: dict[Path, list[int]]
    """The raw files that it reads, with their signatures when they were hashed."""

    def check_sources(self) -> None:
        for path, planned in self.watched.items():
            if signature(path) != planned:
                raise SeldflowError(f"{path}: changed after this run was planned. Run again.")


def _stamp_text(key: str, output: Path) -> str:
    """The size gives away a result that was edited or saved over."""
    return f"{key} {output.stat().st_size if output.is_file() else 0}"


def is_done(key: str, output: Path, parts: tuple[Path, ...], stamp: Path | None) -> bool:
    present = output.exists() and all(part.exists() for part in parts)
    return present and (not stamp or (stamp.exists() and stamp.read_text() == _stamp_text(key, output)))


def carry_out(stage: str, order: Order) -> None:
    order.check_sources()
    if order.stamp:
        order.stamp.unlink(missing_ok=True)
    import_module(f"seldflow.jobs.{stage}").run(order.output, **order.arguments)
    try:
        order.check_sources()
    except SeldflowError:
        # Its name promises other content than it was made from.
        shutil.rmtree(order.output) if order.output.is_dir() else order.output.unlink()
        raise
    if order.stamp:
        write_text(order.stamp, _stamp_text(order.key, order.output))


def check_code(modules: dict[str, list[Any]]) -> None:
    """A job that waited in a queue must not run newer code under the older key."""
    for name, (planned, (digest, _)) in modules.items():
        if signature(path := Path(name)) != planned and read_module(path)[0] != digest:
            raise SeldflowError(f"{path}: was edited after this run was planned. Run again.")


def work(stage: str, orders: list[Order], modules: dict[str, list[Any]], log: TextIO) -> int:
    """One bad file costs only its own task. Returns the number of failures."""
    check_code(modules)
    started, made, failures = time.monotonic(), 0, 0
    for order in track(orders, stage) if orders[1:] else orders:
        if is_done(order.key, order.output, order.parts, order.stamp):
            continue
        try:
            carry_out(stage, order)
            made += 1
            print(f"made {stage}: {order.name} -> {order.output}", file=log, flush=True)
        except (SeldflowError, OSError) as error:
            failures += 1
            print(f"Error in {stage} of {order.name}: {error}", file=sys.stderr)
    record_time(stage, made, time.monotonic() - started)
    return failures


class _Tee:
    """Standard error, also written to the job's log. Jobs share the terminal, so it is not treated as one."""

    def __init__(self, log: TextIO) -> None:
        self._log, self._console = log, sys.stderr

    def write(self, text: str) -> int:
        count = self._console.write(text)
        self._log.write(text)
        return count

    def isatty(self) -> bool:
        return False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._console, name)


def main(
    stage: str, job_file: str, log_file: str, receipt: str, device: str, processes: str, gpus: str
) -> int:
    os.environ.update(SELDFLOW_DEVICE=device, SELDFLOW_PROCESSES=processes)
    # Snakemake tells the numerical libraries a job's threads, but not OpenCV.
    os.environ["OPENCV_FOR_THREADS_NUM"] = os.environ.get("OMP_NUM_THREADS", "1")
    tune_pytorch()
    if int(gpus) and ":" not in device:
        reserve(int(gpus), Path(job_file).parents[2] / "gpus")
    with Path(log_file).open("a", buffering=1, encoding="utf-8") as log:
        sys.stderr = _Tee(log)
        try:
            orders, modules = pickle.loads(Path(job_file).read_bytes())
            failures = work(stage, orders, modules, log)
        except (SeldflowError, OSError) as error:
            failures = 1
            print(f"Error in {stage}: {error}", file=sys.__stderr__)
        except KeyboardInterrupt:
            failures = 1
            print(f"Interrupted {stage}. The same command goes on from what was saved.", file=sys.stderr)
        except Exception:
            failures = 1
            traceback.print_exc()
        finally:
            sys.stderr = sys.__stderr__
    if not failures and receipt != "-":
        write_text(Path(receipt), "")
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
