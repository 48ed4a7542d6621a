import math
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from seldflow.config.training import LossSettings
from seldflow.models.network import Output
from seldflow.training.losses import adpit_loss, supervised_loss, teacher_loss


def two_heads(probabilities, vectors):
    """One frame; a class for each probability."""
    return Output(
        torch.tensor(vectors)[None, None, None], torch.tensor(probabilities).logit()[None, None, None], None
    )


STUDENT = two_heads([0.8, 0.3], [[0.5, 0.1, 0.0], [0.9, 0.9, 0.9]])
TARGETS = torch.tensor([[1.0, 1, 0, 0, 2], [0, 0, 0, 0, 0]])[None, None, None]


@pytest.mark.parametrize("doa_weight", [1, 1 / 3])
def test_equations_1_to_3(doa_weight):
    sed = -(math.log(0.8) + math.log(0.7)) / 2
    doa = (0.5**2 + 0.1**2) / 2
    assert supervised_loss(STUDENT, TARGETS, LossSettings(doa_weight=doa_weight)) == pytest.approx(
        0.1 * sed + doa_weight * doa
    )


def divergence(teacher, student):
    return teacher * math.log(teacher / student) + (1 - teacher) * math.log((1 - teacher) / (1 - student))


def test_equations_5_and_6():
    teacher = two_heads([0.6, 0.1], [[1.0, 0.1, 0.0], [0.9, 0.9, -0.1]])
    sed = (divergence(0.6, 0.8) + divergence(0.1, 0.3)) / 2
    doa = ((0.5 * 0.6) ** 2 + (1.0 * 0.1) ** 2) / 2
    assert teacher_loss(STUDENT, teacher, LossSettings()) == pytest.approx(0.1 * sed + doa, rel=1e-5)


def test_an_accdoa_teachers_activity_is_its_clipped_longest_track():
    tracks = torch.tensor([[[0.1, 0, 0], [0.0, 0.2, 0]], [[0.9, 0.9, 0], [0.0, 0, 0.1]]])[None, None]
    sed = (math.log(1 / 0.8) + divergence(0.2, 0.3)) / 2
    doa = ((0.5 - 0.5**0.5) ** 2 + (0.1 - 0.5**0.5) ** 2 + 0.2**2 * (0.81 + 0.01 + 0.81)) / 2
    assert teacher_loss(STUDENT, Output(tracks, None, None), LossSettings()) == pytest.approx(
        0.1 * sed + doa, rel=1e-4
    )


def test_distance_counts_only_where_it_is_known():
    output = STUDENT._replace(distance_m=torch.tensor([1.5, 9.0])[None, None, None])
    plain = supervised_loss(STUDENT, TARGETS, LossSettings())
    assert supervised_loss(output, TARGETS, LossSettings()) == pytest.approx(plain + 0.5**2 / 2)
    assert supervised_loss(output, TARGETS * torch.tensor([1, 1, 1, 1, 0]), LossSettings()) == pytest.approx(
        plain
    )


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from([1, 3]), st.booleans())
def test_adpit_is_the_minimum_over_all_assignments(seed, tracks, distance):
    rng = np.random.default_rng(seed)
    outputs, counts = rng.uniform(-1, 1, (2, 3, tracks, 4, 4)), rng.integers(0, tracks + 1, (2, 3, 4))
    targets = rng.uniform([1, -1, -1, -1, 0.5], [1, 1, 1, 1, 3], (2, 3, tracks, 4, 5))
    targets *= (np.arange(tracks)[:, None] < counts[:, :, None])[..., None]
    axes, best = 3 + distance, []
    for clip, frame, kind in np.ndindex(counts.shape):
        sources = range(max(1, counts[clip, frame, kind]))
        ways = [list(way) for way in product(sources, repeat=tracks) if set(way) == set(sources)]
        mine, theirs = outputs[clip, frame, :, kind, :axes], targets[clip, frame, :, kind, 1 : 1 + axes]
        best.append(min(np.mean((mine - theirs[way]) ** 2) for way in ways))
    values = torch.from_numpy(outputs)
    output = Output(values[..., :3], None, values[..., 3] if distance else None)
    assert adpit_loss(output, torch.from_numpy(targets)) == pytest.approx(np.mean(best))
