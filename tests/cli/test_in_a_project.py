"""Commands take their defaults from the project, and replace only their own files."""

import json
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest
import soundfile
import torch
import yaml
from factories import foa_wave, noise, save, write_dataset
from projects import TINY_MODEL, TINY_TRAINING

from seldflow import SeldflowError, extract_features
from seldflow.cli.audio import features
from seldflow.cli.predict import predict
from seldflow.cli.results import score, submit
from seldflow.cli.video import augment, keypoints, plot
from seldflow.config.features import FeatureSettings
from seldflow.config.loading import Config
from seldflow.config.model import ModelSettings
from seldflow.config.training import TrainingSettings
from seldflow.jobs import audio_features, labels
from seldflow.models.network import SeldNetwork
from seldflow.planning.presets import starting_config
from seldflow.training.run import Run, train

TESTED = "dev-test-demo/fold4_room8_mix001"
WAVE = foa_wave(noise(1), 60, 20)
FUMA = WAVE[:, [0, 3, 1, 2]] * [0.5**0.5, 1, 1, 1]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SELDFLOW_DEVICE", "cpu")


def configure(folder, **config):
    (folder / "config.yaml").write_text(yaml.safe_dump(config))


def scored(capsys, *folders):
    score(*folders, as_json=True)
    return json.loads(capsys.readouterr().out)


def rows(path):
    return np.loadtxt(path, delimiter=",", ndmin=2)


@pytest.mark.parametrize("split", ["test", "validation"])
def test_score_gives_the_workflows_figures_from_any_folder(built, capsys, split):
    place = built / "results/experiments/crnn-mic/seed0"
    ours = scored(capsys, place / split, built / "data/demo/metadata_dev")
    theirs = json.loads((place / f"{split}_scores.json").read_text())
    assert ours == {name: theirs[name] for name in ours}


def test_score_takes_names_splits_classes_edition_and_dialect_from_the_project(tmp_path, capsys):
    table = ["audio,labels,split,name"]
    for name, split in (("a", "train"), ("b", "test"), ("c", "test")):
        save(tmp_path / f"raw/{name}.wav", WAVE)
        # Without the dialect, these could be 12 cm.
        (tmp_path / f"raw/{name}_notes.csv").write_text("0,1,1,30,0,12\n1,1,1,30,0,12\n")
        table.append(f"raw/{name}.wav,raw/{name}_notes.csv,{split},take-{name}")
    (tmp_path / "table.csv").write_text("\n".join(table))
    datasets = [{"path": "table.csv", "dialect": "spatialscaper"}]
    configure(tmp_path, datasets=datasets, classes=["Dog", "Door"], metrics=2024, model={"distance": True})
    (mine := tmp_path / "mine").mkdir()
    (mine / "take-b.csv").write_text("0,1,0,0.866025,0.5,0,9\n")
    with pytest.raises(SeldflowError, match=r"lacks 1 .*take-c\.csv"):
        score(mine, tmp_path / "raw")
    shutil.copy(mine / "take-b.csv", mine / "take-c.csv")
    result = scored(capsys, mine, tmp_path / "raw")
    assert (result["RDE"], result["F"], result["absent_classes"]) == (pytest.approx(0.25), 0.5, ["Dog"])


def test_labels_scored_against_themselves_are_perfect_and_absent_classes_are_named(tmp_path, capsys):
    (folder := tmp_path / "labels").mkdir()
    (folder / "a.csv").write_text("0,1,1,30,10\n1,1,1,30,10\n")  # a system might mean 10 cm
    score(folder, folder)
    printed = capsys.readouterr().out
    assert "macro, present classes 0.0000 1.0000 0.0000 1.0000 0.0000" in " ".join(printed.split())
    assert "12 class(es) have no scored reference" in printed


def test_a_faulty_project_config_is_an_error_and_another_programs_is_not(tmp_path):
    audio = save(tmp_path / "a.wav", WAVE)
    configure(tmp_path, classes=["Dog"], metric=2024)
    with pytest.raises(SeldflowError, match="Did you mean `metrics`"):
        features([audio], tmp_path / "out")
    configure(tmp_path, optimizer="adam")
    features([audio], tmp_path / "out")
    assert (tmp_path / "out/a.h5").exists()


def test_features_and_augment_read_as_the_project_does_and_ask_where_it_is_mixed(tmp_path, monkeypatch):
    own = save(tmp_path / "old/foa_dev/dev-train/a.wav", FUMA, subtype="FLOAT")
    new = save(tmp_path / "new.wav", FUMA, subtype="FLOAT")
    expected = extract_features(save(tmp_path / "acn.wav", WAVE, subtype="FLOAT"), "foa-iv")
    configure(tmp_path, datasets=(datasets := [{"path": "old", "ambisonics": "fuma"}]))
    features([new], tmp_path / "out")
    write_dataset(tmp_path / "other", seconds=0.2)
    experiments = {"foa": {}, "mic": {"features": {"kind": "salsa-lite"}}}
    configure(tmp_path, datasets=[*datasets, {"path": "other"}], experiments=experiments)
    (tmp_path / ".seldflow").mkdir()
    monkeypatch.chdir(own.parent)
    features([own, mic := tmp_path / "other/mic_eval/mix001.wav"], tmp_path / "out")
    for name in ("new", "a"):
        with h5py.File(tmp_path / f"out/{name}.h5") as file:
            assert file["features"][()] == pytest.approx(expected, abs=1e-3)
    with h5py.File(tmp_path / "out/mix001.h5") as file:
        assert file.attrs["kind"] == "salsa-lite"
    with pytest.raises(SeldflowError, match=r"acn-sn3d or fuma.*--ambisonics"):
        features([new], tmp_path / "out")
    declaring = save(tmp_path / "declaring.wav", FUMA, subtype="FLOAT", format="WAVEX")
    plain, b_format = (
        bytes.fromhex(guid) for guid in ("00001000800000aa00389b71", "2107d3118644c8c1ca000000")
    )
    declaring.write_bytes(declaring.read_bytes().replace(plain, b_format))
    features([declaring], tmp_path / "out")
    with h5py.File(tmp_path / "out/declaring.h5") as file:
        assert file["features"][()] == pytest.approx(expected, abs=1e-3)
    with pytest.raises(SeldflowError, match="is not FOA audio"):
        features([mic], tmp_path / "out", "foa-iv")
    augment(tmp_path / "old", tmp_path / "swapped")
    assert soundfile.read(tmp_path / "swapped/foa_dev/dev-train/a_acs3.wav")[0] == pytest.approx(
        WAVE, abs=1e-4
    )


def test_a_model_copied_alone_remembers_its_projects_convention(tmp_path):
    (tmp_path / "a.csv").write_text("0,0,60,20\n")
    labels.run(tmp_path / "labels.h5", classes=["Dog"], labels=tmp_path / "a.csv", dialect=None)
    recordings = []
    for convention, wave in (("fuma", FUMA), ("acn-sn3d", WAVE)):
        audio, cached = (
            save(tmp_path / f"{convention}.wav", wave, subtype="FLOAT"),
            tmp_path / f"{convention}.h5",
        )
        audio_features.run(cached, features=FeatureSettings(), audio=audio, ambisonics=convention)
        facts = {"name": convention, "split": "train", "room": "", "synthetic": convention != "fuma"}
        recordings.append(facts | {"features": cached, "labels": tmp_path / "labels.h5", "video": None})
    training = TrainingSettings(**TINY_TRAINING, validation="none")
    run = Run(ModelSettings(**TINY_MODEL, steered=True), training, "foa-iv", ["Dog"], recordings)
    train(run, tmp_path / "one.pt")
    predict(tmp_path / "one.pt", [tmp_path / "fuma.wav"], tmp_path, threshold="0.01")
    predict(
        tmp_path / "one.pt", [tmp_path / "acn-sn3d.wav"], tmp_path, threshold="0.01", ambisonics="acn-sn3d"
    )
    assert len(rows(tmp_path / "fuma.csv")) == 10
    assert rows(tmp_path / "fuma.csv") == pytest.approx(rows(tmp_path / "acn-sn3d.csv"), abs=1e-3)
    train(replace(run, recordings=[r | {"synthetic": False} for r in recordings]), tmp_path / "mixed.pt")
    with pytest.raises(SeldflowError, match="Give --ambisonics"):
        predict(tmp_path / "mixed.pt", [tmp_path / "fuma.wav"])


def test_predict_fuses_and_finds_the_video_as_the_experiment_does(project, tmp_path):
    place, audio = (
        project / "results/experiments/student-fusion/seed0",
        project / f"data/demo/foa_dev/{TESTED}.wav",
    )
    project.change(video={"gaussians": {"width_deg": 60}})  # the model still needs what it was trained with
    for name, fusion in (("fused", None), ("plain", False), ("forced", True)):
        predict(place / "model.pt", [audio], tmp_path / name, fusion=fusion, threshold="0.01")
    fused, plain, forced = (
        rows(tmp_path / name / f"{audio.stem}.csv") for name in ("fused", "plain", "forced")
    )
    assert np.array_equal(fused, forced)
    assert not np.array_equal(fused, plain)
    (tmp_path / "alone").mkdir()
    model, video = (
        shutil.copy(place / "model.pt", tmp_path / "alone"),
        project / f"data/demo/video_dev/{TESTED}.mp4",
    )
    predict(tmp_path / model, [audio], tmp_path / "alone", [video], threshold="0.01")
    assert np.array_equal(rows(tmp_path / f"alone/{audio.stem}.csv"), plain)


def test_keypoints_and_plot_take_the_video_settings_and_offsets_of_the_project(built, tmp_path):
    audio, video = built / f"data/demo/foa_dev/{TESTED}.wav", built / f"data/demo/video_dev/{TESTED}.mp4"
    (tmp_path / "a.csv").write_text("onset,offset,class,azimuth,elevation\n0,1,Dog,0,0\n")
    (tmp_path / "t.csv").write_text(
        f"audio,video,labels,split,time_offset_s,yaw_offset_deg\n{audio},{video},a.csv,test,4.5,90\n"
    )
    experiments = {
        "blind": {},
        "seeing": {"model": {"video": True}, "video": {"gaussians": {"width_deg": 25}}},
    }
    configure(
        tmp_path,
        datasets=[{"path": "t.csv"}],
        classes=["Dog"],
        video=built.config["video"],
        experiments=experiments,
    )
    keypoints([video], tmp_path)
    with h5py.File(tmp_path / f"{video.stem}.gaussians.h5") as file:
        assert json.loads(file.attrs["settings"])["width_deg"] == 25
        assert (file.attrs["time_offset_s"], file.attrs["yaw_offset_deg"]) == (4.5, 90)
    for name, offsets in (
        ("own", {}),
        ("given", {"time_offset": 4.5, "yaw_offset": 90}),
        ("other", {"yaw_offset": 0}),
    ):
        plot(video, tmp_path / f"{name}.png", labels=tmp_path / "a.csv", **offsets)
    own, given, other = ((tmp_path / f"{name}.png").read_bytes() for name in ("own", "given", "other"))
    assert own == given != other


@pytest.mark.parametrize("command", ["predict", "features", "keypoints", "plot", "submit"])
def test_a_command_replaces_its_own_files_and_no_others(built, tmp_path, command):
    raw, place, out = built / "data/demo", built / "results/experiments/teacher/seed0", tmp_path / "out"
    audio, video = raw / f"foa_dev/{TESTED}.wav", raw / f"video_dev/{TESTED}.mp4"
    run = {
        "predict": lambda: predict(place / "model.pt", [audio], out),
        "features": lambda: features([audio], out),
        "keypoints": lambda: keypoints([video], out, config=built / "config.yaml", time_offset=5),
        "plot": lambda: plot(video, out / "a.png", labels=place / f"test/{audio.stem}.csv"),
        "submit": lambda: submit(str(place / "eval"), out / "a.zip", dataset=raw),
    }[command]
    run()
    run()
    written = sorted(out.iterdir())
    assert len(written) == 1 + (command == "keypoints"), "the official scorers read every file in a folder"
    for path in written:
        before = path.read_bytes()
        for mine in (before + b"corrected", b"" if before else b"0,1,0,1,0,0,0\n"):
            path.write_bytes(mine)
            with pytest.raises(
                SeldflowError, match=f"{path.name}: exists, and this command did not write it"
            ):
                run()
            assert path.read_bytes() == mine
        path.write_bytes(before)


def size(config, name):
    return sum(
        p.numel() for p in SeldNetwork(Config(config).experiments[name].model, "foa-iv", 13).parameters()
    )


@pytest.mark.parametrize("lines", [{}, {"extends": "audio"}])
def test_the_2023_baseline_has_its_own_size_beside_a_smaller_network(reference_data, tmp_path, lines):
    official = torch.load(reference_data / "weights/unofficial_2023_accdoa_foa.h5", map_location="cpu")
    config = yaml.safe_load(starting_config("small", write_dataset(tmp_path / "raw", seconds=0.2)))
    config["experiments"] |= {
        "three": lines | {"model": {"name": "crnn-2023"}},
        "one": lines | {"model": {"name": "crnn-2023", "output": "accdoa"}},
    }
    assert size(config, "one") == sum(
        v.numel() for name, v in official.items() if name.endswith(("weight", "bias")) or "gru" in name
    )
    assert size(config, "three") == 737_141


def test_sizes_that_only_the_baselines_could_be_meant_by_still_reach_them():
    config = {"model": {"channels": 16}, "experiments": {"a": {"model": {"name": "crnn-2023"}}}}
    assert size(config, "a") == 590_837
    config["experiments"]["resnet"] = {}
    assert size(config, "a") == 737_141
