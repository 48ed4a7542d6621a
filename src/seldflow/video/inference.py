"""What the built-in networks share to run fast."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from seldflow.errors import SeldflowError

MIN_SCORE = 0.05
"""Detectors report boxes from this score on. The `threshold` setting applies afterwards."""


def batches(count: int, device: torch.device, *, on_gpu: int, on_cpu: int = 1) -> Iterator[slice]:
    """A GPU wants large batches, while a CPU is fastest with what fits in its cache."""
    size = on_cpu if device.type == "cpu" else on_gpu
    return (slice(start, start + size) for start in range(0, count, size))


def fold_batch_norms(model: nn.Module) -> None:
    """Merge each batch norm into the convolution declared just before it, as in ResNet and HRNet."""
    for parent in list(model.eval().modules()):
        for (name, layer), (next_name, next_layer) in pairwise(list(parent.named_children())):
            if isinstance(layer, nn.Conv2d) and isinstance(next_layer, nn.BatchNorm2d):
                setattr(parent, name, fuse_conv_bn_eval(layer, next_layer))
                setattr(parent, next_name, nn.Identity())


def person_class(names: Mapping[int, str], source: object) -> int:
    """The index of people among a detector's classes. A detector with one class is taken to find them."""
    for index, name in names.items():
        if name.lower() in ("person", "people", "human", "pedestrian") or len(names) == 1:
            return int(index)
    raise SeldflowError(f'{source}: has no class named "person". Choose a detector of people.')
