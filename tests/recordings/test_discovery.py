import pytest

from seldflow import SeldflowError
from seldflow.recordings.discovery import find_recordings, scan_folder
from seldflow.recordings.table import read_recordings_table


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def media(recording):
    return "".join(name[0] for name in ("foa", "mic", "video", "labels") if getattr(recording, name))


def test_the_official_sets_become_one_manifest(tmp_path):
    touch(
        tmp_path,
        "foa_dev/foa_dev/dev-train-sony/fold3_room21_mix001.wav",
        "mic_dev/dev-train-sony/fold3_room21_mix001.wav",
        "metadata_dev/dev-train-sony/fold3_room21_mix001.csv",
        "foa_dev/dev-test-tau/fold4_room2_mix001.WAV",
        "video_dev/dev-test-tau/fold4_room2_mix001.mp4",
        "foa_eval/mix001.wav",
        "video_eval/mix001.mp4",
        "DCASE2022_SELD_synth_data/mic/fold2_room2_mix007.wav",
        "DCASE2022_SELD_synth_data/metadata/fold2_room2_mix007.csv",
        "foa_dev/dev-test-tau/._fold4_room2_mix001.wav",
        "foa_dev/.DS_Store",
        "metadata_dev/dev-train-sony/~$fold3_room21_mix001.csv",
        "__MACOSX/foa_dev/dev-test-tau/fold4_room2_mix002.wav",
        "README.md",
    )
    assert {r.name: (r.split, r.room, r.synthetic, media(r)) for r in find_recordings(tmp_path)} == {
        "fold3_room21_mix001": ("train", "room21", False, "fml"),
        "fold4_room2_mix001": ("test", "room2", False, "fv"),
        "mix001": ("eval", "", False, "fv"),
        "fold2_room2_mix007": ("train", "fold2_room2", True, "ml"),
    }


def test_one_stem_in_two_folders_is_two_recordings(tmp_path):
    touch(
        tmp_path,
        "foa_dev/dev-train-a/take.wav",
        "foa_dev/dev-test-b/take.wav",
        "metadata_dev/dev-test-b/take.csv",
    )
    assert {r.name: media(r) for r in find_recordings(tmp_path)} == {
        "dev-train-a_take": "f",
        "dev-test-b_take": "fl",
    }


def test_two_files_for_one_recording_are_both_named(tmp_path):
    touch(tmp_path, "foa_dev/a/take.wav", "foa_dev/a/take.flac")
    with pytest.raises(SeldflowError, match=r"take.flac and .*take.wav"):
        find_recordings(tmp_path)


def splits(root, **declared):
    scan = scan_folder(root, declared)
    return [recording.split for recording in scan.recordings], scan.problems


@pytest.mark.parametrize(
    ("folder", "split"),
    [
        ("data/foa/val", "validation"), ("data/foa_dev/dev-val", "validation"), ("data/foa/a/Valid/b", "validation"),
        ("data/foa/testing", "test"), ("data/foa/myTestSet", "test"), ("data/foa/eval", "eval"),
        ("data/test/site/foa", "test"), ("data/foa_val", "validation"), ("data/train/foa/val2", "validation"),
        ("val/foa", "validation"), ("my kitchen test set/mic", "test"), ("data/foa_eval/eval-test", "eval"),
        ("data/foa/festival contest", "train"), ("a test of the new array/foa/train", "train"),
    ],
)  # fmt: skip
def test_a_folder_at_any_level_gives_the_split(tmp_path, folder, split):
    touch(tmp_path, f"{folder}/fold3_room1_mix001.wav")
    assert splits(tmp_path / folder.partition("/")[0]) == ([split], [])


@pytest.mark.parametrize(
    ("folder", "name"),
    [("data/foa/holdout", "holdout"), ("data/Held-out/foa", "Held-out"), ("data/foa/train_val", "train_val"), ("test/foa_dev/dev-train", "test")],
)  # fmt: skip
def test_an_unclear_folder_never_trains_until_it_is_declared(tmp_path, folder, name):
    touch(tmp_path, f"{folder}/a.wav")
    root = tmp_path / folder.partition("/")[0]
    found, [problem] = splits(root)
    assert found == ["eval"]
    assert f'`splits: {{"{name}": test}}`' in problem
    assert splits(root, **{name: "train"}) == (["train"], [])
    assert "no audio folder or fold typo" in splits(root, typo="test")[1][-1]


def test_dev_is_unclear_only_beside_train(tmp_path):
    touch(tmp_path, "a/dev/foa/x.wav", "b/foa/dev/x.wav", "b/foa/train/y.wav", "b/foa/dev-extra/z.wav")
    assert splits(tmp_path / "a") == (["train"], [])
    assert splits(tmp_path / "b")[0] == ["train", "eval", "train"]


def test_an_outer_name_moves_no_test_data_into_training(tmp_path):
    touch(
        tmp_path, "training/foa/fold4_room1_mix1.wav", "test/foa/dev-test/a.wav", "test/foa/dev-train/b.wav"
    )
    assert splits(tmp_path / "training") == (["test"], [])
    assert splits(tmp_path / "test") == splits(tmp_path / "test", test="train") == (["test", "train"], [])


def test_splits_above_the_media_folders_keep_their_files_apart(tmp_path):
    touch(tmp_path, *(f"{s}/{file}" for s in ("train", "test") for file in ("foa/a.wav", "metadata/a.csv")))
    assert {r.name: (r.split, r.labels.parts[-3]) for r in find_recordings(tmp_path)} == {
        "train_a": ("train", "train"),
        "test_a": ("test", "test"),
    }


def test_every_file_that_matches_nothing_is_named(tmp_path):
    unused = ["foa/b.xyz", "labels/a.csv", "loose.wav", "metadata/a.txt", "metadata/c.csv", "notes/a.csv", "video/A2.mp4"]  # fmt: skip
    touch(tmp_path, "foa/a.wav", "metadata/a.csv", "foa/README.md", "classes.txt", "sizes.csv", *unused)
    assert scan_folder(tmp_path, {}).unused == [tmp_path / name for name in unused]


TABLE = "audio,video,labels,split,room,time_offset_s\nday 1/l'été.wav,,a.csv,train,Hall,\nday 2/l'été.wav,b.mp4,,test,Lab,1.5\n"


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeffMy recordings\r\n\r\n" + TABLE.replace("\n", "\r\n"),
        TABLE.replace(",", " ; ").replace("1.5", "1,5"),
        TABLE.replace("audio,video", "Audio,VIDEO").replace("time_offset_s", "Time offset (s)").replace("train", "Training"),
        TABLE.replace("é", "e\u0301"),
        TABLE.replace("/", "\\").replace("_s\n", "_s,notes\n").replace("1.5", '1.5,"two\nlines"'),
    ],
)  # fmt: skip
def test_a_table_in_ordinary_forms(tmp_path, text):
    touch(tmp_path, "day 1/l'été.wav", "day 2/l'été.wav", "a.csv", "b.mp4")
    (tmp_path / "t.csv").write_bytes(text.encode())
    found = read_recordings_table(tmp_path / "t.csv", "fuma", problems := [])
    assert not problems
    assert [(r.name, r.split, r.room, media(r), r.time_offset_s, r.ambisonics) for r in found] == [
        ("day 1_l'été", "train", "hall", "fl", 0, "fuma"),
        ("day 2_l'été", "test", "lab", "fv", 1.5, "fuma"),
    ]


def test_every_faulty_row_of_a_table_is_reported(tmp_path):
    touch(tmp_path, "a.wav")
    (tmp_path / "t.csv").write_text("audio,split\na.wav,train\n~b.wav,train\na.wav,dev\n")
    assert len(read_recordings_table(tmp_path / "t.csv", "acn-sn3d", problems := [])) == 1
    assert "line 3: the audio file" in problems[0]
    assert "line 4: the split 'dev'" in problems[1]


def test_a_misspelt_column_is_not_ignored(tmp_path):
    (tmp_path / "t.csv").write_text("audio,lables,split\na.wav,a.csv,train\n")
    with pytest.raises(SeldflowError, match=r"'lables'.*labels"):
        read_recordings_table(tmp_path / "t.csv", "acn-sn3d", [])
