"""`seldflow encode`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from seldflow.cli.context import Context
from seldflow.cli.options import Array, OtherConfig, output_paths
from seldflow.errors import SeldflowError

if TYPE_CHECKING:
    from seldflow.config.arrays import ArrayChoice


def encode(
    audio: Annotated[
        list[Path], typer.Argument(help="Recordings of a microphone array, ambisonics, or 360 videos.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for <stem>.wav.")],
    array: Array = None,
    ambisonics: Annotated[
        Literal["acn-sn3d", "acn-n3d", "fuma"] | None,
        typer.Option(help="In place of --array, for ambisonics of any order whose files do not declare it."),
    ] = None,
    config: OtherConfig = None,
) -> None:
    """Write each file as first-order ambisonics (ACN/SN3D) at its own rate, and say in which band that holds.

    Example: seldflow encode take1.wav --array respeaker-4 --out foa
    """
    from seldflow.cli.arrays import given_array
    from seldflow.files.ownership import Outputs
    from seldflow.runtime.progress import track

    choice = given_array(array, ambisonics)
    context, paths = Context.find(config), output_paths(audio, out, ".wav")
    for path, output in zip(audio, paths, strict=True):
        if path.exists() and output.exists() and output.samefile(path):
            raise SeldflowError(f"{path}: would be replaced by its own encoding. Give another --out.")
    outputs, remarks, faults = Outputs(paths), [], []
    for path, output in track(list(zip(audio, paths, strict=True)), "Encoding"):
        try:
            own = (choice, ambisonics) if choice or ambisonics else _as_in_project(context, path)
            with outputs.writing(output):
                remarks.append(_encode_file(path, output, *own))
        except SeldflowError as error:
            faults.append(str(error))
    if remarks:
        typer.echo("\n".join([f"Wrote {len(remarks)} file(s) to {out}.", *dict.fromkeys(remarks)]))
    if faults:
        raise SeldflowError("\n".join(faults))


def _as_in_project(context: Context, path: Path) -> tuple["ArrayChoice | None", str | None]:
    """The array, or else the convention, that the project's datasets give the file."""
    if recording := context.recording(path, ["mic"]):
        return recording.array, None
    return None, recording.ambisonics if (recording := context.recording(path, ["foa"])) else None


def _encode_file(path: Path, output: Path, choice: "ArrayChoice | None", ambisonics: str | None) -> str:
    """Returns what the user should know about the result."""
    from seldflow.audio.encoding import LARGEST_WAV_BYTES, stream_encoded, write_foa
    from seldflow.recordings.audio_files import convention_of, open_audio, stream_spatial
    from seldflow.recordings.containers.conventions import MICROPHONES, Declaration, allowed_conventions
    from seldflow.spatial.arrays import array_of
    from seldflow.spatial.encoding import encoder_for

    with open_audio(path) as file:
        if array := array_of(choice):
            blocks = stream_encoded(file, array, file.samplerate)
            remark = encoder_for(array, file.samplerate).describe()
        elif choice:
            raise SeldflowError(f"{path}: an array of unknown geometry cannot be encoded. Give its geometry.")
        elif ambisonics or (file.declared and allowed_conventions(file.declared) != [MICROPHONES]):
            stated = ambisonics or "auto"
            if not file.declared and stated != "auto":
                file.declared = [Declaration("nothing", [stated])]
            blocks = stream_spatial(file, "foa", stated, rate=file.samplerate)
            remark = (
                f"Took the first order of {file.channels} channels in {convention_of(file, 'foa', stated)}. "
                "It holds in the band in which they do."
            )
        else:
            raise SeldflowError(
                f"{path}: does not say what its {file.channels} channel(s) are. Give --array for a "
                "microphone array, or --ambisonics acn-sn3d for ambisonics in AmbiX, as 360 cameras write it."
            )
        write_foa(output, blocks, file.samplerate, "WAV" if 16 * file.frames < LARGEST_WAV_BYTES else "RF64")
    return remark
