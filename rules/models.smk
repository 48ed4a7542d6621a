# Caches to scores. A job is one file, whose path holds the keys of its settings and its inputs.


rule train:
    """One network. It resumes if it was cut off, and `update` keeps a finished one from being deleted."""
    input:
        seld.inputs("train", data="caches", teacher="train"),
    output:
        update("runs/train/{settings}/{key}.pt"),
    log:
        "logs/train/{settings}-{key}.log",
    priority: 1
    threads: seld.threads("train")
    resources:
        **seld.resources("train"),
    params:
        **seld.params("train"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads} {resources.gpu}"


rule predict:
    """Raw outputs for one split, kept apart from the cheap choices below."""
    input:
        seld.inputs("predict", model="train", features="caches"),
    output:
        "runs/predict/{settings}/{key}.h5",
    log:
        "logs/predict/{settings}-{key}.log",
    threads: seld.threads("predict")
    resources:
        **seld.resources("predict"),
    params:
        **seld.params("predict"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads} {resources.gpu}"


rule merge:
    """Ensembles, and single-class models joined."""
    input:
        seld.inputs("merge", members="predict merge"),
    output:
        "runs/merge/{settings}/{key}.h5",
    log:
        "logs/merge/{settings}-{key}.log",
    localrule: seld.is_local("merge")
    threads: seld.threads("merge")
    resources:
        **seld.resources("merge"),
    params:
        **seld.params("merge"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads}"


rule decode:
    """Thresholds and video fusion."""
    input:
        seld.inputs("decode", outputs="predict merge", labels_and_people="caches"),
    output:
        directory("runs/decode/{settings}/{key}"),
    log:
        "logs/decode/{settings}-{key}.log",
    localrule: seld.is_local("decode")
    threads: seld.threads("decode")
    resources:
        **seld.resources("decode"),
    params:
        **seld.params("decode"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads}"


rule score:
    """The DCASE metrics."""
    input:
        seld.inputs("score", predictions="decode", labels="caches"),
    output:
        "runs/score/{settings}/{key}.json",
    log:
        "logs/score/{settings}-{key}.log",
    localrule: seld.is_local("score")
    threads: seld.threads("score")
    resources:
        **seld.resources("score"),
    params:
        **seld.params("score"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads}"


rule report:
    """The summary, the comparison with the papers, and the page."""
    input:
        seld.inputs("report", scores="score", predictions="decode", curves="train", data="caches"),
    output:
        directory("runs/report/{settings}/{key}"),
    log:
        "logs/report/{settings}-{key}.log",
    threads: seld.threads("report")
    resources:
        **seld.resources("report"),
    params:
        **seld.params("report"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads}"
