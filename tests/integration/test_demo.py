"""The demo at its real size."""

import importlib.util
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas
import pytest
from projects import ROOT, Project, seldflow

pytestmark = pytest.mark.integration


def assert_it_learned(project):
    summary = project.summary()
    assert {"teacher", "student", "student-fusion", "ensemble"} <= set(summary.index)
    assert summary.SELD[summary.validation_SELD.idxmin()] <= 0.35
    assert summary.LE["student-fusion"] < summary.LE["student"]
    assert summary.notes.str.contains("demo models").all()
    assert project.run() == {}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    seldflow("init", folder := tmp_path_factory.mktemp("demo"))
    (project := Project(folder)).run()
    return project


def test_the_demo_learns_and_a_second_run_does_nothing(demo):
    assert_it_learned(demo)


def test_with_shuffled_labels_it_learns_nothing(demo, tmp_path):
    project = demo.copy(tmp_path / "shuffled")
    paths = sorted((project / "data/demo/metadata_dev/dev-train-demo").iterdir())
    random.Random(0).shuffle(paths)
    texts = [path.read_text() for path in paths]
    for path, text in zip(paths, texts[1:] + texts[:1], strict=True):
        path.write_text(text)
    only_teacher = {
        "datasets": [{"path": "data/demo"}],
        "experiments": {"teacher": {"data": {"scenes": False}}},
    }
    project.write(project.config | only_teacher | {"compare": None})
    project.run()
    assert project.summary().SELD["teacher"] > 0.7


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_renders_alone_in_a_browser(demo, tmp_path):
    probe = """<script>addEventListener("load", () => { document.title = [
        [...document.images].filter(image => image.naturalWidth > 300).length, document.images.length,
        document.querySelectorAll("#summary tbody tr").length, document.querySelectorAll("#comparison tbody tr").length,
        document.querySelectorAll(".yield tbody tr").length, performance.getEntriesByType("resource").length,
        document.documentElement.scrollWidth <= innerWidth].join(" ") })</script>"""
    (tmp_path / "report.html").write_text((demo / "results/report.html").read_text() + probe)
    quiet = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    quiet += ["--disable-component-update", "--disable-sync", *["--no-sandbox"] * (os.geteuid() == 0)]
    command = ["chromium", "--headless", *quiet, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    page = subprocess.run(
        [*command, (tmp_path / "report.html").as_uri()], capture_output=True, text=True, timeout=120
    )
    # Seven pictures, all drawn; five experiments, metrics and classes; nothing fetched; nothing too wide.
    assert "<title>7 7 5 5 5 0 true</title>" in page.stdout
    assert f"{demo.summary().SELD['teacher']:.3f}" in page.stdout


@pytest.mark.skipif(
    os.geteuid() != 0
    or not shutil.which("slurmdbd")
    or not importlib.util.find_spec("snakemake_executor_plugin_slurm"),
    reason="needs root, Slurm and the extra `slurm`",
)
def test_the_demo_runs_on_slurm_and_workers_never_look_at_the_dataset(tmp_path):
    seldflow("init", tmp_path)
    # Every process notes it if it goes looking for recordings. One training is put back in the queue, as
    # on pre-emption, and one is killed, as for lack of memory.
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys, subprocess, time\n"
        "def watch(event, arguments):\n"
        "    if event == 'os.scandir' and str(arguments[0]).endswith('data/demo'):\n"
        "        open('scans', 'a').write(os.environ.get('SLURM_JOB_ID', 'controller') + '\\n')\n"
        "    if event == 'os.rename' and str(arguments[1]).endswith('resume.pt') and os.path.exists(arguments[1]):\n"
        "        if not os.path.exists('pre-empted'):\n"
        "            open('pre-empted', 'w').close()\n"
        "            subprocess.run(['scontrol', 'requeue', os.environ['SLURM_JOB_ID']])\n"
        "            time.sleep(60)\n"
        "        if not os.path.exists('killed'):\n"
        "            open('killed', 'w').close()\n"
        "            os.kill(os.getpid(), 9)\n"
        "sys.addaudithook(watch)\n"
    )
    # Unix sockets need a short path.
    with tempfile.TemporaryDirectory() as state:
        run = [
            sys.executable,
            "-m",
            "seldflow",
            "run",
            "--profile",
            "slurm",
            "--seconds-between-status-checks",
            "1",
            "all",
        ]
        done = subprocess.run(
            ["bash", ROOT / "tests/integration/slurm.sh", state, *run],
            cwd=tmp_path,
            env=os.environ
            | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])},
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=600,
        )
        assert done.returncode == 0, done.stdout[-6000:]
        jobs = pandas.read_csv(Path(state) / "jobs.txt", sep="|")
    assert set((tmp_path / "scans").read_text().split()) == {"controller"}
    assert (jobs.State == "COMPLETED").sum() >= 15
    [killed] = jobs[jobs.State != "COMPLETED"].itertuples()
    assert f"{2 * int(killed.ReqMem[:-1])}M" in set(jobs.ReqMem)
    assert sum("Resuming at step" in log.read_text() for log in (tmp_path / "logs/train").iterdir()) == 2
    assert_it_learned(Project(tmp_path))
