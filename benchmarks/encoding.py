"""Encoding an Eigenmike's 32 channels to FOA, on one core."""

import tempfile
from pathlib import Path

from benchmarks.harness import SELDFLOW, best, call, command, row

_RATE = 48_000


def write_noise(path, seconds):
    import numpy as np
    import soundfile

    second = np.random.default_rng(0).normal(0, 0.05, (_RATE, 32))
    with soundfile.SoundFile(path, "w", _RATE, 32, "PCM_24") as file:
        for _ in range(seconds):
            file.write(second)
    return 0


def encode(path):
    """The stage, with reading, designing the filters, resampling and writing."""
    from seldflow.config.arrays import PRESETS
    from seldflow.jobs.encode import run

    return best(lambda: run(Path(f"{path}.foa.wav"), array=PRESETS["eigenmike-32"], audio=Path(path)))


def measure():
    with tempfile.TemporaryDirectory() as folder:
        for size, seconds in (("1 min", 60), ("9 min", 540)):
            path = Path(folder, f"{seconds}.wav")
            call(write_noise, path, seconds)
            work, size = "Encoding to FOA", f"{size}, 32 channels, 48 kHz"
            yield row(work, "Python", size, call(encode, path), target=f"{seconds / 50:g} s")
            ours = command(*SELDFLOW, "encode", path, "--array", "eigenmike-32", "--out", Path(folder, "foa"))
            yield row(work, "command", size, ours)
