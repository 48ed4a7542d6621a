"""Runs one frozen job. A rule reaches `main` through `client`."""

import os
import pickle
import sys
import time
from pathlib import Path
from typing import Any, TextIO

from seldflow.errors import SeldflowError
from seldflow.files.hashing import signature
from seldflow.runtime.gpus import reserve
from seldflow.runtime.orders import carry_out_all
from seldflow.runtime.times import record_time
from seldflow.runtime.tuning import tune_pytorch

_THREAD_VARIABLES = ("OMP", "OPENBLAS", "GOTO", "MKL", "NUMEXPR")


def check_code(modules: dict[str, list[Any]]) -> None:
    """A job that waited in a queue must not run newer code under the older key."""
    for name, (planned, (digest, _)) in modules.items():
        if signature(path := Path(name)) != planned:
            from seldflow.files.modules import read_module

            if read_module(path)[0] != digest:
                raise SeldflowError(f"{path}: was edited after this run was planned. Run again.")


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


def set_up_libraries(cores: int, *, network: bool) -> None:
    """A network gets a job's cores as threads. Anything else gets them as processes of one thread."""
    threads = str(cores if network else 1)
    os.environ.update({f"{library}_NUM_THREADS": threads for library in _THREAD_VARIABLES})
    os.environ["OPENCV_FOR_THREADS_NUM"] = threads
    tune_pytorch()


def main(stage: str, job_file: str, log_file: str, cores: str, gpus: str | None = None) -> int:
    """`gpus` is given for the stages that run a network."""
    set_up_libraries(int(cores), network=gpus is not None)
    processes = int(cores) if gpus is None else 1
    with Path(log_file).open("a", buffering=1, encoding="utf-8") as log:
        sys.stderr = _Tee(log)
        try:
            orders, modules, environment = pickle.loads(Path(job_file).read_bytes())
            os.environ.update(environment)
            if int(gpus or 0) and ":" not in environment["SELDFLOW_DEVICE"]:
                reserve(int(gpus or 0), Path(job_file).parents[2] / "gpus")
            check_code(modules)
            started = time.monotonic()
            succeeded = carry_out_all(stage, orders, processes, log)
            record_time(stage, len(orders), time.monotonic() - started)
            return int(not succeeded)
        except (SeldflowError, OSError) as error:
            print(f"Error in {stage}: {error}", file=sys.__stderr__)
        except KeyboardInterrupt:
            print(f"Interrupted {stage}. The same command goes on from what was saved.", file=sys.stderr)
        finally:
            sys.stderr = sys.__stderr__
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
