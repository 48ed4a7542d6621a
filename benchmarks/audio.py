"""Audio features, on one core."""

import tempfile
from importlib.util import find_spec
from pathlib import Path

from benchmarks import baseline
from benchmarks.harness import SELDFLOW, best, call, command, row
from benchmarks.recordings import write_recording

_TARGETS = {"foa-iv": "12x", "mic-gcc": "8x", "salsa-lite": None}


def features(path, kind, repeats):
    from seldflow import extract_features

    return best(lambda: extract_features(path, kind), repeats)


def write_eight_channels(path, seconds):
    import numpy as np
    import soundfile

    soundfile.write(path, np.random.default_rng(0).normal(0, 0.05, (24_000 * seconds, 8)), 24_000)
    return 0


def gcc_of_eight(path, repeats):
    from seldflow import extract_features

    cube = [[x, y, z] for x in (-0.04, 0.04) for y in (-0.04, 0.04) for z in (-0.04, 0.04)]
    return best(lambda: extract_features(path, "mic-gcc", array={"microphones_m": cube}), repeats)


def gcc_with_librosa(path, repeats):
    """The same 8 log-mel spectra and 28 pairs, with no loop over channels or pairs."""
    import librosa
    import numpy as np
    import soundfile
    from scipy import fft

    def extract():
        audio = soundfile.read(path, dtype="float32")[0].T
        spectra = librosa.stft(audio, n_fft=1024, hop_length=480, win_length=960)
        mels = librosa.feature.melspectrogram(S=np.abs(spectra) ** 2, sr=24_000, n_mels=64)
        first, second = np.triu_indices(len(audio), 1)
        cross = spectra[first].conj() * spectra[second]
        gcc = fft.irfft(cross / (np.abs(cross) + 1e-12), axis=1)
        return np.concatenate([librosa.power_to_db(mels), gcc[:, np.arange(-32, 32)]])

    return best(extract, repeats)


def _eight_microphones(folder):
    for size, seconds, repeats in (("30 s", 30, 4), ("3 min", 180, 2)):
        call(write_eight_channels, path := Path(folder, "eight.wav"), seconds)
        theirs = call(gcc_with_librosa, path, repeats) if find_spec("librosa") else None
        ours = call(gcc_of_eight, path, repeats + 1)
        yield row("Features, mic-gcc", "Python", f"{size}, 8 microphones", ours, "librosa", theirs, "8x")


def measure():
    with tempfile.TemporaryDirectory() as folder:
        yield from _eight_microphones(folder)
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
