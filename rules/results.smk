# Keyed files to readable names. Each is a target, and is current whenever another rule reads it.


rule publish_model:
    """A network, with the thresholds that `seldflow predict` uses."""
    input:
        seld.inputs("publish_model", model="train", thresholds="decode"),
    output:
        "results/experiments/{experiment}/seed{seed}/model.pt",
        "results/experiments/{experiment}/seed{seed}/usage.json",
        "results/experiments/{experiment}/seed{seed}/training.json",
    log:
        "logs/publish/{experiment}-seed{seed}-model.log",
    wildcard_constraints:
        experiment=seld.experiments(adapted=False),
        seed=r"\d+",
    localrule: seld.is_local("publish_model")
    threads: seld.threads("publish_model")
    resources:
        **seld.resources("publish_model"),
    params:
        **seld.params("publish_model"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads}"


rule publish_adapted:
    """The same, with a network for each class."""
    input:
        seld.inputs("publish_adapted", models="train", thresholds="decode"),
    output:
        directory("results/experiments/{experiment}/seed{seed}/model"),
        "results/experiments/{experiment}/seed{seed}/usage.json",
    log:
        "logs/publish/{experiment}-seed{seed}-model.log",
    wildcard_constraints:
        experiment=seld.experiments(adapted=True),
        seed=r"\d+",
    localrule: seld.is_local("publish_adapted")
    threads: seld.threads("publish_adapted")
    resources:
        **seld.resources("publish_adapted"),
    params:
        **seld.params("publish_adapted"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads}"


rule publish_predictions:
    """A CSV for each recording of a split."""
    input:
        seld.inputs("publish_predictions", predictions="decode"),
    output:
        directory("results/experiments/{experiment}/seed{seed}/{split}"),
    log:
        "logs/publish/{experiment}-seed{seed}-{split}.log",
    wildcard_constraints:
        experiment=seld.experiments(),
        seed=r"\d+",
        split="test|validation|eval",
    localrule: seld.is_local("publish_predictions")
    threads: seld.threads("publish_predictions")
    resources:
        **seld.resources("publish_predictions"),
    params:
        **seld.params("publish_predictions"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads}"


rule publish_scores:
    """The metrics of a split."""
    input:
        seld.inputs("publish_scores", scores="score"),
    output:
        "results/experiments/{experiment}/seed{seed}/{split}_scores.json",
    log:
        "logs/publish/{experiment}-seed{seed}-{split}_scores.log",
    wildcard_constraints:
        experiment=seld.experiments(),
        seed=r"\d+",
        split="test|validation|eval",
    localrule: seld.is_local("publish_scores")
    threads: seld.threads("publish_scores")
    resources:
        **seld.resources("publish_scores"),
    params:
        **seld.params("publish_scores"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads}"


rule summary:
    """One experiment with all its seeds."""
    input:
        seld.inputs("summary", scores="score", files="publish"),
    output:
        "results/experiments/{experiment}/summary.csv",
    log:
        "logs/summary/{experiment}.log",
    wildcard_constraints:
        experiment=seld.experiments(),
    localrule: seld.is_local("summary")
    threads: seld.threads("summary")
    resources:
        **seld.resources("summary"),
    params:
        **seld.params("summary"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads}"


rule results:
    """All experiments."""
    input:
        seld.inputs("results", report="report", experiments="summary", cache="caches"),
    output:
        report("results/summary.csv", category="Results"),
        report("results/report.html", category="Results"),
        report("results/comparison.csv", category="Results"),
        "results/comparison.md",
        "results/comparison.tex",
    log:
        "logs/results/results.log",
    localrule: seld.is_local("results")
    threads: seld.threads("results")
    resources:
        **seld.resources("results"),
    params:
        **seld.params("results"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads}"


rule inside_a_folder:
    """Refuses one file of a published folder as an input, as it could be stale."""
    input:
        seld.refuse_part_of_folder,
    output:
        "results/experiments/{experiment}/seed{seed}/{folder}/{file}",
    wildcard_constraints:
        experiment=seld.experiments(),
        seed=r"\d+",
        folder="test|validation|eval|model",
