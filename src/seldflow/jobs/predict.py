"""Rule `predict`: a network's raw outputs for one split."""

from pathlib import Path

from seldflow.cache.index import CachedRecording
from seldflow.cache.outputs import save_outputs
from seldflow.config.inference import PredictionSettings
from seldflow.inference.clips import ClipSource
from seldflow.inference.windows import predict_recording
from seldflow.models.checkpoint import load_checkpoint
from seldflow.runtime.devices import describe, pick_device, pick_dtype
from seldflow.runtime.progress import track


def run(
    output: Path,
    *,
    model: Path,
    prediction: PredictionSettings,
    split: str,
    recordings: list[CachedRecording],
) -> None:
    checkpoint, device = load_checkpoint(model), pick_device()
    network = checkpoint.network.to(device)
    if split == "validation":
        # Which rooms were held out is known only once training has read the labels.
        recordings = [r for r in recordings if r["name"] in checkpoint.record["validation"]]
    outputs = (
        (r["name"], predict_recording(network, ClipSource.from_cache(r), checkpoint.clip_s, prediction))
        for r in track(recordings, "Predicting")
    )
    origin = describe(device, pick_dtype(prediction.precision, device))
    save_outputs(output, outputs, classes=checkpoint.classes, settings=prediction.model_dump(), **origin)
