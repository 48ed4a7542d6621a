"""Rule `encode`: one recording of a microphone array as FOA."""

from pathlib import Path

from seldflow.audio.encoding import stream_encoded, write_foa
from seldflow.config.arrays import ArrayGeometry
from seldflow.files.hashing import Source, path_of
from seldflow.recordings.audio_files import open_audio
from seldflow.spatial.arrays import MicrophoneArray
from seldflow.spatial.encoding import encoder_for
from seldflow.spatial.timing import SAMPLE_RATE


def run(output: Path, *, array: ArrayGeometry, audio: Source | Path) -> None:
    microphones = MicrophoneArray(**array.model_dump())
    with open_audio(path_of(audio)) as file:
        # Unlike a float WAV file, RF64 holds no time of writing, so two runs give the same bytes.
        write_foa(output, stream_encoded(file, microphones), SAMPLE_RATE, "RF64")
        print(f"{file.path}: {encoder_for(microphones, file.samplerate).describe()}")
