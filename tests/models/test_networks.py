import pickle

import joblib
import numpy as np
import pytest
import torch
from sklearn.preprocessing import StandardScaler
from torch.nn import functional

from seldflow import SeldflowError
from seldflow.config.classes import STARSS_CLASSES
from seldflow.config.model import BUILT_IN, ModelSettings
from seldflow.models.attention import RelativeAttention
from seldflow.models.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from seldflow.models.network import SeldNetwork
from seldflow.models.official import load_any_checkpoint
from seldflow.models.transfer import inherit

SMALL = {"channels": 4, "width": 16, "layers": 1}
FOA = "weights/3_1_dev_split0_multiaccdoa_foa_model.h5"


@pytest.mark.parametrize(("video", "count"), [(False, 11_685_164), (True, 11_687_756)])
def test_the_resnet_conformer_has_the_published_size(video, count):
    assert sum(p.numel() for p in SeldNetwork(ModelSettings(video=video), "foa-iv", 13).parameters()) == count


@pytest.mark.parametrize("time", [1, 7, 530])
def test_relative_attention_and_its_gradients_equal_the_definition(time):
    attention, x = (
        RelativeAttention(8, 2).double(),
        torch.randn(2, time, 8, dtype=torch.double, requires_grad=True),
    )
    query, key, value = (part.unflatten(2, (2, 4)) for part in attention.project(x).chunk(3, dim=2))
    offsets = (torch.arange(time)[:, None] - torch.arange(time)).clamp(-512, 512) + 512
    scores = torch.einsum("bihd,bjhd->bhij", query, key) + torch.einsum(
        "bihd,ijd->bhij", query, attention.positions(offsets)
    )
    expected = attention.combine(torch.einsum("bhij,bjhd->bihd", (scores / 2).softmax(-1), value).flatten(2))
    ours = attention(x)
    assert torch.allclose(ours, expected)
    inputs = [x, *attention.parameters()]
    for mine, theirs in zip(
        *(torch.autograd.grad(y.square().sum(), inputs) for y in (ours, expected)), strict=True
    ):
        assert torch.allclose(mine, theirs)


@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.parametrize(
    ("output", "tracks", "kind", "shape"),
    [
        ("sed-doa", 1, "foa-iv", (7, 64)),
        ("accdoa", 1, "salsa-lite", (7, 382)),
        ("multi-accdoa", 3, "mic-gcc", (10, 64)),
    ],
)
def test_any_backbone_takes_any_output_form_and_survives_saving(tmp_path, name, output, tracks, kind, shape):
    network = SeldNetwork(ModelSettings(name=name, output=output, distance=True, **SMALL), kind, 2).eval()
    network.set_statistics(torch.randn(shape), torch.rand(shape) + 1)
    save_checkpoint(tmp_path / "a.pt", Checkpoint(network, kind, ["a", "b"], 1.0))
    features = torch.randn(2, 20, *shape)
    assert network(features).packed().shape == (2, 4, tracks, 2, 5)
    assert torch.equal(
        load_checkpoint(tmp_path / "a.pt").network(features).packed(), network(features).packed()
    )


@pytest.mark.parametrize("steered", [False, True])
@pytest.mark.parametrize("name", ["resnet-conformer", "wang-1"])
def test_a_single_class_model_starts_as_its_class_of_the_generic_one(name, steered):
    settings = ModelSettings(name=name, distance=True, steered=steered, **SMALL)
    generic, single = SeldNetwork(settings, "foa-iv", 5).eval(), SeldNetwork(settings, "foa-iv", 1).eval()
    assert inherit(single, generic, only_class=3)
    features = torch.randn(1, 20, 7, 64)
    assert torch.allclose(single(features).packed(), generic(features).packed()[:, :, :, 3:4], atol=1e-6)


def test_across_architectures_only_the_statistics_pass():
    teacher = SeldNetwork(ModelSettings(name="crnn-2023", **SMALL), "foa-iv", 2)
    teacher.set_statistics(torch.full((7, 64), 3.0), torch.full((7, 64), 2.0))
    student = SeldNetwork(ModelSettings(video=True, **SMALL), "foa-iv", 2)
    assert not inherit(student, teacher)
    assert (student.mean[:, 0].tolist(), student.deviation[:, 0].tolist()) == (
        [3] * 7 + [0] * 12,
        [2] * 7 + [1] * 12,
    )


def test_the_official_checkpoint_with_its_scaler_gives_the_official_output(reference_data, tmp_path):
    features = np.load(reference_data / "expected/tau_fill_front_5.foa-iv.npy")
    joblib.dump(StandardScaler().partial_fit(features.reshape(250, -1).astype(float)), tmp_path / "foa_wts")
    checkpoint, lacks_statistics = load_any_checkpoint(
        reference_data / FOA, STARSS_CLASSES, tmp_path / "foa_wts"
    )
    ours = checkpoint.network(torch.from_numpy(features)[None]).packed()[0, ..., 1:].mT.detach().numpy()
    expected = np.load(reference_data / "expected/tau_fill_front_5.baseline2024_output.npy")
    assert not lacks_statistics
    assert np.abs(ours.reshape(50, 156) - expected).max() < 1e-4


def by_definition(weights, features):
    """The baselines' network before its output activation, from a file's own tensors."""

    def part(prefix):
        return {
            name.removeprefix(prefix): value for name, value in weights.items() if name.startswith(prefix)
        }

    x = features.transpose(1, 2)
    for block, pool in ((0, (5, 4)), (3, (1, 4)), (6, (1, 2))):
        x = functional.conv2d(x, **part(f"conv_block_list.{block}.conv."), padding=1)
        norm = part(f"conv_block_list.{block}.bn.")
        del norm["num_batches_tracked"]
        x = functional.max_pool2d(functional.batch_norm(x, **norm).relu(), pool)
    gru = torch.nn.GRU(128, 128, 2, batch_first=True, bidirectional=True)
    gru.load_state_dict(part("gru."))
    x = gru(x.transpose(1, 2).flatten(2))[0].tanh()
    x = x[..., :128] * x[..., 128:]
    for layer in range(2 if part("mhsa_block_list.") else 0):
        attention = torch.nn.MultiheadAttention(128, 8, batch_first=True)
        attention.load_state_dict(part(f"mhsa_block_list.{layer}."))
        x = functional.layer_norm(x + attention(x, x, x)[0], [128], **part(f"layer_norm_list.{layer}."))
    return functional.linear(functional.linear(x, **part("fnn_list.0.")), **part("fnn_list.1."))


@pytest.mark.parametrize(
    ("file", "kind", "name", "form"),
    [
        ("6_1_dev_split0_multiaccdoa_mic_gcc_model.h5", "mic-gcc", "crnn-2023", "multi-accdoa"),
        ("unofficial_2022_accdoa_mic_gcc.h5", "mic-gcc", "crnn-2022", "accdoa"),
        ("unofficial_2023_accdoa_foa.h5", "foa-iv", "crnn-2023", "accdoa"),
    ],
)
def test_the_official_mic_checkpoint_loads(reference_data, file, kind, name, form):
    """And so do other people's, of the 2022 and 2023 networks."""
    path = reference_data / "weights" / file
    checkpoint, lacks_statistics = load_any_checkpoint(path, STARSS_CLASSES, None)
    settings = checkpoint.network.settings
    assert (checkpoint.kind, settings.name, settings.form, lacks_statistics) == (kind, name, form, True)
    features = torch.from_numpy(np.load(reference_data / f"expected/{kind[:3]}.{kind}.npy")).float()[None]
    features = (features - features.mean(1)) / (features.std(1) + 1e-6)
    expected = by_definition(torch.load(path, map_location="cpu"), features)
    ours = checkpoint.network(features).packed()
    if form == "accdoa":  # before 2024: no distance, and a tanh
        torch.testing.assert_close(ours[..., 1:4].mT.flatten(2), expected.tanh(), atol=1e-4, rtol=0)
    else:
        torch.testing.assert_close(ours[..., 1:].mT.flatten(2), expected, atol=1e-4, rtol=0)


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
def test_a_real_scaler_standardises_as_scikit_learn_does(reference_data):
    scaler = reference_data / "weights/foa_wts"
    network = load_any_checkpoint(reference_data / FOA, STARSS_CLASSES, scaler)[0].network
    features = np.load(reference_data / "expected/tau_fill_front_5.foa-iv.npy")
    ours = (torch.from_numpy(features) - network.mean) / network.deviation
    assert ours.flatten(1).numpy() == pytest.approx(
        joblib.load(scaler).transform(features.reshape(250, -1)), abs=1e-4
    )


class Intruder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_neither_a_checkpoint_nor_a_scaler_runs_code(reference_data, tmp_path):
    torch.save({"seldflow_format": Intruder(tmp_path / "ran")}, tmp_path / "a.pt")
    with pytest.raises(SeldflowError, match=r"a\.pt"):
        load_checkpoint(tmp_path / "a.pt")
    intruder = Intruder(tmp_path / "ran")
    (tmp_path / "plain").write_bytes(pickle.dumps(intruder))
    joblib.dump(np.array([intruder]), tmp_path / "inside")
    for scaler in ("plain", "inside"):
        with pytest.raises(SeldflowError, match=f"{scaler}: is not the baseline's scaler"):
            load_any_checkpoint(reference_data / FOA, STARSS_CLASSES, tmp_path / scaler)
    assert not (tmp_path / "ran").exists()


def test_a_newer_checkpoint_is_refused(tmp_path):
    torch.save({"seldflow_format": 99}, tmp_path / "a.pt")
    with pytest.raises(SeldflowError, match=r"format 99.*Upgrade"):
        load_checkpoint(tmp_path / "a.pt")
