import numpy as np
import pytest
from synthesis.listening import CAPSULES, RATE, degrees_between, scattered_pressure, vectors

from seldflow.errors import SeldflowError
from seldflow.synthesis.arrays import diffuse_noise
from seldflow.synthesis.composition import follow
from seldflow.synthesis.rooms import Room
from seldflow.synthesis.simulation import simulate_room

SIZE, MICROPHONE, SOURCE = [6.0, 5.0, 3.0], np.array([2.7, 2.1, 1.4]), np.array([1.5, 0.8, 0.3])


def test_mic_responses_are_those_of_a_rigid_sphere():
    room = simulate_room(SIZE, MICROPHONE, [SOURCE], 0, np.random.default_rng(0))
    mic, pressure = np.fft.rfft(room.responses["mic"][0], 240), np.fft.rfft(room.responses["foa"][0, 0], 240)
    for hundreds_hz in (3, 10, 40, 90):
        exact = [scattered_pressure(angle, 100 * hundreds_hz) for angle in degrees_between(CAPSULES, SOURCE)]
        np.testing.assert_allclose(mic[:, hundreds_hz] / pressure[hundreds_hz], exact, atol=0.08)


def test_energy_and_decay_are_near_those_of_the_whole_image_model():
    import pyroomacoustics

    rt60_s = 0.3
    room = simulate_room(SIZE, MICROPHONE, [SOURCE], rt60_s, np.random.default_rng(0))
    ours = room.tails["foa"][0, 0].copy()
    ours[: room.responses["foa"].shape[2]] += room.responses["foa"][0, 0]
    assert pyroomacoustics.experimental.measure_rt60(ours, RATE, 30) == pytest.approx(rt60_s, rel=0.1)

    absorption = 1 - np.exp(-0.161 * 90 / (126 * rt60_s))
    full = pyroomacoustics.ShoeBox(SIZE, materials=pyroomacoustics.Material(absorption), max_order=30)
    full.add_microphone(MICROPHONE).add_source(MICROPHONE + SOURCE).image_source_model()
    images = full.sources[0]
    energies = (images.damping[0] / np.linalg.norm(images.images.T - MICROPHONE, axis=1)) ** 2
    ratio_db = 10 * np.log10(np.square(ours[48:]).sum() / np.square(ours[:48]).sum())
    assert ratio_db == pytest.approx(10 * np.log10(energies.sum() / energies.max() - 1), abs=1)


def test_diffuse_noise_has_the_covariance_of_sound_from_all_sides():
    noise = diffuse_noise(1 << 17, np.random.default_rng(0))
    np.testing.assert_allclose(np.cov(noise["foa"]), np.diag([1, 1 / 3, 1 / 3, 1 / 3]), atol=0.02)
    spectra = np.fft.rfft(noise["mic"])
    low, high = (
        abs(np.corrcoef(spectra[:2, band])[0, 1]) for band in (slice(300, 900), slice(40_000, 50_000))
    )
    assert low > 0.95
    assert high < 0.1


def test_a_source_outside_the_room_is_refused():
    with pytest.raises(SeldflowError, match="outside the room"):
        simulate_room(SIZE, MICROPHONE, [[4, 0, 0]], 0.3, np.random.default_rng(0))


def test_a_source_turns_back_at_the_end_of_an_open_track_and_never_jumps():
    azimuths = np.array([*range(0, 41, 2), 120, 200])
    room = Room(vectors(azimuths, 0 * azimuths), np.ones(23), {})
    [track] = room.tracks
    visited = azimuths[follow(track, 0.5, 20, 40)]
    assert (visited[0], visited[10], visited[30]) == (20, 40, 0)
    assert np.abs(np.diff(visited)).max() == 2
