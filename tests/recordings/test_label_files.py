import tracemalloc

import numpy as np
import pytest
from factories import labels, unit
from hypothesis import given, settings
from hypothesis import strategies as st

from seldflow import SeldflowError
from seldflow.config.classes import STARSS_CLASSES
from seldflow.events.classes import match_class
from seldflow.files.tables import read_text
from seldflow.recordings.dialects import COLUMNS
from seldflow.recordings.label_files import read_label_files, read_labels, write_labels

CLEAN = "10,1,1,-50,30,181\n10,4,2,170,-5,243\n12,1,1,-49,30,180\n"
ROWS = [(10, 1, -50, 30, 1.81), (10, 4, 170, -5, 2.43), (12, 1, -49, 30, 1.8)]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "a.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        [found] = read_label_files([tmp_path / "a.csv"], STARSS_CLASSES, **options)
        return np.column_stack(
            [found.frame, found.class_index, found.azimuth_deg, found.elevation_deg, found.distance_m]
        )

    return read


def test_all_real_label_files_load(reference_data):
    paths = sorted((reference_data / "starss22/metadata_dev").glob("*/*.csv"))
    assert len(paths) == 121
    for path in paths:
        found, plain = read_labels(path, STARSS_CLASSES), np.loadtxt(path, delimiter=",", ndmin=2)
        assert np.array_equal(np.column_stack(list(found.columns().values())[:5]), plain)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        CLEAN.replace(",", " ,  "),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", ",,\n") + ",,,,,\n",
        "\n" + CLEAN.replace("\n", "\n\n"),
        CLEAN.replace(",", ".0,"),
        CLEAN.replace(",", ",0;"),
        CLEAN.replace("-50", "310").replace("-49", "311"),
        CLEAN.replace("-", "\N{MINUS SIGN}"),
        "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split()),
        "Frame,Class,Source,Azimuth,Elevation,Distance\n" + CLEAN,
        "Take 3, kitchen\n\nFRAME;CLASS;SOURCE;AZIMUTH (deg);ELEVATION (deg);DISTANCE (cm)\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        ("Frame;Class;Source;Azimuth (°);Elevation (°);Distance (centimetres)\n" + CLEAN.replace(",", ";")).encode("cp1252"),
        "Start time (s),End time (s),Sound class,Azimuth angle [deg],Elev. (degrees),Distance in meters\n1,1.1,1,-50,30,1.81\n1,1.1,4,170,-5,2.43\n1.2,1.3,1,-49,30,1.8\n",
        "onset (ms),offset (ms),class,az,el,dist,start_sample\n1000,1100,1,-50,30,1.81,7\n1000,1100,4,170,-5,2.43,7\n1200,1300,1,-49,30,1.8,7\n",
        "sound_event_recording,start_time,end_time,ele,azi,dist\nMale speech,1,1.1,30,-50,1.81\nlaughter,1,1.1,-5,170,2.43\nmale_speech,1.2,1.3,30,-49,1.8\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        "elevation,azimuth,class,frame,distance_m,note\n30,-50,male speech,10,1.81,loud\n-5,170,LAUGHTER,10,2.43\n30,-49,1,12,1.8,\n",
        "onset;offset;class;azimuth;elevation;distance\n1;1,1;Male speech;-50;30;1,81\n1,01;1,05;Laughter;170;-5;2,43\n1,2;1,3;Male speech;-49;30;1,8\n",
    ],
)  # fmt: skip
def test_ordinary_forms_give_the_clean_result(read, text):
    assert read(text) == pytest.approx(np.array(ROWS))


def test_a_real_starss23_file_has_its_distances_in_metres(reference_data):
    path = reference_data / "starss23/fold4_room23_mix002.csv"
    found, plain = read_labels(path, STARSS_CLASSES), np.loadtxt(path, delimiter=",")
    assert np.array_equal(np.column_stack(list(found.columns().values())), plain / [1, 1, 1, 1, 1, 100])
    assert found.distance_m[:2].tolist() == [3.92, 2.08]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_class_names_stay_distinct_in_every_encoding(tmp_path, encoding):
    classes = ["C", "C#", "Tu\u0308r", "A-", "A", "£", "ÅÄÖ"]
    names = ["c#", "C", "TÜR", "a", "a-", "£", "ÅÄÖ"]
    text = "".join(f"{n},{n}.1,{name},0,0\n" for n, name in enumerate(names))
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    assert read_labels(tmp_path / "a.csv", classes).class_index.tolist() == [1, 0, 2, 4, 3, 5, 6]


@pytest.mark.parametrize("text", ["\N{MINUS SIGN}5\n", "30°\n", "1,2,3,4\n" * 30 + "Tür\n", "a;£;b\n"])
def test_utf8_is_never_taken_for_another_encoding(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read_text(tmp_path / "a.csv") == text


@pytest.mark.parametrize(
    ("name", "meant"),
    [("C#", None), ("03_c", "C"), ("50 Hz hum", None), ("phone", "Phone"), ("कुत्ता", None), ("07 door", "Door open or close")],
)  # fmt: skip
def test_a_folder_is_not_taken_for_a_class_that_it_resembles(name, meant):
    assert match_class(name, ["C", "60 Hz hum", "Telephone", "Phone", "कुत्ते", "Door open or close"]) == meant


def test_a_named_dialect_reads_the_columns_under_any_header(read):
    assert read("t,c,phi,theta\n3,1,60,10\n", dialect="challenge")[0, :4].tolist() == [3, 1, 60, 10]


@pytest.mark.parametrize("length", [0.01, 1, 2.7, 9, 400])
@pytest.mark.parametrize("ending", ["", ",0", ",1.5"])
def test_a_vector_of_any_length_is_a_direction(read, length, ending):
    text = "".join("3,1,0,{},{},{}{}\n".format(*length * unit(*a), ending) for a in ((30, 10), (-100, 40)))
    assert read(text, predictions=True)[:, 2:4] == pytest.approx(np.array([[30, 10], [-100, 40]]))


def test_angles_are_not_taken_for_a_long_vector(read):
    assert read("3,1,0,50,30,0\n", predictions=True)[0, 2:] == pytest.approx([50, 30, 0])
    assert read("3,1,0,50.5,30.5,150\n", predictions=True)[0, 2:] == pytest.approx([50.5, 30.5, 1.5])
    assert read("3,1,0,5.5,3.5,1.5\n")[0, 2:] == pytest.approx([5.5, 3.5, 1.5])
    with pytest.raises(SeldflowError, match=r"spatialscaper .* or --dialect baseline2022"):
        read("3,1,0,50.5,30.5,1.5\n", predictions=True)


def test_a_file_that_is_not_asked_for_settles_the_dialect_too(tmp_path):
    for name, text in {"a": "3,1,20,30,60\n", "b": "3,1,-20,30,160\n", "notes": "hello"}.items():
        (tmp_path / f"{name}.csv").write_text(text)
    [found] = read_label_files([tmp_path / "a.csv"], STARSS_CLASSES)
    assert (found.azimuth_deg[0], found.distance_m[0]) == (20, 0.6)


def test_metres_stay_metres_beside_centimetres(tmp_path):
    for name, text in {"a": "3,1,1,30,6,1.815\n", "b": "3,1,1,30,6,160\n"}.items():
        (tmp_path / f"{name}.csv").write_text(text)
    found = read_label_files(sorted(tmp_path.iterdir()), STARSS_CLASSES)
    assert [each.distance_m[0] for each in found] == [1.815, 1.6]


def test_a_blank_distance_is_unknown(read):
    found = read("frame,class,azimuth,elevation,distance_m\n1,1,0,0,\n2,1,0,0,2.5\n")
    assert found[:, 4] == pytest.approx([np.nan, 2.5], nan_ok=True)


def test_events_cover_every_frame_that_they_touch(read):
    assert read("0.3,0.6,Bell,10,0\n0.05,0.31,Knock,20,5\n")[:, :2].tolist() == [
        [0, 12], [1, 12], [2, 12], [3, 11], [3, 12], [4, 11], [5, 11]
    ]  # fmt: skip


@pytest.mark.parametrize("text", ["", "\n", "\ufeff", "frame,class,azimuth,elevation\n"])
def test_an_empty_file_has_no_events(read, text):
    assert len(read(text, predictions=True)) == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3,1,-50,30\n", (3, 1, -50, 30, np.nan)),
        ("3,1,2,-120,30\n", (3, 1, -120, 30, np.nan)),
        ("3,1,0,30,0\n", (3, 1, 30, 0, np.nan)),
        ("3,1,50,30,181\n", (3, 1, 50, 30, 1.81)),
        ("3,1,2,50,30,181\n", (3, 1, 50, 30, 1.81)),
        ("3,1,0,50,30,1.815\n", (3, 1, 50, 30, 1.815)),
        ("3,1,0,0.5,0.5,0.0\n", (3, 1, 45, 0, np.nan)),
        ("3,1,0,0,1,0\n", (3, 1, 90, 0, np.nan)),
        ("3,1,0,0.5,0.5,0.0,0\n", (3, 1, 45, 0, np.nan)),
        ("3,1,0,0.5,0.5,0.0,1.7\n", (3, 1, 45, 0, 1.7)),
    ],
)
def test_values_prove_the_dialect(read, text, expected):
    assert read(text, predictions=True)[0] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("text", "first", "second"),
    [("3,1,2,30,60\n", "starss22", "polar2024"), ("3,1,50,30,0\n", "starss22", "polar2024"), ("3,1,0,0,0,1\n", "spatialscaper", "baseline2022"), ("3,1,1,40,5,20\n", "starss23", "spatialscaper")],
)  # fmt: skip
def test_two_readings_stop_and_name_the_option(read, text, first, second):
    with pytest.raises(SeldflowError, match=f"a.csv: .*--dialect {first} .* or --dialect {second}"):
        read(text, predictions=True)
    assert not np.array_equal(read(text, dialect=first), read(text, dialect=second), equal_nan=True)


def test_one_file_settles_the_dialect_of_its_neighbours(tmp_path):
    for name, text in {"a": "3,1,2,30,60\n", "b": "3,1,-20,30,160\n"}.items():
        (tmp_path / f"{name}.csv").write_text(text)
    unsure, _ = read_label_files(sorted(tmp_path.iterdir()), STARSS_CLASSES, predictions=True)
    assert (unsure.azimuth_deg[0], unsure.distance_m[0]) == (2, 0.6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "13,13,1,0,0,100\n", "line 4: the class 13 is out of range"),
        (CLEAN + "\n13.5,1,1,0,0,100\n", "line 5: the frame 13.5 is not a whole number"),
        (CLEAN + "13,1,1,0,95,100\n", "line 4: the elevation 95 lies outside"),
        (CLEAN + "13,1,1,nan,0,100\n", "line 4: .*'nan' is not a number"),
        (CLEAN + "13,1,1,0\n", "line 4: has 4 fields"),
        (CLEAN + "13,Dog,1,0,0,100\n", "line 4: the class 'Dog'"),
        ("10,a,b,c,d\n" + CLEAN, "line 1: expected numbers"),
        ("0,1,Dgo,0,0\n1,2,Cat,0,0\n", "line 1: the class 'Dgo'.*\n.*line 2: the class 'Cat'"),
        ("frame,class,az,el,distance (mm)\n1,1,0,0,1500\n", "line 1: unknown unit"),
        ("10 1 1 -50 30\n", "line 1: expected numbers"),
        ("frame,class,source,azimuth,distance,onscreen\n1,1,1,5,100,0\n", "2025 stereo"),
        ("2,1,Bell,0,0\n", "line 1: the offset 1 is not after the onset"),
        (b"PK\x03\x04\x14\0\x06\0", "Save it as CSV UTF-8"),
        ("trame,classe,élévation,azimut\n3,0,10,60\n", "line 1: .* looks like a header"),
        ("Take 3\nt;c;theta;phi\n3;0;10;60\n", "line 2: .* looks like a header"),
        ("# t c elevation azimuth\n3,0,10,60\n", "line 1: .* looks like a header"),
        ("0,1,2,3,4\n7,0,0,10,60\n", "line 1: '0,1,2,3,4' looks like a header"),
        (
            "frame,class,azimuth (rad),elevation\n3,0,1,0\n",
            r"angles in degrees. Not known: 'azimuth \(rad\)'",
        ),
        ("0,1,Bell?,0,0\n", r"the class 'Bell\?'"),
        ("1;1;1;-50;30;181\n2;1;1;-50;30;1.200\n", "line 2: the point in '1.200'"),
        ("3,1,0,30,10,150,1\n", "fit no dialect"),
        ("3,1,0,30,95,150\n", "the elevation 95"),
    ],
)
def test_a_refusal_names_the_line_and_the_cause(read, text, message):
    with pytest.raises(SeldflowError, match=f"a.csv.*{message}"):
        read(text)


@pytest.mark.parametrize("text", ["1000000000000,1,0,0\n", "0,1e12,Bell,0,0\n"])
def test_a_label_in_the_far_future_allocates_nothing(read, text):
    tracemalloc.start()
    with pytest.raises(SeldflowError, match=r"line 1: .*limit of 24 hours"):
        read(text)
    assert tracemalloc.get_traced_memory()[1] < 1e6
    tracemalloc.stop()


ROW = st.tuples(
    st.integers(0, 863_999),
    st.integers(0, 12),
    st.integers(-180, 180),
    st.integers(-90, 90),
    st.integers(1, 4000),
)


@settings(derandomize=True, deadline=None)
@given(st.lists(ROW, min_size=1, max_size=20), st.sampled_from(list(COLUMNS)), st.booleans())
def test_what_is_written_reads_back_or_is_called_ambiguous(tmp_path_factory, rows, dialect, named):
    written = labels([(*row[:4], row[4] / 100 + 0.5) for row in rows])
    write_labels(path := tmp_path_factory.getbasetemp() / "a.csv", written, dialect)
    try:
        [found] = read_label_files(
            [path], STARSS_CLASSES, dialect=dialect if named else None, predictions=True
        )
    except SeldflowError as error:
        assert not named
        assert f"--dialect {dialect}" in str(error)
        return
    assert np.array_equal([found.frame, found.class_index], [written.frame, written.class_index])
    assert found.vectors() == pytest.approx(unit(written.azimuth_deg, written.elevation_deg).T, abs=2e-6)
    if COLUMNS[dialect][-1].startswith("distance"):
        assert found.distance_m == pytest.approx(written.distance_m)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(
        st.sampled_from([*'0123456789,,,;\n\n.-e" \t\0', "Bell", "frame,class,az,el\n", CLEAN]), max_size=30
    )
)
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    (path := tmp_path_factory.getbasetemp() / "a.csv").write_text("".join(pieces))
    try:
        found = read_labels(path, STARSS_CLASSES)
    except SeldflowError as error:
        assert "a.csv" in str(error)
    else:
        assert np.isfinite(found.vectors()).all()
        assert np.isin(found.class_index, range(13)).all()
