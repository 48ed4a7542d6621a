"""Each numbered folder holds a cache and checkpoints as a release wrote them, and what it read from them.

They stay as they are. A new format gets a new folder.
"""

from pathlib import Path

import numpy as np
import pytest

from seldflow import SeldDataset
from seldflow.cache.maintenance import cache_files, verify
from seldflow.models.checkpoint import load_checkpoint


@pytest.mark.parametrize(
    "folder", sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda folder: folder.name
)
def test_released_caches_and_checkpoints_still_mean_the_same(folder):
    expected = np.load(folder / "expected.npz")
    assert len([verify(path) for path in cache_files(folder / "stored")]) == 4
    features, targets = SeldDataset(folder / "stored", clip_s=0.2, video=True, normalize=False)[0]
    assert np.array_equal(features[:, :, ::16], expected["features"])
    assert targets.numpy() == pytest.approx(expected["targets"], abs=1e-6)
    for name in ("conformer", "crnn"):
        outputs = load_checkpoint(folder / f"{name}.pt").network(features[None]).packed().detach()
        assert outputs.numpy() == pytest.approx(expected[name], abs=1e-4, nan_ok=True)
