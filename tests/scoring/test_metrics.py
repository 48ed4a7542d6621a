import json
import shutil
import tracemalloc

import numpy as np
import pytest
from factories import labels
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from seldflow import SeldflowError
from seldflow.config.classes import STARSS_CLASSES
from seldflow.scoring.counts import count
from seldflow.scoring.folders import score_folders
from seldflow.scoring.matching import _assign
from seldflow.scoring.metrics import macro, summarize
from seldflow.spatial.swaps import SWAPS

NAMES = ("ER", "F", "LE", "LR", "SELD")


def at(frames, *azimuths):
    return [(frame, 0, azimuth, 0) for frame in frames for azimuth in azimuths]


TEN = range(10)
ALTERNATING = [row for frame in TEN for row in at([frame], *((0, 90) if frame % 2 else (90, 0)))]
CASES = [
    (at(TEN, 0), at(TEN, 0), 13, (0, 0.0769, 166.15, 0.0769, 0.6923)),
    (at(TEN, 0), [], 13, (1, 0, 180, 0, 1)),
    (at(TEN, 0), at([3], 0), 1, (0, 1, 0, 1, 0)),
    (at(TEN, 0), at(TEN, 30), 1, (1, 0, 30, 1, 0.5417)),
    (at(TEN, 0), at(TEN, 20), 1, (0, 1, 20, 1, 0.0278)),
    (at(range(11), 0), at(TEN, 0), 1, (0, 1, 0, 1, 0)),
    (at(range(12), 0), at(TEN, 0), 1, (0.5, 0.6667, 0, 0.5, 0.3333)),
    (at(TEN, 0), at(range(100), 0), 1, (0, 1, 0, 1, 0)),
    (at(range(5), 0), at([7], 0, 90, 180), 1, (3, 0, 180, 0, 1.5)),
    (at([0], 0), at([0], 0), 1, (0, 0, 180, 0, 0.75)),
    (at(TEN, 0, 90), at(TEN, 30, 90), 1, (0.5, 0.5, 15, 1, 0.2708)),
    (ALTERNATING, at(TEN, 30, 90), 1, (0, 1, 15, 1, 0.0208)),
    (at(TEN, 0, 90), at(range(5), 0) + at(range(5, 10), 90), 1, (0.5, 0.8, 0, 0.6667, 0.2583)),
]


@pytest.mark.parametrize(("references", "predictions", "n_classes", "expected"), CASES)
def test_small_cases_equal_the_official_scorer(references, predictions, n_classes, expected):
    scores = macro(count(labels(predictions), labels(references), n_classes))
    for name, value in zip(NAMES, expected, strict=True):
        assert scores[name] == pytest.approx(value, abs=5e-3 if name == "LE" else 5e-5)


@pytest.mark.parametrize(
    ("system", "tolerance", "le_tolerance"),
    [("baseline2024_cartesian", 1e-6, 1e-6), ("cstformer_polar", 2e-4, 0.01)],
)
def test_real_systems_score_as_officially(reference_data, system, tolerance, le_tolerance):
    expected = json.loads((reference_data / "expected/scores_2023.json").read_text())[system]
    ours = score_folders(
        reference_data / "system_outputs" / system,
        reference_data / "starss22/metadata_dev",
        STARSS_CLASSES,
        jackknife=True,
    )
    assert ours["recordings"] == 54
    for group, values in expected.items():
        for name, value in values.items():
            found = ours[name] if group == "macro" else ours[group][name]
            assert found == pytest.approx(value, abs=le_tolerance if name == "LE" else tolerance), (
                group,
                name,
            )


def test_2024_metrics_equal_the_official_ones(reference_data, tmp_path):
    for path in (reference_data / "starss22/metadata_dev").glob("dev-test*/*.csv"):
        rows = np.loadtxt(path, delimiter=",", dtype=int)
        distance = 60 + (7 * rows[:, 0] + 31 * rows[:, 1]) % 240
        np.savetxt(tmp_path / path.name, np.column_stack([rows, distance]), "%d", ",")
    system = "baseline2024_cartesian"
    ours = score_folders(reference_data / "system_outputs" / system, tmp_path, STARSS_CLASSES, edition="2024")
    expected = json.loads((reference_data / "expected/scores_2024.json").read_text())[system]["macro"]
    assert {name: ours[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    assert ours["metrics"] == "2024"


def test_2024_metrics_refuse_labels_without_distance(reference_data):
    predictions = reference_data / "system_outputs/baseline2024_cartesian"
    with pytest.raises(SeldflowError, match=r"mix001.csv: has no distance"):
        score_folders(predictions, reference_data / "starss22/metadata_dev", STARSS_CLASSES, edition="2024")


@pytest.mark.parametrize("lost", ["fold4_room10_mix003.csv", "fold4_room2[34]_*.csv"])
def test_a_missing_prediction_is_named_even_if_its_whole_folder_is_missing(reference_data, tmp_path, lost):
    shutil.copytree(
        reference_data / "system_outputs/cstformer_polar", tmp_path / "p", ignore=shutil.ignore_patterns(lost)
    )
    with pytest.raises(SeldflowError, match=r"lacks .*(room10_mix003|room23_mix001)"):
        score_folders(tmp_path / "p", reference_data / "starss22/metadata_dev", STARSS_CLASSES)


def test_a_part_of_a_split_is_scored_only_on_request(reference_data):
    folders = (
        reference_data / "system_outputs/cstformer_polar",
        reference_data / "starss22/metadata_dev/dev-test-sony",
    )
    assert score_folders(*folders, STARSS_CLASSES, subset=True)["recordings"] == 30


def test_predictions_in_a_silent_recording_are_false_alarms():
    counts = count(labels(at(TEN, 0)), labels(at(TEN, 0)), 1) + count(labels(at([25], 0)), labels([]), 1)
    assert macro(counts)["ER"] == pytest.approx(1)


ROWS = st.lists(
    st.tuples(st.integers(0, 25), st.integers(0, 2), st.floats(-180, 180), st.floats(-89, 89)),
    min_size=1,
    max_size=60,
)


@settings(derandomize=True, deadline=None)
@given(ROWS)
def test_references_scored_against_themselves_make_no_error(rows):
    counts = count(labels(rows), labels(rows), 3)
    assert counts[2:5].sum() == 0
    assert counts[1].sum() == counts[0].sum()


@pytest.mark.parametrize("edition", ["2023", "2024"])
def test_real_labels_in_another_order_score_exactly_perfect_over_the_classes_present(reference_data, edition):
    rng, counts = np.random.default_rng(0), []
    # These hold sources of one class in one direction, which only their distances tell apart.
    for path in sorted((reference_data / "starss22/metadata_dev").glob("dev-test*/*.csv")):
        rows = np.loadtxt(path, delimiter=",")[:, [0, 1, 3, 4]]
        truth = labels(np.column_stack([rows, rng.uniform(0.5, 5, len(rows))]))
        counts.append(count(truth[rng.permutation(len(rows))], truth, 14, edition))
    result = summarize(np.array(counts), [*STARSS_CLASSES, "Unheard"], edition)
    assert (result["absent_classes"], result["F"]) == (["Unheard"], pytest.approx(13 / 14))
    assert result["present_classes"] == {name: float(name in ("F", "LR")) for name in result["per_class"]}


@pytest.mark.parametrize("edition", ["2023", "2024"])
def test_memory_follows_the_rows_and_not_the_last_frame(edition):
    rows = labels([(frame, frame % 527, 30, 0, 1) for frame in range(0, 864_000, 431)])
    tracemalloc.start()
    counts = count(rows, rows, 527, edition)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts[1].sum() == len(rows) - (edition == "2024")
    assert peak < 1000 * len(rows)


@pytest.mark.parametrize("edition", ["2023", "2024"])
def test_an_interval_stays_in_the_range_of_its_metric(edition):
    truth = labels([(frame, 0, 0, 0, 1) for frame in TEN])
    counts = [count(labels([(frame, 0, off, 0, 1) for frame in TEN]), truth, 1, edition) for off in (0, 180)]
    result = summarize(np.array(counts), ["a"], edition, jackknife=True)
    assert result["jackknife_95"]["F"] == result["per_class_jackknife_95"]["F"][0] == [0, 1]
    assert result["jackknife_95"]["LE"] == [0, 180]
    assert result["jackknife_95"]["ER"][0] == result["jackknife_95"]["SELD"][0] == 0


@pytest.mark.parametrize("swap", SWAPS)
def test_turning_both_sides_keeps_the_score(swap):
    rng = np.random.default_rng(swap.number)
    sides = [
        labels(np.column_stack([rng.integers(0, [40, 3], (200, 2)), rng.uniform(-40, 40, (200, 2))]))
        for _ in "pr"
    ]
    assert count(*(side.swapped(swap) for side in sides), 3) == pytest.approx(count(*sides, 3))


@pytest.mark.parametrize("shape", [(1, 3), (3, 1), (2, 2), (2, 4), (4, 3), (5, 5)])
def test_pairing_equals_scipys_also_in_ties(shape):
    costs = np.random.default_rng(0).integers(0, 5, (200, *shape)).astype(float)
    for cost, rows, columns in zip(costs, *_assign(costs), strict=True):
        assert set(zip(rows, columns, strict=True)) == set(zip(*linear_sum_assignment(cost), strict=True))
