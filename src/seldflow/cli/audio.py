"""`seldflow features`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from seldflow.cli.options import Ambisonics, output_paths
from seldflow.errors import SeldflowError


def features(
    audio: Annotated[list[Path], typer.Argument(help="Four-channel audio files.")],
    out: Annotated[Path, typer.Option(help="The folder for <stem>.h5.")],
    kind: Annotated[
        Literal["foa-iv", "mic-gcc", "salsa-lite"], typer.Option(help="Which features.")
    ] = "foa-iv",
    ambisonics: Ambisonics = "auto",
) -> None:
    """Write each file's audio features as HDF5: float32 (time, channel, bin), unnormalised.

    Example: seldflow features take1.wav take2.wav --kind foa-iv --out features
    """
    import os
    from concurrent.futures import ThreadPoolExecutor

    from seldflow.config.features import FeatureSettings
    from seldflow.jobs import audio_features
    from seldflow.runtime.progress import track

    def extract(path: Path, output: Path) -> str | None:
        try:
            audio_features.run(output, features=FeatureSettings(kind=kind), audio=path, ambisonics=ambisonics)
        except SeldflowError as error:
            return str(error)
        return None

    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        outcomes = pool.map(extract, audio, output_paths(audio, out, ".h5"))
        if faults := list(filter(None, track(outcomes, "Features", len(audio)))):
            raise SeldflowError("\n".join(faults))
