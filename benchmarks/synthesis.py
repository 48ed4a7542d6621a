"""Synthesis and tagging, on one core.

SELDFLOW_SPATIALSCAPER names a checkout of SpatialScaper; SELDFLOW_AUDIBLELIGHT, a Python with AudibleLight.
"""

import os
import runpy
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.harness import SELDFLOW, Usage, best, call, command, row
from benchmarks.workflow import RUN, stage_rows

_SPATIALSCAPER = os.environ.get("SELDFLOW_SPATIALSCAPER")
_AUDIBLELIGHT = os.environ.get("SELDFLOW_AUDIBLELIGHT")


def _event():
    import numpy as np

    rng = np.random.default_rng(0)
    return rng.standard_normal(120_000, np.float32), rng.standard_normal((51, 4, 7200), np.float32)


def moving():
    from seldflow.synthesis.convolution import convolve_moving

    signal, responses = _event()
    return best(lambda: convolve_moving(signal, responses), 20)


def spatialscaper(checkout):
    import numpy as np

    spatialize = runpy.run_path(f"{checkout}/spatialscaper/spatialize.py")["spatialize"]
    signal, responses = _event()
    return best(lambda: spatialize(signal, responses.transpose(1, 0, 2), np.linspace(0, 5, 51), 24_000), 3)


def audiblelight():
    from audiblelight.synthesize import time_variant_convolution

    signal, responses = _event()

    class Event:
        duration, sample_rate = 5, 24_000

        def load_audio(self):
            return signal

        def __len__(self):
            return len(responses)

    return best(lambda: time_variant_convolution(responses.transpose(1, 0, 2), Event()), 3)


def write_sounds():
    import numpy as np

    from seldflow.demo.sounds import CLASSES, make_sound
    from seldflow.recordings.audio_files import write_audio

    rng = np.random.default_rng(0)
    for n in range(40):
        sound = make_sound(n % 5, rng.uniform(1, 10), rng)
        write_audio(Path("sounds", CLASSES[n % 5], f"{n}.wav"), sound[:, None])


def scenes(count, audio_format):
    from seldflow.config.events import EventSettings
    from seldflow.config.synthesis import SynthesisSettings
    from seldflow.demo.sounds import CLASSES
    from seldflow.planning.graph import Graph
    from seldflow.planning.synthesis import plan_synthesis

    graph, rooms = Graph(Path("cache")), [{"kind": "simulated", "count": 4}]
    settings = SynthesisSettings(scenes=count, formats=[audio_format], rooms=rooms)
    plan_synthesis(graph, EventSettings(sources={"own": {"path": "sounds"}}), settings, CLASSES)
    jobs = {task.step.stage: import_module(f"seldflow.jobs.{task.step.stage}") for task in graph.tasks}

    def run(tasks):
        for task in tasks:
            jobs[task.step.stage].run(task.output, **task.step.arguments.resolved, **task.arguments.resolved)
            for part in task.parts:
                part.unlink()

    run(task for task in graph.tasks if task.step.stage != "scenes" and not task.output.exists())
    return best(lambda: run(task for task in graph.tasks if task.step.stage == "scenes"))


def tagging(ours, count, longest_s):
    from seldflow.runtime.tuning import tune_pytorch

    if ours:
        tune_pytorch()
    import numpy as np
    import torch

    from seldflow.events.cnn14 import Cnn14, build_network

    rng, network = np.random.default_rng(0), build_network(527).requires_grad_(False)
    clips = [rng.standard_normal(int(s * 32_000), np.float32) for s in np.geomspace(0.5, longest_s, count)]
    if not ours:
        return best(lambda: [network(torch.from_numpy(clip)[None]) for clip in clips], 2)
    torch.save({"model": network.state_dict()}, weights := Path("cnn14.pth"))
    (labels := Path("labels.csv")).write_text("index,mid\n" + "".join(f"{n},/m/{n}\n" for n in range(527)))
    tagger = Cnn14(weights=weights, labels=labels)
    return best(lambda: tagger(clips), 2)


def _moving_rows():
    ours = ("Moving event", "Python", "5 s, 51 responses of 7,200 taps", call(moving))
    yield row(*ours, "SpatialScaper", _SPATIALSCAPER and call(spatialscaper, _SPATIALSCAPER), "50x")
    if _AUDIBLELIGHT:
        yield row(*ours, "AudibleLight", call(audiblelight, python=_AUDIBLELIGHT))


def _scene_rows(folder):
    call(write_sounds, cwd=folder)
    call(scenes, 1, "foa", cwd=folder)  # makes the clips and rooms, so that they are in no later peak
    for name in ("foa", "mic"):
        for count in (4, 40):
            ours, real_time = call(scenes, count, name, cwd=folder), Usage(60 * count)
            yield row(
                f"Scenes, {name.upper()}", "Python", f"{count} x 60 s", ours, "real time", real_time, "150x"
            )
    for count in (4, 100):
        options = f"--events sounds --out out{count} --rooms 4 --count {count}".split()
        ours, size = command(*SELDFLOW, "synthesize", *options, cwd=folder), f"{count} x 60 s"
        yield row("Clips, 4 rooms, and scenes in both formats", "command", size, ours)
    classes = sorted(path.name for path in (folder / "sounds").iterdir())
    (folder / "project").mkdir()
    (folder / "project/config.yaml").write_text(
        f"classes: {classes}\nevents: {{sources: {{own: {{path: ../sounds}}}}}}\nsynthesis: {{scenes: 100}}"
    )
    command(*RUN, "features", cwd=folder / "project")
    yield from stage_rows(folder / "project", "40 clips, 20 rooms, 100 x 60 s", ("clips", "rooms", "scenes"))


def measure():
    yield from _moving_rows()
    with tempfile.TemporaryDirectory() as folder:
        yield from _scene_rows(Path(folder))
        for count, longest_s in ((32, 3), (64, 10)):
            ours, theirs = (call(tagging, mine, count, longest_s, cwd=folder) for mine in (True, False))
            size = f"{count} clips of up to {longest_s} s"
            yield row("Cnn14 tagging", "Python", size, ours, "panns-inference, clip by clip", theirs)
