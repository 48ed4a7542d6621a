"""Small inputs for tests of the synthesis branch."""

from pathlib import Path

import numpy as np
import soundfile

from seldflow.config.events import EventSettings
from seldflow.config.synthesis import SynthesisSettings
from seldflow.planning.graph import Graph
from seldflow.planning.synthesis import plan_synthesis

ANECHOIC = [{"kind": "simulated", "count": 1, "rt60_s": (0, 0)}]


def write_sound(path, samples, rate=24_000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)


def write_noises(folder, counts, seconds=3.0, seed=0):
    """`counts` gives the number of files in each class folder."""
    rng = np.random.default_rng(seed)
    for name, count in counts.items():
        for number in range(count):
            write_sound(folder / name / f"{number}.wav", 0.1 * rng.standard_normal(round(seconds * 24_000)))


def plan(events, classes, **synthesis):
    graph = Graph(Path("cache"))
    settings = SynthesisSettings(**{"rooms": ANECHOIC, "validation_rooms": ANECHOIC, **synthesis})
    return graph, plan_synthesis(graph, EventSettings(**events), settings, classes)
