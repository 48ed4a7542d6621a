import json
from pathlib import Path

import numpy as np
import pytest
from factories import labels
from scipy import stats

from seldflow.recordings.label_files import write_labels
from seldflow.reporting.breakdowns import by_polyphony, paired_comparison
from seldflow.reporting.tables import Result


def experiment(folder, name, hits_by_seed, networks=None):
    """Five equal recordings with 100 references each, so that only the seeds differ."""
    runs = []
    for seed, hits in enumerate(hits_by_seed):
        counts = [[100], [hits], [100 - hits], [0], [0], [0], [0], [0], [100 - hits], [100], [1000], [0]]
        (path := folder / f"{name}{seed}.json").write_text(
            json.dumps({"counts": dict.fromkeys("abcde", counts)})
        )
        records = [Path(f"{networks or name}{seed}")]
        runs.append(Result(name, seed, "2023", "", [], {"test": path}, None, records))
    return runs


def compare_f(folder, first, second, networks=None):
    runs = experiment(folder, "first", first), experiment(folder, "second", second, networks)
    return next(row for row in paired_comparison(*runs)["rows"] if row["metric"] == "F")


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [([40, 50, 60], [45, 55, 65], False), ([49, 50, 51], [59, 60, 61], True), ([50], [60], None)],
)
def test_a_gain_is_claimed_only_beyond_the_spread_of_the_seeds(tmp_path, first, second, verdict):
    assert compare_f(tmp_path, first, second)["beyond_chance"] is verdict


def test_two_decodings_of_the_same_networks_are_compared_seed_by_seed(tmp_path):
    first, second = np.array([40, 50, 60]), np.array([44, 55, 66])
    row = compare_f(tmp_path, first.tolist(), second.tolist(), networks="first")
    assert (row["low"], row["high"]) == pytest.approx(
        stats.ttest_rel(second / 100, first / 100).confidence_interval()
    )
    assert row["beyond_chance"]


def test_the_interval_of_a_difference_stays_within_what_is_possible(tmp_path):
    row = compare_f(tmp_path, [10, 90], [90, 20])
    assert (row["low"], row["high"]) == (-1, 1)


def test_each_second_counts_whole_under_its_polyphony_however_late_it_is(tmp_path):
    late = 10**12  # no array by frame could be this long
    one, two = [(n, 0, 0, 0, 1) for n in (0, 1)], [(10, 0, 0, 0, 1), (10, 1, 0, 0, 1)]
    write_labels(tmp_path / "a.csv", labels(one[:1] + two), "baseline2024")
    (tmp_path / "s.json").write_text(json.dumps({"counts": {"a": []}}))
    run = Result("e", 0, "2024", "", [], {"test": tmp_path / "s.json"}, tmp_path, [])
    scores = by_polyphony(run, {"a": labels([*one, *two, (late, 0, 0, 0, 1)])}, ["x", "y"])
    # One of the two single frames is found: F is 2/3, and neither angle nor distance is off.
    assert scores == {"1": pytest.approx(1 / 9), "2": 0, "3 or more": None}
