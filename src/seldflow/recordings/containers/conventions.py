"""Settling between what a file declares about its channels and what the user states."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from seldflow.errors import SeldflowError

MICROPHONES = "microphones"
"""In place of a convention: the signals of a tetrahedron's capsules, in the order of the MIC format."""


class Declaration(NamedTuple):
    what: str
    """For messages, as in "the track names W, X, Y, Z"."""
    conventions: Sequence[str] = ()
    """Those that it allows, the usual one first. With none, it declares something that cannot be read."""


def allowed_conventions(declared: Sequence[Declaration]) -> list[str]:
    return [name for name in declared[0].conventions if all(name in each.conventions for each in declared)]


def settle_convention(path: Path, declared: Sequence[Declaration], audio_format: str, stated: str) -> str:
    """The convention to read a file in. `stated` is the user's, or "auto". MIC channels stay as they are."""
    if not declared:
        return stated if audio_format == "foa" and stated != "auto" else "acn-sn3d"
    fault = f"{path}: declares {' and '.join(declaration.what for declaration in declared)}"
    if not (allowed := allowed_conventions(declared)):
        raise SeldflowError(
            f"{fault}, which cannot be read. Export it as AmbiX, or in the MIC format's order."
        )
    if audio_format != "foa":
        if MICROPHONES not in allowed:
            raise SeldflowError(
                f"{fault}, so it is not in the MIC format. If it is ambisonics, use it as FOA."
            )
        return "acn-sn3d"
    if allowed == [MICROPHONES]:
        raise SeldflowError(f"{fault}, so it holds microphones' signals and not FOA. Convert it to AmbiX.")
    if stated not in ("auto", *allowed):
        raise SeldflowError(
            f"{fault}, which means {allowed[0]}, but `ambisonics` is {stated}. "
            "Set it to auto or, if the file is wrong, save it without that metadata."
        )
    return allowed[0] if stated == "auto" else stated
