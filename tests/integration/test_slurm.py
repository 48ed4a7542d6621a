"""The packaged profile on a real Slurm."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas
import pytest
from projects import ROOT, Project, TinyDemo, tiny_demo_config

pytestmark = pytest.mark.integration


@pytest.mark.skipif(
    os.geteuid() != 0
    or not shutil.which("slurmdbd")
    or not importlib.util.find_spec("snakemake_executor_plugin_slurm"),
    reason="needs root, Slurm and the extra `slurm`",
)
def test_a_project_runs_on_slurm_with_gpu_jobs_in_their_partition(tmp_path):
    config = tiny_demo_config() | {"compare": None, "cluster": {"max_minutes": 30}}
    config["training"] = config["training"] | {"steps": 12, "validations": 4}
    config["experiments"] = {name: config["experiments"][name] for name in ("teacher", "student")}
    project = Project(tmp_path, config)
    TinyDemo().write(project / "data/demo")
    for folder in (project / "data/demo").glob("*_eval"):
        shutil.rmtree(folder)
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
            "--max-jobs-per-timespan",
            "100/1s",
            "all",
        ]
        done = subprocess.run(
            ["bash", ROOT / "tests/integration/slurm.sh", state, *run],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(tmp_path)},
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=600,
        )
        assert done.returncode == 0, done.stdout[-6000:]
        jobs = pandas.read_csv(Path(state) / "jobs.txt", sep="|")
    assert set((tmp_path / "scans").read_text().split()) == {"controller"}
    jobs["rule"] = jobs.SubmitLine.str.extract(r"--comment rule_(\w+?)(?:_wildcards| )")
    by_partition = jobs.groupby("Partition").rule.agg(set).to_dict()
    assert by_partition["accelerated"] == {"keypoints", "tags", "train", "predict"}
    assert by_partition["main"] >= {"audio_features", "labels", "scenes", "gaussians", "report"}
    assert (jobs.SubmitLine.str.contains("--gpus=1") == (jobs.Partition == "accelerated")).all()
    assert jobs.SubmitLine.str.contains("--nodes=1 ").all()
    assert jobs.groupby("Partition").TimelimitRaw.max().to_dict() == {"accelerated": 30, "main": 10}
    [killed] = jobs[jobs.State != "COMPLETED"].itertuples()
    retried = jobs[(jobs.rule == "train") & (jobs.ReqMem == f"{2 * int(killed.ReqMem[:-1])}M")]
    assert (killed.TimelimitRaw, list(retried.TimelimitRaw)) == (20, [30])
    assert any("Resuming at step" in log.read_text() for log in (tmp_path / "logs/train").iterdir())
    assert project.summary().SELD.notna().sum() == 2
    assert project.run() == {}
