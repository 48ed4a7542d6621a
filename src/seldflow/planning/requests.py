"""What a job asks of the machine or the cluster."""

import os
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from seldflow.config.project import Project
from seldflow.planning.graph import Task
from seldflow.planning.stages import STAGES
from seldflow.runtime import slurm
from seldflow.runtime.gpus import local_gpus

_WORTH_A_PROCESS_S = 0.6
_MOST_THREADS = 16
_CLUSTER_CORES = 8  # enough to feed a GPU
_CLUSTER_BATCH_MB = 16_000


def physical_memory_mb() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") >> 20


class Machine(NamedTuple):
    """The totals of a run without a cluster."""

    cores: int
    mem_mb: int
    gpu_slots: int


class Request(NamedTuple):
    """For a first attempt."""

    cores: int = 1
    mem_mb: int = 100
    minutes: int = 1
    gpus: int = 0
    openmmlab: bool = False


def gpus_per_job(stage: str, project: Project, machine: Machine | None) -> int:
    if not STAGES[stage].network or project.device == "cpu":
        return 0
    if machine:
        present = bool(local_gpus())
    else:
        asked = project.device != "auto" or project.cluster.gpu_partition
        present = bool(asked) or any(nodes.has_gpus for nodes in slurm.all_nodes())
    return present * (project.gpus if stage == "train" else 1)


def request_for(
    stage: str, tasks: Sequence[Task], project: Project, machine: Machine | None, in_graph: Counter[str]
) -> Request:
    """`in_graph` counts the tasks of each stage, done or not. On a cluster, `machine` is None."""
    declared, cost_s = STAGES[stage], sum(task.cost_s for task in tasks)
    gpus, minutes = gpus_per_job(stage, project, machine), declared.minutes + round(cost_s / 10)
    # A job that asks for more cores than a node has would wait for ever.
    cores = machine.cores if machine else min([_CLUSTER_CORES, *(nodes.cores for nodes in slurm.all_nodes())])
    if declared.network:
        threads = _network_threads(machine, gpus, in_graph[stage]) if machine else cores
        return Request(threads, declared.mem_mb, minutes, gpus)
    fitting = (machine.mem_mb if machine else _CLUSTER_BATCH_MB) // declared.mem_mb
    processes = max(1, min(cores, fitting, len(tasks), round(cost_s / _WORTH_A_PROCESS_S)))
    return Request(processes, declared.mem_mb * processes, minutes)


def _network_threads(machine: Machine, gpus: int, alike: int) -> int:
    """The order of a sum depends on the threads. So that a resumed run gives the same bits as an unbroken
    one, they follow from the whole graph, and not from what is left of it."""
    if gpus:
        share = machine.cores // (machine.gpu_slots + 1)  # the rest is for stages that need no GPU
    else:
        share = max(machine.cores // alike, min(machine.cores // 2, 8))
    return max(1, min(_MOST_THREADS, share))


def gpu_partition(project: Project, usual: str | None) -> str | None:
    """`usual` is where all other jobs go. If it has no GPUs, any partition that has some will do."""
    if project.cluster.gpu_partition:
        return project.cluster.gpu_partition
    if any(nodes.has_gpus for nodes in slurm.nodes_in(usual)):
        return usual
    return ",".join(dict.fromkeys(nodes.partition for nodes in slurm.all_nodes() if nodes.has_gpus)) or usual


def longest_minutes(project: Project, partition: str | None) -> int:
    limits = (nodes.longest_minutes for nodes in slurm.nodes_in(partition))
    return min([project.cluster.max_minutes, *filter(None, limits)])
