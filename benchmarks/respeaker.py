"""Models that have heard only scenes synthesised for `respeaker-4`, on real recordings of that array.

`python -m benchmarks.respeaker FOLDER [Snakemake arguments]` builds a project in FOLDER, runs its workflow,
and prints how far each model is from each single source, with the channels turned by each quarter. It fails
if a direction of the manual's model, `encoded`, is more than 10 degrees off. `gcc` is there to compare.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile
import yaml

from benchmarks.harness import REFERENCE_DATA, SELDFLOW
from seldflow.spatial.directions import angle_between_deg, to_angles, to_vectors

AZIMUTH_DEG, ELEVATION_DEG, BOUND_DEG = 180, 20, 10
DISTANCES = ("50cm", "150cm", "250cm")
CLASSES = {"Speech": ("00_female_speech", "01_male_speech"), "Instrument": ("09_instrument",)}
EXPERIMENTS = {
    "encoded": {"model": {"steered": True}, "training": {"steps": 1000}},
    "gcc": {
        "features": {"kind": "mic-gcc"},
        "training": {"steps": 4000, "weight_average": 0.995},
        "prediction": {"average_swaps": True},
    },
}


def write_project(folder):
    (folder / "real/mic_eval").mkdir(parents=True, exist_ok=True)
    for distance in DISTANCES:
        [path] = REFERENCE_DATA.glob(f"respeaker/a180e20_{distance}_*.flac")
        audio, rate = soundfile.read(path, dtype="int16")
        for turn in range(4):  # each microphone's signal goes to the next one to the left
            soundfile.write(
                folder / f"real/mic_eval/{distance}_{turn}.wav", np.roll(audio, turn, axis=1), rate
            )
    for name, origins in CLASSES.items():
        (folder / "sounds" / name).mkdir(parents=True, exist_ok=True)
        for path in (path for origin in origins for path in (REFERENCE_DATA / "events" / origin).iterdir()):
            shutil.copyfile(path, folder / "sounds" / name / path.name)
    config = {
        "datasets": [{"path": "real", "array": "respeaker-4"}],
        "classes": list(CLASSES),
        "events": {"sources": {"own": {"path": "sounds"}}},
        "synthesis": {"scenes": 60, "scene": {"duration_s": 20}},
        "model": {"channels": 8, "width": 64, "layers": 1, "blocks_per_stage": 1, "pool_early": True},
        "training": {"batch_size": 16, "clip_s": 2, "learning_rate": 0.003},
        "experiments": EXPERIMENTS,
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))


def errors_deg(predictions, turn):
    """Of the median direction over all detections: in azimuth, and in all."""
    vectors = np.loadtxt(predictions, delimiter=",", ndmin=2)[:, 3:6]
    found, azimuth_deg = np.median(vectors, axis=0), AZIMUTH_DEG + 90 * turn
    in_azimuth = abs((to_angles(found)[0] - azimuth_deg + 180) % 360 - 180)
    return in_azimuth, angle_between_deg(found, to_vectors(azimuth_deg, ELEVATION_DEG))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    options, for_snakemake = parser.parse_known_args()
    write_project(options.folder)
    subprocess.run([*SELDFLOW, "run", "all", *for_snakemake], cwd=options.folder, check=True)
    print("| Features | Distance | Azimuth error, by turn | With elevation |\n|---|---|---|---|")
    worst_deg = 0.0
    for name in EXPERIMENTS:
        results = options.folder / f"results/experiments/{name}/seed0/eval"
        for distance in DISTANCES:
            errors = np.array([errors_deg(results / f"{distance}_{turn}.csv", turn) for turn in range(4)]).T
            cells = [", ".join(f"{error:.1f}" for error in kind) for kind in errors]
            print(f"| {name} | {distance} | {' | '.join(cells)} |")
            if name == "encoded":
                worst_deg = np.max([worst_deg, *errors[1]])
    sys.exit(0 if worst_deg <= BOUND_DEG else f"A direction is {worst_deg:.1f} degrees off.")


if __name__ == "__main__":
    main()
