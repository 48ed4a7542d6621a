"""Prediction outside the workflow: from a checkpoint and raw files to events."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seldflow.audio.kinds.base import FeatureKind
from seldflow.audio.kinds.choice import kind_of
from seldflow.audio.moments import mean_and_deviation, swapped_sums
from seldflow.audio.spilling import temporary_features
from seldflow.config.arrays import ArrayChoice, array_from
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
from seldflow.spatial.swaps import IDENTITY


class Reading(NamedTuple):
    """How a file becomes the model's audio."""

    ambisonics: str = "acn-sn3d"
    encoded_from: ArrayChoice | None = None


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
        self.kind, self.settings = self.checkpoints[0].network.kind, self.checkpoints[0].network.settings
        self.classes = [name for checkpoint in self.checkpoints for name in checkpoint.classes]
        self.video = self.checkpoints[0].video
        self.ambisonics: list[str] = self.checkpoints[0].record.get("ambisonics", [])
        encoded = self.checkpoints[0].record.get("arrays", [None])
        self.arrays = [array and array_from(array, model) for array in encoded]
        """What an FOA model's files were encoded from. None stands for those that came as FOA."""
        for checkpoint in self.checkpoints:
            checkpoint.network.to(pick_device())

    def _kind_for(self, reading: Reading) -> FeatureKind:
        if not reading.encoded_from:
            return self.kind
        return kind_of(self.kind.name, reading.encoded_from, options=self.kind.options)

    def fit_statistics(self, audio: Mapping[Path, Reading]) -> None:
        """The last resort for an official checkpoint without its scaler."""
        sums, count = np.zeros(()), 0
        for path, reading in audio.items():
            kind = self._kind_for(reading)
            with temporary_features(path, kind, reading.ambisonics) as (values, last_lag):
                sums = sums + swapped_sums(values, kind, last_lag)[kind.swaps.index(IDENTITY)]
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
        reading: Reading,
        prediction: PredictionSettings,
        decoding: DecodingSettings,
        thresholds: Sequence[float],
    ) -> Labels:
        """`people` is what `extract_people` found in the recording's video."""
        with temporary_features(audio, kind := self._kind_for(reading), reading.ambisonics) as features:
            if len(self.arrays) == 1 and not kind.array:
                # A model that has heard only one array's encoding gives folded directions for any FOA.
                kind = self._kind_for(Reading(encoded_from=self.arrays[0]))
            source = ClipSource(kind, *features, people["gaussians"] if people else None)
            outputs = join_classes(
                [predict_recording(c.network, source, c.clip_s, prediction) for c in self.checkpoints]
            )
        events = decode(outputs, np.array(thresholds), decoding.unify_deg, kind.span)
        return (
            fuse(events, kind.fold(people["directions"]), self.classes, decoding)
            if people and decoding.fusion
            else events
        )
