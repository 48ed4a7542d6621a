"""Sound event localization and detection, from raw recordings to scores."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"
__all__ = ["FeatureKind", "SeldDataset", "SeldflowError", "extract_features", "snakefile"]

_HOMES = {
    "FeatureKind": "seldflow.audio.kinds.base",
    "SeldDataset": "seldflow.training.dataset",
    "SeldflowError": "seldflow.errors",
    "extract_features": "seldflow.audio.features",
    "snakefile": "seldflow.runtime.packaged",
}


def __getattr__(name: str) -> Any:
    # Imported on first use: torch alone takes seconds, and most commands never need it.
    if name not in _HOMES:
        raise AttributeError(f"module 'seldflow' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
