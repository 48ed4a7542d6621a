import csv
import json
import os
import sys
import textwrap
from pathlib import Path

import av
import numpy as np
import pytest
import yaml
from synthesis.projects import plan, write_noises, write_sound
from synthesis.running import run_missing

from seldflow.config.classes import STARSS_CLASSES
from seldflow.config.events import CutSettings, FilterSettings
from seldflow.demo import audioset, sounds
from seldflow.errors import SeldflowError
from seldflow.events.classes import class_ids
from seldflow.events.clips import CLIP_RATE, read_event_file
from seldflow.events.filtering import class_rules
from seldflow.events.ontology import Ontology, read_tag_ids
from seldflow.files.download import matches
from seldflow.planning.events import CNN14_LABELS, ONTOLOGY, split_into_shards

SHORT = {"scenes": 1, "scene": {"duration_s": 1}}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def select(events, classes):
    graph, planned = plan(events, classes, **SHORT)
    ran = run_missing(graph)
    tables = {
        name: list(csv.DictReader((planned.selection.output / f"{name}.csv").read_text("utf-8").splitlines()))
        for name in ("yield", "clips", "sweep")
    }
    return tables, [task.step.stage for task in ran]


def test_the_demo_rejects_its_mislabelled_clips_and_a_new_threshold_reruns_no_network(capsys):
    truthful = audioset.write_audioset(Path("data/demo/audioset"), seed=0)
    events = yaml.safe_load(textwrap.dedent(audioset.__doc__.split("this:")[1]))["events"]
    classes = [*sounds.CLASSES, "Musical instrument"]
    tables, _ = select(events, classes)
    scored = [
        (truthful[row["clip"].lstrip("'").split("@")[0]], row["verdict"])
        for row in tables["clips"]
        if row["own"]
    ]
    assert not [verdict for true, verdict in scored if not true and verdict == "kept"]
    assert np.mean([verdict == "kept" for true, verdict in scored if true]) > 0.9
    assert sum(int(row["missing"]) for row in tables["yield"]) == 5  # 4 videos, one with two classes
    assert "'Musical instrument' has NO CLIPS" in capsys.readouterr().err

    [foreseen] = [
        r for r in tables["sweep"] if (r["class"], r["threshold"], r["value"]) == ("Bell", "thd1", "1.0")
    ]
    events["filter"]["classes"] = {"bell": {"thd1": 1}}
    stricter, stages = select(events, classes)
    assert stages == ["selection", "scenes"]
    assert stricter["yield"][:4] == tables["yield"][:4]
    assert stricter["yield"][4]["kept"] == foreseen["kept"] == "0"
    assert not any(
        str(Path.cwd()).encode() in p.read_bytes() for p in Path("cache").rglob("*") if p.is_file()
    )


@pytest.mark.parametrize(
    ("name", "scores", "objection"),
    [
        ("Male speech", {"Male speech, man speaking": 0.4, "Speech": 0.9, "Narration, monologue": 0.8}, ""),
        ("Male speech", {"Male speech, man speaking": 0.4, "Inside, small room": 0.9}, ""),
        ("Male speech", {"Male speech, man speaking": 0.4, "Female speech, woman speaking": 0.5}, "foreign"),
        ("Male speech", {"Male speech, man speaking": 0.01, "Speech": 0.9}, "own"),
        ("Music", {"Music": 0.9, "Jazz": 0.9}, ""),
        ("Music", {"Music": 0.9, "Piano": 0.9}, "foreign"),
        ("Music", {"Music": 0.9, "Dog": 0.31}, "foreign"),
        ("Knock", {"Knock": 0.9, "Door": 0.9}, "foreign"),
        ("Bell", {"Chime": 0.2, "Music": 0.9}, ""),
    ],
)
def test_equation_1_on_the_real_ontology(reference_data, name, scores, objection):
    ontology = Ontology(reference_data / "audioset/ontology.json")
    tags = read_tag_ids(reference_data / "audioset/class_labels_indices.csv")
    thresholds = FilterSettings(classes={"Bell": {"allow": ["/m/04rlf"]}})
    rule = class_rules(class_ids(STARSS_CLASSES, {}), tags, ontology, thresholds)[name]
    vector = np.array([scores.get(ontology.names[tag], 0) for tag in tags])
    assert np.count_nonzero(vector) == len(scores)
    assert rule.objection(rule.weigh(vector)).partition(" ")[0] == objection


def test_built_in_ids_and_checksums_fit_the_published_files(reference_data):
    folder = reference_data / "audioset"
    assert all(matches(folder / file.filename, file.checksum) for file in (ONTOLOGY, CNN14_LABELS))
    tags, ontology = read_tag_ids(folder / CNN14_LABELS.filename), Ontology(folder / ONTOLOGY.filename)
    assert all(ids and set(ids) <= set(tags) for ids in class_ids(STARSS_CLASSES, {}).values())
    assert len(ontology.descendants(["/m/04rlf"]) & set(tags)) == 149
    assert {*FilterSettings().neutral, *CutSettings().background} <= set(ontology.names)


def test_the_class_table_is_editable_and_gives_an_id_one_owner():
    table = class_ids(["knock", "Dog"], {"dog": ["/m/0bt9lr"]})
    assert table == {"knock": ["/m/07r4wb8"], "Dog": ["/m/0bt9lr"]}
    with pytest.raises(SeldflowError, match="belongs to both"):
        class_ids(["knock", "Dog"], {"Dog": ["/m/07r4wb8"]})


def test_the_default_tagger_is_the_published_cnn14():
    write_noises(Path("sounds"), {"Knock": 1})
    graph, _ = plan({"sources": {"own": {"path": "sounds", "filter": True}}}, ["Knock"], **SHORT)
    downloads = {task.name for task in graph.tasks if task.step.stage == "weights"}
    assert downloads == {"Cnn14_mAP=0.431.pth", "class_labels_indices.csv", "ontology.json"}


def test_bad_files_are_reported_and_end_no_run():
    write_noises(Path("sounds"), {"12_knock": 1, "thumps": 1, "unrelated": 1})
    folder = Path("sounds/12_knock")
    write_sound(folder / "silent.wav", np.full(9000, 0.2))
    write_sound(folder / "short.wav", np.random.default_rng(0).uniform(-1, 1, 500))
    write_sound(folder / "empty.wav", np.zeros(0))
    write_sound(folder / "nan.wav", np.full(9000, np.nan), subtype="FLOAT")
    (folder / "cut.wav").write_bytes((folder / "0.wav").read_bytes()[:5000])
    for name in ("text.mp3", "text.m4a", "._0.wav"):
        (folder / name).write_text("no audio")
    tables, _ = select({"sources": {"own": {"path": "sounds", "folders": {"thumps": "Knock"}}}}, ["Knock"])
    assert {Path(row["clip"]).name: row["verdict"] for row in tables["clips"]} == {
        "0.wav": "kept",
        "silent.wav": "silent",
        **dict.fromkeys(("short.wav", "empty.wav"), "too short"),
        **dict.fromkeys(("nan.wav", "cut.wav", "text.mp3", "text.m4a"), "unreadable"),
    }
    assert tables["yield"][0]["kept"] == "2"
    assert "sounds" not in json.dumps(tables["clips"])


@pytest.mark.parametrize(
    ("suffix", "rate", "gains"),
    [
        ("wav", 8000, [1]),
        ("flac", 96_000, [1] * 6),
        ("ogg", 44_100, [1, -1]),
        ("mp3", 48_000, [1, 1]),
        ("m4a", 44_100, [1]),
    ],
)
def test_any_rate_channel_count_and_format_gives_the_same_sound(suffix, rate, gains):
    tone, path = np.float32(0.3 * np.sin(2 * np.pi * 440 * np.arange(rate) / rate)), Path(f"tone.{suffix}")
    if suffix == "m4a":
        with av.open(path, "w") as container:
            stream = container.add_stream("aac", rate, layout="mono")
            frame = av.AudioFrame.from_ndarray(tone[None], "fltp", "mono")
            frame.sample_rate = rate
            container.mux([*stream.encode(frame), *stream.encode()])
    else:
        write_sound(path, np.outer(tone, gains), rate)
    samples = read_event_file("tone", "a", path, "", CutSettings()).samples
    assert len(samples) / CLIP_RATE == pytest.approx(1, abs=0.04)
    assert np.abs(np.fft.rfft(samples, CLIP_RATE)).argmax() == 440
    assert samples.std() == pytest.approx(tone.std(), rel=0.05)


def test_fsd50k_files_count_by_their_most_specific_labels(reference_data):
    write_noises(Path("fsd"), {"FSD50K.dev_audio": 5}, seconds=0.5)
    labels = ["/m/07r4wb8,/m/02dgv,/t/dd00071", "/m/02dgv,/t/dd00071", "/m/07r4wb8,/m/02dgv,/m/0bt9lr"]
    labels += ["/m/03wwcy,/m/02dgv", "/m/0bt9lr", "/m/07r4wb8,/m/02dgv"]
    rows = "".join(f'{number},x,"{mids}",train\n' for number, mids in enumerate(labels))
    Path("fsd/FSD50K.ground_truth").mkdir()
    Path("fsd/FSD50K.ground_truth/dev.csv").write_text("fname,labels,mids,split\n" + rows)
    events = {
        "sources": {"fsd": {"kind": "fsd50k", "path": "fsd"}},
        "ontology": reference_data / "audioset/ontology.json",
    }
    tables, _ = select(events, ["Knock", "Door open or close"])
    verdicts = sorted((Path(row["clip"]).stem, row["class"][:5], row["verdict"]) for row in tables["clips"])
    assert verdicts == [("0", "Knock", "kept"), ("1", "Door ", "kept"), ("2", "Knock", "overlapped")]
    assert [row["missing"] for row in tables["yield"]] == ["1", "0"]


def test_one_more_among_100_000_files_changes_one_shard():
    names = [f"{number}.wav" for number in range(100_000)]
    before, after = (
        {*map(tuple, split_into_shards(listed, str))} for listed in (names, [*names, "500b.wav"])
    )
    assert 300 < len(before) < 500
    assert len(before - after) == len(after - before) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_file_name_that_is_not_utf_8_ends_no_run():
    write_noises(Path("sounds"), {"Knock": 2})
    Path("sounds/Knock/1.wav").rename(os.fsdecode(b"sounds/Knock/T\xfcr.wav"))
    tables, _ = select({"sources": {"own": {"path": "sounds"}}}, ["Knock"])
    assert {row["clip"]: row["verdict"] for row in tables["clips"]} == {
        "Knock/T?r.wav": "unreadable",
        "Knock/0.wav": "kept",
    }
