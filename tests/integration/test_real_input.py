"""The main job on real input: 15 s of STARSS with its panorama, from a user's Snakefile."""

import json

import av
import numpy as np
import pytest
import soundfile
from factories import save, unit
from projects import TINY_MODEL, TINY_TRAINING, Project
from video.real_networks import BLAZE_POSE, DETR
from video.scenes import encode

from seldflow.cache import store

pytestmark = pytest.mark.integration
# The two people speak in the first three seconds. Then a piano and a guitar play.
PIECES = {"dev-train/speech": (0, 30), "dev-validation/start": (30, 45), "dev-test/music": (100, 115)}
SNAKEFILE = """
import seldflow

rule all:
    input: "results/summary.csv", "fused.txt"

include: seldflow.snakefile()

rule list_fused:
    input: "results/experiments/fusion/seed0/test"
    output: "fused.txt"
    shell: "ls {input} > {output}"
"""


def cut_into_dataset(excerpt, root):
    """Returns the label rows."""
    audio, rate = soundfile.read(excerpt.with_suffix(".wav"))
    rows = np.loadtxt(excerpt.with_suffix(".csv"), delimiter=",", dtype=int)
    with av.open(str(excerpt.with_suffix(".mp4"))) as container:
        frame_rate = container.streams.video[0].average_rate
        pictures = {name: [] for name in PIECES}
        for number, frame in enumerate(container.decode(video=0)):
            for name, (start, stop) in PIECES.items():
                if start <= 10 * number / frame_rate < stop:
                    pictures[name].append(frame.to_ndarray(format="rgb24"))
    for name, (start, stop) in PIECES.items():
        save(root / f"foa_dev/{name}.wav", audio[start * rate // 10 : stop * rate // 10], rate)
        own = rows[(start <= rows[:, 0]) & (rows[:, 0] < stop)].copy()
        own[:, 0] -= start
        for folder in ("metadata_dev", "video_dev"):
            (root / folder / name).parent.mkdir(parents=True)
        np.savetxt(root / f"metadata_dev/{name}.csv", own, "%d", ",")
        encode(root / f"video_dev/{name}.mp4", pictures[name], frame_rate)
    return rows


@pytest.mark.skipif(not BLAZE_POSE.exists(), reason="run .ci/video.sh")
def test_the_whole_flow_runs_on_a_real_recording(reference_data, tmp_path):
    [excerpt] = (reference_data / "starss22/audio_visual").glob("*.wav")
    rows = cut_into_dataset(excerpt, tmp_path / "data")
    sounds = {"00_female_speech": "Female speech", "01_male_speech": "Male speech", "02_clapping": "Clapping"}
    (tmp_path / "sounds").mkdir()
    for folder, name in sounds.items():
        (tmp_path / "sounds" / name).symlink_to(reference_data / "events" / folder)
    pose = {"name": "video.real_networks:BlazePose", "weights": str(BLAZE_POSE)}
    config = {
        "datasets": [{"path": "data"}],
        "video": {"keypoints": {"detector": DETR, "pose": pose}},
        "events": {"sources": {"real": {"path": "sounds"}}},
        "synthesis": {"scenes": 2, "rooms": [{"count": 1}], "formats": ["foa"], "scene": {"duration_s": 5}},
        "model": TINY_MODEL,
        "training": TINY_TRAINING | {"acs": True},
        "experiments": {
            "teacher": {},
            "student": {"teacher": "teacher", "model": {"video": True}},
            "fusion": {"extends": "student", "decoding": {"fusion": True}},
        },
    }
    project, environment = Project(tmp_path, config), Project.with_test_modules()
    (project / "Snakefile").write_text(SNAKEFILE)

    made = project.snakemake("all", env=environment)
    assert [
        len(made[stage]) for stage in ("keypoints", "gaussians", "scenes", "audio_features", "train")
    ] == [3, 3, 2, 5, 2]
    assert project.summary().SELD.notna().to_dict() == {"teacher": True, "student": True, "fusion": True}
    assert "music.csv" in (project / "fused.txt").read_text()

    [index] = (project / "cache/index").iterdir()
    recordings = (r for view in json.loads(index.read_text()) for r in view["recordings"])
    people = store.read(
        project / "cache" / next(r["video"] for r in recordings if r["name"] == "speech" and r["video"])
    )
    speech = rows[rows[:, 1] <= 1]
    cosines = [
        (people["directions"][frame, :, 0] @ unit(azimuth, elevation)).max()
        for frame, _, _, azimuth, elevation, *_ in speech
    ]
    errors_deg = np.degrees(np.arccos(np.clip(cosines, -1, 1)))
    print(
        f"{len(speech)} speech labels: median {np.median(errors_deg):.1f}, most {errors_deg.max():.1f} degrees"
    )
    assert len(speech) == 25
    assert np.median(errors_deg) <= 5

    assert project.snakemake("all", env=environment) == {}
    assert "Nothing to be done" in project.output
    project.change(video={"gaussians": {"width_deg": 20}})
    made = project.snakemake("all", env=environment)
    assert ("keypoints" in made, len(made["gaussians"]), len(made["train"])) == (False, 3, 1)
    assert "\nkeypoints " not in project.output
