"""Rule `audio_features`: one recording's features, with all that describes them."""

from pathlib import Path

import numpy as np

from seldflow.audio import filters
from seldflow.audio.features import Sound, compute_features, sound_for
from seldflow.audio.kinds.choice import BUILT_IN, kind_of
from seldflow.audio.moments import swapped_sums
from seldflow.audio.spilling import spill_features
from seldflow.cache import store
from seldflow.config.arrays import ArrayChoice
from seldflow.config.features import FeatureSettings
from seldflow.files.hashing import Source, hash_of, path_of
from seldflow.recordings.audio_files import convention_of, open_audio
from seldflow.spatial.timing import FEATURE_HOP, FEATURE_RATE, LABEL_HOP, SAMPLE_RATE


def warm_up() -> None:
    """Load the compiled kernels, which takes longer than a batch of short recordings does."""
    for kind in map(kind_of, BUILT_IN):
        for dtype in (np.int16, np.float32):
            silence = Sound([np.zeros((LABEL_HOP, kind.n_channels), dtype)], LABEL_HOP)
            values, last_lag = compute_features(silence, kind)
            swapped_sums(values, kind, last_lag)


def run(
    output: Path,
    *,
    features: FeatureSettings,
    audio: Source | Path,
    ambisonics: str,
    array: ArrayChoice | None = None,
    encoded: bool = False,
    reading: str = "",
) -> None:
    """`array` recorded the audio, which is already FOA if it is `encoded`.

    `reading` serves the key alone: see `planning.inputs.readings`.
    """
    stft = {"n_fft": filters.N_FFT, "window": filters.WINDOW_LENGTH, "hop": FEATURE_HOP}
    with open_audio(path_of(audio)) as source:
        kind = kind_of(features.kind, array, source.channels, features.options)
        is_raw = kind.array and not encoded
        convention = convention_of(source, "mic" if is_raw else kind.audio_format, ambisonics)
        sound = sound_for(source, kind, ambisonics, encoded=encoded)
        with store.create(
            output,
            "features",
            kind=kind.name,
            settings={"kind": kind.name, "ambisonics": convention, **stft},
            convention_declared=bool(source.declared),
            channels=kind.channel_names,
            sample_rate_hz=SAMPLE_RATE,
            frame_rate_hz=FEATURE_RATE,
            source_hash=hash_of(audio),
            **({"details": kind.details, "swaps": [s.number for s in kind.swaps]} if kind.details else {}),
        ) as file:
            values, last_lag = spill_features(sound, kind, lambda: file)
            if "features" in file:
                file["features"].attrs["axes"] = "time,channel,bin"
            else:
                store.add(file, "features", values, "time,channel,bin")
            store.add(file, "sums", swapped_sums(values, kind, last_lag), "swap,power,channel,bin")
            if last_lag is not None:
                store.add(file, "last_lag", last_lag, "time,pair")
