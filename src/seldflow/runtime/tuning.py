"""Options that PyTorch reads from the environment when it is imported."""

import os


def tune_pytorch() -> None:
    # By default idle OpenMP threads spin for so long that a busy machine slows training many times over.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    # Each large tensor is fresh memory. In small pages, touching it takes a third of a CRNN's step.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
