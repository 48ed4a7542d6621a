"""Project folders for tests that really run the workflow."""

import re
import shutil
import subprocess
import sys
from collections import defaultdict
from contextlib import chdir
from pathlib import Path

import yaml

from seldflow.config.loading import merge, read_config
from seldflow.demo.dataset import Generator
from seldflow.planning.project import Plan

ROOT = Path(__file__).parents[1]
TINY_MODEL = {"channels": 4, "width": 16, "layers": 1, "blocks_per_stage": 1, "pool_early": True}
TINY_TRAINING = {"steps": 4, "batch_size": 2, "clip_s": 1, "validations": 2}


class TinyDemo(Generator):
    rooms = (("train", range(1, 4)), ("test", range(8, 9)), ("eval", range(10, 11)))
    recordings_per_room = 2
    seconds = 6


def tiny_demo_config():
    """Every branch of the demo, on data that lies in the project already."""
    config = yaml.safe_load((ROOT / "config.yaml").read_text())
    config["experiments"]["student"].pop("training")
    rooms = [{"kind": "simulated", "count": 1}]
    smaller = {
        "synthesis": {"scenes": 2, "rooms": rooms, "scene": {"duration_s": 4}},
        "training": TINY_TRAINING,
    }
    return merge(config, {"datasets": [{"path": "data/demo"}], **smaller})


def seldflow(*arguments, cwd=None, fails=False, **options):
    """Run the command, and return all that it printed. A user's mistake may never show a traceback."""
    command = [sys.executable, "-m", "seldflow", *map(str, arguments)]
    done = subprocess.run(
        command, cwd=cwd, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options
    )
    assert bool(done.returncode) == fails, done.stdout[-4000:]
    assert "Traceback" not in done.stdout, done.stdout[-4000:]
    return done.stdout


class Project:
    def __init__(self, folder, config=None):
        self.folder = folder
        if config is not None:
            folder.mkdir(parents=True, exist_ok=True)
            self.write(config)

    def __truediv__(self, relative):
        return self.folder / relative

    @property
    def config(self):
        return yaml.safe_load((self / "config.yaml").read_text())

    def write(self, config):
        (self / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))

    def change(self, **overrides):
        self.write(merge(self.config, overrides))

    def copy(self, folder):
        return Project(shutil.copytree(self.folder, folder))

    def seldflow(self, *arguments, **options):
        return seldflow(*arguments, cwd=self.folder, **options)

    def run(self, *arguments, **options):
        """Run the workflow, and return the names of what each stage made."""
        logs = "logs/*/*.log"
        for log in self.folder.glob(logs):
            log.unlink()
        self.output = self.seldflow("run", "--cores", 2, *(arguments or ["all"]), **options)
        made = defaultdict(list)
        for log in self.folder.glob(logs):
            for stage, name in re.findall(r"^made (\w+): (.*) -> ", log.read_text(), re.M):
                made[stage].append(name)
        return {stage: sorted(names) for stage, names in made.items()}

    def plan(self, target="all"):
        with chdir(self.folder):
            return Plan(read_config(Path("config.yaml")), target)

    def summary(self):
        import pandas

        return pandas.read_csv(self / "results/summary.csv", index_col="experiment")
