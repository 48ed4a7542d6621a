import getpass
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import h5py
import pytest
import torch
from factories import write_dataset
from projects import Project, seldflow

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


def test_verify_names_a_file_with_one_flipped_bit(project):
    assert "audio_features/" in project.seldflow("cache", "list")
    assert "match their checksums" in project.seldflow("cache", "verify")
    path = next((project / "cache/audio_features").glob("*/*.h5"))
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert f"{path.name}: features is damaged" in seldflow("cache", "verify", project / "cache", fails=True)


def test_prune_shows_first_and_deletes_only_its_own_unused_files(project, tmp_path):
    project.change(video={"gaussians": {"width_deg": 3}})
    unused = set((project / "cache/gaussians").glob("*/*.h5"))
    folder = next(iter(unused)).parent
    (folder / "notes.txt").write_text("mine")
    (folder / f"{'a' * 16}.h5").write_text("named like a cache file")
    shutil.copytree(folder, tmp_path / "outside")
    folder.with_name("b" * 16).symlink_to(tmp_path / "outside")
    everything = {path for path in tmp_path.rglob("*.*") if ".seldflow" not in path.parts}
    shown = project.seldflow("cache", "prune")
    assert all(path.exists() for path in everything)
    assert {project / line for line in shown.splitlines()[:-1]} == unused
    project.seldflow("cache", "prune", "--delete")
    assert {path for path in everything if not path.exists()} == unused


def test_two_projects_fill_one_cache_at_once_and_neither_prunes_the_other(tmp_path):
    write_dataset(tmp_path / "raw")
    shared = {"datasets": [{"path": "../raw"}], "cache": "../cache"}
    both = {"experiments": {"foa": {}, "mic": {"features": {"kind": "mic-gcc"}}}}
    projects = [Project(tmp_path / "a", shared), Project(tmp_path / "b", shared | both)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda project: project.run("features"), projects))
    assert "All 17 files match" in projects[0].seldflow("cache", "verify")
    assert not projects[0].plan("features").missing
    assert "delete 0 files" in projects[0].seldflow("cache", "prune")
    assert "delete 6 files" in projects[0].seldflow("cache", "prune", "--others")
    assert [len(json.loads(path.read_text())) for path in (tmp_path / "cache/index").iterdir()] in (
        [1, 2],
        [2, 1],
    )
