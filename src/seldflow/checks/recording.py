"""The cheap checks of one recording: headers and label files."""

from collections.abc import Sequence
from typing import NamedTuple

from seldflow.checks.findings import Findings
from seldflow.config.arrays import check_microphones
from seldflow.errors import SeldflowError
from seldflow.files.hashing import Source
from seldflow.recordings.audio_files import convention_of, open_audio
from seldflow.recordings.exports import label_place
from seldflow.recordings.label_files import first_line_past, read_labels
from seldflow.recordings.labels import Labels
from seldflow.recordings.manifest import Recording
from seldflow.spatial.timing import LABEL_RATE

_TOLERANCE_S = 1.0


class Checked(NamedTuple):
    seconds: float | None
    labels: Labels | None


def check_recording(recording: Recording[Source], classes: Sequence[str], findings: Findings) -> Checked:
    """Looks at those of its files that have a path."""
    lengths_s, labels = {}, None
    for audio_format, audio in (("foa", recording.foa), ("mic", recording.mic)):
        if audio and audio.path:
            with findings.collecting(), open_audio(audio.path) as file:
                convention_of(file, audio_format, recording.ambisonics)
                if audio_format == "mic" and recording.array:
                    check_microphones(audio.path, file.channels, recording.array)
                if file.frames * LABEL_RATE < file.samplerate:
                    raise SeldflowError(
                        f"{audio.path}: holds {file.frames} samples, and is shorter than one label frame "
                        "of 0.1 s. Copy it again, or leave it out."
                    )
                lengths_s[audio.path] = file.frames / file.samplerate
    seconds = min(lengths_s.values(), default=None)
    if seconds and max(lengths_s.values()) - seconds > _TOLERANCE_S:
        both = " and ".join(f"{path} ({length:.1f} s)" for path, length in lengths_s.items())
        findings.warnings.append(f"{both} differ in length. Check that they are the same recording.")
    if recording.labels and (path := recording.labels.path):
        with findings.collecting():
            place = label_place(path, recording.label_entry)
            labels = read_labels(place, classes, dialect=recording.dialect)
            if seconds and (end_s := labels.frame.max(initial=0) / LABEL_RATE) >= seconds:
                line = first_line_past(place, classes, int(seconds * LABEL_RATE))
                # Public sets overrun a little. Far more means another time unit, or the wrong file.
                grave = end_s > 1.5 * seconds + 10
                (findings.errors if grave else findings.warnings).append(
                    f"{path}, {line}: labels run to {end_s:.1f} s, past the end of the audio at "
                    f"{seconds:.1f} s. Check that frames are 100 ms and times are seconds, or cut the labels."
                )
    if recording.video and (path := recording.video.path):
        from seldflow.video.frames import video_duration_s

        with findings.collecting():
            video_s = video_duration_s(path) - recording.time_offset_s
            if seconds and abs(video_s - seconds) > _TOLERANCE_S:
                findings.warnings.append(
                    f"{path}: covers {video_s:.1f} s and its audio {seconds:.1f} s. If they do not start "
                    "together, set time_offset_s in a recordings table."
                )
    return Checked(seconds, labels)
