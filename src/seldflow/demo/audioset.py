"""A small generated collection in the form of AudioSet-strong, with the faults of the real one.

Written to data/demo/audioset, it is used like this:

    events:
      sources:
        audioset:
          kind: audioset
          path: data/demo/audioset/audio
          tables: [data/demo/audioset/audioset_train_strong.tsv]
      ontology: data/demo/audioset/ontology.json
      tagger: {name: "seldflow.demo.tagger:Tagger"}
      filter: {thd1: 0.5, thd2: 0.5}
    synthesis:
      scenes: 24
      validation_scenes: 4
      rooms: [{kind: simulated, count: 6, rt60_s: [0.15, 0.4]}]
      validation_rooms: [{kind: simulated, count: 2, rt60_s: [0.15, 0.4]}]
      scene: {same_class_overlap: false, snr_db: [15, 30]}
"""

import string
from pathlib import Path

import numpy as np

from seldflow.demo.sounds import AUDIOSET_IDS, CLASSES, make_sound
from seldflow.files.atomic import write_json, write_text
from seldflow.recordings.audio_files import write_audio
from seldflow.spatial.timing import SAMPLE_RATE

_VIDEOS = 60
_CLIP_S = 10
_BACKGROUND_NOISE = "/m/093_4n"
_ID_LETTERS = list(string.ascii_letters + string.digits + "-_")


def write_audioset(folder: Path, *, seed: int) -> dict[str, bool]:
    """Write audio/, the table and an ontology. Returns for each segment id whether its labels are true."""
    rng = np.random.default_rng(seed)
    rows = ["segment_id\tstart_time_seconds\tend_time_seconds\tlabel"]
    truthful = {}
    for number in range(_VIDEOS):
        video, start_s = "".join(rng.choice(_ID_LETTERS, 11)), 10 * int(rng.integers(30))
        segment, class_index = f"{video}_{start_s * 1000}", number % len(CLASSES)
        truthful[segment] = number % 7 != 3
        audio = 3e-4 * rng.standard_normal(_CLIP_S * SAMPLE_RATE, np.float32)
        rows.append(f"{segment}\t0.000\t{_CLIP_S:.3f}\t{_BACKGROUND_NOISE}")
        for index, onset_s, length_s in _events(number, class_index, rng):
            sound = make_sound(index, length_s, rng) * rng.uniform(0.3, 0.9)
            audio[round(onset_s * SAMPLE_RATE) :][: len(sound)] += sound
            claimed = index if truthful[segment] else (index + 2) % len(CLASSES)
            rows.append(f"{segment}\t{onset_s:.3f}\t{onset_s + length_s:.3f}\t{AUDIOSET_IDS[claimed]}")
        if number % 13 != 12:  # the others have left YouTube
            name = (f"Y{video}", segment, f"{video}_{start_s}.000_{start_s + _CLIP_S}.000")[number % 3]
            write_audio(folder / "audio" / f"{name}.wav", audio[:, None])
    entries = [
        {"id": tag, "name": name, "child_ids": []} for tag, name in zip(AUDIOSET_IDS, CLASSES, strict=True)
    ]
    write_json(folder / "ontology.json", entries)
    write_text(folder / "audioset_train_strong.tsv", "\n".join(rows) + "\n")
    return truthful


def _events(number: int, class_index: int, rng: np.random.Generator) -> list[tuple[int, float, float]]:
    """(class, onset, length) in seconds: two long events, and in some videos an overlap or scraps."""
    first_s, second_s = rng.uniform(1.5, 3.8, 2).round(3).tolist()
    events = [(class_index, 0.2, first_s), (class_index, 4.5, second_s)]
    if number % 4 == 1:
        events.append(((class_index + 1) % len(CLASSES), 5.3, 3.2))
    if number % 6 == 2:
        events += [(class_index, 8.7, 0.3), (class_index, 9.2, 0.3), (class_index, 9.8, 0.03)]
    return events
