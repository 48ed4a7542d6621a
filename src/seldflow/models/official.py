"""Checkpoints and scalers of the official 2022 to 2024 audio baselines."""

import pickle
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seldflow.audio.kinds.choice import BUILT_IN, kind_of
from seldflow.config.classes import STARSS_CLASSES
from seldflow.config.model import ModelSettings
from seldflow.errors import SeldflowError
from seldflow.models.checkpoint import Checkpoint, load_checkpoint, load_tensors, load_weights
from seldflow.models.network import SeldNetwork

_RENAMES = (
    (r"conv_block_list\.(\d+)\.conv", lambda found: f"backbone.blocks.{int(found[1]) // 3}.0"),
    (r"conv_block_list\.(\d+)\.bn", lambda found: f"backbone.blocks.{int(found[1]) // 3}.1"),
    (r"gru", "backbone.gru"),
    (r"mhsa_block_list\.(\d+)", r"backbone.attention.\1.attention"),
    (r"layer_norm_list\.(\d+)", r"backbone.attention.\1.norm"),
    (r"fnn_list", "location"),
)
_FORMS: dict[float, Any] = {3: ("accdoa", False), 9: ("multi-accdoa", False), 12: ("multi-accdoa", True)}
_CLIP_S = 5.0


def load_any_checkpoint(path: Path, classes: Sequence[str], scaler: Path | None) -> tuple[Checkpoint, bool]:
    """A seldflow checkpoint, or an official one for `classes`, and whether it still lacks statistics."""
    content = load_tensors(path)
    if "fnn_list.0.weight" not in content:
        if scaler:
            raise SeldflowError(f"{path}: is no official checkpoint, so it takes no scaler.")
        return load_checkpoint(path, content), False
    checkpoint = _convert(content, path, classes)
    if scaler:
        checkpoint.network.set_statistics(*read_scaler(scaler, checkpoint.kind))
    return checkpoint, scaler is None


def _convert(official: dict[str, Any], path: Path, classes: Sequence[str]) -> Checkpoint:
    try:
        channels, in_channels = official["conv_block_list.0.conv.weight"].shape[:2]
        bins = official["gru.weight_ih_l0"].shape[1] // channels
        shapes = {name: kind_of(name).shape for name in BUILT_IN}
        kind = {(n, size // 32): name for name, (n, size) in shapes.items()}[in_channels, bins]
        n_outputs = len(official["fnn_list.1.bias"])
        # The file does not name its classes. It may be the user's own, or the published one.
        published = n_outputs / len(STARSS_CLASSES) in _FORMS and len(classes) != len(STARSS_CLASSES)
        classes = STARSS_CLASSES if published else classes
        output, distance = _FORMS[n_outputs / len(classes)]
    except KeyError as error:
        raise SeldflowError(f"{path}: is no official audio baseline, or has other `classes`.") from error
    settings = ModelSettings.model_validate(
        {
            "name": "crnn-2023" if "layer_norm_list.0.weight" in official else "crnn-2022",
            "output": output,
            "distance": distance,
            "bounded": not distance,
            "channels": channels,
            "width": official["gru.weight_hh_l0"].shape[1],
        }
    )
    network = SeldNetwork(settings, kind, len(classes))
    weights = {"mean": network.mean, "deviation": network.deviation}
    for name, value in official.items():
        for pattern, replacement in _RENAMES:
            name = re.sub(f"^{pattern}", replacement, name)
        weights[name] = value
    load_weights(network, weights, path)
    return Checkpoint(network.eval(), kind, list(classes), _CLIP_S)


def read_scaler(path: Path, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """The mean and deviation (channel, bin) in a StandardScaler saved by joblib, without running its code."""
    from joblib.numpy_pickle import NumpyArrayWrapper, NumpyUnpickler

    class Scaler:
        mean_: np.ndarray
        scale_: np.ndarray

    class NumbersOnly(NumpyArrayWrapper):
        def read(self, *arguments: Any) -> Any:
            if self.dtype.hasobject:
                raise pickle.UnpicklingError("it holds objects")
            return super().read(*arguments)

    class Reader(NumpyUnpickler):
        def find_class(self, module: str, name: str) -> Any:
            allowed = {"StandardScaler": Scaler, "NumpyArrayWrapper": NumbersOnly, "ndarray": np.ndarray}
            allowed |= {"dtype": np.dtype, "scalar": lambda dtype, data: np.frombuffer(data, dtype)[0]}  # type: ignore[dict-item]
            if name not in allowed:
                raise pickle.UnpicklingError(f"it asks for {module}.{name}")
            return allowed[name]

    try:
        with path.open("rb") as stream:
            scaler = Reader(str(path), stream, ensure_native_byte_order=True).load()
        mean, deviation = (
            np.reshape(values, kind_of(kind).shape) for values in (scaler.mean_, scaler.scale_)
        )
    except (OSError, pickle.UnpicklingError, AttributeError, EOFError, KeyError, ValueError) as error:
        raise SeldflowError(f"{path}: is not the baseline's scaler for {kind} ({error}).") from error
    return mean, deviation
