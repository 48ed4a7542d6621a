"""A training step, loading and prediction. `python -m benchmarks.training` times the step on a GPU.

SELDFLOW_AUTHORS_MODEL names a checkout of the authors' 2024 system (Solution_on_3D_SELD), which needs einops.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import SELDFLOW, best, call, command, print_table, row
from benchmarks.recordings import write_dataset
from seldflow.runtime.tuning import tune_pytorch

_AUTHORS = os.environ.get("SELDFLOW_AUTHORS_MODEL")


def _time_steps(step, device):
    import torch

    if device == "cpu":
        return best(step, 4)

    def ten_steps():
        for _ in range(10):
            step()
        torch.cuda.synchronize()

    return best(ten_steps, 5, time.perf_counter) / 10


def our_step(device, precision, batch, model=None, clip_s=10):
    tune_pytorch()
    import torch

    from seldflow.config.model import ModelSettings
    from seldflow.config.training import TrainingSettings
    from seldflow.models.network import SeldNetwork
    from seldflow.training.stepper import Stepper

    network = SeldNetwork(ModelSettings(**model or {}), "foa-iv", 13)
    stepper = Stepper(network, TrainingSettings(precision=precision), torch.device(device))
    features, targets = (
        torch.randn(batch, 50 * clip_s, 7, 64, device=device),
        torch.rand(batch, 10 * clip_s, network.n_tracks, 13, 5, device=device).round(),
    )
    return _time_steps(lambda: stepper.step(1, 0.5, features, targets, 0), device)


def authors_step(device, precision, batch):
    import torch

    sys.path.insert(0, _AUTHORS)
    from models.resnet_conformer_audio import ResnetConformer_seddoa_nopool_2023

    torch.backends.cudnn.benchmark = True
    model = ResnetConformer_seddoa_nopool_2023(7, 64, 39).to(device)
    optimizer = torch.optim.Adam(model.parameters())
    features, targets = (
        torch.randn(batch, 7, 500, 64, device=device),
        torch.rand(batch, 100, 52, device=device),
    )

    def step():
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=precision == "bfloat16"):
            output = model(features)
        (output.float() - targets).square().mean().backward()
        optimizer.step()

    return _time_steps(step, device)


def load_clips(cache, video):
    """Through the trainer's own loader, from cache files. The video's content does not affect the time."""
    import numpy as np

    from seldflow.cache import store
    from seldflow.cache.index import read_index
    from seldflow.config.training import TrainingSettings
    from seldflow.training.batches import Batches
    from seldflow.training.dataset import Clips

    with store.create(gaussians := Path(cache, "video.h5"), "gaussians") as file:
        store.add(file, "gaussians", np.ones((3000, 6, 2, 64), np.float32), "frame,person,axis,bin")
    recordings = [r | {"video": gaussians} for r in read_index(Path(cache), None)["recordings"]]
    batches = Batches(
        Clips(recordings, 13, clip_s=10, acs=True, video=video, tracks=1), TrainingSettings(), 0
    )
    return best(lambda: [len(batches[step]) for step in range(32)], 3) * 1000 / (32 * 32)


def load_items(cache):
    from seldflow import SeldDataset

    dataset = SeldDataset(cache)
    return best(lambda: [len(dataset[n * 37 % len(dataset)]) for n in range(1000)], 3)


def save_model(path):
    from seldflow.config.model import ModelSettings
    from seldflow.models.checkpoint import Checkpoint, save_checkpoint
    from seldflow.models.network import SeldNetwork

    network = SeldNetwork(ModelSettings(), "foa-iv", 13)
    save_checkpoint(Path(path), Checkpoint(network, "foa-iv", list(map(str, range(13))), 10.0))


def predict(path, audio):
    tune_pytorch()
    from seldflow import extract_features
    from seldflow.config.inference import PredictionSettings
    from seldflow.inference.clips import ClipSource
    from seldflow.inference.windows import predict_recording
    from seldflow.models.checkpoint import load_checkpoint

    network, source = load_checkpoint(Path(path)).network, ClipSource("foa-iv", extract_features(audio))
    return best(lambda: predict_recording(network, source, 10, PredictionSettings()), 2)


def ensemble(frames):
    import numpy as np

    from seldflow.inference.decoding import decode
    from seldflow.inference.ensembles import average

    members = np.random.default_rng(0).random((8, frames, 3, 13, 5), np.float32) * 0.5
    return best(lambda: decode(average(list(members)), 0.4), 2)


def _steps(device, batch, pairs):
    for ours, theirs, target in pairs:
        peer = call(authors_step, device, theirs, batch) if _AUTHORS else None
        work = f"ResNet-Conformer step, {device}, {ours}"
        yield row(
            work,
            "Python",
            f"{batch} clips",
            call(our_step, device, ours, batch),
            f"authors', {theirs}",
            peer,
            target,
        )


def measure():
    yield from _steps("cpu", 4, [("auto", "float32", "4x"), ("auto", "bfloat16", "1.5x")])
    yield row("ResNet-Conformer step, cpu, auto", "Python", "32 clips", call(our_step, "cpu", "auto", 32))
    crnn = call(our_step, "cpu", "auto", 128, {"name": "crnn-2023"}, 5)
    yield row("Official CRNN step, cpu, auto", "Python", "128 clips of 5 s", crnn)
    with tempfile.TemporaryDirectory() as folder:
        call(write_dataset, f"{folder}/data", 16, 120)
        Path(folder, "config.yaml").write_text("datasets: [{path: data}]")
        command(*SELDFLOW, "run", "features", cwd=folder)
        yield row(
            "Loading with ACS and video",
            "Python",
            "1,000 clips",
            call(load_clips, f"{folder}/cache", True),
            target="1 s",
        )
        yield row(
            "Loading with ACS, `SeldDataset`", "Python", "1,000 clips", call(load_items, f"{folder}/cache")
        )
        call(save_model, f"{folder}/model.pt")
        for size, pattern in (("24 s", "*/*/*mix00000.wav"), ("216 s", "*/*/*mix00003.wav")):
            [audio] = Path(folder, "data").glob(pattern)
            work = "Prediction, ResNet-Conformer"
            yield row(work, "Python", size, call(predict, "model.pt", audio, cwd=folder))
            yield row(work, "command", size, command(*SELDFLOW, "predict", "model.pt", audio, cwd=folder))
    for size, frames in (("1 min", 600), ("1 h", 36_000)):
        yield row("An ensemble of eight, decoded", "Python", size, call(ensemble, frames))


if __name__ == "__main__":
    print_table(_steps("cuda", 32, [("bfloat16", "bfloat16", "2x"), ("float32", "float32", "2x")]))
