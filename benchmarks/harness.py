"""Measuring in processes of their own, so that each has its own threads and its own peak memory.

A process inherits its parent's peak, so the benchmarks import large libraries inside their functions only.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
REFERENCE_DATA = Path(os.environ.get("SELDFLOW_REFERENCE_DATA", ROOT.parent / "shared/data")).absolute()
SELDFLOW = (sys.executable, "-m", "seldflow")
_ONE_CORE = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)


class Usage(NamedTuple):
    seconds: float
    peak_mb: float | None = None


def row(work, interface, size, ours, peer=None, theirs=None, target=None):
    """`ours` and `theirs` are Usages. Without `theirs`, the peer was not at hand."""
    return {
        "work": work,
        "interface": interface,
        "size": size,
        "ours_s": ours.seconds,
        "peer": peer if theirs else None,
        "peer_s": theirs.seconds if theirs else None,
        "target": target,
        "peak_mb": ours.peak_mb,
    }


def _execute(arguments, cwd, one_core):
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    }
    environment |= _ONE_CORE | {"SELDFLOW_DEVICE": "cpu"} if one_core else {}
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, arguments)), cwd=cwd, env=environment, stdout=output, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        output.seek(0), errors.seek(0)
        if status:
            sys.exit(f"{arguments} failed:\n{output.read()[-2000:]}{errors.read()[-3000:]}")
        return Usage(seconds, usage.ru_maxrss / 1024), output.read()


def command(*arguments, cwd=None, repeats=1):
    """The best wall time of a whole command, start-up included, and its largest process."""
    return min(_execute(arguments, cwd, False)[0] for _ in range(repeats))


def ask(function, *arguments, cwd=None, python=sys.executable):
    """What a module-level function returns on one core of a new process, and that process's peak in MB."""
    module = sys.modules[function.__module__].__spec__.name
    result = f"m.{function.__name__}(*json.loads(sys.argv[1]))"
    program = f"import json, sys, {module} as m; print('\\n' + json.dumps({result}))"
    usage, output = _execute([python, "-c", program, json.dumps(arguments, default=str)], cwd, True)
    return json.loads(output.splitlines()[-1]), usage.peak_mb


def call(function, *arguments, **options):
    """As `ask`, for a function that returns the seconds that it measured."""
    return Usage(*ask(function, *arguments, **options))


def best(work, repeats=1, clock=time.process_time):
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return min(times)


def _figure(seconds):
    return f"{seconds:.3g}" if seconds < 100 else f"{seconds:.0f}"


def print_table(rows):
    print("| Work | Interface | Input | Seconds | Peak MB | Peer | Peer's seconds | Ratio | Target |")
    print("|---|---|---|--:|--:|---|--:|--:|---|")
    for entry in rows:
        ours, theirs, peak = entry["ours_s"], entry["peer_s"], entry["peak_mb"]
        cells = [
            entry["work"],
            entry["interface"],
            entry["size"],
            ours and _figure(ours),
            peak and f"{peak:.0f}",
        ]
        cells += [
            entry["peer"],
            theirs and _figure(theirs),
            theirs and ours and f"{theirs / ours:.1f}",
            entry["target"],
        ]
        print("| " + " | ".join(str(cell or "") for cell in cells) + " |", flush=True)
