"""Each numbered folder holds files as a release wrote them in that format, and what it read from them.

They stay as they are. A new format gets a new folder.
"""

from pathlib import Path

import numpy as np
import pytest
import torch

from seldflow import SeldDataset
from seldflow.cache.maintenance import cache_files, verify
from seldflow.models.checkpoint import load_checkpoint

FORMATS = Path(__file__).parent


def test_caches_and_checkpoints_of_format_1_still_mean_the_same():
    folder = FORMATS / "1"
    expected = np.load(folder / "expected.npz")
    assert len([verify(path) for path in cache_files(folder / "stored")]) == 4
    features, targets = SeldDataset(folder / "stored", clip_s=0.2, video=True, normalize=False)[0]
    assert np.array_equal(features[:, :, ::16], expected["features"])
    assert targets.numpy() == pytest.approx(expected["targets"], abs=1e-6)
    for name in ("conformer", "crnn"):
        outputs = load_checkpoint(folder / f"{name}.pt").network(features[None]).packed().detach()
        assert outputs.numpy() == pytest.approx(expected[name], abs=1e-4, nan_ok=True)


def test_a_checkpoint_of_format_2_keeps_its_array_and_its_class_without_directions():
    network = load_checkpoint(FORMATS / "2/triangle.pt").network
    triangle = [[0.05, 0, 0], [-0.03, 0.04, 0], [-0.03, -0.04, 0]]
    assert network.kind.details == {"array": {"microphones_m": triangle}}
    outputs = network(torch.linspace(-1, 1, 10 * 6 * 64).reshape(1, 10, 6, 64)).packed().detach()
    assert outputs.numpy() == pytest.approx(np.load(FORMATS / "2/expected.npy"), abs=1e-4, nan_ok=True)
