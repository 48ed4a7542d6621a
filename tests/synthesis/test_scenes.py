import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile
from pydantic import ValidationError
from synthesis.listening import FRAME, degrees_between, foa_directions, mic_directions, vectors
from synthesis.projects import plan, write_noises, write_sound
from synthesis.running import run_missing

from seldflow.config.synthesis import SynthesisSettings
from seldflow.errors import SeldflowError
from seldflow.synthesis.pool import held_out_origins

EVENTS = {"sources": {"own": {"path": "sounds"}}}
CLASSES = ["hiss", "rush"]
CLEAN = {"duration_s": 20, "polyphony": 1, "snr_db": None}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_noises(Path("sounds"), {"hiss": 12, "rush": 2})


def make(events=EVENTS, classes=CLASSES, **synthesis):
    graph, planned = plan(events, classes, **{"scenes": 1, **synthesis})
    run_missing(graph)
    return planned.recordings


def frames_of(part):
    return soundfile.read(part.path)[0].reshape(-1, FRAME, 4)


def rows_of(recording):
    return np.loadtxt(recording.labels.path, delimiter=",", dtype=int, ndmin=2)


def events_of(recording):
    return json.loads(recording.labels.task.output.read_bytes())["events"]


@pytest.mark.parametrize("moving_share", [0, 1])
def test_directions_heard_in_both_formats_agree_with_the_labels(moving_share):
    recordings = make(scenes=2, scene={**CLEAN, "duration_s": 60, "moving_share": moving_share})
    assert any(event["moving"] for event in events_of(recordings[0])) == bool(moving_share)
    for name, listen in (("foa", foa_directions), ("mic", mic_directions)):
        errors = []
        for recording in recordings:
            rows = rows_of(recording)
            heard = listen(frames_of(getattr(recording, name))[rows[:, 0]])
            errors += degrees_between(heard, vectors(rows[:, 3], rows[:, 4])).tolist()
            assert ((rows[:, 5] >= 50) & (rows[:, 5] <= 300)).all()
        print(f"{name}, moving {moving_share}: median {np.median(errors):.2f}, of {len(errors)} frames")
        assert np.median(errors) <= 3


def test_labels_follow_the_sound_and_not_the_silences_in_a_clip():
    burst, pause = np.random.default_rng(0).standard_normal(12_345) * 0.1, np.zeros(20_000)
    write_sound(Path("bursts/hiss/a.flac"), np.concatenate([pause, burst, pause, burst, pause]), 22_050)
    [recording] = make({"sources": {"own": {"path": "bursts"}}}, scene=CLEAN)
    power = np.square(frames_of(recording.foa)[..., 0]).mean(axis=1)
    labelled = np.isin(np.arange(200), rows_of(recording)[:, 0])
    heard, marked = (
        np.flatnonzero(np.diff(on, prepend=False, append=False)) for on in (power > 1e-6, labelled)
    )
    assert len(heard) == len(marked) > 2 * len(events_of(recording))
    assert np.abs(heard - marked).max() <= 1


def test_levels_and_snr_are_as_set():
    recipe = {**CLEAN, "level_db": (-25, -25), "snr_db": (12, 12), "gap_s": (3, 3)}
    [recording] = make(scene=recipe)
    active = np.isin(np.arange(200), rows_of(recording)[:, 0])
    for frames in (frames_of(recording.foa)[..., :1], frames_of(recording.mic)):
        noise = np.square(frames[~active]).mean()
        assert 10 * np.log10(noise) == pytest.approx(-37, abs=0.5)
        assert 10 * np.log10(np.square(frames[active]).mean() - noise) == pytest.approx(-25, abs=0.5)


def test_loud_scenes_do_not_clip_and_keep_to_the_polyphony():
    rooms = [{"kind": "simulated", "count": 1}]
    [recording] = make(
        rooms=rooms, scene={"duration_s": 20, "polyphony": 3, "level_db": (0, 0), "gap_s": (0, 0.5)}
    )
    assert 0.9 < np.abs(frames_of(recording.mic)).max() < 0.995
    assert np.bincount(rows_of(recording)[:, 0]).max() == 3


def test_a_class_can_be_kept_from_overlapping_itself():
    [recording] = make(scene={"duration_s": 30, "polyphony": 3, "same_class_overlap": False}, formats=["foa"])
    rows = rows_of(recording)
    assert len(np.unique(rows[:, :2], axis=0)) == len(rows) > len(np.unique(rows[:, 0]))
    assert recording.mic is None


@pytest.mark.parametrize(
    ("recipe", "share"), [({}, 1 / 2), ({"balance": 0}, 1 / 7), ({"class_weights": {"Rush": 3}}, 3 / 4)]
)
def test_balancing_favours_the_rare_class(recipe, share):
    recipe = {"duration_s": 30, "longest_event_s": 0.2, "gap_s": (0, 0), **recipe}
    [recording] = make(scene=recipe, formats=["foa"], held_out_share=0)
    counts = Counter(event["class"] for event in events_of(recording))
    assert counts["rush"] / counts.total() == pytest.approx(share, abs=0.08)


def test_interfering_sounds_are_heard_but_not_labelled():
    write_noises(Path("other"), {"anything": 2}, seed=1)
    events = {"sources": {"own": {"path": "sounds"}, "other": {"path": "other"}}}
    [recording] = make(events, scene={**CLEAN, "gap_s": (2, 4)}, interference=["other"])
    unlabelled = np.delete(frames_of(recording.foa)[..., 0], rows_of(recording)[:, 0], axis=0)
    assert {e["source"] for e in events_of(recording) if e["class"] is None} == {"other"}
    assert (np.square(unlabelled).mean(axis=1) > 1e-5).sum() > 5


def test_more_scenes_add_only_the_new_ones_and_each_is_reproducible():
    first = make(scenes=2, scene={"duration_s": 4})
    graph, planned = plan(EVENTS, CLASSES, scenes=3, scene={"duration_s": 4})
    assert [task.name for task in run_missing(graph)] == ["fold1_room1_mix003"]
    before = first[1].mic.path.read_bytes()
    assert before != first[0].mic.path.read_bytes()
    shutil.rmtree("scenes")
    planned.recordings[0].labels.task.output.parent.mkdir(parents=True)
    planned.recordings[0].labels.task.output.touch()
    run_missing(graph)
    assert first[1].mic.path.read_bytes() == before
    assert make(scenes=2, seed=1, scene={"duration_s": 4})[1].mic.path.read_bytes() != before


def test_validation_shares_no_clip_and_no_room_with_training():
    shutil.copytree("sounds/hiss", "sounds/hiss/copies")
    recipe = {"duration_s": 20, "longest_event_s": 0.3, "gap_s": (0, 0)}
    train, validation = make(validation_scenes=1, held_out_share=0.3, scene=recipe, formats=["foa"])
    used = [{Path("sounds", e["clip"]).read_bytes() for e in events_of(r)} for r in (train, validation)]
    assert not used[0] & used[1]
    assert {event["class"] for event in events_of(validation)} == set(CLASSES)
    assert train.room != validation.room
    assert len({path.read_bytes() for path in Path("scenes/rooms").rglob("*.h5")}) == 2


def test_the_only_clip_of_a_class_stays_in_training():
    clips = [{"class_name": "lone", "origins": ["a"]}, *({"class_name": "x", "origins": [o]} for o in "bcd")]
    assert len(held := held_out_origins(clips, 0.999)) == 2
    assert "a" not in held


def test_55_hours_is_one_setting():
    assert len({recording.name for recording in plan(EVENTS, CLASSES, hours=55)[1].recordings}) == 3300


def test_planning_gives_the_same_keys_without_the_raw_inputs():
    graph, _ = plan(EVENTS, CLASSES, scenes=2)
    graph.inventory.publish()
    shutil.rmtree("sounds")
    assert [task.key for task in plan(EVENTS, CLASSES, scenes=2)[0].tasks] == [
        task.key for task in graph.tasks
    ]


def test_planning_imports_nothing_heavy():
    code = "import sys, seldflow.planning.synthesis, seldflow.cli.synthesis; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "torch", "pandas", "h5py"} & set(loaded.split())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sources": ["fsd"]}, "'fsd' is not among `events.sources`"),
        ({"interference": ["own"]}, "has no sounds"),
        ({"scene": {"class_weights": {"hum": 2}}}, "'hum' is not among the classes"),
    ],
)
def test_a_wrong_name_is_refused(settings, message):
    with pytest.raises(SeldflowError, match=message):
        plan(EVENTS, CLASSES, scenes=1, **settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"scenes": 1, "hours": 1},
        {"validation_scenes": 1, "held_out_share": 0},
        {"scene": {"snr_db": (30, 6)}},
    ],
)
def test_contradictory_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        SynthesisSettings(**settings)
