"""Project folders for tests that really run the workflow."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, contextmanager
from pathlib import Path

import yaml
from factories import write_dataset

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


def small_project(folder, **settings):
    """One tiny network on six recordings: for tests of the workflow itself."""
    write_dataset(folder / "raw", formats=("foa",))
    config = {"datasets": [{"path": "raw"}], "classes": ["Speech", "Dog"], "model": TINY_MODEL}
    return Project(folder, merge(config | {"training": TINY_TRAINING}, settings))


def seldflow(*arguments, cwd=None, fails=False, program="seldflow", **options):
    """Run the command, and return all that it printed. A user's mistake may never show a traceback."""
    command = [sys.executable, "-m", program, *map(str, arguments)]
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
        return self.made(logs)

    def snakemake(self, *arguments, **options):
        """As `run`, for the project's own Snakefile, with none of our profiles."""
        logs = "**/logs/*/*.log"
        for log in self.folder.glob(logs):
            log.unlink()
        self.output = seldflow(*arguments, "--cores", 2, cwd=self.folder, program="snakemake", **options)
        return self.made(logs)

    def made(self, logs):
        made = defaultdict(list)
        for log in self.folder.glob(logs):
            for stage, name in re.findall(r"^made (\w+): (.*) -> ", log.read_text(), re.M):
                made[stage].append(name)
        return {stage: sorted(names) for stage, names in made.items()}

    def loaded(self):
        with chdir(self.folder):
            return read_config(Path("config.yaml"))

    def plan(self, target="all"):
        with chdir(self.folder):
            return Plan(self.loaded(), target)

    @staticmethod
    def with_test_modules():
        """An environment in which a config can name the plug-ins of these tests."""
        paths = [str(ROOT / "tests"), *filter(None, [os.environ.get("PYTHONPATH")])]
        return os.environ | {"PYTHONPATH": os.pathsep.join(paths)}

    def summary(self):
        import pandas

        return pandas.read_csv(self / "results/summary.csv", index_col="experiment")


def write_network(project, when_built=""):
    """The plug-in `mine:Net`, which runs the line `when_built` each time that it is built."""
    (project / "mine.py").write_text(
        "import os, time, torch\n"
        "class Net(torch.nn.Conv2d):\n"
        "    width = 8\n"
        "    def __init__(self, in_channels, n_bins):\n"
        "        super().__init__(in_channels, 8, (5, n_bins), stride=5)\n"
        f"        {when_built}\n"
        "    def forward(self, x):\n"
        "        return super().forward(x).squeeze(3).mT\n"
    )


@contextmanager
def paused_training(project):
    """Run one experiment, `mine`, whose training waits until the block is left. The run must then succeed."""
    write_network(project, "while not os.path.exists('go'): open('waiting', 'w').close(); time.sleep(0.05)")
    project.write(project.config | {"model": {"name": "mine:Net"}, "experiments": {"mine": {}}})
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(project.run)
        try:
            while not (project / "waiting").exists() and not run.done():
                time.sleep(0.05)
            assert not run.done(), run.result()
            yield
        finally:
            (project / "go").touch()
        run.result()
