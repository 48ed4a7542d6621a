"""Options of the whole process, for the commands and the workflow."""

import gc
import os


def collect_garbage_rarely() -> None:
    """A plan and a DAG are a million lasting objects, which the collector would search again and again."""
    gc.set_threshold(200_000)


def tune_pytorch() -> None:
    """PyTorch reads these when it is imported."""
    # By default idle OpenMP threads spin for so long that a busy machine slows training many times over.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    # Each large tensor is fresh memory. In small pages, touching it takes a third of a CRNN's step.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
