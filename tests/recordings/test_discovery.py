import pytest

from seldflow import SeldflowError
from seldflow.recordings.discovery import find_recordings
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


TABLE = "audio,video,labels,split,room,time_offset_s\nday 1/l'été.wav,,a.csv,train,Hall,\nday 2/l'été.wav,b.mp4,,test,Lab,1.5\n"


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeffMy recordings\r\n\r\n" + TABLE.replace("\n", "\r\n"),
        TABLE.replace(",", " ; ").replace("1.5", "1,5"),
        TABLE.replace("audio,video", "Audio,VIDEO").replace("time_offset_s", "Time offset (s)").replace("train", "Training"),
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
