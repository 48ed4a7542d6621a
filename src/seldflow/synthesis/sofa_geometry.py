"""Where the sources and receivers of a SOFA file are."""

import h5py
import numpy as np

from seldflow.spatial.directions import normalize, to_vectors

_METRES = {"": 1.0, "m": 1, "meter": 1, "metre": 1}
_METRES |= {"cm": 0.01, "centimeter": 0.01, "centimetre": 0.01}
_METRES |= {"mm": 0.001, "millimeter": 0.001, "millimetre": 0.001}


def attribute(owner: h5py.File | h5py.Dataset, name: str) -> str:
    """In lower case, and empty if it is absent."""
    value = owner.attrs.get(name, "")
    value = "" if isinstance(value, h5py.Empty) else np.ravel(value)[0]
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip().lower()


def _units(variable: h5py.Dataset) -> tuple[bool, float]:
    """Whether angles are in radians, and the unit of length in metres."""
    words = [word.removesuffix("s") for word in attribute(variable, "Units").replace(",", " ").split()]
    lengths = [word for word in words if not word.startswith(("deg", "rad"))] or [""]
    if lengths[-1] not in _METRES and variable.name.endswith("Position"):
        raise ValueError(f"{variable.name[1:]} has the unknown unit {lengths[-1]!r}")
    return any(word.startswith("rad") for word in words), _METRES.get(lengths[-1], 1)


def has_unusual_units(file: h5py.File) -> bool:
    names = ("SourcePosition", "ListenerPosition", "ListenerView")
    return any(_units(file[name]) != (False, 1) for name in names if name in file)


def _cartesian(file: h5py.File, name: str, default: list[float], typed_as: str = "") -> np.ndarray:
    """In metres: (1 or measurements, 3), or for emitters and receivers (1 or measurements, n, 3)."""
    if name not in file:
        return np.array([default], float)
    values, described = np.asarray(file[name], float), file[typed_as if typed_as in file else name]
    if name.startswith(("Emitter", "Receiver")):
        # Some writers give one row, or put the coordinates' axis first, where that cannot be mistaken.
        values = np.atleast_2d(values)
        values = values if values.shape[1] == 3 else values.swapaxes(0, 1)
        values = np.moveaxis(values.reshape(len(values), 3, -1), 2, 0)
    else:
        values = values.reshape(-1, 3)
    in_radians, unit_m = _units(described)
    if "spherical" not in attribute(described, "Type"):
        return values * unit_m
    angles_deg = np.rad2deg(values[..., :2]) if in_radians else values[..., :2]
    return to_vectors(angles_deg[..., 0], angles_deg[..., 1]) * values[..., 2:] * unit_m


def _axes(file: h5py.File, owner: str) -> np.ndarray:
    """The front, left and up (1 or measurements, 3, 3) of the "Listener" or the "Source"."""
    front = normalize(_cartesian(file, f"{owner}View", [1, 0, 0]))
    left = normalize(np.cross(_cartesian(file, f"{owner}Up", [0, 0, 1], f"{owner}View"), front))
    return np.stack(np.broadcast_arrays(front, left, np.cross(front, left)), axis=1)


def emitter_offsets(file: h5py.File) -> np.ndarray:
    """From the source to its emitters, on the room's axes: (1 or measurements, emitters, 3)."""
    data = file["Data.IR"]
    emitters = _cartesian(file, "EmitterPosition", [0, 0, 0])
    if emitter_axis(data) is None and emitters.shape[1:] != (1, 3):
        return np.zeros((1, 1, 3))  # several that sounded together, as one source
    emitters = emitters.reshape(-1, n_emitters(data), 3)
    return emitters @ _axes(file, "Source") if emitters.any() else emitters


def emitter_axis(data: h5py.Dataset) -> int | None:
    """FIRE data is (measurements, channels, emitters, taps); FIR-E has its emitters last."""
    if data.ndim != 4:
        return None
    return 3 if attribute(data.file, "DataType") == "fir-e" else 2


def n_emitters(data: h5py.Dataset) -> int:
    return 1 if (axis := emitter_axis(data)) is None else data.shape[axis]


def source_positions(file: h5py.File) -> dict[str, np.ndarray]:
    """Each measurement's emitters (positions, 3) on the listener's axes, for each possible origin."""
    data = file["Data.IR"]
    if "EmitterPosition" not in file and n_emitters(data) > 1:
        raise ValueError("it has several emitters, and no EmitterPosition")
    sources = _cartesian(file, "SourcePosition", [0, 0, 0])[:, None] + emitter_offsets(file)
    sources = np.broadcast_to(sources, (len(data), n_emitters(data), 3))
    listener = _cartesian(file, "ListenerPosition", [0, 0, 0])[:, None]
    axes = _axes(file, "Listener")[:, None]
    offsets = {"listener": sources, "room": sources - listener}
    return {origin: (axes @ offset[..., None]).reshape(-1, 3) for origin, offset in offsets.items()}


def receiver_positions(file: h5py.File) -> np.ndarray:
    """(receivers, 3) on the listener's axes."""
    return _cartesian(file, "ReceiverPosition", [0, 0, 0])[0].reshape(-1, 3)
