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

RECIPES = {
    # The official batch is 128. With 32, the validation score levels off at the same value in half the time.
    "a-crnn": {
        "model": {"name": "crnn-2023"},
        "training": {
            "batch_size": 32,
            "clip_s": 5,
            "schedule": "constant",
            "random_crops": False,
            "acs": False,
        },
    },
    "b-crnn-acs": {"extends": "a-crnn", "training": {"acs": True}},
    # The paper's teacher (DA4), with the network size and clip length of the preset `small`.
    "c-teacher": {
        "model": {
            "channels": 16,
            "width": 128,
            "layers": 2,
            "heads": 4,
            "blocks_per_stage": 1,
            "pool_early": True,
        },
        "training": {"clip_s": 4, "random_crops": False, "mixup_alpha": 0.2},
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
            # Speech clips that do not name their speaker all train, so that none can leak.
            speaker = clip.name.partition("-")[0] if "-" in clip.name else ""
            groups[speaker if "speech" in source.name else clip.name].append(clip)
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
            options = (
                f"--events sounds/{split} --split {split} --format foa --seed {seed} --count {scenes} "
                "--held-out 0 "
                f"--rooms rooms/{room} --ambisonics fuma --rooms {simulated} --seconds 30 --out data/{split}"
            )
            subprocess.run([*SELDFLOW, "synthesize", *options.split()], cwd=folder, check=True)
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
    parser.add_argument("--minutes", type=float, default=11, help="Of training, for each recipe and seed.")
    options, for_snakemake = parser.parse_known_args()
    config = build(options.folder)
    config["training"] = {"steps": 10**7, "minutes": options.minutes, "validations": 11}
    config |= {"seeds": [0, 1, 2], "experiments": RECIPES | {"d-small": best_recipe(options.folder)}}
    (options.folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    subprocess.run([*SELDFLOW, "run", *for_snakemake, "all"], cwd=options.folder, check=True)
    print_results(options.folder)


if __name__ == "__main__":
    main()
