import getpass
import os
import shutil

import h5py
import pytest
import torch

from seldflow import SeldDataset, SeldflowError
from seldflow.cache import store


def test_a_cache_names_no_path_or_user_and_plain_h5py_reads_it(built):
    private = [str(built.folder.parent).encode(), b"data/demo", f"/{getpass.getuser()}".encode()]
    for path in filter(lambda path: path.is_file(), (built / "cache").rglob("*")):
        assert not any(text in path.read_bytes() for text in private), path
        if path.suffix == ".h5":
            with h5py.File(path) as file:
                assert file.attrs["seldflow_format"] == 1
                assert {"content", "device", "precision"} <= set(file.attrs)
                assert all(len(data.attrs["axes"].split(",")) == data.ndim for data in file.values())


def test_a_newer_format_is_refused(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.attrs["seldflow_format"] = store.FORMAT_VERSION + 1
    with pytest.raises(SeldflowError, match=r"a\.h5: has cache format 2.*Upgrade"):
        store.read(tmp_path / "a.h5")


def test_the_dataset_works_on_a_copied_cache_with_workers_and_keeps_no_file_open(built, tmp_path):
    cache = shutil.copytree(built / "cache", tmp_path / "elsewhere")
    descriptors = len(os.listdir("/dev/fd"))  # noqa: PTH208
    dataset = SeldDataset(cache, clip_s=2, video=True, tracks=3)
    alone = [torch.stack(column) for column in zip(*dataset, strict=True)]
    assert len(os.listdir("/dev/fd")) == descriptors  # noqa: PTH208
    batches = torch.utils.data.DataLoader(dataset, batch_size=16, num_workers=2)
    for mine, theirs in zip(alone, zip(*batches, strict=True), strict=True):
        assert torch.equal(mine, torch.cat(theirs))
    features, targets = alone
    assert (features.shape, targets.shape) == ((5 * 3 * 8, 100, 19, 64), (5 * 3 * 8, 20, 3, 5, 5))
    assert features[:, :, :7].mean((0, 1)).abs().max() < 1e-3
    assert (features[:, :, :7].std((0, 1)) - 1).abs().max() < 1e-3
    assert 0.9 < features[:, :, 7:].max() <= 1
    assert SeldDataset(cache, "test", experiment="crnn-mic")[0][0].shape == (500, 10, 64)
