"""Where networks run. The device is no part of any key, so it arrives through the environment."""

import os

import torch

from seldflow.errors import SeldflowError


def pick_device(name: str | None = None) -> torch.device:
    """`name`, else $SELDFLOW_DEVICE (set from the config's `device`), else a GPU if there is one."""
    name = name or os.environ.get("SELDFLOW_DEVICE", "auto")
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise SeldflowError(f"Unknown device {name!r}. Use auto, cpu, cuda or cuda:N.") from error
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise SeldflowError(f"The device {name!r} is not available here. Use auto or cpu.")
    return device


def pick_dtype(precision: str, device: torch.device) -> torch.dtype:
    """The named precision; for "auto", a reduced one only where the hardware computes in it natively."""
    if precision != "auto":
        return getattr(torch, precision)
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def describe(device: torch.device, dtype: torch.dtype) -> dict[str, str]:
    """The `device` and `precision` attributes of a file that a network made."""
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    return {"device": name, "precision": str(dtype).removeprefix("torch.")}
