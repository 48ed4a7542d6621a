# Recordings to features and labels. A job is a batch of recordings, whose files go to the cache.
# They go before training: a batch may ask for every core, and would wait behind a long job that holds one.


rule encode:
    """A microphone array's signals to FOA."""
    input:
        seld.inputs("encode", audio="prepare scenes"),
    output:
        touch(".seldflow/done/encode/{key}"),
    log:
        "logs/encode/{key}.log",
    priority: 2
    threads: seld.threads("encode")
    resources:
        **seld.resources("encode"),
    params:
        **seld.params("encode"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads}"


rule audio_features:
    """Log-mel with intensity vectors or GCC-PHAT, or SALSA-lite."""
    input:
        seld.inputs("audio_features", audio="prepare scenes encode"),
    output:
        touch(".seldflow/done/audio_features/{key}"),
    log:
        "logs/audio_features/{key}.log",
    priority: 2
    threads: seld.threads("audio_features")
    resources:
        **seld.resources("audio_features"),
    params:
        **seld.params("audio_features"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads}"


rule labels:
    """Label files in any dialect."""
    input:
        seld.inputs("labels", tables="prepare scenes"),
    output:
        touch(".seldflow/done/labels/{key}"),
    log:
        "logs/labels/{key}.log",
    priority: 2
    threads: seld.threads("labels")
    resources:
        **seld.resources("labels"),
    params:
        **seld.params("labels"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads}"


rule index:
    """The list by which the cache is used without a config."""
    input:
        seld.inputs("index", files="audio_features labels gaussians"),
    output:
        touch(".seldflow/done/index/{key}"),
    log:
        "logs/index/{key}.log",
    localrule: seld.is_local("index")
    threads: seld.threads("index")
    resources:
        **seld.resources("index"),
    params:
        **seld.params("index"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads}"


rule caches:
    """Waits for the cache files that one job reads, however they were batched."""
    input:
        seld.inputs(
            "caches",
            audio="encode audio_features labels index",
            video="keypoints gaussians weights",
            events="clips tags selection rooms scenes",
        ),
    output:
        touch(".seldflow/done/caches/{key}"),
    localrule: True
    message:
        "{rule}: ready"
