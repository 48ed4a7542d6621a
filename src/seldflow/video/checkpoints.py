"""Reading other projects' PyTorch checkpoints without running anything from them."""

import pickle
import struct
import zipfile
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import nn

from seldflow.errors import SeldflowError

_NUMPY_NAMES = (
    "numpy.dtype",
    "numpy.ndarray",
    *(f"numpy.{core}.multiarray.{name}" for core in ("core", "_core") for name in ("_reconstruct", "scalar")),
)
"""PyTorch cannot list the names in a file of its format before 2020, and these are the usual ones."""


class _Inert:
    """Takes the place of every object in a checkpoint's metadata that is not plain data."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


def read_checkpoint(path: Path) -> tuple[OrderedDict[str, torch.Tensor], Mapping[str, Any]]:
    """The tensors and the metadata of a bare state dict, or of a torchvision or OpenMMLab checkpoint."""
    try:
        listed = (
            torch.serialization.get_unsafe_globals_in_checkpoint(path) if zipfile.is_zipfile(path) else ()
        )
        with torch.serialization.safe_globals([(_stand_in(name), name) for name in listed or _NUMPY_NAMES]):
            content = torch.load(path, map_location="cpu", weights_only=True)
    except (
        pickle.UnpicklingError,
        struct.error,
        RuntimeError,
        EOFError,
        LookupError,
        ValueError,
        OSError,
    ) as error:
        raise SeldflowError(
            f"{path}: is damaged, is no PyTorch checkpoint, or cannot be read without running code from it. "
            "Copy it again, or save its state dict alone."
        ) from error
    state = content.get("state_dict", content.get("model", content)) if isinstance(content, dict) else None
    if not isinstance(state, dict) or not all(isinstance(value, torch.Tensor) for value in state.values()):
        raise SeldflowError(f"{path}: holds no state dict. Give the network's checkpoint.")
    meta = content.get("meta")
    return state if isinstance(state, OrderedDict) else OrderedDict(state), meta if isinstance(
        meta, dict
    ) else {}


def _stand_in(name: str) -> type:
    return type(name.rpartition(".")[2], (_Inert,), {})


def load_strictly(model: nn.Module, state: Mapping[str, torch.Tensor], path: Path, expected: str) -> None:
    """Load `state`, which must fill the whole model and hold nothing else. `expected` names the model."""
    try:
        missing, unknown = model.load_state_dict(state, strict=False)
    except RuntimeError as error:
        fault = str(error).splitlines()[1].strip()
        raise SeldflowError(f"{path}: is no checkpoint of {expected}: {fault}") from error
    check_keys(missing, unknown, path, expected)


def check_keys(missing: list[str], unknown: list[str], path: Path, expected: str) -> None:
    faults = []
    for kind, keys in (("missing", missing), ("unknown", unknown)):
        if keys := [key for key in keys if not key.endswith("num_batches_tracked")]:
            faults.append(f"{len(keys)} {kind} tensor(s), such as {keys[0]}")
    if faults:
        raise SeldflowError(f"{path}: is no checkpoint of {expected}. It has {', and '.join(faults)}.")
