# Sound events to spatial scenes.


# Segments of AudioSet-strong, FSD50K and folders.
use rule job as clips with:
    wildcard_constraints:
        stage="clips",
    resources:
        **needs(2000),


# The scores of PANNs or another tagger.
use rule job as tags with:
    wildcard_constraints:
        stage="tags",
    resources:
        **needs(4000, network=True),


# Thresholds on those scores.
use rule job as selection with:
    wildcard_constraints:
        stage="selection",
    resources:
        **needs(2000),


# Simulated or measured room responses.
use rule job as rooms with:
    wildcard_constraints:
        stage="rooms",
    resources:
        **needs(4000),


# The scenes, in the STARSS layout.
use rule job as scenes with:
    wildcard_constraints:
        stage="scenes",
    resources:
        **needs(2000),
