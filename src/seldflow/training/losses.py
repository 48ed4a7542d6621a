"""The losses. Targets are (batch, frame, track, class, value), as `encode_targets` writes them."""

from functools import cache
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional

from seldflow.config.training import LossSettings
from seldflow.models.network import MAX_TRACKS, Output
from seldflow.spatial.output_parts import unpack

_PROBABILITY_MARGIN = 1e-6


def supervised_loss(output: Output, targets: Tensor, settings: LossSettings) -> Tensor:
    if output.logits is None:
        return adpit_loss(output, targets, settings.distance_weight)
    # Jiang's equations 1 to 3: the squared errors of the axes are summed, and then averaged.
    active, direction, distance = unpack(targets)
    sed = functional.binary_cross_entropy_with_logits(output.logits, active)
    error = (output.vectors - direction).square().sum(-1) * (active * direction.any(-1))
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
    sources = unpack(targets.transpose(2, 3).unsqueeze(3))  # each (batch, frame, class, 1, source)
    vectors = output.vectors.transpose(2, 3)
    errors = (vectors.unsqueeze(4) - sources.direction).square().sum(-1)
    if output.distance_m is not None:
        known = (sources.activity == 0) | (sources.distance_m > 0)
        off_m = output.distance_m.transpose(2, 3).unsqueeze(4) - sources.distance_m
        errors = errors + distance_weight * off_m.square() * known
    undirected = sources.activity * ~sources.direction.any(-1)
    # On a GPU, asking would cost more than adding zeros.
    may_lack_directions = targets.is_cuda or undirected.any()
    if targets.shape[2] > 1:
        ways = _arrangements(targets.device)[unpack(targets).activity.sum(2).long()]
        errors = errors.gather(-1, ways.mT).mean(-2)
        if may_lack_directions:
            members = (ways.unsqueeze(-2) == torch.arange(MAX_TRACKS, device=ways.device)[:, None]).to(
                vectors
            )
            sums = (members.flatten(3, 4) @ vectors).unflatten(3, (-1, MAX_TRACKS))
            errors = errors + (_free_direction(sums, members.sum(-1)) * undirected).mean(-1)
        errors = errors.min(-1).values
    elif may_lack_directions:
        errors = errors + _free_direction(vectors.unsqueeze(4), 1) * undirected
    return errors.mean() / (3 if output.distance_m is None else 4)


def _free_direction(sums: Tensor, n_tracks: Tensor | int) -> Tensor:
    """What a source without a direction adds to its tracks' squared errors against a target of zero.

    Its target is the unit vector u that suits those tracks best, which lies along their sum (..., 3). Then
    the sum of |v - u|^2 is that of |v|^2, plus n, less twice the length of the sum. So the tracks learn to
    be active and to agree, in any direction.
    """
    return n_tracks - 2 * sums.norm(dim=-1)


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
    if teacher.undirected:
        probability = probability * teacher.directed()
    doa = ((vectors - teacher_vectors) * probability[..., None]).square().sum(-1).mean()
    return settings.sed_weight * divergence + settings.doa_weight * doa
