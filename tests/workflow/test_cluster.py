"""What jobs ask of Slurm, by what `sinfo` prints. The integration tests run a real one."""

from collections import Counter

import pytest

from seldflow.config.project import Project
from seldflow.planning.requests import gpu_partition, longest_minutes, request_for
from seldflow.runtime import slurm

SINFO = "short*|(null)|4|30:00\nlong|(null)|64|infinite\na100|gpu:a100:4(S:0-1)|32|2-00:00:00\nold|gpu:2|16+|4:00:00\n"


@pytest.fixture(autouse=True)
def sinfo(tmp_path, monkeypatch):
    (tmp_path / "sinfo").write_text(f"#!/bin/sh\necho '{SINFO}'")
    (tmp_path / "sinfo").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    slurm.all_nodes.cache_clear()
    yield
    slurm.all_nodes.cache_clear()


def test_gpu_jobs_go_where_gpus_are():
    assert [gpu_partition(Project(), usual) for usual in (None, "long", "old")] == [
        "a100,old",
        "a100,old",
        "old",
    ]
    assert gpu_partition(Project(cluster={"gpu_partition": "mine"}), "old") == "mine"


def test_time_is_limited_by_the_user_and_by_the_partition():
    assert [longest_minutes(Project(), name) for name in (None, "long", "a100,old")] == [30, 1440, 240]
    assert longest_minutes(Project(cluster={"max_minutes": 9000}), "a100") == 2880


def test_only_networks_get_gpus_and_no_job_more_cores_than_a_node_has():
    def asked(stage, **settings):
        request = request_for(stage, [], Project(**settings), None, Counter())
        return request.cores, request.gpus

    assert [asked("train", gpus=2), asked("predict", gpus=2), asked("labels")] == [(4, 2), (4, 1), (1, 0)]
    assert asked("train", device="cpu") == (4, 0)
