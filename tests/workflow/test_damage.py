"""A damaged file is named when it is read, and never reaches a score."""

import h5py
import numpy as np
import pytest
from projects import seldflow

from seldflow import SeldDataset, SeldflowError
from seldflow.cache import store
from seldflow.files.seals import seal_path


def flip(path, at=None):
    content = bytearray(path.read_bytes())
    content[len(content) // 2 if at is None else at] ^= 1
    path.write_bytes(content)


def test_no_flipped_bit_in_a_cache_file_changes_what_is_read(tmp_path):
    with store.create(path := tmp_path / "whole.h5", "labels", kind="some kind") as file:
        store.add(file, "frame", np.arange(5), "row")
    content = path.read_bytes()
    with h5py.File(path) as file:
        places = [file["frame"].id.get_offset() + 8, content.index(b"some kind"), content.index(b"frame")]
    for number, place in enumerate(places):
        (path := tmp_path / f"{number}.h5").write_bytes(content)
        flip(path, place)
        with pytest.raises(SeldflowError, match=rf"{number}\.h5: .*cache repair"):
            store.read(path)


def test_verify_and_the_dataset_name_a_file_with_one_flipped_bit(small):
    assert "audio_features/" in small.seldflow("cache", "list")
    assert "match their checksums" in small.seldflow("cache", "verify")
    path = small / small.plan().systems["a", 0].recordings["test"].popitem()[1]["features"].output
    flip(path)
    assert f"{path.name}: features is damaged" in seldflow("cache", "verify", small / "cache", fails=True)
    with pytest.raises(SeldflowError, match=f"{path.name}: features is damaged"):
        SeldDataset(small / "cache", "test")


@pytest.mark.parametrize(("victim", "reader"), [("train", "predict"), ("decode", "score")])
def test_a_damaged_result_stops_its_reader_and_repair_remakes_what_follows(small, victim, reader):
    before, system = small.summary(), small.plan().systems["a", 0]
    output = small / {"train": system.checkpoints[0], "decode": system.predictions["test"]}[victim].output
    flip(damaged := output / "thresholds.json" if output.is_dir() else output)
    assert (
        "a, seed 0, test" not in small.run("--forcerun", reader, "--until", reader, "all", fails=True)[reader]
    )
    assert f"{damaged.name}: is damaged. Run `seldflow cache repair`" in small.output
    assert damaged.name in small.seldflow("cache", "verify", fails=True)
    small.seldflow("cache", "repair")
    assert "a, seed 0" in small.run()[victim][0]
    assert small.summary().equals(before)


def test_repair_spares_what_was_made_before_the_damage_but_not_what_read_it_unchecked(small):
    systems = small.plan().systems
    checked, unchecked = (small / systems[name, 0].checkpoints[0].output for name in "ab")
    seal_path(unchecked).unlink()  # as format 1 left it
    features = small / next(iter(systems["a", 0].recordings["validation"].values()))["features"].output
    flip(features)
    small.seldflow("cache", "repair")
    assert (features.exists(), checked.exists(), unchecked.exists()) == (False, True, False)
    assert not (small / systems["b", 0].scores["test"].output).exists()
    assert (small / systems["a", 0].scores["test"].output).exists()


@pytest.mark.parametrize(
    "pattern", [".seldflow/project.json", "cache/inventory/*", "cache/index/*", "runs/.claims/*"]
)
@pytest.mark.parametrize("damage", [flip, lambda path: path.write_bytes(b"")], ids=["flipped", "empty"])
def test_a_damaged_record_is_named_and_repaired(small, pattern, damage, monkeypatch):
    from seldflow.checks.damage import find_damage, repair

    damage(path := next(small.folder.glob(pattern)))
    monkeypatch.chdir(small.folder)
    config = small.loaded()
    [fault], _ = find_damage(config.project.cache, with_project=True)
    assert f"{path.name}: is damaged" in str(fault)
    assert repair(config) == [path.relative_to(small.folder)]
    assert {task.step.stage for task in small.plan().missing} <= {"index"}


def test_damaged_state_is_named_and_worked_out_again(small):
    (small / ".seldflow/hashes.json").write_bytes(b"")
    output = small.seldflow("status")
    assert "hashes.json: was damaged" in output
    assert "up to date" in output
