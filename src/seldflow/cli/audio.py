"""`seldflow features`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from seldflow.cli.context import Context
from seldflow.cli.options import Ambisonics, OtherConfig, output_paths
from seldflow.errors import SeldflowError

if TYPE_CHECKING:
    from seldflow.config.features import FeatureSettings


def features(
    audio: Annotated[list[Path], typer.Argument(help="Four-channel audio files.")],
    out: Annotated[Path, typer.Option(help="The folder for <stem>.h5.")],
    kind: Annotated[
        Literal["foa-iv", "mic-gcc", "salsa-lite"] | None,
        typer.Option(help="Which features. Default: the project's, else foa-iv."),
    ] = None,
    ambisonics: Ambisonics = None,
    config: OtherConfig = None,
) -> None:
    """Write each file's audio features as HDF5: float32 (time, channel, bin), unnormalised.

    Example: seldflow features take1.wav take2.wav --kind foa-iv --out features
    """
    import os
    from concurrent.futures import ThreadPoolExecutor

    from seldflow.config.features import AUDIO_FORMAT, FeatureSettings
    from seldflow.files.ownership import Outputs
    from seldflow.jobs import audio_features
    from seldflow.runtime.progress import track

    context, paths = Context.find(config), output_paths(audio, out, ".h5")
    outputs = Outputs(paths)
    arguments: list[dict[str, Any]] = []
    for path in audio:
        settings = FeatureSettings(kind=kind) if kind else _project_features(context, path)
        context.check_format(path, audio_format := AUDIO_FORMAT[settings.kind])
        convention = (ambisonics or context.ambisonics(path)) if audio_format == "foa" else "acn-sn3d"
        arguments.append({"features": settings, "audio": path, "ambisonics": convention})

    def extract(output: Path, own: dict[str, Any]) -> str | None:
        try:
            with outputs.writing(output):
                audio_features.run(output, **own)
        except SeldflowError as error:
            return str(error)
        return None

    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        if faults := list(filter(None, track(pool.map(extract, paths, arguments), "Features", len(audio)))):
            raise SeldflowError("\n".join(faults))


def _project_features(context: Context, audio: Path) -> "FeatureSettings":
    """Of the experiments that read this file, if the project has it."""
    from seldflow.config.features import AUDIO_FORMAT

    networks = [recipe for recipe in context.recipes if not getattr(recipe, "ensemble", ())]
    readers = [r for r in networks if context.recording(audio, [AUDIO_FORMAT[r.features.kind]])]
    return context.setting(lambda recipe: recipe.features, "--kind", readers or networks)
