"""Labels as Audacity, Raven and Label Studio export them."""

import csv
import json

import numpy as np
import pytest
from factories import labels, noise, save

from seldflow.cache.labels import load_labels
from seldflow.checks.project import check_everything
from seldflow.config.loading import read_config
from seldflow.errors import SeldflowError
from seldflow.jobs import labels as labels_job
from seldflow.planning.inputs.dataset_classes import classes_in_labels
from seldflow.planning.project import Plan
from seldflow.recordings.discovery import scan_folder
from seldflow.recordings.exports import label_place
from seldflow.recordings.label_files import read_labels, write_labels
from seldflow.recordings.table import read_recordings_table
from seldflow.scoring.folders import score_folders
from seldflow.video.augmenting import augment_dataset

CLASSES = ["Dog", "Door, open"]
EXPECTED = [(1, 0, 30, -10.5), (2, 0, 30, -10.5), (2, 1, None, None), (3, 1, None, None)]
AUDACITY = (
    "0.100000\t0.300000\tDog az=30 el=-10.5\n\\\t200.000000\t900.000000\n0.250000\t0.400000\tDoor, open\n"
)
RAVEN = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tAzimuth\tElevation\tAnnotation\n"
    + "".join(
        f"{number}\t{view} 1\t{channel}\t{rest}\n"
        for number, rest in ((1, "0.1\t0.3\t200.0\t30\t-10.5\tDog"), (2, "0.25\t0.4\t0.0\t\t\tDoor, open"))
        for view in ("Waveform", "Spectrogram")
        for channel in (1, 2)
    )
)
REGIONS = [
    ("a", "label", {"start": 0.1, "end": 0.3, "channel": 0, "labels": ["Dog"]}),
    ("a", "azimuth", {"start": 0.1, "end": 0.3, "channel": 0, "number": 30}),
    ("a", "elevation", {"start": 0.1, "end": 0.3, "channel": 0, "number": -10.5}),
    ("b", "label", {"start": 0.25, "end": 0.4, "channel": 0, "labels": ["Door, open"]}),
]
TASKS = {
    "/data/upload/3/0a1b2c3d-take_1.wav": [REGIONS],
    "/data/local-files/?d=audio/quiet%20one.wav": [[]],
    "s3://bucket/undone.wav": [],
}


def rows_of(found):
    angles = [
        [None if np.isnan(a) else a for a in column] for column in (found.azimuth_deg, found.elevation_deg)
    ]
    return list(zip(found.frame, found.class_index, *angles, strict=True))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def export(folder, form, tasks=TASKS):
    """`tasks` has the annotations of each address."""
    full, short = [], []
    for number, (address, annotations) in enumerate(tasks.items(), 1):
        results = [[{"id": i, "from_name": name, "value": v} for i, name, v in each] for each in annotations]
        skipped = {"result": [], "was_cancelled": True}
        full.append(
            {
                "id": number,
                "annotations": [*({"result": r} for r in results), skipped],
                "data": {"audio": address},
            }
        )
        for each in annotations or [None]:
            short.append(
                {
                    "audio": address,
                    "id": number,
                    "annotation_id": None if each is None else 7,
                    "lead_time": 1,
                    "note": "faint,\nfar",
                }
            )
            for _, name, value in each or ():
                short[-1].setdefault(name, []).append(value)
    path = write(
        folder / f"project-3.{form.removesuffix('-min')}", json.dumps(full if form == "json" else short)
    )
    if form == "csv":
        with path.open("w", newline="") as stream:
            writer = csv.DictWriter(
                stream, sorted({k for row in short for k in row}), quoting=csv.QUOTE_NONNUMERIC
            )
            writer.writeheader()
            writer.writerows(
                {k: json.dumps(v) if isinstance(v, list) else v for k, v in row.items()} for row in short
            )
    return path


def add_audio(root, *names):
    for seed, name in enumerate(names):
        save(root / "foa" / f"{name}.wav", noise(0.5, seed, 4))


def read_all(recordings):
    return {
        r.name: r.labels and rows_of(read_labels(label_place(r.labels, r.label_entry), CLASSES))
        for r in recordings
    }


@pytest.mark.parametrize(
    "text",
    [
        AUDACITY,
        AUDACITY.replace(".", ","),
        RAVEN,
        "onset,offset,class,azimuth,elevation\n0.1,0.3,Dog,30,-10.5\n0.25,0.4,1,,\n",
    ],
)
def test_events_are_read_once_each_with_a_direction_or_without(tmp_path, text):
    assert rows_of(read_labels(write(tmp_path / "a.txt", text), CLASSES)) == EXPECTED


def test_a_point_label_covers_its_frame_and_may_have_a_distance(tmp_path):
    found = read_labels(write(tmp_path / "a.txt", "0.300000\t0.300000\t1 az=270, el=0, dist=1.5m\n"), CLASSES)
    assert (rows_of(found), found.distance_m.tolist()) == ([(3, 1, -90, 0)], [1.5])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.1\t0.3\tDog\n0.5\t0.6\t\n", "line 2: the event has no class"),
        ("0.1\t0.3\tDog az=30\n", "needs the other angle"),
        ("0.1\t0.3\tDog az=left el=0\n", "not a number"),
        ("onset,offset,class,Winkel\n0.1,0.3,Dog,30\n", "Not known: 'Winkel'"),
        (RAVEN.replace("Azimuth", "Bearing"), "'Bearing' may hold a direction"),
        (RAVEN.replace("Dog", "Door, open", 1), "otherwise than line 2"),
        (RAVEN.replace("Low Freq (Hz)", "File Offset (s)"), "several sound files"),
        (RAVEN.replace("Annotation", "Notes"), "no column gives the classes"),
    ],
)
def test_what_cannot_be_known_is_refused(tmp_path, text, message):
    with pytest.raises(SeldflowError, match=message):
        read_labels(write(tmp_path / "a.txt", text), CLASSES)


@pytest.mark.parametrize("dialect", ["starss22", "starss23", "baseline2023", "baseline2024"])
def test_written_events_keep_their_lack_of_a_direction(tmp_path, dialect):
    write_labels(tmp_path / "a.csv", labels([(0, 1, np.nan, np.nan, 2), (1, 0, 90, 0, 2)]), dialect)
    found = read_labels(tmp_path / "a.csv", CLASSES, dialect="baseline2024")
    assert rows_of(found) == [(0, 1, None, None), (1, 0, 90, 0)]


def test_a_folder_pairs_text_files_and_prefers_a_csv(tmp_path):
    add_audio(tmp_path, "train/a", "train/b", "test/c")
    write(tmp_path / "metadata/train/a.txt", AUDACITY)
    write(tmp_path / "metadata/b.Table.1.selections.txt", RAVEN)
    write(tmp_path / "metadata/test/c.csv", "4,0,10,0\n")
    spare = [write(tmp_path / f"metadata/test/{name}.txt", "notes") for name in ("c", "stray")]
    found = scan_folder(tmp_path, {})
    assert read_all(found.recordings) == {"a": EXPECTED, "b": EXPECTED, "c": [(4, 0, 10, 0)]}
    assert found.unused == spare
    write(tmp_path / "metadata/b.Table.2.selections.txt", RAVEN)
    with pytest.raises(SeldflowError, match="both label one recording"):
        scan_folder(tmp_path, {})


@pytest.mark.parametrize("form", ["json", "json-min", "csv"])
def test_an_export_labels_a_folder_and_a_table(tmp_path, form):
    add_audio(tmp_path, "take 1", "quiet one", "undone")
    path = export(tmp_path / "metadata", form)
    expected = {"take 1": EXPECTED, "quiet one": [], "undone": None}
    found = scan_folder(tmp_path, {})
    assert (read_all(found.recordings), found.unused) == (expected, [])
    assert classes_in_labels(found.recordings)[0] == CLASSES
    rows = "".join(f"foa/{name}.wav,metadata/{path.name},train\n" for name in expected)
    table = write(tmp_path / "recordings.csv", f"audio,labels,split\n{rows}")
    assert read_all(read_recordings_table(table, "auto", [])) == expected


def test_each_entry_is_planned_checked_and_swapped_as_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    add_audio(root := tmp_path / "data", "train/take 1", "test/quiet one")
    export(root / "metadata", "json")
    write(tmp_path / "config.yaml", json.dumps({"datasets": [{"path": "data"}], "classes": CLASSES}))
    config = read_config(tmp_path / "config.yaml")
    assert check_everything(config)[0].errors == []
    cached = {}
    for task in Plan(config, "features").graph.tasks:
        if task.step.stage == "labels":
            labels_job.run(task.output, **task.step.arguments.resolved, **task.arguments.resolved)
            cached[task.name] = rows_of(load_labels(task.output))
    assert cached == {"take 1": EXPECTED, "quiet one": []}
    augment_dataset(root, tmp_path / "swapped", CLASSES)
    swapped = read_all(scan_folder(tmp_path / "swapped", {}).recordings)
    assert (swapped["take 1_acs7"], swapped["quiet one_acs7"]) == (
        [(1, 0, -150, -10), (2, 0, -150, -10), *EXPECTED[2:]],
        [],
    )


def test_folders_tell_equal_stems_apart_and_nothing_else_may(tmp_path):
    add_audio(tmp_path, "train/a", "test/a")
    export(tmp_path / "metadata", "json", {"s3://bucket/test/a.mp3": [REGIONS]})
    assert read_all(scan_folder(tmp_path, {}).recordings) == {"test_a": EXPECTED, "train_a": None}
    export(tmp_path / "metadata", "json", {"/data/upload/1/0a1b2c3d-a.wav": [REGIONS]})
    with pytest.raises(SeldflowError, match="could label"):
        scan_folder(tmp_path, {})


@pytest.mark.parametrize("form", ["json", "csv"])
def test_two_annotations_of_one_recording_are_not_added_up(tmp_path, form):
    with pytest.raises(SeldflowError, match=r"has 2 annotations of a\.wav"):
        read_labels(export(tmp_path, form, {"a.wav": [REGIONS, REGIONS]}), CLASSES)


def test_choices_for_whole_files_are_not_silence(tmp_path):
    with pytest.raises(SeldflowError, match="no labelled regions"):
        read_labels(export(tmp_path, "json", {"a.wav": [[("a", "topic", {"choices": ["Dog"]})]]}), CLASSES)


@pytest.mark.parametrize("form", ["json", "json-min", "csv", "text"])
def test_each_form_serves_as_references(tmp_path, form):
    if form == "text":
        write(tmp_path / "truth/take 1.Table.1.selections.txt", RAVEN)
        write(tmp_path / "truth/quiet one.txt", "")
        write(tmp_path / "truth/classes.txt", "Dog\n")
    else:
        export(tmp_path / "truth", form)
    write(tmp_path / "found/take 1.csv", "1,0,30,-4\n2,0,30,-4\n2,1,77,7\n3,1,77,7\n")
    with pytest.raises(SeldflowError, match=r"lacks 1 prediction.*quiet one"):
        score_folders(tmp_path / "found", tmp_path / "truth", CLASSES)
    write(tmp_path / "found/quiet one.csv", "")
    scores = score_folders(tmp_path / "found", tmp_path / "truth", CLASSES)
    assert (scores["F"], scores["per_class"]["LE"]) == (1, [pytest.approx(6.5), None])


def test_the_splits_of_tau_2019_are_scored_apart(tmp_path):
    for name in ("truth/split1_ir0_ov1_1", "truth/split2_ir0_ov1_1", "found/split1_ir0_ov1_1"):
        write(tmp_path / f"{name}.csv", "1,0,30,0\n")
    assert score_folders(tmp_path / "found", tmp_path / "truth", CLASSES)["recordings"] == 1
