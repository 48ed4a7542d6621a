# Sound event localization and detection, from raw recordings to scores.
#
# `seld` knows which files each job reads, and what it asks for; see docs/architecture.md.

from seldflow.controller.rules import Flow as SeldFlow

seld = SeldFlow(globals())


include: "rules/inputs.smk"
include: "rules/audio.smk"
include: "rules/video.smk"
include: "rules/synthesis.smk"
include: "rules/models.smk"
include: "rules/results.smk"


seld.note(rules)

if not seld.leaves_all_to_user:

    rule all:
        """Train and score every experiment."""
        default_target: seld.comes_first
        input:
            rules.results.output,


rule features:
    """Fill the cache, and stop."""
    input:
        seld.target("features"),


rule download:
    """Fetch datasets and weights, for machines that have no network."""
    input:
        seld.target("download"),
