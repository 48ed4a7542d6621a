# Recordings to features and labels.


# Log-mel with intensity vectors or GCC-PHAT, or SALSA-lite.
use rule job as audio_features with:
    wildcard_constraints:
        stage="audio_features",
    resources:
        **needs(2000),


# Label files in any dialect.
use rule job as labels with:
    wildcard_constraints:
        stage="labels",
    resources:
        **needs(500),


localrules:
    index,


# The list by which the cache is used without a config.
use rule job as index with:
    wildcard_constraints:
        stage="index",
    resources:
        **needs(500),
