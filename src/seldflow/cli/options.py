"""Options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from seldflow.errors import SeldflowError

CONFIG = Path("config.yaml")
ConfigFile = Annotated[
    Path, typer.Option("--config", help="The config. Its paths start from the current folder.")
]
Ambisonics = Annotated[
    Literal["auto", "acn-sn3d", "acn-n3d", "fuma"], typer.Option(help="The convention of FOA files.")
]
Classes = Annotated[
    str | None,
    typer.Option(help="The number of classes, or a config.yaml that names them. Default: STARSS's 13."),
]
Dialect = Annotated[
    str | None,
    typer.Option(
        help="The predictions' columns, where their values cannot tell: challenge, starss22, polar2024, "
        "starss23, spatialscaper, baseline2022, baseline2023 or baseline2024."
    ),
]


def class_names(classes: str | None) -> Sequence[str]:
    if classes is None:
        from seldflow.config.classes import STARSS_CLASSES

        return STARSS_CLASSES
    if classes.isdecimal():
        if not 0 < int(classes) <= 10_000:
            raise SeldflowError("--classes must be from 1 to 10,000.")
        return [str(number) for number in range(int(classes))]
    from seldflow.config.loading import load_config

    return load_config(Path(classes)).classes


def output_paths(inputs: Sequence[Path], folder: Path, suffix: str) -> list[Path]:
    """`folder/<stem><suffix>` for each input. Two inputs may not share one."""
    owners: dict[str, Path] = {}
    for path in inputs:
        if owners.setdefault(path.stem.casefold(), path) != path:
            other = owners[path.stem.casefold()]
            raise SeldflowError(
                f"{other} and {path} would both write {path.stem}{suffix}. Use two --out folders."
            )
    return [folder / f"{path.stem}{suffix}" for path in inputs]
