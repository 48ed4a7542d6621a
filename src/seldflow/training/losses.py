"""The losses. Targets are (batch, frame, track, class, 5): activity, x, y, z and distance."""

from functools import cache
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional

from seldflow.config.training import LossSettings
from seldflow.models.network import MAX_TRACKS, Output

_PROBABILITY_MARGIN = 1e-6


def supervised_loss(output: Output, targets: Tensor, settings: LossSettings) -> Tensor:
    if output.logits is None:
        return adpit_loss(output, targets, settings.distance_weight)
    # Jiang's equations 1 to 3: the squared errors of the axes are summed, and then averaged.
    active, distance = targets[..., 0], targets[..., 4]
    sed = functional.binary_cross_entropy_with_logits(output.logits, active)
    error = (output.vectors - targets[..., 1:4]).square().sum(-1) * active
    if output.distance_m is not None:
        error = error + settings.distance_weight * (output.distance_m - distance).square() * (distance > 0)
    return settings.sed_weight * sed + settings.doa_weight * error.mean()


@cache
def _arrangements(device: torch.device) -> Tensor:
    """For 0 to 3 sources, six ways (4, 6, track) to give each track a source and use every source."""
    ways = [
        [way for way in product(range(count), repeat=MAX_TRACKS) if len(set(way)) == count]
        for count in (1, 1, 2, 3)
    ]
    return torch.tensor([way * (6 // len(way)) for way in ways], device=device)


def adpit_loss(output: Output, targets: Tensor, distance_weight: float = 1.0) -> Tensor:
    """The mean squared error under the best arrangement of each frame and class; plain for one track."""
    sources = targets.transpose(2, 3).unsqueeze(3)  # (batch, frame, class, 1, source, 5)
    errors = (output.vectors.transpose(2, 3).unsqueeze(4) - sources[..., 1:4]).square().sum(-1)
    if output.distance_m is not None:
        known = (sources[..., 0] == 0) | (sources[..., 4] > 0)
        off_m = output.distance_m.transpose(2, 3).unsqueeze(4) - sources[..., 4]
        errors = errors + distance_weight * off_m.square() * known
    if targets.shape[2] > 1:
        ways = _arrangements(targets.device)[targets[..., 0].sum(2).long()]
        errors = errors.gather(-1, ways.mT).mean(-2).min(-1).values
    return errors.mean() / (3 if output.distance_m is None else 4)


def _strongest(output: Output) -> tuple[Tensor, Tensor]:
    """The logit of activity and the direction of the most active track of each class."""
    if output.logits is not None:
        return output.logits[:, :, 0], output.vectors[:, :, 0]
    length, track = output.activity().max(2, keepdim=True)
    vectors = output.vectors.take_along_dim(track[..., None], 2)
    return length[:, :, 0].logit(_PROBABILITY_MARGIN), functional.normalize(vectors[:, :, 0], dim=-1)


def teacher_loss(student: Output, teacher: Output, settings: LossSettings) -> Tensor:
    """Jiang's equations 5 and 6, weighted as in equation 1."""
    (logits, vectors), (teacher_logits, teacher_vectors) = _strongest(student), _strongest(teacher)
    probability = teacher_logits.sigmoid()
    # A Bernoulli divergence is the cross-entropy less the teacher's own entropy.
    cross_entropy = functional.binary_cross_entropy_with_logits
    divergence = cross_entropy(logits, probability) - cross_entropy(teacher_logits, probability)
    doa = ((vectors - teacher_vectors) * probability[..., None]).square().sum(-1).mean()
    return settings.sed_weight * divergence + settings.doa_weight * doa
