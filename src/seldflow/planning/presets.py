"""A new project's config: a preset, fitted to what the dataset holds."""

import json
from contextlib import suppress
from pathlib import Path
from string import Template

from seldflow.errors import SeldflowError
from seldflow.recordings.audio_files import open_audio
from seldflow.recordings.discovery import find_recordings
from seldflow.recordings.layout import listed_classes
from seldflow.recordings.manifest import Recording
from seldflow.recordings.table import read_recordings_table
from seldflow.runtime.packaged import packaged

_DOWNLOADS = {"jiang": "starss23", "wang": "starss22"}
_STEPS_PER_SECOND_OF_AUDIO = 3
_FEWEST_STEPS, _MOST_STEPS = 100, 30_000
_WITH_VIDEO = """  # These also use the video. Their first run downloads Faster R-CNN and HRNet.
  audio-visual: {teacher: audio, model: {video: true}}
  audio-visual-fusion: {extends: audio-visual, decoding: {fusion: true}}
"""


def starting_config(preset: str, dataset: Path | None) -> str:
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
    names = listed_classes(dataset) if dataset else []
    classes = (
        f"classes: {json.dumps(names, ensure_ascii=False)}" if names else "# classes: [Speech, Dog, Door]"
    )
    values = {
        "classes": classes,
        "dataset": json.dumps(place, ensure_ascii=False),
        **(_fitted(_read(dataset)) if dataset else {}),
    }
    return Template(presets[preset].read_text("utf-8")).substitute(values)


def _read(dataset: Path) -> list[Recording[Path]]:
    if not dataset.is_file():
        return find_recordings(dataset)
    recordings = read_recordings_table(dataset, "acn-sn3d", problems := [])  # type: ignore[var-annotated]
    if problems:
        raise SeldflowError("\n".join(problems))
    return recordings


def _fitted(recordings: list[Recording[Path]]) -> dict[str, str]:
    training = [r for r in recordings if r.split == "train" and r.labels] or recordings
    is_foa = sum(bool(r.foa) for r in training) >= sum(bool(r.mic) for r in training)
    seconds = 0.0
    for audio in filter(None, (r.foa if is_foa else r.mic for r in training)):
        # A bad file is for `seldflow check` to report, together with all the others.
        with suppress(SeldflowError), open_audio(audio) as file:
            seconds += file.frames / file.samplerate
    steps = min(max(int(round(seconds * _STEPS_PER_SECOND_OF_AUDIO, -2)), _FEWEST_STEPS), _MOST_STEPS)
    return {
        "kind": "foa-iv" if is_foa else "mic-gcc",
        "steered": json.dumps(is_foa),
        "steps": str(steps),
        "video_experiments": _WITH_VIDEO * any(r.video for r in training),
    }
