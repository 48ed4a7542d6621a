"""Scoring a real system's output on the STARSS22 test split, from reading the files to the figures."""

import shutil
import tempfile
from pathlib import Path

from benchmarks import baseline
from benchmarks.harness import REFERENCE_DATA, SELDFLOW, best, call, command, row


def score(predictions, references, jackknife):
    from seldflow.config.classes import STARSS_CLASSES
    from seldflow.scoring.folders import score_folders

    return best(
        lambda: score_folders(Path(predictions), Path(references), STARSS_CLASSES, jackknife=jackknife), 4
    )


def measure():
    for size, pattern in (("6 recordings", "fold4_room2_*"), ("54 recordings", "fold4_*")):
        with tempfile.TemporaryDirectory() as folder:
            # Only the references that are scored, as the baseline would read all the others too.
            predictions, references = Path(folder, "predictions"), Path(folder, "references")
            for target, source, found in (
                (predictions, "system_outputs/baseline2024_cartesian", pattern),
                (references / "dev-test", "starss22/metadata_dev", f"*/{pattern}"),
            ):
                target.mkdir(parents=True)
                for path in (REFERENCE_DATA / source).glob(found):
                    shutil.copy(path, target)
            for jackknife, work, target in (
                (False, "Scoring", "20x"),
                (True, "Scoring with jackknife", "300x"),
            ):
                theirs = (
                    call(baseline.score, predictions, references, jackknife) if baseline.CHECKOUT else None
                )
                ours = call(score, predictions, references, jackknife)
                yield row(work, "Python", size, ours, baseline.NAME, theirs, target if "54" in size else None)
            ours = command(*SELDFLOW, "score", predictions, references, "--jackknife", repeats=3)
            yield row("Scoring with jackknife", "command", size, ours)
