"""Looking into new inputs for what `readings` needs. It uses the readers that the jobs use."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import soundfile

from seldflow.errors import SeldflowError
from seldflow.events.file_names import CONTAINER_SUFFIXES
from seldflow.recordings.audio_files import open_audio
from seldflow.recordings.containers.conventions import MICROPHONES, Declaration, allowed_conventions

_LOGGED_CUT = re.compile(r"^\s*(?:data|SSND) *: \d{1,9} \(should be", re.M)


def _declared(declarations: Sequence[Declaration]) -> dict[str, Any]:
    return {"conventions": allowed_conventions(declarations)} if declarations else {}


def _audio(path: Path) -> dict[str, Any]:
    with open_audio(path) as file:
        return _declared(file.declared) | ({"note": "mended"} if file.mended else {})


def _channels(path: Path) -> dict[str, Any]:
    with open_audio(path) as file:
        return {"channels": file.channels}


def _event(path: Path) -> dict[str, Any]:
    from seldflow.events.clips import inspect_sound

    try:
        return {"note": "mended"} if inspect_sound(path).mended else {}
    except SeldflowError:
        # One broken download must not move the key of its whole shard if no shard can hold its sound.
        return {} if _fails_in_its_decoder(path) else {"note": "refused"}


def _fails_in_its_decoder(path: Path) -> bool:
    """Whether the fault is plain without any look at the headers, within an AudioSet excerpt's length."""
    from seldflow.events.audioset import CLIP_S
    from seldflow.events.clips import decode_container

    try:
        if path.suffix.lower() in CONTAINER_SUFFIXES:
            decode_container(path, 0, CLIP_S)
            return False
        with soundfile.SoundFile(path) as file:
            file.read(CLIP_S * file.samplerate, "int16")
            return bool(_LOGGED_CUT.search(file.extra_info))
    except (SeldflowError, soundfile.LibsndfileError, UnicodeEncodeError):
        return True


def _sofa(path: Path) -> dict[str, Any]:
    from seldflow.synthesis.sofa import open_sofa, read_sofa_room
    from seldflow.synthesis.sofa_channels import declared_in_sofa, lists_microphones
    from seldflow.synthesis.sofa_geometry import emitter_offsets, has_unusual_units

    with open_sofa(path) as file:
        facts, may_be_microphones = _declared(declared_in_sofa(file)), lists_microphones(file)
        if has_unusual_units(file) or emitter_offsets(file).any():
            facts["note"] = "moved"
    if may_be_microphones:
        try:
            read_sofa_room({"foa": path}, "auto", "auto")
        except SeldflowError:
            facts["conventions"] = [name for name in facts["conventions"] if name == MICROPHONES]
    return facts


def _video(path: Path) -> dict[str, Any]:
    from seldflow.video.frames import read_layout
    from seldflow.video.geometry import Geometry

    layout = read_layout(path)
    return {"note": "moved"} if layout.geometry != Geometry() or layout.start_s else {}


PROBES: dict[str, Callable[[Path], dict[str, Any]]] = {
    "audio": _audio,
    "channels": _channels,
    "event": _event,
    "sofa": _sofa,
    "video": _video,
}


def probe(kind: str, path: Path) -> dict[str, Any]:
    try:
        return PROBES[kind](path)
    except SeldflowError:
        return {"note": "refused"}  # the checks, or the job, tell why
