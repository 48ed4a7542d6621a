"""A project with every stage, whose files are just enough to plan, and have the same bytes everywhere."""

import hashlib
import wave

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
  mic: {features: {kind: mic-gcc}, model: {name: crnn-2022, channels: 8}, data: {scenes: false}}
  tuned: {training: {start_from: start.pt}, data: {scenes: false}}
  own: {model: {name: "mine:Net", options: {gain: 2}}, data: {scenes: false}}
  stand-ins:
    model: {video: true}
    video: {keypoints: {detector: {name: "seldflow.demo.vision:Detector"}, pose: {name: "seldflow.demo.vision:Pose"}}}
  both: {ensemble: [teacher, mic]}
"""


def _write(path, number):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".wav":
        channels, seconds = (4, 1) if "_dev" in str(path.parent.parent.name) else (1, 10)
        with wave.open(str(path), "wb") as file:
            file.setparams((channels, 2, 2400, 0, "NONE", ""))
            file.writeframes(hashlib.shake_128(bytes([number])).digest(4800 * channels * seconds))
    elif path.suffix == ".mp4":  # raw pictures, as no encoder gives the same bytes everywhere
        path.write_bytes(b"YUV4MPEG2 W64 H32 F10:1 Ip C420\n" + 10 * (b"FRAME\n" + bytes([number]) * 3072))
    elif path.suffix == ".tsv":
        path.write_text(
            "segment_id\tstart_time_seconds\tend_time_seconds\tlabel\nabcdefghijk_30000\t0\t1\t/m/0395lw\n"
        )
    else:
        path.write_text(f"0,0,1,{number},0\n")


def fake_project(folder):
    project = Project(folder, yaml.safe_load(CONFIG))
    for number, name in enumerate(FILES):
        _write(folder / name, number)
    (folder / "mine.py").write_text(
        "from seldflow.models.conformer import Conformer\n\nclass Net(Conformer): ...\n"
    )
    return project


def keyed_paths(plan, stages):
    tasks = [task for task in plan.graph.tasks if task.step.stage in stages]
    return {f"{task.step.stage}: {task.name}: {task.step.key}": task.key for task in tasks}
