"""The papers' presets, whole, at a tiny size."""

import shutil

import pandas
import pytest
from projects import TINY_MODEL, TINY_TRAINING, Project, seldflow

from seldflow.config.classes import STARSS_CLASSES

pytestmark = pytest.mark.integration


def shrunk(preset, built, folder):
    seldflow("init", folder, "--preset", preset, "--dataset", built / "data/demo")
    [scenes] = (built / "scenes/scenes").iterdir()
    shutil.copytree(scenes, folder / "data/synthetic")
    (folder / "data/tau-srir").mkdir()
    project = Project(folder)
    project.change(model=TINY_MODEL, training=TINY_TRAINING | {"steps": 2})
    return project


def test_the_jiang_preset_gives_every_row_of_its_three_tables(built, tmp_path):
    project = shrunk("jiang", built, tmp_path)
    project.change(video=built.config["video"], classes=built.config["classes"])
    assert len(project.run()["train"]) == 16
    table = pandas.read_csv(project / "results/comparison.csv")
    assert table.groupby("table").size().to_dict() == {"Table I": 9, "Table II": 7, "Table III": 4}
    assert table[["SELD", "paper SELD"]].notna().all().all()
    for suffix, row in (("md", "| Table III | T3-S3+VGDF |"), ("tex", "Table III & T3-S3+VGDF &")):
        assert row in (project / f"results/comparison.{suffix}").read_text()


def test_the_wang_preset_adapts_to_each_class_and_gives_its_tables(built, tmp_path):
    project = shrunk("wang", built, tmp_path)
    (project / "data/demo").symlink_to(built / "data/demo")
    adapted = {
        name: {"training": {"steps": 1}}
        for name, own in project.config["experiments"].items()
        if "adapt" in own
    }
    project.change(experiments=adapted)
    project.write(project.config | {key: built.config[key] for key in ("events", "synthesis")})
    assert len(project.run()["train"]) == 4 + 8 + 8 * len(STARSS_CLASSES)
    table = pandas.read_csv(project / "results/comparison.csv").dropna(subset="table")
    assert table.groupby("table").size().to_dict() == {"Table 2": 3, "Table 3": 6}
    assert table.SELD.notna().all()
    place, audio = project / "results/experiments/mic-3a/seed0", built / "data/demo/mic_eval/mix001.wav"
    seldflow("predict", place / "model", audio, "--out", tmp_path / "again")
    again, first = (
        pandas.read_csv(folder / "mix001.csv", header=None) for folder in (tmp_path / "again", place / "eval")
    )
    assert again.to_numpy() == pytest.approx(first.to_numpy(), abs=1e-5)
    project.change(decoding={"threshold": 0.3}, experiments={"system-1": {"ensemble": ["foa-1a", "mic-4"]}})
    assert not {"train", "predict"} & {task.step.stage for task in project.plan().missing}
