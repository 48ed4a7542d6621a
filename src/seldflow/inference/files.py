"""Prediction outside the workflow: from a checkpoint and raw files to events."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from seldflow.audio.moments import mean_and_deviation, swapped_sums
from seldflow.audio.spilling import temporary_features
from seldflow.config.inference import (
    USAGE_FILE,
    DecodingSettings,
    PredictionSettings,
    Usage,
)
from seldflow.config.loading import validate
from seldflow.config.yaml_files import read_yaml
from seldflow.errors import SeldflowError
from seldflow.files.listing import list_files
from seldflow.inference.clips import ClipSource
from seldflow.inference.decoding import decode
from seldflow.inference.ensembles import join_classes
from seldflow.inference.fusion import fuse
from seldflow.inference.windows import predict_recording
from seldflow.models.official import load_any_checkpoint
from seldflow.recordings.labels import Labels
from seldflow.runtime.devices import pick_device
from seldflow.spatial.swaps import IDENTITY, SWAPS


class Predictor:
    """`model` is a seldflow checkpoint, a folder of single-class ones, or an official one for `classes`."""

    def __init__(self, model: Path, classes: Sequence[str], *, scaler: Path | None = None) -> None:
        paths = list_files(model, {".pt"}) if model.is_dir() else [model]
        loaded = [load_any_checkpoint(path, classes, scaler) for path in paths]
        self.checkpoints = [checkpoint for checkpoint, _ in loaded]
        if not paths or (paths[1:] and any(len(checkpoint.classes) > 1 for checkpoint in self.checkpoints)):
            raise SeldflowError(f"{model}: is not a folder of single-class checkpoints. Name one checkpoint.")
        self._usage_file = model.absolute().parent / USAGE_FILE
        self.lacks_statistics = loaded[0][1]
        self.kind, self.settings = self.checkpoints[0].kind, self.checkpoints[0].network.settings
        self.classes = [name for checkpoint in self.checkpoints for name in checkpoint.classes]
        self.video = self.checkpoints[0].video
        self.ambisonics: list[str] = self.checkpoints[0].record.get("ambisonics", [])
        for checkpoint in self.checkpoints:
            checkpoint.network.to(pick_device())

    def fit_statistics(self, audio: Mapping[Path, str]) -> None:
        """The last resort for an official checkpoint without its scaler. Each file has its convention."""
        sums, count = np.zeros(()), 0
        for path, ambisonics in audio.items():
            with temporary_features(path, self.kind, ambisonics) as (values, last_lag):
                sums = sums + swapped_sums(values, self.kind, last_lag)[SWAPS.index(IDENTITY)]
                count += len(values)
        self.checkpoints[0].network.set_statistics(*mean_and_deviation(sums, count))
        print(
            "The checkpoint has no scaler: fitted one on these recordings. Give --scaler to use its own.",
            file=sys.stderr,
        )

    def usage(self, prediction: PredictionSettings, decoding: DecodingSettings) -> Usage:
        """That of the model's experiment, if it lies beside the model, and otherwise these settings."""
        if not self._usage_file.exists():
            thresholds = (decoding.untuned_threshold,) * len(self.classes)
            return Usage(prediction=prediction, unify_deg=decoding.unify_deg, thresholds=thresholds)
        usage = validate(Usage, read_yaml(self._usage_file), f"{self._usage_file}: ")
        if len(usage.thresholds) != len(self.classes):
            raise SeldflowError(f"{self._usage_file}: belongs to a model with other classes. Move it away.")
        print(f"The defaults are those of {self._usage_file}.", file=sys.stderr)
        return usage

    def predict(
        self,
        audio: Path,
        people: dict[str, np.ndarray] | None,
        *,
        ambisonics: str,
        prediction: PredictionSettings,
        decoding: DecodingSettings,
        thresholds: Sequence[float],
    ) -> Labels:
        """`people` is what `extract_people` found in the recording's video."""
        with temporary_features(audio, self.kind, ambisonics) as (values, last_lag):
            source = ClipSource(self.kind, values, last_lag, people["gaussians"] if people else None)
            outputs = join_classes(
                [predict_recording(c.network, source, c.clip_s, prediction) for c in self.checkpoints]
            )
        events = decode(outputs, np.array(thresholds), decoding.unify_deg)
        return (
            fuse(events, people["directions"], self.classes, decoding)
            if people and decoding.fusion
            else events
        )
