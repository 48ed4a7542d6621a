"""Rule `audio_features`: one recording's features, with all that describes them."""

from pathlib import Path

from seldflow.audio import filters
from seldflow.audio.moments import swapped_sums
from seldflow.audio.spilling import spill_features
from seldflow.cache import store
from seldflow.config.features import AUDIO_FORMAT, FeatureSettings
from seldflow.files.hashing import Source, hash_of, path_of
from seldflow.recordings.audio_files import convention_of, open_audio
from seldflow.spatial.timing import FEATURE_HOP, FEATURE_RATE, SAMPLE_RATE

_GCC = [f"gcc {pair}" for pair in ("1-2", "1-3", "1-4", "2-3", "2-4", "3-4")]
_CHANNELS = {
    "foa-iv": [*(f"log-mel {c}" for c in "WYZX"), *(f"intensity {c}" for c in "YZX")],
    "mic-gcc": [*(f"log-mel {c}" for c in "1234"), *_GCC],
    "salsa-lite": [*(f"log-power {c}" for c in "1234"), *(f"path difference {c}-1" for c in "234")],
}


def run(
    output: Path, *, features: FeatureSettings, audio: Source | Path, ambisonics: str, reading: str = ""
) -> None:
    """`reading` serves the key alone: see `planning.readings`."""
    kind = features.kind
    stft = {"n_fft": filters.N_FFT, "window": filters.WINDOW_LENGTH, "hop": FEATURE_HOP}
    with open_audio(path_of(audio)) as sound:
        convention = convention_of(sound, AUDIO_FORMAT[kind], ambisonics)
        with store.create(
            output,
            "features",
            kind=kind,
            settings={**features.model_dump(), "ambisonics": convention, **stft},
            convention_declared=bool(sound.declared),
            channels=_CHANNELS[kind],
            sample_rate_hz=SAMPLE_RATE,
            frame_rate_hz=FEATURE_RATE,
            source_hash=hash_of(audio),
        ) as file:
            values, last_lag = spill_features(sound, kind, ambisonics, lambda: file)
            if "features" in file:
                file["features"].attrs["axes"] = "time,channel,bin"
            else:
                store.add(file, "features", values, "time,channel,bin")
            store.add(file, "sums", swapped_sums(values, kind, last_lag), "swap,power,channel,bin")
            if last_lag is not None:
                store.add(file, "last_lag", last_lag, "time,pair")
