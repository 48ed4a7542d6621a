"""Directions read from FOA's intensity vectors, in the bands and frames that the network picks for a class.

A plain head must learn the geometry anew for each class. This one points the right way from the first step.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from seldflow.spatial.channels import N_CHANNELS, foa_to_xyz
from seldflow.spatial.timing import FEATURES_PER_LABEL

_BANDS = 32
_MEMORY_FRAMES = 2
_DB_TO_LOG_POWER = math.log(10) / 10
_FAINTEST = 1e-4  # a single band's intensity is about 0.03 for a plane wave


class Steering(nn.Module):
    def __init__(self, width: int, n_tracks: int, n_classes: int) -> None:
        super().__init__()
        self.n_classes = n_classes
        # The class is last, as in the other heads, so that a single-class model can take its rows.
        self.gates = nn.Linear(width, n_tracks * _BANDS * n_classes)

    def forward(self, hidden: Tensor, features: Tensor) -> Tensor:
        """Unit vectors (batch, frame, track, class, 3), from unnormalised `foa-iv` features."""
        frames = features.unflatten(1, (-1, FEATURES_PER_LABEL))
        # Within a frame, the loudest moments hold the most direct sound.
        shares = (frames[:, :, :, :1] * _DB_TO_LOG_POWER).softmax(2)
        intensity = (frames[:, :, :, N_CHANNELS : N_CHANNELS + 3] * shares).sum(2)
        bands = foa_to_xyz(intensity.unflatten(-1, (_BANDS, -1)).sum(-1).mT)
        gates = self.gates(hidden).unflatten(-1, (-1, _BANDS, self.n_classes)).sigmoid()
        heard = torch.einsum("btkfc,btfa->btkca", gates, bands)
        times = torch.arange(hidden.shape[1], device=hidden.device)
        nearness = (-(times[:, None] - times).abs() / _MEMORY_FRAMES).exp()
        nearness = functional.threshold(nearness, 1e-6, 0)  # subnormal numbers would slow a CPU
        smooth = (nearness @ heard.flatten(2)).view_as(heard)
        return functional.normalize(smooth, dim=-1, eps=_FAINTEST)
