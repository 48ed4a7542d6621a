"""Audio features, on one core."""

import tempfile
from pathlib import Path

from benchmarks import baseline
from benchmarks.harness import SELDFLOW, best, call, command, row
from benchmarks.recordings import write_recording

_TARGETS = {"foa-iv": "12x", "mic-gcc": "8x", "salsa-lite": None}


def features(path, kind, repeats):
    from seldflow import extract_features

    return best(lambda: extract_features(path, kind), repeats)


def measure():
    with tempfile.TemporaryDirectory() as folder:
        for size, seconds, repeats in (("30 s", 30, 8), ("9 min", 540, 3), ("90 min", 5400, 2)):
            call(write_recording, folder, "a", "a", seconds, seconds)
            path = Path(folder, "foa_dev/a/a.wav")
            for kind, target in _TARGETS.items() if seconds < 1000 else [("foa-iv", None)]:
                # On 90 minutes the baseline would need some 40 GB.
                compared = baseline.CHECKOUT and seconds < 1000
                theirs = call(baseline.features, path, kind, repeats) if compared else None
                ours = call(features, path, kind, repeats + 1)
                yield row(f"Features, {kind}", "Python", size, ours, baseline.NAME, theirs, target)
                ours = command(*SELDFLOW, "features", path, "--kind", kind, "--out", folder, repeats=2)
                yield row(f"Features, {kind}", "command", size, ours)
