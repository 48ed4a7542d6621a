"""PANNs' Cnn14, from the panns-inference package, on batches of clips of unequal length."""

import importlib
import importlib.util
import pickle
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType

import numpy as np
import torch
from torch.nn import functional

from seldflow.errors import SeldflowError
from seldflow.events.ontology import read_tag_ids
from seldflow.runtime.devices import describe, pick_device, pick_dtype

_N_FFT, _HOP = 1024, 320
_SHORTEST = 31 * _HOP  # 32 frames survive the five poolings
_BATCH_FRAMES = {"cpu": 1_000, "cuda": 32_000}
_MOST_PADDING = 1.25


def panns_models() -> ModuleType:
    """The package's `models` module alone: its `__init__` would run wget and write to the home folder."""
    spec = importlib.util.find_spec("panns_inference")
    if spec is None:
        raise SeldflowError("The tagger cnn14 needs the package panns-inference. Install it.")
    package = ModuleType("_panns_networks")
    package.__path__ = list(spec.submodule_search_locations or ())
    sys.modules.setdefault(package.__name__, package)
    return importlib.import_module(f"{package.__name__}.models")


def build_network(outputs: int) -> torch.nn.Module:
    return panns_models().Cnn14(Cnn14.sample_rate, _N_FFT, _HOP, 64, 50, 14_000, outputs).eval()


class Cnn14:
    sample_rate = 32_000

    def __init__(self, *, weights: Path, labels: Path, precision: str = "float32") -> None:
        self.ids = read_tag_ids(labels)
        self._device = pick_device()
        self._dtype = pick_dtype(precision, self._device)
        self.runs_on = describe(self._device, self._dtype)
        network = build_network(len(self.ids))
        try:
            network.load_state_dict(torch.load(weights, map_location="cpu", weights_only=True)["model"])
        except (pickle.UnpicklingError, RuntimeError, KeyError, EOFError, TypeError) as error:
            raise SeldflowError(
                f"{weights}: is not a Cnn14 checkpoint with the {len(self.ids)} outputs of {labels} "
                f"({str(error)[:200]}). Give Cnn14_mAP=0.431.pth, or leave `events.tagger.weights` out."
            ) from error
        parts = dict(network.to(self._device).named_modules())
        self._window = torch.hann_window(_N_FFT, device=self._device)
        self._log_mel, self._scale = parts["logmel_extractor"], parts["bn0"]
        self._head = torch.nn.Sequential(parts["fc1"], torch.nn.ReLU(), parts["fc_audioset"])
        self._convolutions = [
            torch.nn.utils.fuse_conv_bn_eval(
                parts[f"conv_block{block}.conv{layer}"],
                parts[f"conv_block{block}.bn{layer}"],
            ).to(dtype=self._dtype, memory_format=torch.channels_last)
            for block in range(1, 7)
            for layer in (1, 2)
        ]

    def __call__(self, clips: Sequence[np.ndarray]) -> np.ndarray:
        clips = [np.pad(clip, (0, max(_SHORTEST - len(clip), 0))) for clip in clips]
        scores = np.empty((len(clips), len(self.ids)), np.float32)
        # TF32, cuDNN's default, would make scores depend on the device in the third digit.
        with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            for batch in _batches([len(clip) // _HOP + 1 for clip in clips], self._device.type):
                scores[batch] = self._score([clips[index] for index in batch]).cpu().numpy()
        return scores

    def _score(self, clips: Sequence[np.ndarray]) -> torch.Tensor:
        """Each layer sees zeros beyond a clip's end, exactly as it would if the clip were alone."""
        audio = np.zeros((len(clips), max(map(len, clips)) + _N_FFT), np.float32)
        for row, clip in zip(audio, clips, strict=True):
            row[: len(clip) + _N_FFT] = np.pad(clip, _N_FFT // 2, mode="reflect")
        frames = torch.tensor([len(clip) // _HOP + 1 for clip in clips], device=self._device)
        windows = torch.from_numpy(audio).to(self._device).unfold(1, _N_FFT, _HOP) * self._window
        spectra = torch.fft.rfft(windows)[:, None]
        x = self._log_mel(spectra.real**2 + spectra.imag**2)
        x = self._scale(x.transpose(1, 3)).transpose(1, 3).to(self._dtype)

        def beyond() -> torch.Tensor:
            return (torch.arange(x.shape[2], device=self._device) >= frames[:, None])[:, None, :, None]

        for layer, convolution in enumerate(self._convolutions):
            x = convolution(x.masked_fill_(beyond(), 0) if len(clips) > 1 else x).relu_()
            if layer % 2 and layer < len(self._convolutions) - 1:
                x, frames = functional.avg_pool2d(x, 2), frames // 2
        x = x.masked_fill_(beyond(), 0).float().mean(dim=3)  # after ReLU, zeros never win the maximum
        return self._head(x.amax(dim=2) + x.sum(dim=2) / frames[:, None]).sigmoid()


def _batches(frames: Sequence[int], device_type: str) -> Iterator[list[int]]:
    """Indices of clips of similar length."""
    batch: list[int] = []
    for index in sorted(range(len(frames)), key=frames.__getitem__):
        full = (len(batch) + 1) * frames[index] > _BATCH_FRAMES.get(device_type, _BATCH_FRAMES["cpu"])
        if batch and (full or frames[index] > _MOST_PADDING * frames[batch[0]]):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
