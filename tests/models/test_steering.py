import numpy as np
import pytest
import torch
from factories import foa_wave, noise, save, unit

from seldflow import extract_features
from seldflow.config.model import ModelSettings
from seldflow.models.network import SeldNetwork
from seldflow.models.steering import Steering

SMALL = {"channels": 4, "width": 16, "layers": 1, "steered": True}


def heard(tmp_path, audio):
    return torch.from_numpy(extract_features(save(tmp_path / "a.wav", audio)))[None]


def error_deg(vectors, angles):
    return np.rad2deg(np.arccos(np.minimum(vectors.detach().numpy() @ unit(*angles), 1))).max()


@pytest.mark.parametrize("angles", [(20, 25), (-135, -60), (180, 0)])
def test_untrained_gates_point_at_a_plane_wave(tmp_path, angles):
    vectors = Steering(8, 3, 2)(torch.randn(1, 10, 8), heard(tmp_path, foa_wave(noise(1), *angles)))
    assert vectors.shape == (1, 10, 3, 2, 3)
    assert error_deg(vectors, angles) < 0.5


def test_gates_tell_simultaneous_sources_apart_by_their_bands(tmp_path):
    spectrum, is_low = np.fft.rfft(noise(1)), np.arange(12_001) < 2000
    low, high = np.fft.irfft(spectrum * is_low), np.fft.irfft(spectrum * ~is_low)
    steering = Steering(8, 1, 2).requires_grad_(False)
    bias = steering.gates.bias.fill_(-30).view(32, 2)
    bias[:8, 0] = bias[-8:, 1] = 30
    vectors = steering(torch.zeros(1, 10, 8), heard(tmp_path, foa_wave(low, 90, 0) + foa_wave(high, -30, 40)))
    assert error_deg(vectors[..., 0, :], (90, 0)) < 1
    assert error_deg(vectors[..., 1, :], (-30, 40)) < 1


def test_an_accdoa_vector_turns_but_keeps_its_length(tmp_path):
    network = SeldNetwork(ModelSettings(output="multi-accdoa", **SMALL), "foa-iv", 2).eval()
    features = heard(tmp_path, foa_wave(noise(1), 70, -10))
    steered, network.steering = network(features), None
    assert torch.allclose(steered.activity(), network(features).activity(), atol=1e-6)
    assert error_deg(steered.vectors / steered.activity()[..., None], (70, -10)) < 0.5


@pytest.mark.parametrize("output", ["sed-doa", "accdoa"])
def test_digital_silence_gives_finite_gradients(tmp_path, output):
    network = SeldNetwork(ModelSettings(output=output, **SMALL), "foa-iv", 2)
    network(heard(tmp_path, np.zeros((24_000, 4)))).packed()[..., :4].sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())
