"""Miniatures of the public datasets. Names, columns, splits and classes follow their publishers' baselines."""

import pytest
import yaml
from factories import foa_wave, noise, save
from projects import Project

from seldflow.checks.project import check_everything
from seldflow.config.classes import STARSS_CLASSES
from seldflow.config.loading import Config
from seldflow.planning.presets import starting_config
from seldflow.recordings.label_files import read_labels

EVENTS = "sound_event_recording,start_time,end_time,ele,azi,dist\nkeysDrop,0.0,0.95,10,-40,2\n"


def frames(class_index, ending=""):
    return "".join(f"{frame},{class_index},0,-40,10{ending}\n" for frame in range(10))


def folds(pattern, splits):
    return {pattern.format(fold): split for fold, split in enumerate(splits.split(), 1)}


# For each: the splits of its files, its label folder and rows, and the number of classes with the one in use.
LAYOUTS = {
    "TAU 2019": (
        folds("foa_dev/split{}_ir0_ov1_1", "test validation train train") | {"foa_eval/split0_1": "eval"},
        "metadata", EVENTS, (11, "keysDrop"),
    ),
    "TAU-NIGENS 2020": (
        folds("foa_dev/fold{}_room1_mix001_ov1", "test validation train train train train") | {"foa_eval/mix001": "eval"},
        "metadata", frames(13), (14, "piano"),
    ),
    "TAU-NIGENS 2021": (
        folds("foa_dev/dev-train/fold{}_room1_mix001", "train train train train")
        | {"foa_dev/dev-val/fold5_room1_mix001": "validation", "foa_dev/dev-test/fold6_room1_mix001": "test", "foa_eval/eval-test/mix001": "eval"},
        "metadata", frames(4), (12, "female_scream"),
    ),
    "TAU-NIGENS 2021 in one folder": (
        folds("foa_dev/fold{}_room1_mix001", "train train train train validation test"),
        "metadata", frames(11), (12, "piano"),
    ),
    "STARSS23": (
        {"foa_dev/dev-train-sony/fold3_room21_mix001": "train", "foa_dev/dev-test-tau/fold4_room2_mix001": "test"},
        "metadata", frames(2, ",150"), (13, "Clapping"),
    ),
    "DCASE synthetic": (folds("foa/fold{}_room1_mix001", "train train"), "metadata", frames(2), (13, "Clapping")),
    "SpatialScaper": ({"foa/fold5_room1_mix001": "train"}, "labels", frames(2, ",1.815"), (13, "Clapping")),
    "own numbers": ({"foa/train/fold3_room1_mix001": "train"}, "metadata", frames(2), (3, "class 2")),
    "own names": ({"foa/take": "train"}, "labels", EVENTS, (1, "keysDrop")),
}  # fmt: skip


def unpack(root, files, label_folder, rows):
    for seed, name in enumerate(files):
        save(root / f"{name}.wav", foa_wave(noise(1, seed), -40, 10))
        path = root / f"{name.replace('foa', label_folder).replace('eval-test/', '')}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(rows)
    return root


@pytest.mark.parametrize("layout", LAYOUTS)
def test_init_and_check_take_it_as_unpacked(tmp_path, monkeypatch, layout):
    files, label_folder, rows, (n_classes, in_use) = LAYOUTS[layout]
    monkeypatch.chdir(tmp_path)
    config = yaml.safe_load(starting_config("small", unpack(tmp_path / "data", files, label_folder, rows)))
    findings, manifest = check_everything(Config(config))
    assert findings.errors == []
    assert [warning for warning in findings.warnings if "only predicted" not in warning] == []
    assert {r.name: r.split for _, r in manifest} == {name.rpartition("/")[2]: s for name, s in files.items()}
    rooms = [recording.room for _, recording in manifest if recording.split != "eval"]
    assert len(set(rooms)) == len(rooms)
    assert len(config["classes"]) == n_classes
    assert (n_classes == 13) == (tuple(config["classes"]) == STARSS_CLASSES)
    for _, recording in manifest:
        labels = read_labels(recording.labels.file, config["classes"])
        assert {config["classes"][index] for index in labels.class_index} == {in_use}
        assert (len(labels), labels.azimuth_deg[0], labels.elevation_deg[0]) == (10, -40, 10)


@pytest.mark.parametrize(("layout", "fusion"), [("STARSS23", True), ("own numbers", False)])
def test_init_adds_fusion_only_for_classes_that_have_a_keypoint(tmp_path, layout, fusion):
    unpack(tmp_path / "data", *LAYOUTS[layout][:3])
    video = tmp_path / "data" / f"{next(iter(LAYOUTS[layout][0])).replace('foa', 'video')}.mp4"
    video.parent.mkdir(parents=True)
    video.touch()
    config = Config(yaml.safe_load(starting_config("small", tmp_path / "data")))
    assert config.listed == ["audio", "audio-visual", "audio-visual-fusion"][: 2 + fusion]


def test_splits_selects_another_cross_validation_fold(tmp_path):
    unpack(tmp_path / "data", *LAYOUTS["TAU 2019"][:3])
    splits = {"split1": "train", "split2": "test", "split3": "validation", "foa_eval": "test"}
    plan = Project(tmp_path, {"datasets": [{"path": "data", "splits": splits}]}).plan("features")
    assert [r.split for _, r in plan.manifest] == ["train", "test", "validation", "train", "test"]
    assert "which has 11 classes and not 13" in plan.graph.inventory.warnings[0]
