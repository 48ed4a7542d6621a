from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import soundfile
from synthesis.listening import FRAME, degrees_between, foa_directions, vectors
from synthesis.projects import plan, write_noises, write_sound
from synthesis.running import run_missing

from seldflow.errors import SeldflowError
from seldflow.synthesis.measured import read_directions, read_folder_room
from seldflow.synthesis.rendering import Event, label, render
from seldflow.synthesis.rooms import open_room
from seldflow.synthesis.sofa import read_sofa_room

EVENTS = {"sources": {"own": {"path": "sounds"}}}
POSITIONS = np.array([[2.0, 0, 0], [0, 1.5, 0.5], [-1, -1, -0.4]])


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_noises(Path("sounds"), {"hiss": 2})


def plane_waves(positions, taps=400):
    """FOA responses (positions, 4, taps)."""
    responses = np.zeros((len(positions), 4, taps))
    responses[:, 0, 150] = 0.5
    responses[:, 1:, 150] = 0.5 * positions[:, [1, 2, 0]] / np.linalg.norm(positions, axis=1, keepdims=True)
    return responses


def scene_errors_deg(rooms):
    recipe = {"duration_s": 20, "polyphony": 1, "snr_db": (50, 50), "moving_share": 1}
    graph, planned = plan(EVENTS, ["hiss"], scenes=2, rooms=rooms, scene=recipe)
    run_missing(graph)
    errors = []
    for recording in planned.recordings:
        rows = np.loadtxt(recording.labels.path, delimiter=",", dtype=int)
        frames = soundfile.read(recording.foa.path)[0].reshape(-1, FRAME, 4)[rows[:, 0]]
        errors += degrees_between(foa_directions(frames), vectors(rows[:, 3], rows[:, 4])).tolist()
    return np.array(errors), graph, planned


def test_direct_sound_in_three_real_rooms_comes_from_the_labelled_direction(reference_data):
    errors = []
    for name in ("MainChurch", "OldChurch", "Vislab"):
        folder = reference_data / "rir" / name
        px, py, pz = np.loadtxt(folder / "LsPos.txt").T
        places = np.column_stack([px, -py, pz] if name == "Vislab" else [py, -px, pz])
        lines = [f"ls{n},{x},{y},{z}" for n, (x, y, z) in enumerate(places, 1)]
        Path("table.csv").write_text("\n".join(["file,x,y,z", *lines]))
        room = read_folder_room(Path("table.csv"), {"foa": {p.name: p for p in folder.glob("*.wav")}}, "fuma")
        for position in range(len(places)):
            events = [Event(np.eye(1, FRAME, dtype=np.float32)[0], 2, position, 0)]
            audio, labels = render(events, room, "foa", 5 * FRAME), label(events, room, 5 * FRAME)
            onset = int((np.abs(audio[:, 0]) > 0.2 * np.abs(audio[:, 0]).max()).argmax())
            assert labels.frame.tolist() == [onset // FRAME]
            errors += degrees_between(foa_directions(audio[None, : onset + 48]), labels.vectors()).tolist()
    print(f"median {np.median(errors):.1f} degrees over {len(errors)} responses")
    assert len(errors) == 50
    assert np.median(errors) <= 12


@pytest.fixture
def fuma_folder():
    for number, (w, y, z, x) in enumerate(plane_waves(POSITIONS)):
        write_sound(Path(f"hall/R{number}.wav"), np.column_stack([w / 2**0.5, x, y, z]), 48_000)
    rows = [f"r{number};{x};{y};{z}".replace(".", ",") for number, (x, y, z) in enumerate(POSITIONS)]
    Path("hall/directions.csv").write_text("\r\n".join(["Our hall", "File;X (m);Y (m);Z (m)", *rows]))
    return {"kind": "folder", "foa": "hall", "ambisonics": "fuma"}


def test_a_folder_of_fuma_responses_gives_foa_scenes(fuma_folder, capsys):
    errors, _, planned = scene_errors_deg([fuma_folder])
    assert np.median(errors) < 1
    assert planned.recordings[0].mic is None
    assert "WARNING" not in capsys.readouterr().err


def test_an_undeclared_channel_order_is_pointed_out(fuma_folder, capsys):
    scene_errors_deg([{**fuma_folder, "ambisonics": "acn-sn3d"}])
    assert "Check `ambisonics`" in capsys.readouterr().err


def test_a_measured_room_cannot_serve_both_splits(fuma_folder):
    with pytest.raises(SeldflowError, match="'hall' is in both"):
        plan(
            EVENTS,
            ["hiss"],
            scenes=1,
            validation_scenes=1,
            rooms=[fuma_folder],
            validation_rooms=[fuma_folder],
        )


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file,azimuth,elevation\na.wav,10,100", "line 2: the azimuth must"),
        ("file,azimuth,elevation,distance\na.wav,10,0,150", "Is it in metres"),
        ("file,angle\na.wav,10", "has no direction"),
        ("file,azimuth,elevation\n", "lists no responses"),
    ],
)
def test_a_faulty_table_of_directions_is_refused(table, message):
    Path("table.csv").write_text(table)
    with pytest.raises(SeldflowError, match=message):
        read_directions(Path("table.csv"))


def write_sofa(path, sources, listener=(0, 0, 0), view=(1, 0, 0), spherical=False):
    import sofar

    sofa = sofar.Sofa("SingleRoomSRIR", mandatory=True)
    sofa.Data_IR, sofa.Data_Delay, sofa.Data_SamplingRate = plane_waves(POSITIONS), np.zeros((1, 4)), 48_000
    sofa.ReceiverPosition, sofa.GLOBAL_RoomType = np.zeros((4, 3, 1)), "free field"
    sofa.ListenerPosition, sofa.ListenerView, sofa.SourcePosition = np.tile(listener, (3, 1)), view, sources
    if spherical:
        sofa.SourcePosition_Type, sofa.SourcePosition_Units = "spherical", "degree, degree, metre"
    sofar.write_sofa(path, sofa)
    return Path(path)


_X, _Y, _Z = POSITIONS.T
_SPHERICAL = [
    np.rad2deg(np.arctan2(_Y, _X)),
    np.rad2deg(np.arctan2(_Z, np.hypot(_X, _Y))),
    np.hypot(np.hypot(_X, _Y), _Z),
]


@pytest.mark.parametrize(
    "geometry",
    [
        {"sources": np.add(POSITIONS, [3, 4, 1]), "listener": (3, 4, 1)},
        {"sources": POSITIONS, "listener": (3, 4, 1)},
        {"sources": np.column_stack([-_Y, _X, _Z]), "view": (0, 1, 0)},
        {"sources": np.column_stack(_SPHERICAL), "spherical": True},
    ],
    ids=["standard", "spatialscaper", "turned listener", "spherical"],
)
def test_sofa_positions_are_read_on_the_listeners_axes(geometry):
    room = read_sofa_room({"foa": write_sofa("a.sofa", **geometry)}, "acn-sn3d", "auto")
    np.testing.assert_allclose(room.directions * room.distances_m[:, None], POSITIONS, atol=1e-6)


def test_a_sofa_room_gives_scenes_in_both_formats():
    files = {name: write_sofa(f"hall_{name}.sofa", POSITIONS, (3, 4, 1)) for name in ("foa", "mic")}
    errors, _, planned = scene_errors_deg([{"kind": "sofa", **files}])
    assert np.median(errors) < 1
    assert planned.recordings[0].mic.path.exists()
    with pytest.raises(SeldflowError, match="Set `origin`"):
        read_sofa_room({"mic": files["mic"]}, "acn-sn3d", "auto")
    with pytest.raises(SeldflowError, match="not a SOFA file"):
        read_sofa_room({"foa": Path("sounds/hiss/0.wav")}, "acn-sn3d", "auto")


def tau_track(circular, group, height):
    if circular:
        ring = vectors(np.arange(0.0, 360, 5), np.zeros(72)) * (1.5, 2.5)[group]
        return np.add(ring, [0, 0, 0.4 * height])
    along = np.linspace(-2, 2, 40 + group + 2 * height)
    return np.column_stack(
        [np.full_like(along, (1.5, -2.5)[group]), along, np.full_like(along, 0.4 * height - 0.2)]
    )


@pytest.fixture
def tau_folder():
    """Rooms 02 and 08, with 2 groups and 3 heights, in the structure that the public readers index."""
    folder = Path("TAU-SRIR_DB")
    folder.mkdir()
    rooms = np.zeros((9, 1), [(name, object) for name in ("name", "year", "rirs", "nrirs")])
    info = np.zeros((9, 1), [(f"field{n}", object) for n in range(10)])
    for row, name, circular in ((1, "02_gym", True), (6, "08_se203", False)):
        cells = np.zeros((2, 3), [("doa_xyz", object)])
        with h5py.File(folder / f"rirs_{name}.mat", "w", userblock_size=512) as file:
            for audio_format, gain in (("foa", 1), ("mic", -1)):
                references = file.create_dataset(f"rirs/{audio_format}", (3, 2), h5py.ref_dtype)
                for group, height in np.ndindex(2, 3):
                    track = tau_track(circular, group, height)
                    cells[group, height] = (track / np.linalg.norm(track, axis=1, keepdims=True),)
                    stored = file.create_dataset(
                        f"#refs#/{audio_format}{group}{height}", data=gain * plane_waves(track)
                    )
                    references[height, group] = stored.ref
        rooms[row, 0] = (name[3:], 2019, cells, np.ones((2, 3)))
        distances = np.array(
            [[1.5, 2.5]] if circular else [[[1.5, -2.5], [-2, -2], [-0.2, -0.2]], np.zeros((3, 2))]
        )
        heights, kind = np.array([[0, 0.4, 0.8]]), "circular" if circular else "linear"
        info[row, 0] = (0, 0, 0, 0, np.array([[1, 2]]), heights, distances, np.zeros((1, 3)), 0, kind)
    scipy.io.savemat(folder / "rirdata.mat", {"rirdata": {"fs": 24_000, "room": rooms}})
    scipy.io.savemat(folder / "measinfo.mat", {"measinfo": info})
    return folder


def test_tau_srir_gives_each_response_its_own_position(tau_folder):
    noise = np.random.default_rng(0).uniform(-0.1, 0.1, (25 * 24_000, 4))
    for room in ("02_gym", "08_se203_sahkotalo_classroom"):
        for name in ("foa_sn3d", "tetra"):
            write_sound(Path("noise", room, f"ambience_{name}_24k_edited.wav"), noise)
    errors, graph, _ = scene_errors_deg([{"kind": "tau-srir", "path": tau_folder, "noise": "noise"}])
    assert np.median(errors) < 2
    rooms = {task.name: task.output for task in graph.tasks if task.step.stage == "rooms"}
    for name, circular in (("gym", True), ("se203", False)):
        expected = np.concatenate([tau_track(circular, *cell) for cell in np.ndindex(2, 3)])
        with open_room(rooms[name]) as room:
            np.testing.assert_allclose(room.directions * room.distances_m[:, None], expected, atol=1e-6)
            np.testing.assert_allclose(room.responses["mic"], -plane_waves(expected), atol=1e-6)
            np.testing.assert_allclose(room.ambience["foa"], noise.T, atol=1e-4)
            assert [track.closed for track in room.tracks] == [circular] * 6


def test_a_tau_room_that_is_absent_is_named(tau_folder):
    with pytest.raises(SeldflowError, match=r"lacks rirs_\*_pb132.mat"):
        plan(EVENTS, ["hiss"], scenes=1, rooms=[{"kind": "tau-srir", "path": tau_folder, "only": ["pb132"]}])
