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


# Train and score every experiment.
rule all:
    default_target: True
    input:
        rules.results.output,
        planned("all"),


# Fill the cache, and stop.
rule features:
    input:
        planned("features"),


# Fetch datasets and weights, for machines that have no network.
rule download:
    input:
        planned("download"),
