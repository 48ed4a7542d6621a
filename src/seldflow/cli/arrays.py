"""Which array made a file that a command is given."""

from collections.abc import Sequence
from pathlib import Path

from seldflow.cli.context import Context, declares_ambisonics
from seldflow.config.arrays import UNKNOWN, ArrayChoice, geometry_of, parse_array, title_of
from seldflow.errors import SeldflowError
from seldflow.planning.encoding import is_encoded
from seldflow.recordings.arrays import ask_for_array
from seldflow.recordings.audio_files import open_audio
from seldflow.spatial.channels import N_CHANNELS

Choices = Sequence[ArrayChoice | None]
"""What a file may be: the raw audio of an array, or FOA for None."""


def given_array(array: str | None, ambisonics: str | None) -> ArrayChoice | None:
    if array and ambisonics:
        raise SeldflowError("--array is for microphones' signals, and --ambisonics for ambisonics. Give one.")
    return parse_array(array) if array else None


def project_arrays(context: Context, audio_format: str) -> Choices:
    """What the project's own recordings are, as far as they serve that format."""
    found: list[ArrayChoice | None] = []
    for recording in [r for r in context.recordings if not r.synthetic] or context.recordings:
        if audio_format == "foa" and recording.foa:
            found.append(None)
        elif audio_format == "mic" and recording.mic and not recording.array:
            raise SeldflowError(ask_for_array(recording.mic))
        elif recording.mic and (audio_format == "mic" or is_encoded(recording)):
            found.append(recording.array)
    return list(dict.fromkeys(found))


def microphones_of(context: Context, audio: Path) -> ArrayChoice | None:
    """The array of a file that is to give MIC features: its dataset's, else that of the whole project."""
    if recording := context.recording(audio, ["mic"]):
        if not recording.array:
            raise SeldflowError(ask_for_array(audio))
        return recording.array
    return _the_one_that_fits(audio, project_arrays(context, "mic") or [None])


def encoded_from(context: Context, audio: Path, choices: Choices) -> ArrayChoice | None:
    """The array of a file that is to give FOA features. None if it is FOA."""
    recording = context.recording(audio, ["mic"])
    if recording and geometry_of(recording.array) and (not recording.array_implied or any(choices)):
        return recording.array
    context.check_format(audio, "foa")
    if not any(choices) or context.recording(audio, ["foa"]) or declares_ambisonics(audio):
        return None
    return _the_one_that_fits(audio, choices)


def check_same_array(audio: Path, recorded: ArrayChoice | None, trained: ArrayChoice | None) -> None:
    if recorded and trained and UNKNOWN not in (recorded, trained) and recorded != trained:
        raise SeldflowError(
            f"{audio}: is of the array {title_of(recorded)}, and the model was trained for "
            f"{title_of(trained)}. Train one for this array, or use an FOA model, which serves any."
        )


def _the_one_that_fits(audio: Path, choices: Choices) -> ArrayChoice | None:
    if len(choices) == 1:
        return choices[0]
    with open_audio(audio) as file:
        fitting = [choice for choice in choices if _channels_of(choice) in (file.channels, None)]
    if len(fitting) != 1:
        names = " or ".join(title_of(choice) if choice else "FOA" for choice in choices)
        raise SeldflowError(
            f"{audio}: the recordings of the project or the model are {names}. Say what this one is, with "
            "--array, or with --ambisonics for FOA."
        )
    return fitting[0]


def _channels_of(choice: ArrayChoice | None) -> int | None:
    geometry = geometry_of(choice)
    return len(geometry.microphones_m) if geometry else None if choice else N_CHANNELS
