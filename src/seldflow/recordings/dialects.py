"""The DCASE CSV dialects, and what a file's values prove about which one it is in."""

import numpy as np

COLUMNS = {
    "challenge": ("frame", "class", "azimuth", "elevation"),
    "starss22": ("frame", "class", "source", "azimuth", "elevation"),
    "polar2024": ("frame", "class", "azimuth", "elevation", "distance_cm"),
    "starss23": ("frame", "class", "source", "azimuth", "elevation", "distance_cm"),
    "spatialscaper": ("frame", "class", "source", "azimuth", "elevation", "distance_m"),
    "baseline2022": ("frame", "class", "source", "x", "y", "z"),
    "baseline2023": ("frame", "class", "source", "x", "y", "z", "zero"),
    "baseline2024": ("frame", "class", "source", "x", "y", "z", "distance_m"),
}
LABEL_DIALECTS = ("challenge", "starss22", "starss23", "spatialscaper")

_LIMITS = {"azimuth": 360, "elevation": 90, "x": 2, "y": 2, "z": 2, "zero": 0}
_MAX_DISTANCE_M = 50
_MIN_FARTHEST_CM = 10
_MAX_USUAL_SOURCE = 99
_MAX_TRACK = 9


def impossible_rows(name: str, values: np.ndarray) -> np.ndarray:
    """Which `values` (rows,) the column `name` cannot hold."""
    if name in ("frame", "class", "source"):
        return (values < 0) | (values != np.floor(values))
    return np.abs(values) > _LIMITS.get(name, np.inf)


def distance_units(distances: np.ndarray) -> list[str]:
    """The names that a column of distances can have. Centimetres below 50 come only as whole numbers."""
    farthest, whole = distances.max(), (distances == np.floor(distances)).all()
    in_cm = farthest > _MAX_DISTANCE_M or (whole and (farthest >= _MIN_FARTHEST_CM or farthest == 0))
    return ["distance_cm"] * bool(in_cm) + ["distance_m"] * bool(farthest <= _MAX_DISTANCE_M)


def readings(table: np.ndarray, *, labels: bool) -> list[str]:
    """The dialects that `table` (rows, columns) can be in. `labels` says that it is no system's output."""
    found = {
        dialect: dict(zip(names, table.T, strict=True))
        for dialect, names in COLUMNS.items()
        if len(names) == table.shape[1]
        and not any(impossible_rows(name, column).any() for name, column in zip(names, table.T, strict=True))
    }
    if not found:
        return []
    last = table[:, -1]
    if not last.any():
        # A column of zeros is an elevation, a z or padding before it is a distance, unless
        # that would make large azimuths into source numbers.
        measured = [dialect for dialect in found if COLUMNS[dialect][-1].startswith("distance")]
        plausible = table[:, 2].max() <= _MAX_TRACK if table.shape[1] == 5 else table[:, 3:].any()
        if len(measured) < len(found) and plausible:
            found = {dialect: found[dialect] for dialect in found if dialect not in measured}
    if "starss22" in found and (last < 0).any():
        found.pop("polar2024", None)
    if table.shape[1] == 6:
        if table[:, 2].any() or not table[:, 3:].any(axis=1).all():
            found.pop("baseline2022", None)
        directions_are_vectors = "baseline2022" in found and (table[:, 3:5] % 1).any()
        for dialect in ("starss23", "spatialscaper"):
            if directions_are_vectors or last.min() < 0 or COLUMNS[dialect][-1] not in distance_units(last):
                found.pop(dialect, None)
    if labels and table[:, 2].max() <= _MAX_USUAL_SOURCE and (usual := set(found) & set(LABEL_DIALECTS)):
        return [dialect for dialect in found if dialect in usual]
    return list(found)
