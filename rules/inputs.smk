# Raw data and weights. These may need a network, so they run where Snakemake does.


checkpoint prepare:
    """Datasets to download or generate. The rest is planned from their content."""
    output:
        touch(".seldflow/done/prepare/{key}"),
    log:
        "logs/prepare/{key}.log",
    localrule: seld.is_local("prepare")
    threads: seld.threads("prepare")
    resources:
        **seld.resources("prepare"),
    params:
        **seld.params("prepare"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads}"


rule weights:
    """Published weights, with their checksums."""
    input:
        seld.inputs("weights"),
    output:
        touch(".seldflow/done/weights/{key}"),
    log:
        "logs/weights/{key}.log",
    localrule: seld.is_local("weights")
    threads: seld.threads("weights")
    resources:
        **seld.resources("weights"),
    params:
        **seld.params("weights"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads}"
