import csv
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from synthesis.projects import write_sound

from seldflow.config.events import CutSettings
from seldflow.errors import SeldflowError
from seldflow.events.audioset import Catalogue, Excerpt, find_segments, read_strong_labels
from seldflow.events.clips import CLIP_RATE, Clip, LeftOut

HEADER = "segment_id\tstart_time_seconds\tend_time_seconds\tlabel\n"
KNOCK, DOG = "/m/07r4wb8", "/m/0bt9lr"
VIDEO = "Y-a_b0_12_3"
TONE = 0.5 * np.cos(2 * np.pi * 100 * np.arange(10 * CLIP_RATE) / CLIP_RATE)


def catalogue(folder, *spans):
    rows = "".join(f"{VIDEO}_30000\t{start}\t{end}\t{tag}\n" for start, end, tag in spans)
    (folder / "strong.tsv").write_text(HEADER + rows)
    return Catalogue([folder / "strong.tsv"], {"Knock": [KNOCK]}, CutSettings())


def cut(folder, samples, *spans, name=VIDEO):
    write_sound(folder / f"{name}.wav", samples, CLIP_RATE)
    return list(catalogue(folder, *spans).cut({Excerpt(VIDEO, 30_000): folder / f"{name}.wav"}))


@pytest.mark.parametrize("name", ["", "_framed_posneg"])
def test_every_present_row_of_the_real_tables_is_read(reference_data, name):
    path = reference_data / "audioset" / f"snore_ov_audioset_eval_strong{name}.tsv"
    rows = [row.split("\t") for row in path.read_text().splitlines()[1:] if "NOT_PRESENT" not in row]
    read = [
        (f"{excerpt.video}_{excerpt.start_ms}", *span, tag)
        for excerpt, tags in read_strong_labels([path]).items()
        for tag, spans in tags.items()
        for span in spans
    ]
    assert sorted(read) == sorted((row[0], float(row[1]), float(row[2]), row[3]) for row in rows)


def test_real_clips_give_coughs_only_where_nothing_else_is_labelled(reference_data, tmp_path):
    folder = reference_data / "audioset"
    ids = dict(
        line.split("\t")[::-1] for line in (folder / "mid_to_display_name.tsv").read_text().splitlines()
    )
    with (folder / "six_clips/strong_label.csv").open() as stream:
        rows = list(csv.reader(stream, delimiter="\t"))[1:]
    lines = [f"{name[1:12]}_0\t{start}\t{end}\t{ids[label]}\n" for name, start, end, label in rows]
    (tmp_path / "strong.tsv").write_text(HEADER + "".join(lines))
    with h5py.File(folder / "six_clips/waveform.h5") as file:
        for name in file:
            write_sound(tmp_path / name, file[name][()].astype(np.float32), len(file[name]) // 10)
    found = Catalogue([tmp_path / "strong.tsv"], {"Cough": [ids["Cough"]]}, CutSettings())
    files = found.match(path.name for path in tmp_path.glob("*.wav"))
    clips = [
        item for item in found.cut({e: tmp_path / n for e, n in files.items()}) if isinstance(item, Clip)
    ]
    assert clips
    for piece in (piece for clip in clips for piece in clip.name.split(" + ")):
        first, last = map(float, piece.split("@")[1].split("-"))
        during = {
            row[3]
            for row in rows
            if row[0][1:12] == piece[:11] and float(row[1]) < last and float(row[2]) > first
        }
        assert during - {"Background noise"} == {"Cough"}


@pytest.mark.parametrize(
    "name",
    [
        "{}.wav",
        "Y{}.flac",
        "a/{}_30000.wav",
        "Y{}_30.000_40.000.wav",
        "{}_30_40.m4a",
        "{}_30.0-40.0.ogg",
        "id_{}.wav",
        "A dog - it barks [{}].opus",
        "A dog-{}.m4a",
        "{}.m4a.wav",
        "{}_30_cut.wav",
        "{}_start_30_end_40.wav",
        "{}-30-40.wav",
    ],
)
def test_usual_file_names_find_their_excerpt(tmp_path, name):
    found = catalogue(tmp_path, (0, 1, KNOCK))
    assert found.match([name.format(VIDEO), "notes.wav"]) == {Excerpt(VIDEO, 30_000): name.format(VIDEO)}
    assert not found.match([f"{VIDEO}_40000.wav"])


_SPANS = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 10)).map(lambda s: (s[0], sum(s))), max_size=5)


@given(own=_SPANS, other=_SPANS, background=_SPANS)
@settings(derandomize=True, deadline=None)
def test_segments_are_exactly_the_times_when_the_class_is_alone(own, other, background):
    def times(spans):
        return {time for start, end in spans for time in range(start, end)}

    segments = find_segments({KNOCK: own, DOG: other, "noise": background}, {"Knock": [KNOCK]}, ["noise"])
    alone = [time for segment in segments if segment.alone for time in range(*segment.span)]
    assert alone == sorted(times(own) - times(other))


def test_short_segments_are_dropped_or_joined_without_clicks(tmp_path):
    spans = [(0, 0.04), (1, 1.2), (2.005, 2.2), (3, 3.2), (4, 4.1), (6, 7), (8, 9)]
    items = cut(tmp_path, TONE, *((*span, KNOCK) for span in spans), (7.5, 10, DOG))
    joined, whole = (item for item in items if isinstance(item, Clip))
    assert (len(joined.samples), len(whole.samples)) == (0.595 * CLIP_RATE, CLIP_RATE)
    assert np.abs(np.diff(joined.samples, prepend=0, append=0)).max() < 1.5 * np.abs(np.diff(TONE)).max()
    assert [item.reason for item in items if isinstance(item, LeftOut)] == [
        "too short",
        "overlapped",
        "too short",
    ]


def test_a_whole_video_is_cut_at_the_excerpts_start(tmp_path):
    video = np.concatenate([np.zeros(30 * CLIP_RATE), TONE])
    [clip] = cut(tmp_path, video, (1, 2, KNOCK))
    assert clip.samples.std() == pytest.approx(TONE.std(), rel=0.02)
    assert cut(tmp_path, video, (1, 2, KNOCK), name=f"{VIDEO}_30000")[0].reason == "unreadable"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (f"#NAME?\t0\t1\t{KNOCK}", "segment_id '#NAME"),
        (f"{VIDEO}_0\t0\t1\tKnock", "not an AudioSet id"),
        (f"{VIDEO}_0\t2\t1\t{KNOCK}", "no span"),
        (f"{VIDEO}_0\t0\t1195\t{KNOCK}", "no span"),
        (f"{VIDEO}_0\tnan\t1\t{KNOCK}", "not a number"),
    ],
)
def test_a_faulty_row_is_named(tmp_path, row, message):
    (tmp_path / "strong.tsv").write_text(HEADER + row)
    with pytest.raises(SeldflowError, match=f"strong.tsv, line 2: .*{message}"):
        read_strong_labels([Path(tmp_path / "strong.tsv")])


@pytest.mark.parametrize(
    "form", ['"{}"\t"{}"\t"{}"\t"{}"\n', "{} ;{};{};{}\r\n"], ids=["quoted", "semicolons"]
)
def test_a_table_saved_by_a_spreadsheet_reads_the_same(tmp_path, form):
    text = form.format(*HEADER.split()) + form.format(f"{VIDEO}_0", "0,5", "1,25", KNOCK)
    (tmp_path / "strong.tsv").write_text(text, "utf-8-sig")
    assert read_strong_labels([tmp_path / "strong.tsv"]) == {Excerpt(VIDEO, 0): {KNOCK: [(0.5, 1.25)]}}
