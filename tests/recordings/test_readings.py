"""Keys follow what files declare, for those files alone, and with or without the raw data."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from factories import foa_wave, noise
from projects import Project
from recordings.media import AMB_GUID, as_fuma, ixml, set_matrix, wave
from synthesis.projects import plan, write_noises, write_sound
from synthesis.running import run_missing
from video.scenes import encode

from seldflow.config.video import VideoSettings
from seldflow.planning.graph import Graph
from seldflow.planning.video import plan_keypoints
from seldflow.recordings.manifest import Recording

SOUND = foa_wave(noise(1), 60, 20)
KNOCKS = "segment_id\tstart_time_seconds\tend_time_seconds\tlabel\n" + "".join(
    f"{letter * 11}_30000\t{start}\t{end}\t/m/07r4wb8\n"
    for letter in "abc"
    for start, end in ((1, 3), (6, 10))
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def own_arguments(graph, stage, *left_out):
    tasks = [task for task in graph.tasks if task.step.stage == stage]
    return {
        t.name: {name: value for name, value in t.arguments.keyed.items() if name not in left_out}
        for t in tasks
    }


def test_only_audio_that_is_read_in_another_way_gets_another_key(tmp_path):
    files = {
        "dev-train/plain": wave(SOUND),
        "dev-train/ambix": wave(SOUND / 2, before=ixml(*"WYZX")),
        "dev-train/amb": wave(as_fuma(SOUND), guid=AMB_GUID),
        "dev-test/unfinished": wave(SOUND / 3, size=0),
    }
    for name, content in files.items():
        for path, written in (
            (f"foa_dev/{name}.wav", content),
            (f"metadata_dev/{name}.csv", b"0,0,0,60,20\n"),
        ):
            (tmp_path / "data" / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "data" / path).write_bytes(written)
    project = Project(tmp_path, {"datasets": [{"path": "data"}]})
    graph = project.plan("features").graph
    expected = {
        "plain": {"ambisonics": "acn-sn3d"},
        "ambix": {"ambisonics": "acn-sn3d"},
        "amb": {"ambisonics": "fuma"},
        "unfinished": {"ambisonics": "acn-sn3d", "reading": "mended"},
    }
    assert own_arguments(graph, "audio_features", "audio") == expected

    project.change(datasets=[{"path": "data", "ambisonics": "fuma"}])
    stated = own_arguments(project.plan("features").graph, "audio_features", "audio")
    assert (stated["amb"], stated["ambix"]) == (expected["amb"], {"ambisonics": "fuma", "reading": "refused"})

    project.change(datasets=[{"path": "data"}])
    run_missing(graph)
    graph.inventory.publish()
    for name in ("data", ".seldflow"):
        shutil.rmtree(name)
    assert own_arguments(project.plan("features").graph, "audio_features", "audio") == expected


def test_only_a_turned_video_gets_another_key():
    videos = [
        encode(Path(f"{name}.mp4"), np.zeros((2, 16, 32, 3), np.uint8), 10) for name in ("level", "turned")
    ]
    set_matrix(videos[1], -1, 0, 0, -1)
    graph = Graph(Path("cache"))
    recordings = [
        Recording(source.path.stem, "train", "", video=source) for source in graph.inventory.sources(videos)
    ]
    plan_keypoints(graph, VideoSettings(), recordings)
    assert own_arguments(graph, "keypoints", "video", "time_offset_s") == {
        "level": {},
        "turned": {"reading": "moved"},
    }


@pytest.mark.parametrize(("gains", "expected"), [("sn3d", "acn-sn3d"), ("n3d", "acn-n3d")])
def test_a_rooms_key_holds_its_declared_convention(gains, expected):
    write_noises(Path("sounds"), {"hiss": 1})
    with h5py.File("room.sofa", "w") as file:
        file["Data.IR"], file["SourcePosition"] = np.ones((1, 4, 8)), [[1.0, 0, 0]]
        file["Data.IR"].attrs.update(ChannelOrdering="acn", Normalization=gains)
    rooms = [{"kind": "sofa", "foa": "room.sofa"}]
    graph, _ = plan({"sources": {"own": {"path": "sounds"}}}, ["hiss"], scenes=1, rooms=rooms)
    assert own_arguments(graph, "rooms", "responses", "origin", "kind") == {"room": {"ambisonics": expected}}


def test_downloads_that_are_short_or_match_nothing_are_named(capsys):
    Path("strong.tsv").write_text(KNOCKS)
    seconds = {
        "aaaaaaaaaaa.wav": 9.9,
        "bbbbbbbbbbb_30.wav": 5,
        "id_ccccccccccc.wav": 10,
        "ddddddddddd.wav": 1,
    }
    for number, (name, length_s) in enumerate(seconds.items()):
        write_sound(Path("audio", name), noise(length_s, number))
    Path("audio/eeeeeeeeeee.webm.part").touch()
    source = {"kind": "audioset", "path": "audio", "tables": ["strong.tsv"], "filter": False}
    graph, planned = plan({"sources": {"web": source}}, ["Knock"], scenes=1, held_out_share=0)
    [arguments] = own_arguments(graph, "clips", "files").values()
    assert arguments == {"reading": {"bbbbbbbbbbb_30.wav": "incomplete", "id_ccccccccccc.wav": "renamed"}}
    unmatched, unknown = graph.inventory.warnings
    assert "1 file(s) are not used (ddddddddddd.wav)" in unmatched
    assert "(eeeeeeeeeee.webm.part)" in unknown
    graph.tasks[:] = [task for task in graph.tasks if task.step.stage in ("clips", "selection")]
    run_missing(graph)
    assert (planned.selection.output / "yield.csv").read_text().splitlines()[
        1
    ] == "Knock,4,2,0,11.9,2 incomplete"
    assert "bbbbbbbbbbb_30000@1-3: lasts 5.0 s, and its labels run to 10.0 s" in capsys.readouterr().err


def test_only_a_fault_that_decoders_pass_over_moves_a_shards_key():
    write_noises(Path("sounds"), {"hiss": 1})
    for name in ("cut.wav", "cut.ogg"):
        write_sound(path := Path("sounds/hiss", name), noise(5))
        path.write_bytes(path.read_bytes()[:-3000])
    for name in ("empty.wav", "empty.m4a"):
        Path("sounds/hiss", name).touch()
    graph, _ = plan({"sources": {"own": {"path": "sounds"}}}, ["hiss"], scenes=1)
    [arguments] = own_arguments(graph, "clips", "files", "class_names").values()
    assert arguments == {"reading": {"hiss/cut.ogg": "refused"}}


def test_a_sound_outside_the_class_folders_is_named():
    write_noises(Path("sounds"), {"hiss": 1})
    write_sound(Path("sounds/stray.wav"), noise(1))
    graph, _ = plan({"sources": {"own": {"path": "sounds"}}}, ["hiss"], scenes=1)
    assert [warning for warning in graph.inventory.warnings if "(stray.wav)" in warning]
    assert list(own_arguments(graph, "clips", "files", "class_names").values()) == [{}]
