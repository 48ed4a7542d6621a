"""Measuring in processes of their own, so that each has its own threads and its own peak memory."""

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
ONE_CORE = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)


class Usage(NamedTuple):
    seconds: float
    peak_mb: float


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
    environment |= ONE_CORE if one_core else {}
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


def call(function, *arguments, cwd=None, one_core=True):
    """Run a module-level function in a new process. It returns the seconds that it measured."""
    module = sys.modules[function.__module__].__spec__.name
    program = f"import json, sys, {module} as m; print(m.{function.__name__}(*json.loads(sys.argv[1])))"
    usage, output = _execute(
        [sys.executable, "-c", program, json.dumps(arguments, default=str)], cwd, one_core
    )
    return Usage(float(output.split()[-1]), usage.peak_mb)


def best(work, repeats=1, clock=time.process_time):
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return min(times)


def print_table(rows):
    print("| Work | Interface | Input | Seconds | Peak MB | Peer | Peer's seconds | Ratio | Target |")
    print("|---|---|---|--:|--:|---|--:|--:|---|")
    for entry in rows:
        ours, theirs, peak = entry["ours_s"], entry["peer_s"], entry["peak_mb"]
        cells = [
            entry["work"],
            entry["interface"],
            entry["size"],
            ours and f"{ours:.3g}",
            peak and f"{peak:.0f}",
        ]
        cells += [
            entry["peer"],
            theirs and f"{theirs:.3g}",
            theirs and ours and f"{theirs / ours:.1f}",
            entry["target"],
        ]
        print("| " + " | ".join(str(cell or "") for cell in cells) + " |", flush=True)
