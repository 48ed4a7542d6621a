# Sound event localization and detection, from raw recordings to scores.
#
# The library works out which files are missing (see docs/architecture.md); these rules make them.


include: "rules/common.smk"
include: "rules/inputs.smk"
include: "rules/audio.smk"
include: "rules/video.smk"
include: "rules/synthesis.smk"
include: "rules/models.smk"
include: "rules/results.smk"


rule all:
    default_target: True
    """Train and score every experiment."""
    input:
        rules.results.output,
        planned("all"),


rule features:
    """Fill the cache, and stop."""
    input:
        planned("features"),


rule download:
    """Fetch datasets and weights, for machines that have no network."""
    input:
        planned("download"),
