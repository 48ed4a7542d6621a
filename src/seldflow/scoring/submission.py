"""A challenge submission: one checked CSV per evaluation recording, in a zip."""

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from seldflow.errors import SeldflowError
from seldflow.files.atomic import atomic
from seldflow.files.listing import list_files
from seldflow.recordings.audio_files import open_audio
from seldflow.recordings.label_files import format_labels, read_label_files
from seldflow.scoring.folders import require_distance
from seldflow.spatial.timing import LABEL_RATE


def write_submission(
    out: Path,
    predictions: Path,
    recordings: Mapping[str, Path | None],
    classes: Sequence[str],
    *,
    year: int,
    dialect: str | None = None,
) -> int:
    """`recordings` has each name with its audio, if that is at hand. Returns how many are silent."""
    found = {path.stem: path for path in list_files(predictions, {".csv"}) if path.parent == predictions}
    if missing := [name for name in recordings if name not in found]:
        raise SeldflowError(
            f"{predictions}: lacks {len(missing)} file(s), as {missing[0]}.csv. "
            "A silent recording needs an empty one."
        )
    if extra := [path for name, path in found.items() if name not in recordings]:
        raise SeldflowError(f"{extra[0]}: belongs to no evaluation recording.")
    paths = [found[name] for name in recordings]
    all_events = read_label_files(
        paths, classes, dialect=dialect, predictions=True, needs_distance=year == 2024
    )
    with atomic(out) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, audio, events in zip(paths, recordings.values(), all_events, strict=True):
            if not events.has_direction().all():
                raise SeldflowError(
                    f"{path}: has events without a direction, which the challenge does not take. Train on "
                    "labels with directions, or add synthetic scenes."
                )
            if year == 2024:
                require_distance(events, str(path))
            if audio:
                with open_audio(audio) as file:
                    if (last := events.frame.max(initial=0)) >= file.frames / file.samplerate * LABEL_RATE:
                        raise SeldflowError(f"{path}: frame {last} lies past the end of {audio}.")
            # The challenge knows the audio's stem, even if the project had to rename the recording.
            name = f"{(audio or path).stem}.csv"
            if name in archive.namelist():
                raise SeldflowError(f"{audio}: two evaluation recordings have this stem. Submit one dataset.")
            archive.writestr(name, format_labels(events, f"baseline{year}"))
    return sum(not len(events) for events in all_events)
