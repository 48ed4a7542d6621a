# Sound events to spatial scenes. A job is a batch, whose files go to the cache or to scenes/.


rule clips:
    """Segments of AudioSet-strong, FSD50K and folders."""
    input:
        seld.inputs("clips", sounds="prepare", ontology="weights"),
    output:
        touch(".seldflow/done/clips/{key}"),
    log:
        "logs/clips/{key}.log",
    priority: 2
    threads: seld.threads("clips")
    resources:
        **seld.resources("clips"),
    params:
        **seld.params("clips"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads}"


rule tags:
    """The scores of PANNs or another tagger."""
    input:
        seld.inputs("tags", clips="clips", tagger="prepare weights"),
    output:
        touch(".seldflow/done/tags/{key}"),
    log:
        "logs/tags/{key}.log",
    priority: 2
    threads: seld.threads("tags")
    resources:
        **seld.resources("tags"),
    params:
        **seld.params("tags"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads} {resources.gpu}"


rule selection:
    """Thresholds on those scores."""
    input:
        seld.inputs("selection", clips="clips", scores="tags", ontology="prepare weights"),
    output:
        touch(".seldflow/done/selection/{key}"),
    log:
        "logs/selection/{key}.log",
    priority: 2
    threads: seld.threads("selection")
    resources:
        **seld.resources("selection"),
    params:
        **seld.params("selection"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads}"


rule rooms:
    """Simulated or measured room responses."""
    input:
        seld.inputs("rooms", responses="prepare"),
    output:
        touch(".seldflow/done/rooms/{key}"),
    log:
        "logs/rooms/{key}.log",
    priority: 2
    threads: seld.threads("rooms")
    resources:
        **seld.resources("rooms"),
    params:
        **seld.params("rooms"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads}"


rule scenes:
    """The scenes, in the STARSS layout."""
    input:
        seld.inputs("scenes", sounds="clips selection", rooms="rooms"),
    output:
        touch(".seldflow/done/scenes/{key}"),
    log:
        "logs/scenes/{key}.log",
    priority: 2
    threads: seld.threads("scenes")
    resources:
        **seld.resources("scenes"),
    params:
        **seld.params("scenes"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads}"
