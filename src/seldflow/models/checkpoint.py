"""A checkpoint holds all that prediction needs, as tensors and plain data, so loading one runs no code."""

import pickle
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import torch

from seldflow.audio.kinds.choice import kind_of
from seldflow.config.model import ModelSettings
from seldflow.errors import SeldflowError
from seldflow.files.atomic import atomic
from seldflow.models.network import SeldNetwork

FORMAT_VERSION = 2
"""Format 2 adds the array and options of the features. A model that has none is written in format 1."""


@dataclass
class Checkpoint:
    network: SeldNetwork
    """With the feature statistics among its buffers."""
    kind: str
    classes: list[str]
    clip_s: float
    video: dict[str, Any] | None = None
    """The video settings that it was trained with."""
    record: dict[str, Any] = field(default_factory=dict)
    """How it was made: settings, seed, device, precision, validation recordings and curves."""


def save_tensors(path: Path, content: dict[str, Any]) -> None:
    # Through a Python file, a full disk is an OSError, and no file name is stored inside.
    with atomic(path) as partial, partial.open("wb") as stream:
        torch.save(content, stream)


def load_tensors(path: Path) -> dict[str, Any]:
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except OSError as error:
        raise SeldflowError(f"{path}: {error.strerror or 'is cut short'}.") from error
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError, ValueError) as error:
        raise SeldflowError(
            f"{path}: is damaged, or is not a checkpoint of tensors and plain data."
        ) from error
    if not isinstance(content, dict):
        raise SeldflowError(f"{path}: is not a checkpoint.")
    return content


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    content = {entry.name: getattr(checkpoint, entry.name) for entry in fields(checkpoint)}
    network = content.pop("network")
    weights = {name: value.cpu() for name, value in network.state_dict().items()}
    model = network.settings.model_dump(mode="json")
    if details := network.kind.details:
        content["details"] = details
    if network.undirected:
        content["undirected"] = list(network.undirected)
    version = FORMAT_VERSION if details or network.undirected else 1
    save_tensors(path, {"seldflow_format": version, "model": model, "weights": weights, **content})


def load_checkpoint(path: Path, content: dict[str, Any] | None = None) -> Checkpoint:
    content = dict(load_tensors(path) if content is None else content)
    version = content.pop("seldflow_format", None)
    if version is None:
        raise SeldflowError(f"{path}: is not a seldflow checkpoint.")
    if version > FORMAT_VERSION:
        raise SeldflowError(
            f"{path}: has checkpoint format {version}, and this seldflow reads up to {FORMAT_VERSION}. "
            "Upgrade seldflow."
        )
    kind = kind_of(content["kind"], **content.pop("details", {}))
    network = SeldNetwork(ModelSettings(**content.pop("model")), kind, len(content["classes"]))
    network.undirected = tuple(content.pop("undirected", ()))
    load_weights(network, content.pop("weights"), path)
    return Checkpoint(network.eval(), **content)


def load_weights(network: SeldNetwork, weights: dict[str, torch.Tensor], origin: Path) -> None:
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        fault = str(error).splitlines()[1].strip()[:300]
        raise SeldflowError(f"{origin}: does not fit the model {network.settings.name}. {fault}") from error
