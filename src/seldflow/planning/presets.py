"""A new project's config: a preset, fitted to what the dataset holds."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from string import Template

from seldflow.config.arrays import ArrayChoice, array_as_data
from seldflow.config.features import USUAL_KIND
from seldflow.config.inference import DecodingSettings
from seldflow.errors import SeldflowError
from seldflow.planning.inputs.dataset_classes import classes_in_labels
from seldflow.recordings.arrays import ask_for_array, declared_fields
from seldflow.recordings.audio_files import open_audio
from seldflow.recordings.discovery import scan_folder
from seldflow.recordings.layout import CLASS_LIST, listed_classes
from seldflow.recordings.manifest import Recording
from seldflow.recordings.published import Published
from seldflow.recordings.table import read_recordings_table
from seldflow.runtime.packaged import packaged
from seldflow.spatial.arrays import array_of

_DOWNLOADS = {"jiang": "starss23", "wang": "starss22"}
_STEPS_PER_SECOND_OF_AUDIO = 3
_FEWEST_STEPS, _MOST_STEPS = 100, 30_000
_WITH_VIDEO = """  # These also use the video. Their first run downloads Faster R-CNN and HRNet.
  audio-visual: {teacher: audio, model: {video: true}}
"""
_WITH_FUSION = "  audio-visual-fusion: {extends: audio-visual, decoding: {fusion: true}}\n"


def starting_config(preset: str, dataset: Path | None, array: ArrayChoice | None = None) -> str:
    if array and (preset == "demo" or preset in _DOWNLOADS):
        raise SeldflowError(f"The preset {preset} is for STARSS's array. With --array, use --dataset alone.")
    if preset == "demo":
        if dataset:
            raise SeldflowError(
                "The demo generates its own data. Leave out --dataset, or choose another preset."
            )
        return packaged("config.yaml").read_text("utf-8")
    presets = {path.stem: path for path in sorted(packaged("workflow/presets").glob("*.yaml"))}
    if preset not in presets:
        raise SeldflowError(f"Unknown preset {preset!r}. Use demo, {', '.join(presets)}.")
    if not dataset and preset not in _DOWNLOADS:
        raise SeldflowError(f"The preset {preset} needs --dataset.")
    place = str(dataset.absolute()) if dataset else f"data/{_DOWNLOADS[preset]}"
    values = {"dataset": json.dumps(place, ensure_ascii=False)}
    if dataset:
        recordings, published = _read(dataset)
        if published and preset in _DOWNLOADS:
            raise SeldflowError(
                f"{dataset}: is arranged as {published.title}, and the preset {preset} needs STARSS's "
                "classes. Use the preset small."
            )
        classes, origin = _classes(dataset, recordings, published)
        values["classes"] = f"classes: {json.dumps(classes, ensure_ascii=False)}  # {origin}"
        declared = declared_fields(dataset, array)
        values |= _fitted([replace(recording, **declared) for recording in recordings], classes)
        values["array"] = f"\n    array: {json.dumps(array_as_data(array))}" if array else ""
    return Template(presets[preset].read_text("utf-8")).substitute(values)


def _read(dataset: Path) -> tuple[list[Recording[Path]], Published | None]:
    if not dataset.is_file():
        found = scan_folder(dataset, {})
        return found.recordings, found.published
    recordings = read_recordings_table(dataset, "acn-sn3d", problems := [])  # type: ignore[var-annotated]
    if problems:
        raise SeldflowError("\n".join(problems))
    return recordings, None


def _classes(
    dataset: Path, recordings: list[Recording[Path]], published: Published | None
) -> tuple[Sequence[str], str]:
    """With a remark on where they come from."""
    if listed := listed_classes(dataset):
        return listed, f"from {CLASS_LIST}"
    if published:
        return published.classes, f"those of {published.title}"
    return classes_in_labels(recordings)


def _is_made_for_encoding(recording: Recording[Path]) -> bool:
    """Cardioids that face all ways lie so close together that their delays tell little."""
    array = array_of(recording.array)
    return bool(array and array.directivity == "cardioid" and len(array.span) == 3)


def _fitted(recordings: list[Recording[Path]], classes: Sequence[str]) -> dict[str, str]:
    can_fuse = not set(DecodingSettings().keypoints).isdisjoint(classes)
    training = [r for r in recordings if r.split == "train" and r.labels] or recordings
    is_foa = sum(bool(r.foa) for r in training) >= sum(bool(r.mic) for r in training)
    if not is_foa and (unclear := next((r for r in recordings if r.mic and not r.array), None)):
        raise SeldflowError(ask_for_array(unclear.mic, "Give --array"))
    gives_foa = is_foa or all(map(_is_made_for_encoding, training))
    seconds = 0.0
    for audio in filter(None, (r.foa if is_foa else r.mic for r in training)):
        # A bad file is for `seldflow check` to report, together with all the others.
        with suppress(SeldflowError), open_audio(audio) as file:
            seconds += file.frames / file.samplerate
    steps = min(max(int(round(seconds * _STEPS_PER_SECOND_OF_AUDIO, -2)), _FEWEST_STEPS), _MOST_STEPS)
    return {
        "kind": USUAL_KIND["foa" if gives_foa else "mic"],
        "steered": json.dumps(gives_foa),
        "steps": str(steps),
        "video_experiments": (_WITH_VIDEO + _WITH_FUSION * can_fuse) * any(r.video for r in training),
    }
