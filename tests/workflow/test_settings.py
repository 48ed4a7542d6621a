"""Every setting, one at a time, at the level of the plan: it reaches its stage, and none upstream."""

import copy
from contextlib import chdir
from typing import Literal, get_args, get_origin

import pytest

from seldflow import SeldflowError
from seldflow.config.loading import Config, section_of
from seldflow.config.project import Recipe
from seldflow.planning.project import Plan

# The longest prefix decides.
STAGES = {
    "features": {"audio_features"},
    "video.keypoints": {"keypoints"},
    "video.gaussians": {"gaussians"},
    "events": {"clips"},
    "events.tagger": {"tags"},
    "events.filter": {"selection"},
    "events.ontology": {"selection"},
    "events.sources.audioset.filter": {"selection"},
    "synthesis": {"scenes"},
    "synthesis.array": {"rooms"},
    "synthesis.seed": {"rooms"},
    "synthesis.rooms": {"rooms"},
    "synthesis.validation_rooms": {"rooms"},
    "synthesis.sources": {"clips"},
    "synthesis.interference": {"clips"},
    "data": {"train"},
    "model": {"train"},
    "training": {"train"},
    "prediction": {"predict"},
    "decoding": {"decode"},
    "metrics": {"train"},
}
FILE, OTHER_FILE = "data/demo/audioset/ontology.json", "data/demo/audioset/audioset_train_strong.tsv"
SOUNDS = {
    "events.sources.more": {"path": "data/demo", "folders": {"mic_eval": "Bell"}},
    "synthesis.sources": ["audioset"],
}
MMDET = {"name": "mmdet", "weights": FILE, "config": "a.py"}
# What a generic change cannot find: a value, or a value with the other settings that it needs.
SPECIAL = {
    "features.kind": "mic-gcc",
    "features.options": ({"a": 1}, {"features.kind": "kinds:Own", "model.steered": False, "model.video": False}),
    "video.keypoints.detector.name": "faster-rcnn",
    "video.keypoints.detector.model": ("b", {"video.keypoints.detector": {"name": "huggingface", "model": "a", "revision": "a" * 40}}),
    "video.keypoints.detector.revision": ("b" * 40, {"video.keypoints.detector": {"name": "huggingface", "model": "a", "revision": "a" * 40}}),
    "video.keypoints.detector.config": ("b.py", {"video.keypoints.detector": MMDET}),
    "video.keypoints.pose.config": ("b.py", {"video.keypoints.pose": MMDET | {"name": "mmpose"}}),
    "video.keypoints.pose.name": "hrnet",
    "events.sources.audioset.kind": ("folders", {}, {"events.sources.audioset": {"path": "data/demo", "folders": {"mic_eval": "Bell"}}}),
    "events.sources.audioset.path": "data/demo/mic_eval",
    "events.sources.audioset.tables": ["other.tsv"],
    "events.sources.audioset.filter": False,
    "events.sources.audioset.folders": ({"mic_eval": "Clapping"}, {"events.sources.audioset": SOUNDS["events.sources.more"]}),
    "events.class_ids": {"Bell": ["/m/0gy1t2s"]},
    "events.ontology": OTHER_FILE,
    "events.tagger.name": "cnn14",
    "events.filter.classes.Bell.allow": ["/m/04rlf"],
    "synthesis.hours": (0.02, {"synthesis.scenes": None, "synthesis.hours": 0.01}),
    "synthesis.sources": (["more"], SOUNDS),
    "synthesis.interference": (["more"], SOUNDS),
    "synthesis.rooms": [{"kind": "simulated", "count": 1, "rt60_s": [0.1, 0.2]}],
    "synthesis.validation_rooms": ([{"kind": "simulated", "rt60_s": [0.1, 0.2]}], {"synthesis.validation_scenes": 1}),
    "synthesis.validation_scenes": (2, {"synthesis.validation_scenes": 1}),
    "synthesis.formats": ["foa"],
    "synthesis.array": "respeaker-4",
    "synthesis.scene.static_classes": ["Clapping"],
    "synthesis.scene.class_weights": {"Bell": 2},
    "data.datasets": [],
    "data.synthetic": (False, {"datasets": [{"path": "data/demo"}, {"path": "official"}]}),
    "model.name": "wang-1",
    "model.video": (False, {"model.video": True, "data.scenes": False}),
    "model.options": ({"a": 1}, {"model.name": "a:B"}),
    "training.scaler": (OTHER_FILE, {"training.start_from": FILE}),
    "decoding.fusion": (False, {"decoding.fusion": True}),
    "decoding.fusion_keypoints": {"Bell": "hands"},
    "metrics": (2024, {"model.distance": True}),
}  # fmt: skip
KEYS = {"events.sources": "audioset", "events.filter.classes": "Bell"}


def leaves(model=Recipe, prefix=""):
    for name, field in model.model_fields.items():
        section, path = section_of(field.annotation), prefix + name
        if section and get_origin(field.annotation) is not tuple and name != "array":
            yield from leaves(section, f"{path}.{KEYS[path]}." if path in KEYS else f"{path}.")
        else:
            yield path, field


def with_values(config, values):
    config = copy.deepcopy(config)
    for path, value in values.items():
        *sections, name = path.split(".")
        place = config
        for section in sections:
            place = place.setdefault(section, {})
        place[name] = copy.deepcopy(value)
    return config


def candidates(field):
    options = [
        get_args(a) for a in (field.annotation, *get_args(field.annotation)) if get_origin(a) is Literal
    ]
    default = field.get_default(call_default_factory=True)
    near = [default + 1, default / 2] if type(default) in (int, float) else []
    return [
        *(options[0] if options else ()),
        *near,
        3,
        0.25,
        True,
        False,
        [7, 9],
        ["/m/04rlf"],
        {"a": 1},
        FILE,
    ]


def tasks(config):
    return {task.key: task for task in Plan(Config(config)).graph.tasks}


@pytest.fixture(scope="module")
def base(built, tmp_path_factory):
    project = built.copy(tmp_path_factory.mktemp("settings") / "project")
    (project / "a.py").write_text("a = 1")
    (project / "kinds.py").write_text("import seldflow\nclass Own(seldflow.FeatureKind): pass")
    (project / "b.py").write_text("b = 1")
    (project / "other.tsv").write_text((project / OTHER_FILE).read_text() + "\n")
    for name in ("foa/fold1_room1_mix001.wav", "metadata/fold1_room1_mix001.csv"):
        (project / "official" / name).parent.mkdir(parents=True)
        (project / "official" / name).write_text(name)
    config = project.config | {"experiments": {}, "compare": None, "decoding": {"fusion": True}}
    with chdir(project.folder):
        yield config


@pytest.mark.parametrize(("path", "field"), list(leaves()), ids=[path for path, _ in leaves()])
def test_a_setting_reruns_exactly_its_stage_and_what_follows(base, path, field):
    special = SPECIAL.get(path)
    value, context, *replacement = special if isinstance(special, tuple) else (special, {})
    start = with_values(base, context)
    before, new = tasks(start), {}
    for candidate in [value] if path in SPECIAL else candidates(field):
        try:
            after = tasks(with_values(start, replacement[0] if replacement else {path: candidate}))
        except SeldflowError:
            assert path not in SPECIAL
            continue
        if new := {task for key, task in after.items() if key not in before}:
            break
    # A new task that needs no other new one is where the change enters.
    causes = {task for task in new if task.step.stage != "weights"}
    entries = {task.step.stage for task in causes if not causes.intersection(task.needs)}
    entries -= {"index", "publish"}  # both note settings down
    assert entries == STAGES[max((prefix for prefix in STAGES if path.startswith(prefix)), key=len)]
    assert all(task in new for task in after.values() if new.intersection(task.needs))
