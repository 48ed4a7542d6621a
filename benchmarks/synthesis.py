"""Speed and memory of synthesis and tagging, on one core: `python -m benchmarks synthesis`.

Two variables add the peers:
    SELDFLOW_SPATIALSCAPER   a checkout of SpatialScaper
    SELDFLOW_AUDIBLELIGHT    a Python that has the package audiblelight
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import ONE_CORE, Usage, row

# Each program runs in a process of its own, so that its peak memory is its own, and prints its seconds.
_TIMER = """
import sys, time
import numpy as np
def best(work, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    print(min(times))
rng = np.random.default_rng(0)
"""
_EVENT = """
signal = rng.standard_normal(120_000, np.float32)
responses = rng.standard_normal((51, 4, 7200), np.float32)
"""
_MOVING = """
from seldflow.synthesis.convolution import convolve_moving
best(lambda: convolve_moving(signal, responses), 20)
"""
_SPATIALSCAPER = """
import runpy
spatialize = runpy.run_path(sys.argv[1] + "/spatialscaper/spatialize.py")["spatialize"]
best(lambda: spatialize(signal, responses.transpose(1, 0, 2), np.linspace(0, 5, 51), 24_000), 3)
"""
_AUDIBLELIGHT = """
from audiblelight.synthesize import time_variant_convolution
class Event:
    duration, sample_rate = 5, 24_000
    def load_audio(self): return signal
    def __len__(self): return 51
best(lambda: time_variant_convolution(responses.transpose(1, 0, 2), Event()), 3)
"""
_SOUNDS = """
from pathlib import Path
from seldflow.demo.sounds import CLASSES, make_sound
from seldflow.recordings.audio_files import write_audio
for n in range(40):
    sound = make_sound(n % 5, rng.uniform(1, 10), rng)
    write_audio(Path("sounds", CLASSES[n % 5], f"{n}.wav"), sound[:, None])
print(0)
"""
_SCENES = """
from importlib import import_module
from pathlib import Path
from seldflow.config.events import EventSettings
from seldflow.config.synthesis import SynthesisSettings
from seldflow.demo.sounds import CLASSES
from seldflow.planning.graph import Graph
from seldflow.planning.synthesis import plan_synthesis
graph = Graph(Path("cache"))
rooms = [{"kind": "simulated", "count": 4}]
settings = SynthesisSettings(scenes=int(sys.argv[1]), formats=[sys.argv[2]], rooms=rooms)
plan_synthesis(graph, EventSettings(sources={"own": {"path": "sounds"}}), settings, CLASSES)
def run(tasks):
    for task in tasks:
        job = import_module(f"seldflow.jobs.{task.step.stage}")
        job.run(task.output, **task.step.arguments.resolved, **task.arguments.resolved)
        for part in task.parts:
            part.unlink()
run(task for task in graph.tasks if task.step.stage != "scenes" and not task.output.exists())
import seldflow.jobs.scenes
best(lambda: run(task for task in graph.tasks if task.step.stage == "scenes"), 1)
"""
_COMMAND = """
import typer
from seldflow.cli.synthesis import synthesize
app = typer.Typer()
app.command()(synthesize)
app(f"--events sounds --out out --rooms 4 --jobs 1 --count {sys.argv[1]}".split(), standalone_mode=False)
print(time.process_time())
"""
_TAGGING = """
from pathlib import Path
import torch
from seldflow.events.cnn14 import Cnn14, build_network
network = build_network(527)
clips = [rng.standard_normal(int(seconds * 32_000), np.float32) for seconds in np.geomspace(0.5, 3, 32)]
if sys.argv[1] == "peer":
    with torch.no_grad():
        best(lambda: [network(torch.from_numpy(clip)[None]) for clip in clips], 2)
else:
    torch.save({"model": network.state_dict()}, "cnn14.pth")
    del network
    Path("labels.csv").write_text("index,mid\\n" + "".join(f"{n},/m/{n}\\n" for n in range(527)))
    tagger = Cnn14(weights=Path("cnn14.pth"), labels=Path("labels.csv"))
    best(lambda: tagger(clips), 2)
"""
_PEAK = """
import resource
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
"""


def measure() -> list[dict]:
    """Times are CPU seconds."""
    with tempfile.TemporaryDirectory() as folder:

        def run(program: str, *arguments: object, python: str = sys.executable) -> tuple[float, float]:
            command = [python, "-c", _TIMER + program + _PEAK, *map(str, arguments)]
            environment = {**os.environ, **ONE_CORE, "SELDFLOW_DEVICE": "cpu"}
            done = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, check=True)
            seconds, peak_mb = map(float, done.stdout.split()[-2:])
            return seconds, peak_mb

        rows = []

        def add(work, interface, size, ours, peer=None, peer_s=None, target=None) -> None:
            rows.append(
                row(work, interface, size, Usage(*ours), peer, Usage(peer_s, None), target and f"{target}x")
            )

        moving = ("Moving event", "Python", "5 s, 51 responses of 7,200 taps", run(_EVENT + _MOVING))
        if checkout := os.environ.get("SELDFLOW_SPATIALSCAPER"):
            add(*moving, "SpatialScaper", run(_EVENT + _SPATIALSCAPER, Path(checkout).absolute())[0], 50)
        else:
            add(*moving)
        if python := os.environ.get("SELDFLOW_AUDIBLELIGHT"):
            add(*moving, "AudibleLight", run(_EVENT + _AUDIBLELIGHT, python=str(Path(python).absolute()))[0])

        run(_SOUNDS)
        run(_SCENES, 1, "foa")  # makes the clips and rooms, so that they are in no later process's memory
        for count, name in ((4, "foa"), (40, "foa"), (4, "mic"), (40, "mic")):
            ours = run(_SCENES, count, name)
            add(f"Scenes, {name.upper()}", "Python", f"{count} x 60 s", ours, "real time", 60 * count, 150)
        for count in (4, 30):
            work, size = "Scenes in both formats, with start-up, clips and 4 rooms", f"{count} x 60 s x 2"
            add(work, "command", size, run(_COMMAND, count), "real time", 120 * count)
        peer = "panns-inference, clip by clip"
        add(
            "Cnn14 tagging", "Python", "32 clips, 45 s", run(_TAGGING, "ours"), peer, run(_TAGGING, "peer")[0]
        )
    return rows
