"""Rule `train`: one network, resumed if an earlier attempt was cut off."""

import os
from pathlib import Path
from typing import Any

from seldflow.files.hashing import Source
from seldflow.training.run import Run, train


def warm_up() -> None:
    import torch._dynamo  # noqa: F401 - the first optimiser imports it, which takes seconds


def to_run(arguments: dict[str, Any]) -> Run:
    paths: dict[str, Any] = {
        name: value.file for name, value in arguments.items() if isinstance(value, Source)
    }
    # `starts_as` is there for the key: the checkpoint to start from says the same.
    return Run(**{name: value for name, value in (arguments | paths).items() if name != "starts_as"})


def run(output: Path, **arguments: Any) -> None:
    train(to_run(arguments), output, int(os.environ.get("SELDFLOW_PROCESSES", "1")))
