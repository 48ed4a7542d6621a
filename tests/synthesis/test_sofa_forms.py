"""SOFA files with emitters, units and declared channels."""

import h5py
import numpy as np
import pytest
from factories import CAPSULE_ANGLES, unit

from seldflow.errors import SeldflowError
from seldflow.synthesis.sofa import read_sofa_room

PLACES = np.array([[2.0, 0, 0], [0, 1.5, 0.5], [-1, -1, -0.4], [1, -2, 1], [-2, 1, 0]])
UNITS = PLACES / np.linalg.norm(PLACES, axis=1, keepdims=True)
AMBIX = np.column_stack([np.ones(5), UNITS[:, [1, 2, 0]]])
FUMA, N3D = np.column_stack([np.full(5, 0.5**0.5), UNITS]), AMBIX * [1, 3**0.5, 3**0.5, 3**0.5]
CAPSULES = 0.042 * np.array([unit(*angles) for angles in CAPSULE_ANGLES])
CARDIOIDS = (1 + UNITS @ CAPSULES.T / 0.042) / 2


def impulses(gains):
    return gains[..., None] * np.eye(1, 64, 30)[0]


def write(path, responses, *, data_type="FIR", declared=None, **variables):
    """A variable is an array, or an array with its attributes."""
    with h5py.File(path, "w") as file:
        file.attrs["DataType"] = np.bytes_(data_type)
        file["Data.IR"], file["Data.SamplingRate"] = responses, [24_000.0]
        file["Data.IR"].attrs.update(declared or {})
        for name, value in ({"SourcePosition": PLACES} | variables).items():
            file[name], attributes = value if isinstance(value, tuple) else (value, {})
            file[name].attrs.update(attributes)
    return path


def assert_is_the_room(path):
    room = read_sofa_room({"foa": path}, "auto", "auto")
    np.testing.assert_allclose(room.directions * room.distances_m[:, None], PLACES, atol=1e-6)
    np.testing.assert_allclose(room.responses["foa"].sum(axis=-1), AMBIX, atol=1e-6)


@pytest.mark.parametrize("data_type", ["FIRE", "FIR-E"])
def test_emitters_lie_on_the_axes_of_their_source(tmp_path, data_type):
    source, listener = np.array([[1.0, 2, 1]]), np.array([[3.0, 4, 1.5]])
    x, y, z = (PLACES + listener - source).T
    # The source faces left, so that its front is the room's y axis.
    spherical = [
        np.degrees(np.arctan2(-x, y)),
        np.degrees(np.arctan2(z, np.hypot(x, y))),
        np.hypot(np.hypot(x, y), z),
    ]
    responses = impulses(AMBIX).transpose((1, 0, 2) if data_type == "FIRE" else (1, 2, 0))[None]
    variables = {
        "SourcePosition": source,
        "SourceView": [[0.0, 1, 0]],
        "ListenerPosition": listener,
        "EmitterPosition": (
            np.column_stack(spherical)[..., None],
            {"Type": "spherical", "Units": "degree, degree, metre"},
        ),
        "Data.Delay": np.broadcast_to(np.arange(5), (1, 4, 5)),
    }
    assert_is_the_room(write(tmp_path / "a.sofa", responses, data_type=data_type, **variables))


@pytest.mark.parametrize(
    ("gains", "arguments"),
    [
        (FUMA, {"declared": {"ChannelOrdering": "fuma", "Normalization": "FuMa"}}),
        (N3D, {"declared": {"ChannelOrdering": np.bytes_("acn"), "Normalization": np.bytes_("n3d")}}),
        (AMBIX[:, [0, 3, 1, 2]], {"declared": {"ChannelOrdering": "sid", "Normalization": "sn3d"}}),
        (N3D, {"ReceiverPosition": (np.zeros((4, 3)), {"Type": "spherical harmonics"})}),
        (AMBIX, {"ReceiverPosition": (np.zeros((4, 3)), {"Type": "spherical harmonics"})}),
        (AMBIX, {"ReceiverPosition": CAPSULES[..., None]}),
        (AMBIX, {"SourcePosition": (100 * PLACES, {"Units": "cm"})}),
    ],
)
def test_declared_channels_and_units_are_obeyed(tmp_path, gains, arguments):
    assert_is_the_room(write(tmp_path / "a.sofa", impulses(gains), **arguments))


def test_a_microphone_file_may_carry_spatialscapers_marks(tmp_path):
    marks = {"ChannelOrdering": "acn", "Normalization": "sn3d"}
    path = write(
        tmp_path / "a.sofa", impulses(CARDIOIDS), declared=marks, ReceiverPosition=np.zeros((4, 3, 1))
    )
    np.testing.assert_allclose(
        read_sofa_room({"mic": path}, "auto", "auto").responses["mic"].sum(-1), CARDIOIDS, atol=1e-6
    )


@pytest.mark.parametrize(
    ("audio_format", "stated", "arguments", "message"),
    [
        (
            "foa",
            "fuma",
            {"declared": {"ChannelOrdering": "acn", "Normalization": "sn3d"}},
            "`ambisonics` is fuma",
        ),
        ("foa", "auto", {"declared": {"ChannelOrdering": "other"}}, "channel ordering other"),
        ("foa", "auto", {"ReceiverPosition": CAPSULES[..., None]}, "microphones in ReceiverPosition"),
        ("mic", "auto", {"ReceiverPosition": CAPSULES[::-1, :, None]}, "another order"),
    ],
)
def test_channels_that_are_something_else_are_refused(tmp_path, audio_format, stated, arguments, message):
    path = write(tmp_path / "a.sofa", impulses(CARDIOIDS), **arguments)
    with pytest.raises(SeldflowError, match=rf"a\.sofa: declares .*{message}"):
        read_sofa_room({audio_format: path}, stated, "auto")
