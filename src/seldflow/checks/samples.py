"""Reading every sample of a project's audio, and measuring the directions in it."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from seldflow.checks import directions, microphones
from seldflow.checks.diagnosis import Measured, diagnose
from seldflow.checks.findings import Findings
from seldflow.checks.recording import Checked
from seldflow.config.features import FOA_IV
from seldflow.recordings.audio_files import open_audio, stream_spatial
from seldflow.recordings.exports import LabelPlace, label_place
from seldflow.recordings.labels import Labels
from seldflow.recordings.manifest import Manifest
from seldflow.runtime.progress import track
from seldflow.spatial.arrays import MicrophoneArray, array_of

_MIC_FRAMES_IN_ALL = 20_000
_FEWEST_MIC_FRAMES, _MOST_MIC_FRAMES = 4 * directions.MIN_FRAMES, 200


def check_samples(manifest: Manifest, checked: Mapping[str, Checked], findings: Findings) -> None:
    from seldflow.audio.spilling import temporary_features

    measured: dict[str, dict[MicrophoneArray | None, dict[LabelPlace, Measured]]] = defaultdict(
        lambda: defaultdict(dict)
    )
    n_frames = min(max(_MIC_FRAMES_IN_ALL // max(len(manifest), 1), _FEWEST_MIC_FRAMES), _MOST_MIC_FRAMES)
    for dataset, recording in track(manifest, "Reading audio"):
        seconds, labels = checked[recording.name]
        path = recording.labels.path if recording.labels else None
        label_file = label_place(path, recording.label_entry) if path else None
        if recording.mic and recording.mic.path:
            array = array_of(recording.array)
            with findings.collecting():
                chosen = directions.single_sources(labels, n_frames) if labels else None
                if (found := _measure_microphones(recording.mic.path, array, chosen)) and label_file:
                    measured[dataset][array][label_file] = found
        if recording.foa and recording.foa.path and seconds:
            made = temporary_features(recording.foa.path, FOA_IV, recording.ambisonics)
            with findings.collecting(), made as (features, _):
                if labels and label_file:
                    measured[dataset][None][label_file] = Measured(directions.measure(features, labels))
    for dataset, groups in measured.items():
        diagnose(dataset, groups, findings)


def _measure_microphones(path: Path, array: MicrophoneArray | None, labels: Labels | None) -> Measured | None:
    """The file is read to its end even where there is nothing to compare, which finds any damage."""
    with open_audio(path) as file:
        blocks = stream_spatial(file, "mic")
        if labels and array and array.n_channels == file.channels:
            waves, labelled = microphones.wavefronts(blocks, labels)
            return Measured(np.stack([microphones.locate(waves, array), labelled]), waves)
        for _ in blocks:
            pass
    return None
