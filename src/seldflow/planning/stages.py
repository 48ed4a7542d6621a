"""Every stage, declared once. Its rule has its name, and its work is `seldflow.jobs.<name>.run`."""

from typing import Literal, NamedTuple


class Stage(NamedTuple):
    revision: int = 1
    """Raise it when the stage's results change, so that users' files are made again."""
    jobs: Literal["batched", "per file", "published"] = "batched"
    """Batched tasks share a job. Otherwise each is a job whose output is its file: in `runs/` under its
    key, or published under a readable name in `results/`."""
    mem_mb: int = 1000
    """The measured peak of one process, with a margin."""
    minutes: int = 20
    """The time limit on a cluster, before the share that grows with the work."""
    network: bool = False
    """Whether it runs a neural network, and so gets a GPU and several threads."""
    local: bool = False
    """Whether it runs where Snakemake does: it needs the internet, or less time than a cluster's queue."""


STAGES = {
    "prepare": Stage(local=True),
    "weights": Stage(mem_mb=500, local=True),
    "clips": Stage(mem_mb=2000),
    "tags": Stage(mem_mb=4000, network=True),
    "selection": Stage(mem_mb=2000),
    "rooms": Stage(mem_mb=4000),
    "scenes": Stage(mem_mb=2000),
    "encode": Stage(),
    "audio_features": Stage(mem_mb=2000),
    "labels": Stage(mem_mb=500),
    "keypoints": Stage(mem_mb=6000, minutes=120, network=True),
    "gaussians": Stage(),
    "index": Stage(mem_mb=500, local=True),
    "train": Stage(jobs="per file", mem_mb=12000, network=True),
    "predict": Stage(jobs="per file", mem_mb=3000, network=True),
    "merge": Stage(jobs="per file", local=True),
    "decode": Stage(revision=2, jobs="per file", local=True),
    "score": Stage(revision=2, jobs="per file", local=True),
    "report": Stage(revision=2, jobs="per file", mem_mb=2000),
    "publish": Stage(jobs="published", mem_mb=200, local=True),
    "summary": Stage(jobs="published", mem_mb=500, local=True),
    "results": Stage(jobs="published", mem_mb=200, local=True),
}
