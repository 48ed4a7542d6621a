# Raw data and weights. These may need a network, so they run where Snakemake does.


localrules:
    prepare,
    weights,


checkpoint prepare:
    """Datasets to download or generate. The rest is planned from their content."""
    output:
        str(receipt_file("{stage,prepare}", "{job}")),
    log:
        "logs/{stage}/{job}.log",
    threads: 2
    params:
        **launch(),
    message:
        "prepare: datasets"
    shell:
        WORK


# Published weights, with their checksums.
use rule job as weights with:
    wildcard_constraints:
        stage="weights",
    resources:
        **needs(500),
