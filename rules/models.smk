# Caches to scores.


# One network. It resumes if it was cut off.
use rule job as train with:
    wildcard_constraints:
        stage="train",
    resources:
        **needs(12000, network=True),


# Raw outputs, kept apart from the cheap choices below.
use rule job as predict with:
    wildcard_constraints:
        stage="predict",
    resources:
        **needs(3000, network=True),


# Ensembles, and single-class models joined.
use rule job as merge with:
    wildcard_constraints:
        stage="merge",
    resources:
        **needs(1000),


# Thresholds and video fusion.
use rule job as decode with:
    wildcard_constraints:
        stage="decode",
    resources:
        **needs(1000),


# The DCASE metrics.
use rule job as score with:
    wildcard_constraints:
        stage="score",
    resources:
        **needs(1000),
