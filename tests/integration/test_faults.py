"""Kills, a full disk and a read-only cache."""

import contextlib
import os
import random
import shutil
import subprocess
import sys
import time
from collections import Counter

import h5py
import psutil
import pytest
from projects import Project, tiny_demo_config

from seldflow.planning import stages
from seldflow.runtime import client

pytestmark = pytest.mark.integration
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="mounting needs root")
STAGES = set(stages.STAGES) - {"weights", "encode"}
RUN = [sys.executable, "-m", "seldflow", "run", "--cores", "2"]
ENVIRONMENT = Project.with_test_modules()


def fresh(folder):
    config = tiny_demo_config() | {"datasets": [{"path": "data/demo", "generator": "projects:TinyDemo"}]}
    config["training"] = config["training"] | {"steps": 60, "validations": 6}
    return Project(folder, config)


def content(project):
    """The checksums of every array, and the bytes of all predictions and scores."""
    found = {path: (project / path).read_bytes() for path in ["results/summary.csv"]}
    for path in project.folder.glob("results/experiments/*/*/*/*.csv"):
        found[path.relative_to(project.folder)] = path.read_bytes()
    for path in project.folder.glob("*/*/*/[!.]*.h5"):
        with h5py.File(path) as file:
            found[path.relative_to(project.folder)] = {
                name: data.attrs["xxh3"] for name, data in file.items()
            }
    return found


def workers(controller):
    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(controller.pid).children(recursive=True):
            if (arguments := child.cmdline())[1:4] == ["-I", "-S", client.__file__]:
                yield child, arguments[5], arguments[6]


def watch(project, on_worker):
    controller = subprocess.Popen(
        [*RUN, "--retries", "9", "all"],
        cwd=project.folder,
        env=ENVIRONMENT,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    first_seen = {}
    while controller.poll() is None:
        for process, stage, job in workers(controller):
            on_worker(
                controller,
                process,
                stage,
                job,
                time.monotonic() - first_seen.setdefault(process.pid, time.monotonic()),
            )
        time.sleep(0.005)
    return controller.returncode


def test_kills_at_random_moments_change_no_result(tmp_path):
    lifetimes_s = {}

    def note(controller, process, stage, job, age_s):
        lifetimes_s[stage] = max(age_s, lifetimes_s.get(stage, 0))

    assert watch(unbroken := fresh(tmp_path / "unbroken"), note) == 0
    rng, kills, of_everything, deadlines, finished = random.Random(0), Counter(), [], {}, {}

    def strike(controller, process, stage, job, age_s):
        if kills[stage] < 3 and age_s >= deadlines.setdefault(
            process.pid, rng.uniform(0.1, 0.9) * lifetimes_s[stage]
        ):
            # Now and then the controller dies too, as when a machine goes down.
            whole = kills.total() % 12 == 11
            with contextlib.suppress(psutil.NoSuchProcess):
                root = psutil.Process(controller.pid)
                for victim in [process, *([root, *root.children(recursive=True)] if whole else [])]:
                    with (
                        contextlib.suppress(psutil.NoSuchProcess)
                        if victim is not process
                        else contextlib.nullcontext()
                    ):
                        victim.kill()
                kills[stage] += 1
                of_everything.append(whole)
                deadlines[process.pid] = float("inf")
                for path in broken.folder.glob("cache/*/*/[!.]*.h5"):
                    finished.setdefault(path, path.stat().st_ino)

    for attempt in range(6):
        broken = fresh(tmp_path / f"broken{attempt}")
        while watch(broken, strike):
            assert of_everything.count(True) >= 1
            of_everything.remove(True)
            broken.seldflow("run", "--unlock", env=ENVIRONMENT)
        assert content(broken) == content(unbroken)
        assert "match their checksums" in broken.seldflow("cache", "verify")
        if set(kills) == STAGES and kills.total() >= 50:
            break
        # The stages that got away ran faster than they did at first.
        lifetimes_s.update({stage: seconds / 2 for stage, seconds in lifetimes_s.items()})
    assert set(kills) == STAGES
    assert kills.total() >= 50
    assert all(path.stat().st_ino == inode for path, inode in finished.items()), (
        "a finished file was made again"
    )


def in_mount_namespace(script, cwd):
    done = subprocess.run(
        ["unshare", "--mount", "bash", "-euc", script, "bash", *RUN],
        cwd=cwd,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert done.returncode == 0, done.stdout[-4000:]
    return done.stdout


@as_root
@pytest.mark.parametrize("size", ["300k", "9m"])
def test_a_full_disk_loses_nothing(built, tmp_path, size):
    project = Project(tmp_path, built.config)
    shutil.copytree(built / "data", project / "data")
    # The disk fills up after the check for space has passed.
    (project / "sitecustomize.py").write_text(
        "import shutil\nshutil.disk_usage = lambda _, real=shutil.disk_usage: real('/')"
    )
    output = in_mount_namespace(
        f"""mkdir cache; mount -t tmpfs -o size={size} tmpfs cache
        PYTHONPATH=.:${{PYTHONPATH:-}} "$@" features && exit 9
        mount -o remount,size=500m cache
        "$@" all
        cp -a cache copy; umount cache; rmdir cache; mv copy cache""",
        project.folder,
    )
    assert "No space left on device" in output
    assert "Traceback" not in output
    assert "match their checksums" in project.seldflow("cache", "verify")
    assert content(project) == content(built)


@as_root
def test_a_read_only_cache_is_enough(built, tmp_path):
    project = Project(tmp_path, built.config | {"cache": "mounted"})
    in_mount_namespace(
        f"""mkdir mounted; mount --bind -o ro '{built / "cache"}' mounted; "$@" all""", tmp_path
    )
    assert (project / "results/summary.csv").read_text() == (built / "results/summary.csv").read_text()
