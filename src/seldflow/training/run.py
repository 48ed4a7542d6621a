"""One training run: its data, its starting point, and its processes."""

import json
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import distributed, multiprocessing

from seldflow.audio.kinds.base import FeatureKind
from seldflow.audio.kinds.choice import kind_of
from seldflow.cache import store
from seldflow.cache.index import CachedRecording
from seldflow.cache.labels import load_labels
from seldflow.config.inference import PredictionSettings
from seldflow.config.model import ModelSettings
from seldflow.config.training import TrainingSettings
from seldflow.errors import SeldflowError
from seldflow.files.atomic import write_json
from seldflow.inference.clips import ClipSource
from seldflow.inference.decoding import decode
from seldflow.inference.windows import predict_recording
from seldflow.models.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from seldflow.models.network import SeldNetwork
from seldflow.models.official import load_any_checkpoint
from seldflow.models.transfer import inherit
from seldflow.runtime.devices import pick_device
from seldflow.scoring.counts import count
from seldflow.scoring.metrics import macro
from seldflow.training.batches import Batches
from seldflow.training.dataset import Clips, feature_statistics
from seldflow.training.holdout import describe_split, split_for_validation
from seldflow.training.loop import fit
from seldflow.training.stepper import Stepper
from seldflow.training.undirected import undirected_classes


@dataclass(frozen=True)
class Run:
    model: ModelSettings
    training: TrainingSettings
    kind: str
    classes: list[str]
    recordings: list[CachedRecording]
    """All that the run may see. Those outside the split "train" only validate."""
    seed: int = 0
    video: dict[str, Any] | None = None
    teacher: Path | None = None
    start_from: Path | None = None
    scaler: Path | None = None
    only_class: int | None = None
    taught: dict[str, str] | None = None
    """The rooms of the recordings that the plan offered to the models before it, by name."""
    edition: str = "2023"
    """Of the metrics that choose the checkpoint."""

    @property
    def features(self) -> FeatureKind:
        """What the network takes. FOA is the same whatever it was encoded from."""
        kind = kind_of(self.kind, **json.loads(self.recordings[0].get("details", "{}")))
        return kind_of(self.kind, options=kind.options) if kind.audio_format == "foa" else kind

    @property
    def recorded(self) -> list[CachedRecording]:
        """Synthetic recordings say nothing about the project's microphones, unless there are no others."""
        return [r for r in self.recordings if not r["synthetic"]] or self.recordings


def train(run: Run, output: Path, processes: int = 1) -> None:
    """Write the checkpoint `output`. The folder of the same name holds the curves and the resume file."""
    if processes == 1:
        _train(run, output, pick_device(), slice(None))
        return
    if run.training.minutes:
        raise SeldflowError("training.minutes works with one GPU only. Set training.steps.")
    if run.training.batch_size % processes:
        raise SeldflowError(f"training.batch_size must be a multiple of `gpus`, which is {processes}.")
    with tempfile.TemporaryDirectory() as meeting:
        try:
            multiprocessing.spawn(_join, (processes, meeting, run, output), processes)
        except multiprocessing.ProcessExitedException as error:
            raise SeldflowError(f"Training stopped: {error}.") from error


def _join(rank: int, processes: int, meeting: str, run: Run, output: Path) -> None:
    try:
        device = pick_device()
        if device.type == "cuda":
            torch.cuda.set_device(device := pick_device(f"cuda:{rank}"))
        torch.set_num_threads(max(1, torch.get_num_threads() // processes))
        # All processes are on one machine, so nothing need listen beyond it.
        for library in ("GLOO", "NCCL"):
            os.environ.setdefault(f"{library}_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
        backend = "nccl" if device.type == "cuda" else "gloo"
        distributed.init_process_group(backend, f"file://{meeting}/store", rank=rank, world_size=processes)
        _train(run, output, device, slice(rank, None, processes))
        distributed.destroy_process_group()
    except SeldflowError as error:
        sys.exit(str(error))


def _train(run: Run, output: Path, device: torch.device, share: slice) -> None:
    settings = run.training
    torch.manual_seed(run.seed)
    network, parent, lacks_statistics = starting_point(run)
    validation: list[CachedRecording]
    lineage = parent.record if parent else None, run.taught
    if settings.validation == "none":
        training, validation = [r for r in run.recordings if r["split"] == "train"], []
    else:
        training, validation = split_for_validation(
            run.recordings, len(run.classes), settings.validation_share, *lineage
        )
        if not validation:
            print(
                "No room is new to the model and can be spared: the last step is kept.",
                file=sys.stderr,
            )
    classes = run.classes if run.only_class is None else [run.classes[run.only_class]]
    undirected = undirected_classes(training if settings.steps else [], run.classes, parent)
    network.undirected = tuple(index for index, name in enumerate(classes) if name in undirected)
    if lacks_statistics:
        network.set_statistics(*feature_statistics(training, settings.acs))
        if parent:
            print(f"{run.start_from} has no scaler: fitted one on the training data.", file=sys.stderr)
    if network.settings.distance and settings.steps and not any(_has_distance(r) for r in training):
        raise SeldflowError("model.distance is on, but no training label gives a distance.")
    form = {"video": network.settings.video, "tracks": network.n_tracks}
    clips = Clips(training, len(run.classes), clip_s=settings.clip_s, acs=settings.acs, **form)  # type: ignore[arg-type]
    stepper = Stepper(network, settings, device, parent.network if parent and run.teacher else None)
    batches = Batches(clips, settings, run.seed, share, run.only_class)
    measure = "1 - F" if run.edition == "2024" else "SELD"
    record = fit(stepper, batches, _validator(run, validation), output.with_suffix(""), measure)
    if not share.start:
        record |= {
            "seed": run.seed,
            "ambisonics": _conventions(run),
            **_encoded_arrays(run),
            "validation_measure": measure,
            "training": settings.model_dump(mode="json"),
            **describe_split(training, validation, *lineage),
        }
        clip_s = parent.clip_s if parent and not settings.steps else settings.clip_s
        write_json(output.with_suffix("") / "record.json", record)
        save_checkpoint(output, Checkpoint(network, run.kind, classes, clip_s, run.video, record))
        (output.with_suffix("") / "resume.pt").unlink(missing_ok=True)


def starting_point(run: Run) -> tuple[SeldNetwork, Checkpoint | None, bool]:
    """The network before its first step, what it started from, and whether it still lacks statistics."""
    parent, lacks_statistics = _parent(run)
    return _start(run, parent, len(run.classes) if run.only_class is None else 1), parent, lacks_statistics


def _parent(run: Run) -> tuple[Checkpoint | None, bool]:
    if run.start_from:
        parent, lacks_statistics = load_any_checkpoint(run.start_from, run.classes, run.scaler)
        if parent.kind != run.kind:
            raise SeldflowError(
                f"{run.start_from}: needs `features: {{kind: {parent.kind}}}`, not {run.kind}."
            )
        return _of_the_same_array(run, parent, run.start_from), lacks_statistics
    if run.teacher:
        return _of_the_same_array(run, load_checkpoint(run.teacher), "The teacher"), False
    return None, True


def _of_the_same_array(run: Run, parent: Checkpoint, origin: Path | str) -> Checkpoint:
    if parent.network.kind.details != run.features.details:
        raise SeldflowError(
            f"{origin}: was trained on {parent.network.kind.title}, and this experiment has "
            f"{run.features.title}, or other features.options. Only FOA models serve other arrays."
        )
    return parent


def _start(run: Run, parent: Checkpoint | None, n_classes: int) -> SeldNetwork:
    settings = run.model
    if parent and run.start_from:
        # The file decides the architecture. Only what the planner acts on must agree with the config.
        settings = parent.network.settings.model_copy(update={"video": run.model.video})
        if parent.network.settings.video > run.model.video or run.model.distance > settings.distance:
            raise SeldflowError(f"{run.start_from}: set model.video and model.distance as it was trained.")
        if not run.training.steps and run.only_class is None and parent.classes != run.classes:
            raise SeldflowError(f"{run.start_from}: has other classes, so it needs training steps.")
    network = SeldNetwork(settings, run.features, n_classes)
    if parent and not inherit(network, parent.network, run.only_class):
        if run.start_from:
            raise SeldflowError(f"{run.start_from}: its weights do not fit a network with video channels.")
        print("The teacher has another architecture: only its loss applies.", file=sys.stderr)
    return network


def _conventions(run: Run) -> list[str]:
    """Those in which the project's FOA files come."""
    if run.features.audio_format != "foa":
        return []
    found = set()
    for recording in run.recorded:
        with store.open_file(recording["features"]) as file:
            found.add(json.loads(file.attrs["settings"])["ambisonics"])
            if file.attrs.get("convention_declared"):
                found.add("acn-sn3d")  # which a file that declares nothing may still be in
    return sorted(found)


def _encoded_arrays(run: Run) -> dict[str, Any]:
    """What an FOA model's files were encoded from, if any were. None stands for those that came as FOA."""
    arrays = [
        json.loads(text).get("array") for text in sorted({r.get("details", "{}") for r in run.recorded})
    ]
    return {"arrays": arrays} if run.features.audio_format == "foa" and any(arrays) else {}


def _has_distance(recording: CachedRecording) -> bool:
    return bool(recording["labels"] and np.isfinite(load_labels(recording["labels"]).distance_m).any())


def _validator(run: Run, recordings: list[CachedRecording]) -> Callable[[SeldNetwork], float] | None:
    """What to minimise, over the classes that the recordings contain, or None if they contain none.

    The 2023 baseline keeps the lowest macro SELD score, and the 2024 baseline the highest macro F-score.
    """
    cases = []
    for recording in recordings:
        source = ClipSource.from_cache(recording)
        labels = source.read_labels(0, source.n_frames).folded(source.kind.span)
        if run.only_class is not None:
            labels = labels[labels.class_index == run.only_class]
            labels.class_index[:] = 0
        cases.append((source, labels))
    present = sorted({index for _, labels in cases for index in labels.class_index.tolist()})
    quickly = PredictionSettings(overlap=0, precision=run.training.precision)

    def validate(network: SeldNetwork) -> float:
        counts = [
            count(
                decode(predict_recording(network, source, run.training.clip_s, quickly)),
                labels,
                network.n_classes,
                run.edition,
            )
            for source, labels in cases
        ]
        scores = macro(np.sum(counts, axis=0), run.edition, among=present)
        return float(1 - scores["F"] if run.edition == "2024" else scores["SELD"])

    return validate if present else None
