# 360-degree video to Gaussian vectors. A job is a batch of recordings, whose files go to the cache.


rule keypoints:
    """Frame sampling, person detection and pose in one pass, as frames are too large to store."""
    input:
        seld.inputs("keypoints", video="prepare", weights="weights"),
    output:
        touch(".seldflow/done/keypoints/{key}"),
    log:
        "logs/keypoints/{key}.log",
    priority: 2
    conda:
        seld.if_openmmlab("../envs/openmmlab.yaml")
    threads: seld.threads("keypoints")
    resources:
        **seld.resources("keypoints"),
    params:
        **seld.params("keypoints"),
        environment=seld.openmmlab_variable,
    message:
        "{rule}: {params.title}"
    shell:
        "{params.environment} {params.worker} {log:q} {threads} {resources.gpu}"


rule gaussians:
    """Six slots of people, encoded."""
    input:
        seld.inputs("gaussians", people="keypoints"),
    output:
        touch(".seldflow/done/gaussians/{key}"),
    log:
        "logs/gaussians/{key}.log",
    priority: 2
    threads: seld.threads("gaussians")
    resources:
        **seld.resources("gaussians"),
    params:
        **seld.params("gaussians"),
    message:
        "{rule}: {params.title}"
    shell:
        "{params.worker} {log:q} {threads}"
