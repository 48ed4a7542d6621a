import os
import subprocess
import sys

import numpy as np
import pytest

from seldflow.errors import SeldflowError
from seldflow.events.tagging import load_tagger, tag_clips

pytestmark = pytest.mark.integration

LENGTHS = [9_920, 16_001, 17_500, 19_999, 32_000, 36_321, 39_000, 96_000]

# The package's own wrapper. Its class list is in place and the checkpoint is large, so it fetches nothing.
UPSTREAM = """
import os, sys
os.system = lambda command: sys.exit(f"would run {command}")
import numpy as np, panns_inference
tagger = panns_inference.AudioTagging(checkpoint_path="cnn14.pth", device="cpu")
np.save("scores.npy", [tagger.inference(clip[None])[0][0] for clip in np.load("clips.npz").values()])
"""


@pytest.fixture(scope="module")
def clips():
    from seldflow.demo.sounds import make_sound

    rng = np.random.default_rng(0)
    return [make_sound(index % 5, 4, rng)[:length] for index, length in enumerate(LENGTHS)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, reference_data, clips):
    """A checkpoint with random weights, and statistics under which scores depend on the input."""
    import torch

    from seldflow.events.cnn14 import build_network

    folder = tmp_path_factory.mktemp("cnn14")
    torch.manual_seed(0)
    network = build_network(527)
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.train().momentum = 1.0
            torch.nn.init.normal_(module.bias, std=0.3)
    with torch.no_grad():
        network(torch.from_numpy(np.stack([clip[:16_000] for clip in clips[1:]])))
    torch.save({"iteration": 0, "model": network.state_dict()}, folder / "cnn14.pth")
    (folder / "panns_data").mkdir()
    (folder / "panns_data/class_labels_indices.csv").symlink_to(
        reference_data / "audioset/class_labels_indices.csv"
    )
    np.savez(folder / "clips.npz", *clips)
    subprocess.run(
        [sys.executable, "-c", UPSTREAM], cwd=folder, env={**os.environ, "HOME": str(folder)}, check=True
    )
    yield folder
    (folder / "cnn14.pth").unlink()


def load(folder, weights="cnn14.pth", precision="float32"):
    return load_tagger("cnn14", folder / weights, folder / "panns_data/class_labels_indices.csv", precision)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_batched_scores_equal_panns_inferences_own_for_single_clips(folder, clips, device, monkeypatch):
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    monkeypatch.setenv("SELDFLOW_DEVICE", device)
    expected = np.load(folder / "scores.npy")
    *scores, brief = tag_clips(load(folder), [*clips, clips[0][:1600]])
    print(f"largest difference {np.abs(scores - expected).max():.1e}")
    assert np.abs(expected[1] - expected[2]).max() > 0.05
    np.testing.assert_allclose(scores, expected, atol=1e-4)
    assert brief.shape == (527,)
    reduced = tag_clips(load(folder, precision="bfloat16"), clips[1:4])
    np.testing.assert_allclose(reduced, expected[1:4], atol=0.1)


def test_a_wrong_checkpoint_is_refused_and_left_alone(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "system", pytest.fail)
    monkeypatch.setenv("HOME", str(tmp_path))
    (folder / "small.pth").write_bytes(b"mine")
    with pytest.raises(SeldflowError, match=r"small\.pth: is not a Cnn14 checkpoint"):
        load(folder, "small.pth")
    assert (folder / "small.pth").read_bytes() == b"mine"
    assert "panns_inference" not in sys.modules
    assert not (tmp_path / "panns_data").exists()
