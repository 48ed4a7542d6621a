"""`seldflow features`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from seldflow.cli.context import Context
from seldflow.cli.options import Ambisonics, Array, OtherConfig, output_paths
from seldflow.errors import SeldflowError, warn

if TYPE_CHECKING:
    from seldflow.config.arrays import ArrayChoice
    from seldflow.config.features import FeatureSettings


def features(
    audio: Annotated[list[Path], typer.Argument(help="Recordings in FOA, or of a microphone array.")],
    out: Annotated[Path, typer.Option(help="The folder for <stem>.h5.")],
    kind: Annotated[
        str | None,
        typer.Option(
            help="foa-iv, mic-gcc, salsa-lite or module:Class. Default: the project's, else foa-iv."
        ),
    ] = None,
    ambisonics: Ambisonics = None,
    array: Array = None,
    config: OtherConfig = None,
) -> None:
    """Write each file's audio features as HDF5: float32 (time, channel, bin), unnormalised.

    Example: seldflow features take1.wav take2.wav --kind foa-iv --out features
    """
    import os
    from concurrent.futures import ThreadPoolExecutor

    from seldflow.cli.arrays import given_array
    from seldflow.config.features import FeatureSettings
    from seldflow.config.loading import validate
    from seldflow.files.ownership import Outputs
    from seldflow.jobs import audio_features
    from seldflow.runtime.progress import track

    context, paths = Context.find(config), output_paths(audio, out, ".h5")
    outputs = Outputs(paths)
    choice = given_array(array, ambisonics)
    arguments: list[dict[str, Any]] = []
    for path in audio:
        settings = (
            validate(FeatureSettings, {"kind": kind}, "--kind") if kind else _project_features(context, path)
        )
        reading = _reading(context, path, settings.kind, choice, ambisonics)
        arguments.append({"features": settings, "audio": path, **reading})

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


def _reading(
    context: Context, audio: Path, kind: str, array: "ArrayChoice | None", ambisonics: str | None
) -> dict[str, Any]:
    """The file's `array` and `ambisonics`, as given or as the project has them."""
    from seldflow.audio.kinds.choice import kind_class
    from seldflow.cli.arrays import encoded_from, microphones_of, project_arrays

    if array or kind_class(kind).audio_format == "mic":
        context.check_format(audio, "mic")
        if not (array := array or microphones_of(context, audio)):
            warn([f"{audio}: is taken to be of STARSS's array. For any other, give --array."])
    elif ambisonics:
        context.check_format(audio, "foa")
    else:
        array = encoded_from(context, audio, project_arrays(context, "foa"))
    if array or kind_class(kind).audio_format == "mic":
        return {"array": array, "ambisonics": "acn-sn3d"}
    return {"ambisonics": ambisonics or context.ambisonics(audio)}


def _project_features(context: Context, audio: Path) -> "FeatureSettings":
    """Of the experiments that read this file, if the project has it."""
    from seldflow.audio.kinds.choice import kind_class

    networks = [recipe for recipe in context.recipes if not getattr(recipe, "ensemble", ())]
    readers = [r for r in networks if context.recording(audio, [kind_class(r.features.kind).audio_format])]
    return context.setting(lambda recipe: recipe.features, "--kind", readers or networks)
