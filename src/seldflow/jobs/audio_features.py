"""Rule `audio_features`: one recording's features, with all that describes them."""

from pathlib import Path

from seldflow.audio import filters
from seldflow.audio.features import read_features
from seldflow.audio.moments import swapped_sums
from seldflow.cache import store
from seldflow.config.features import FeatureSettings
from seldflow.files.hashing import Source, hash_of, path_of
from seldflow.spatial.timing import FEATURE_HOP, FEATURE_RATE, SAMPLE_RATE

_GCC = [f"gcc {pair}" for pair in ("1-2", "1-3", "1-4", "2-3", "2-4", "3-4")]
_CHANNELS = {
    "foa-iv": [*(f"log-mel {c}" for c in "WYZX"), *(f"intensity {c}" for c in "YZX")],
    "mic-gcc": [*(f"log-mel {c}" for c in "1234"), *_GCC],
    "salsa-lite": [*(f"log-power {c}" for c in "1234"), *(f"path difference {c}-1" for c in "234")],
}


def run(output: Path, *, features: FeatureSettings, audio: Source | Path, ambisonics: str) -> None:
    values, last_lag = read_features(path_of(audio), features.kind, ambisonics)
    stft = {"n_fft": filters.N_FFT, "window": filters.WINDOW_LENGTH, "hop": FEATURE_HOP}
    with store.create(
        output,
        "features",
        kind=features.kind,
        settings={**features.model_dump(), "ambisonics": ambisonics, **stft},
        channels=_CHANNELS[features.kind],
        sample_rate_hz=SAMPLE_RATE,
        frame_rate_hz=FEATURE_RATE,
        source_hash=hash_of(audio),
    ) as file:
        store.add(file, "features", values, "time,channel,bin")
        store.add(file, "sums", swapped_sums(values, features.kind, last_lag), "swap,power,channel,bin")
        if last_lag is not None:
            store.add(file, "last_lag", last_lag, "time,pair")
