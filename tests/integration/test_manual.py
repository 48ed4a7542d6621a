"""The manual's examples, on the tiny demo's files under the names that the manual uses.

A block after a line such as "`config.yaml`:" is saved under that name. Other `sh` and `python` blocks are run.
`bash` blocks need real weights, downloads or a cluster, so tests/cli/test_manual.py only parses them.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from factories import noise, save
from manual import PAGES, blocks

from seldflow.demo.sounds import CLASSES

pytestmark = pytest.mark.integration
RUNNABLE = [page for page in PAGES if any(block.language in ("sh", "python") for block in blocks(page))]


def furnish(project):
    raw, stem = project / "data/demo", "dev-test-demo/fold4_room8_mix001"
    (project / "STARSS23").mkdir()
    for part in raw.glob("*_dev"):
        if part.name != "video_dev":  # real video needs the published weights
            shutil.copytree(part, project / "STARSS23" / part.name)
    shutil.copy(raw / f"foa_dev/{stem}.wav", project / "take1.wav")
    shutil.copy(raw / f"video_dev/{stem}.mp4", project / "take1.mp4")
    save(project / "kitchen.wav", noise(2, 0, 4), 16_000)
    for seed, name in enumerate(("monday/take1", "monday/take2", "tuesday/take1")):
        (project / name).parent.mkdir(exist_ok=True)
        # Noise has no direction that could disagree with the labels in the manual.
        save(project / f"{name}.wav", noise(3, seed, 4))
        (project / f"{name}.csv").write_text("0.5,1.5,Door,10,0\n")
    for name, clip in zip(CLASSES, (raw / "audioset/audio").iterdir(), strict=False):
        (project / "sounds" / name).mkdir(parents=True)
        shutil.copy(clip, project / "sounds" / name)
    shutil.copytree(project / "results/experiments/teacher/seed0/test", project / "predictions")


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_the_examples_run(page, project):
    furnish(project)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for block in blocks(page):
        if block.filename:
            (project / block.filename).write_text(block.text)
        elif command := {"sh": ["bash", "-euc"], "python": [sys.executable, "-c"]}.get(block.language):
            done = subprocess.run(
                [*command, block.text], cwd=project.folder, env=environment, capture_output=True, text=True
            )
            assert done.returncode == 0, f"{block.text}\n{done.stdout[-2000:]}{done.stderr[-2000:]}"
