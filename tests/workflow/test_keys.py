"""A key moves exactly when the result can."""

import json
from pathlib import Path

import pytest
import torch
from fake_project import fake_project, keyed_paths
from projects import Project
from pydantic import create_model

from seldflow.config.training import LossSettings, TrainingSettings
from seldflow.planning.keys.code import RELEASED_CODE, CodeKeys, released_modules
from seldflow.planning.keys.settings import keyed_settings
from seldflow.planning.project import plan_raw_data
from seldflow.planning.stages import STAGES


@pytest.fixture
def fake(tmp_path):
    return fake_project(tmp_path)


def training_key(project, experiment):
    return project.plan().systems[experiment, 0].checkpoints[0].key


def test_the_keys_of_format_1_stand(fake):
    pinned = json.loads((Path(__file__).parents[1] / "formats/1/keys.json").read_text())
    assert keyed_paths(fake.plan(), {name.partition(":")[0] for name in pinned}) == pinned


def test_the_code_is_recorded_as_released():
    advice = "Raise the revision of each stage whose results change, and run `python -m seldflow.planning.revisions`."
    assert json.loads(RELEASED_CODE.read_text()) == released_modules(), advice
    keys = CodeKeys()
    assert [keys.stage(name) for name in STAGES] == [f"revision {s.revision}" for s in STAGES.values()]
    assert not any("demo" in module for modules in keys.used.values() for module in modules)


def test_a_later_setting_counts_only_where_it_is_not_the_default():
    loss = create_model("LossSettings", __base__=LossSettings, later=(int, 3))
    training = create_model("TrainingSettings", __base__=TrainingSettings, loss=(loss, loss()))
    assert keyed_settings(training()) == keyed_settings(TrainingSettings())
    assert keyed_settings(training(loss={"later": 4}))["loss"]["later"] == 4


@pytest.mark.parametrize("options", [{"table": "extra/gains.txt"}, {"deep": [{"folder": "extra"}]}])
def test_a_file_that_a_plug_ins_options_name_is_in_the_key(fake, options):
    (fake / "extra").mkdir()
    fake.change(experiments={"own": {"model": {"options": options | {"here": ".", "nothing": ""}}}})
    keys = []
    for content in ("1", "2", "1"):
        (fake / "extra/gains.txt").write_text(content)
        (fake / "unrelated.txt").write_text(str(len(keys)))
        keys.append(training_key(fake, "own"))
    assert keys[0] == keys[2] != keys[1]


def test_the_plug_in_that_a_starting_checkpoint_names_is_in_the_key(fake):
    torch.save(
        {"model": {"name": "other:Net", "options": {}}, "weights": {"a": torch.ones(2)}}, fake / "start.pt"
    )
    (fake / "other.py").write_text("WIDTH = 1\n")
    before = training_key(fake, "tuned")
    (fake / "other.py").write_text("WIDTH = 2\n")
    assert training_key(fake, "tuned") != before


def test_generated_datasets_and_downloads_that_differ_only_in_their_paths_are_both_made(
    tmp_path, monkeypatch
):
    generated = [{"path": name, "generator": "seldflow.demo.dataset:Generator"} for name in ("a", "b")]
    downloads = [{"dataset": "starss22", "path": name} for name in ("c", "d")]
    project = Project(tmp_path, {"datasets": generated, "downloads": downloads})
    monkeypatch.chdir(tmp_path)
    assert [str(task.output) for task in plan_raw_data(project.loaded())] == ["c", "d", "a", "b"]
