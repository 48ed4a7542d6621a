"""Whole commands and workflows, in wall time on two cores."""

import json
import os
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks import baseline
from benchmarks.harness import SELDFLOW, Usage, call, command, row
from benchmarks.recordings import write_dataset

RUN = (*SELDFLOW, "run", "--cores", 2)
_TINY = """datasets: [{path: data}]
model: {channels: 4, width: 16, layers: 1, blocks_per_stage: 1, pool_early: true}
training: {steps: 2, batch_size: 2, clip_s: 5, validation: none}
"""


def _project(folder, count, seconds, config=_TINY):
    call(write_dataset, folder / "data", count, seconds)
    (folder / "config.yaml").write_text(config)
    os.sync()
    time.sleep(2)  # hashes of files younger than this are not remembered


def stage_rows(folder, size, names):
    jobs = defaultdict(list)
    for path in (folder / "logs/times").iterdir():
        jobs[(job := json.loads(path.read_text()))["stage"]].append(job)
    for name in names:
        usage = Usage(sum(job["seconds"] for job in jobs[name]), max(job["peak_mb"] for job in jobs[name]))
        yield row(f"Rule `{name}`, all its jobs", "workflow", size, usage)


def _starss23_shaped(folder):
    size = "168 recordings, 7.5 h"
    _project(
        folder,
        168,
        7.5 * 3600 / 168,
        _TINY + "experiments: {a: {}, b: {model: {name: crnn-2023}}, both: {ensemble: [a, b]}}",
    )
    theirs = None
    if baseline.CHECKOUT:
        program = "from benchmarks.baseline import whole_extraction as run; run('data', 'theirs')"
        theirs = command(sys.executable, "-c", program, cwd=folder)
        shutil.rmtree(folder / "theirs")
        os.sync()
    ours = command(*RUN, "features", cwd=folder)
    gb_per_hour = sum(path.stat().st_size for path in (folder / "cache").rglob("*.*")) / 7.5e9
    yield row(
        f"Features, statistics and labels; {gb_per_hour:.3f} GB/h",
        "workflow",
        size,
        ours,
        baseline.NAME,
        theirs,
        "8x; 0.35 GB/h",
    )
    yield row("`check`", "command", size, command(*SELDFLOW, "check", cwd=folder))
    yield row("`cache verify`", "command", size, command(*SELDFLOW, "cache", "verify", cwd=folder))
    command(*RUN, "all", cwd=folder)
    yield from stage_rows(folder, f"{size}, 2 tiny models", ("predict", "merge", "decode", "score", "report"))


def _feature_kinds(folder):
    """Any four channels take the same time, so the FOA files stand in for MIC's."""
    for size, count, seconds in (("8 recordings, 4 min", 8, 30), ("32 recordings, 80 min", 32, 150)):
        _project(project := folder / size, count, seconds)
        (project / "data/mic_dev").symlink_to("foa_dev")
        for kind in ("foa-iv", "mic-gcc", "salsa-lite"):
            (project / "config.yaml").write_text(f"{_TINY}features: {{kind: {kind}}}")
            yield row(f"Features, {kind}", "workflow", size, command(*RUN, "features", cwd=project))


def _planning(folder):
    (folder / "empty").mkdir()
    (folder / "empty/Snakefile").write_text("rule all:\n    input: 'Snakefile'\n")
    for count in (1400, 14_000):
        _project(project := folder / str(count), count, 0.1)
        command(*RUN, "all", cwd=project)
        empty = command(sys.executable, "-m", "snakemake", "--cores", 2, cwd=folder / "empty", repeats=5)
        ours = command(*RUN, "all", cwd=project, repeats=5)
        yield row(
            "A run with nothing to do",
            "workflow",
            f"{count:,} recordings",
            ours,
            "empty Snakefile",
            empty,
            "0.5x" if count == 1400 else "0.2x",
        )
        yield row(
            "`status`",
            "command",
            f"{count:,} recordings",
            command(*SELDFLOW, "status", cwd=project, repeats=2),
        )


def _many_experiments(folder):
    rates = {f"e{number}": {"training": {"learning_rate": 1e-4 * (number + 1)}} for number in range(200)}
    config = _TINY.replace(", validation: none", "") + f"seeds: [0, 1, 2]\nexperiments: {json.dumps(rates)}"
    _project(folder, 168, 0.1, config)
    command(*RUN, "features", cwd=folder)
    for work, interface, words in (
        ("A dry run", "workflow", (*RUN, "--dry-run", "all")),
        ("`status`", "command", (*SELDFLOW, "status")),
    ):
        usage = command(*words, cwd=folder, repeats=2)
        yield row(work, interface, "200 experiments, 3 seeds, 168 recordings", usage, target="10 s")


def _demo(folder):
    command(*SELDFLOW, "init", folder)
    yield row("The demo", "workflow", "demo", command(*RUN, "all", cwd=folder), target="300 s")
    yield from stage_rows(
        folder,
        "demo",
        ("keypoints", "tags", "scenes", "train", "predict", "merge", "decode", "score", "report"),
    )
    yield row("`check`", "command", "demo", command(*SELDFLOW, "check", cwd=folder))
    for size, subset in (("4 x 20 s with video", "*_eval"), ("28 x 20 s with video", "*_dev/dev-train-demo")):
        for part in (folder / "data/demo").glob(subset):
            shutil.copytree(part, folder / size / part.relative_to(folder / "data/demo"))
        yield row(
            "`augment`",
            "command",
            size,
            command(*SELDFLOW, "augment", size, "--out", f"{size} swapped", cwd=folder),
        )
    video = "data/demo/video_eval/mix001.mp4"
    yield row(
        "`keypoints`, demo plug-ins",
        "command",
        "20 s",
        command(*SELDFLOW, "keypoints", video, "--config", "config.yaml", "--out", "people", cwd=folder),
    )
    yield row(
        "`plot` to a video",
        "command",
        "20 s",
        command(
            *SELDFLOW,
            "plot",
            video,
            "--keypoints",
            "people/mix001.keypoints.h5",
            "--out",
            "plot.mp4",
            cwd=folder,
        ),
    )
    yield row("`--help`", "command", "", command(*SELDFLOW, "--help", repeats=3), target="0.5 s")


def measure():
    for part in (_feature_kinds, _starss23_shaped, _planning, _many_experiments, _demo):
        with tempfile.TemporaryDirectory() as folder:
            yield from part(Path(folder))
