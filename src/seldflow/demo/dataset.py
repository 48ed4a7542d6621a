"""The demo's raw data: filmed scenes in the STARSS layout, and a small AudioSet beside them."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from seldflow.demo.audioset import write_audioset
from seldflow.demo.figures import write_video
from seldflow.demo.sounds import CLASSES, make_sound
from seldflow.recordings.audio_files import write_audio
from seldflow.recordings.label_files import write_labels
from seldflow.recordings.layout import layout_path
from seldflow.spatial.directions import to_vectors
from seldflow.spatial.timing import LABEL_HOP, LABEL_RATE
from seldflow.synthesis.rendering import Event, label, render
from seldflow.synthesis.simulation import simulate_room

_PEOPLE, _THINGS = 3, 4
_MADE_BY_PEOPLE = 3  # the first classes: speech and clapping


class Generator:
    rooms = (("train", range(1, 8)), ("test", range(8, 10)), ("eval", range(10, 11)))
    recordings_per_room = 4
    seconds = 20

    def write(self, folder: Path) -> None:
        mixes = range(1, self.recordings_per_room + 1)
        places = [(split, room, mix) for split, rooms in self.rooms for room in rooms for mix in mixes]
        with ThreadPoolExecutor(2) as pool:
            clips = pool.submit(write_audioset, folder / "audioset", seed=0)
            list(pool.map(lambda place: self._record(folder, *place), places))
            clips.result()

    def _record(self, folder: Path, split: str, room_number: int, mix: int) -> None:
        walls, rng = np.random.default_rng([1, room_number]), np.random.default_rng([2, room_number, mix])
        size_m = np.array([*walls.uniform(6, 9, 2), walls.uniform(2.8, 3.6)])
        # People stand well apart, and the things are anywhere.
        around = rng.uniform(0, 360) + np.arange(_PEOPLE) * 360 / _PEOPLE + rng.uniform(-30, 30, _PEOPLE)
        azimuths = np.concatenate([around, rng.uniform(-180, 180, _THINGS)]).round()
        directions = to_vectors(azimuths, rng.uniform(-22, 22, len(azimuths)).round())
        sources_m = directions * rng.uniform(1.2, 2.2, (len(directions), 1))
        room = simulate_room(size_m, size_m * [0.48, 0.53, 0.45], sources_m, walls.uniform(0.2, 0.45), walls)
        n_frames = self.seconds * LABEL_RATE
        events = _events(n_frames, rng)
        stem = (
            f"mix{mix:03}"
            if split == "eval"
            else f"fold{3 + (split == 'test')}_room{room_number}_mix{mix:03}"
        )

        def path(medium: str) -> Path:
            return layout_path(folder, medium, split, stem, site="demo")

        noise = {"snr_db": rng.uniform(15, 30), "ambience_start": rng.random()}
        for audio_format in ("foa", "mic"):
            write_audio(path(audio_format), render(events, room, audio_format, n_frames * LABEL_HOP, **noise))
        if split != "eval":
            write_labels(path("labels"), label(events, room, n_frames * LABEL_HOP), "starss23")
        # As in STARSS23, the camera was off for some recordings.
        if (room_number, mix) != (1, 1):
            mouths = np.broadcast_to(directions[:_PEOPLE], (n_frames, _PEOPLE, 3))
            write_video(path("video"), mouths, seed=int(rng.integers(2**31)))


def _events(n_frames: int, rng: np.random.Generator) -> list[Event]:
    """Two layers of events, which overlap unless they are of one class."""
    events, busy = [], np.zeros((n_frames, len(CLASSES)), bool)
    for _ in range(2):
        onset = int(rng.integers(0, 15))
        while (length := min(int(rng.integers(12, 35)), n_frames - onset)) >= 8:
            if len(free := np.flatnonzero(~busy[onset : onset + length].any(axis=0))):
                kind = int(rng.choice(free))
                busy[onset : onset + length, kind] = True
                by_person = kind < _MADE_BY_PEOPLE
                position = int(rng.integers(_PEOPLE) if by_person else _PEOPLE + rng.integers(_THINGS))
                sound, level_db = make_sound(kind, length / LABEL_RATE, rng), rng.uniform(-34, -26)
                events.append(
                    Event(sound, onset, position, kind, level_db, source=(position + 1) * by_person)
                )
            onset += length + int(rng.integers(4, 22))
    return events
