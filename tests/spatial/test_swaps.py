import numpy as np
import pytest
from factories import unit
from hypothesis import given, settings
from hypothesis import strategies as st

from seldflow.spatial import directions
from seldflow.spatial.arrays import array_of
from seldflow.spatial.swaps import SWAPS

# FOA channels, MIC capsules, and where column 100 of 1920 goes.
TABLE = {
    1: ("W -X -Z Y", "3142", 580),
    2: ("W -X Z -Y", "4231", 379),
    3: ("W Y Z X", "1234", 100),
    4: ("W -Y -Z X", "2143", 1819),
    5: ("W X -Z -Y", "2413", 1540),
    6: ("W X Z Y", "1324", 1339),
    7: ("W -Y Z -X", "4321", 1060),
    8: ("W Y -Z -X", "3412", 859),
}
ANGLES = st.tuples(st.floats(-180, 180), st.floats(-90, 90))


@pytest.mark.parametrize("swap", SWAPS)
def test_derived_orders_equal_those_found_with_the_rigid_sphere(swap):
    foa = " ".join(
        "-" * (sign < 0) + "WYZX"[old] for old, sign in zip(swap.foa[0], swap.foa[1].tolist(), strict=True)
    )
    assert (
        foa,
        "".join(map(str, array_of("starss").swaps[swap] + 1)),
        swap.columns(1920).tolist().index(100),
    ) == TABLE[swap.number]


@settings(derandomize=True)
@given(ANGLES, st.sampled_from(SWAPS))
def test_angles_and_vectors_transform_alike(angles, swap):
    assert unit(*swap.angles(*np.array(angles))) == pytest.approx(swap.vectors(unit(*angles)), abs=1e-9)


@settings(derandomize=True)
@given(ANGLES)
def test_a_direction_survives_angles_and_pixels(angles):
    vector, size = unit(*angles), {"width": 1920, "height": 960}
    assert directions.to_vectors(*directions.to_angles(3 * vector)) == pytest.approx(vector, abs=1e-9)
    pixels = directions.vectors_to_pixels(vector, **size)
    assert directions.pixels_to_vectors(*pixels, **size) == pytest.approx(vector, abs=1e-9)


def test_left_is_left_in_the_picture_and_up_is_up():
    assert directions.vectors_to_pixels(unit(90, 45), width=1920, height=960) == pytest.approx((480, 240))
