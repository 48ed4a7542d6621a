"""The conda environment in which mmdet and mmpose run."""

import os
import subprocess
from pathlib import Path

from seldflow.errors import SeldflowError


def environment_prefix() -> Path:
    """Like the device, its place is no part of any key, so it comes from the environment."""
    return Path(os.environ.get("SELDFLOW_OPENMMLAB", ".envs/openmmlab")).expanduser().absolute()


def environment_python() -> Path:
    python = environment_prefix() / "bin" / "python"
    if not python.exists():
        raise SeldflowError(
            f"{environment_prefix()}: holds no OpenMMLab environment. Run `seldflow setup-openmmlab`, "
            "or set SELDFLOW_OPENMMLAB to the folder of one."
        )
    return python


def create_environment(specification: Path, conda: str) -> Path:
    """Create or complete the environment with the program `conda`, and return its folder."""
    prefix = environment_prefix()
    python = prefix / "bin" / "python"
    commands: list[list[str | Path]] = [
        [conda, "env", "create", "--yes", "--prefix", prefix, "--file", specification],
        ["env", f"CONDA_PREFIX={prefix}", "bash", specification.with_suffix(".post-deploy.sh")],
    ]
    for command in commands[1:] if python.exists() else commands:
        try:
            subprocess.run(command, check=True)
        except FileNotFoundError as error:
            raise SeldflowError(
                f"{conda}: no such program. Install it, or name yours with --conda."
            ) from error
        except subprocess.CalledProcessError as error:
            raise SeldflowError(
                f"{prefix}: the step above failed. Delete the folder and try again."
            ) from error
    return prefix
