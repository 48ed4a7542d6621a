"""A project with every stage, whose files hold only their names: enough to plan, and the same everywhere."""

import yaml
from projects import Project

STEMS = (
    "dev-train-lab/fold3_room1_mix001",
    "dev-train-lab/fold3_room2_mix001",
    "dev-test-lab/fold4_room9_mix001",
)
MEDIA = (("foa", "wav"), ("mic", "wav"), ("metadata", "csv"), ("video", "mp4"))
FILES = [f"data/{folder}_dev/{stem}.{suffix}" for folder, suffix in MEDIA for stem in STEMS]
FILES += ["sounds/Bell/a.wav", "audioset/Yabcdefghijk_30000.wav", "strong.tsv", "ontology.json", "start.pt"]
CONFIG = """
datasets: [{path: data}]
events:
  sources:
    own: {path: sounds}
    audioset: {kind: audioset, path: audioset, tables: [strong.tsv]}
  ontology: ontology.json
synthesis: {scenes: 1, rooms: [{count: 1}]}
model: {channels: 8, blocks_per_stage: 1}
experiments:
  teacher: {}
  student: {teacher: teacher, model: {video: true}, decoding: {fusion: true}}
  mic: {features: {kind: mic-gcc}, model: {name: crnn-2022}, data: {scenes: false}}
  tuned: {training: {start_from: start.pt}, data: {scenes: false}}
  own: {model: {name: "mine:Net", options: {gain: 2}}, data: {scenes: false}}
  stand-ins:
    model: {video: true}
    video: {keypoints: {detector: {name: "seldflow.demo.vision:Detector"}, pose: {name: "seldflow.demo.vision:Pose"}}}
  both: {ensemble: [teacher, mic]}
"""


def fake_project(folder):
    project = Project(folder, yaml.safe_load(CONFIG))
    for number, name in enumerate(FILES):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{number},0,1,10,0\n" if name.endswith(".csv") else name)
    (folder / "mine.py").write_text(
        "from seldflow.models.conformer import Conformer\n\nclass Net(Conformer): ...\n"
    )
    return project


def keyed_paths(plan, stages):
    tasks = [task for task in plan.graph.tasks if task.step.stage in stages]
    return {f"{task.step.stage}: {task.name}: {task.step.key}": task.key for task in tasks}
