"""Four recipes at equal training time, on real sounds in measured and simulated rooms.

`python -m benchmarks.accuracy FOLDER [--minutes M] [Snakemake arguments]` builds a project in FOLDER and
runs its workflow. These are not STARSS scores.
"""

import argparse
import csv
import json
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path
from statistics import fmean, stdev

import numpy as np
import yaml

from benchmarks.harness import REFERENCE_DATA, SELDFLOW
from seldflow.planning.presets import starting_config

FEWEST_CLIPS = 10
# For each split: its measured room, its simulated rooms, and its scenes of 30 s.
SPLITS = {"train": ("MainChurch", 29, 480), "validation": ("OldChurch", 1, 40), "test": ("Vislab", 1, 80)}
_ORDER = ("train", "test", "train", "validation", "train")

_OFFICIAL = {
    "model": {"name": "crnn-2023"},
    "training": {"batch_size": 128, "clip_s": 5, "schedule": "constant", "random_crops": False, "acs": False},
}
RECIPES = {
    "a-crnn": _OFFICIAL,
    "b-crnn-acs": {"extends": "a-crnn", "training": {"acs": True}},
    # The paper's teacher (DA4), with fewer and narrower blocks.
    "c-teacher": {
        "model": {"channels": 16, "width": 128, "layers": 4, "blocks_per_stage": 1},
        "training": {"random_crops": False, "mixup_alpha": 0.2},
    },
}


def arrange_sounds(folder):
    """Of every five speakers or other clips, sorted by name: three train, one tests and one validates."""
    classes = []
    for source in sorted((REFERENCE_DATA / "events").glob("[0-9]*")):
        if len(clips := sorted(source.iterdir())) < FEWEST_CLIPS:
            continue
        classes.append(source.name)
        groups = defaultdict(list)
        for clip in clips:
            is_speech = "speech" in source.name
            # Speech clips that do not name their speaker all train, so that none can leak.
            groups[
                clip.name.split("-")[0] if is_speech and "-" in clip.name else "" if is_speech else clip.name
            ].append(clip)
        unnamed = groups.pop("", [])
        for split, members in [
            ("train", unnamed),
            *((_ORDER[n % 5], g) for n, g in enumerate(groups.values())),
        ]:
            (folder / split / source.name).mkdir(parents=True, exist_ok=True)
            for clip in members:
                shutil.copyfile(clip, folder / split / source.name / clip.name)
    return classes


def arrange_room(name, folder):
    """The responses with a table of directions in the microphone's axes."""
    px, py, pz = np.loadtxt(REFERENCE_DATA / "rir" / name / "LsPos.txt").T
    places = np.column_stack([px, -py, pz] if name == "Vislab" else [py, -px, pz])
    folder.mkdir(parents=True, exist_ok=True)
    for path in (REFERENCE_DATA / "rir" / name).glob("*.wav"):
        shutil.copyfile(path, folder / path.name)
    rows = [f"ls{number},{x},{y},{z}" for number, (x, y, z) in enumerate(places, 1)]
    (folder / "directions.csv").write_text("\n".join(["file,x,y,z", *rows]))


def build(folder):
    """Returns the config without its experiments. The workflow makes the training scenes itself."""
    classes = arrange_sounds(folder / "sounds")
    for seed, (split, (room, simulated, scenes)) in enumerate(SPLITS.items()):
        arrange_room(room, folder / "rooms" / room)
        if split != "train" and not (folder / "data" / split).exists():
            # Every other scene is in the measured room.
            command = [
                *SELDFLOW,
                "synthesize",
                "--events",
                f"sounds/{split}",
                "--split",
                split,
                "--format",
                "foa",
            ]
            command += [
                "--rooms",
                f"rooms/{room}",
                "--ambisonics",
                "fuma",
                "--rooms",
                simulated,
                "--seed",
                seed,
            ]
            command += ["--count", scenes, "--seconds", 30, "--out", f"data/{split}"]
            subprocess.run(list(map(str, command)), cwd=folder, check=True)
    room, simulated, scenes = SPLITS["train"]
    measured = {"kind": "folder", "foa": f"rooms/{room}", "ambisonics": "fuma"}
    return {
        "classes": classes,
        "datasets": [{"path": "data/validation"}, {"path": "data/test"}],
        "events": {"sources": {"sounds": {"path": "sounds/train"}}},
        "synthesis": {
            "scenes": scenes,
            "held_out_share": 0,
            "formats": ["foa"],
            "scene": {"duration_s": 30},
            "rooms": [measured, {"kind": "simulated", "count": simulated}],
        },
    }


def best_recipe(folder):
    """The preset `small`, as `seldflow init` writes it, but for its number of steps."""
    preset = yaml.safe_load(starting_config("small", folder / "data/validation"))
    del preset["training"]["steps"]
    return {
        section: preset[section]
        for section in ("model", "training", "prediction", "decoding")
        if section in preset
    }


def print_results(folder):
    groups = defaultdict(list)
    for row in csv.DictReader((folder / "results/summary.csv").read_text().splitlines()):
        groups[row["experiment"]].append(row)
    names = ("ER", "F", "LE", "LR", "SELD", "validation_SELD")
    print(f"| Recipe | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
    for recipe, rows in groups.items():
        columns = [[float(row[name]) for row in rows] for name in names]
        cells = [
            f"{fmean(values):.3f}" + (f" ± {stdev(values):.3f}" if values[1:] else "") for values in columns
        ]
        print(f"| {recipe} | {' | '.join(cells)} |")
    for path in sorted(folder.glob("results/experiments/*/*/training.json")):
        record = json.loads(path.read_text())
        curve = " ".join(f"{score:.3f}" for _, score in record["validation_scores"])
        name = "/".join(path.parts[-3:-1])
        print(
            f"{name}: {record['steps']} steps, {record['seconds']:.0f} s, {record['device']}; "
            f"validation {curve}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=float, default=1.5, help="Of training, for each recipe and seed.")
    options, for_snakemake = parser.parse_known_args()
    config = build(options.folder)
    config["training"] = {"steps": 10**7, "minutes": options.minutes, "validations": 10}
    config |= {"seeds": [0, 1, 2], "experiments": RECIPES | {"d-small": best_recipe(options.folder)}}
    (options.folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    subprocess.run([*SELDFLOW, "run", *for_snakemake, "all"], cwd=options.folder, check=True)
    print_results(options.folder)


if __name__ == "__main__":
    main()
