# What every rule shares: a job is a batch of one stage's missing files, frozen by the controller.

import sys

from seldflow.controller import Controller, cluster_threads, physical_memory_mb
from seldflow.errors import SeldflowError
from seldflow.planning.batching import Capacity, job_file, read_job, receipt_file
from seldflow.runtime.gpus import local_gpus

WORK = (
    "{params.python:q} -m seldflow.runtime.worker {params.stage} {params.job_file:q} {log:q} "
    "{params.receipt:q} {params.device:q} {params.processes} {params.gpus}"
)


def or_stop(function, *arguments, **options):
    """A user's mistake ends the run with its message, and no traceback."""
    try:
        return function(*arguments, **options)
    except SeldflowError as error:
        print(f"Error: {error}", file=sys.stderr, flush=True)
        sys.exit(1)


controller = or_stop(Controller, workflow.overwrite_configfiles, workflow.config_settings.config)


def is_local():
    return workflow.is_main_process and workflow.local_exec


def capacity():
    settings = workflow.resource_settings
    if not is_local():
        return Capacity(settings.nodes or 1, threads=cluster_threads())
    return Capacity(settings.cores or 1, workflow.global_resources["gpu"].value if gpus("predict") else None)


def after_preparation(function, *arguments):
    if job := or_stop(lambda: controller.preparation):
        checkpoints.prepare.get(stage="prepare", job=job.name)
    return or_stop(function, *arguments, capacity())


def planned(target):
    return lambda _: [str(job.receipt) for job in after_preparation(controller.jobs, target)]


def facts(wildcards):
    return read_job(wildcards.stage, wildcards.job)


def gpus(stage):
    return controller.gpus_per_job(stage, local=is_local())


def needs(mem_mb, *, network=False, minutes=20):
    """`mem_mb` is the measured peak with a margin. Each retry gets more memory and time."""

    def memory(wildcards, attempt):
        wanted = mem_mb * 2 ** (attempt - 1)
        return min(wanted, physical_memory_mb()) if is_local() else wanted

    def runtime(wildcards, attempt):
        return attempt * min(minutes + round(facts(wildcards)["cost_s"] / 10), 24 * 60)

    resources = {"mem_mb": memory, "runtime": runtime}
    return resources | ({"gpu": lambda wildcards: gpus(wildcards.stage)} if network else {})


def launch(stage=None):
    def name(wildcards):
        return stage or wildcards.stage

    return {
        "python": sys.executable,
        "stage": name,
        "job_file": lambda wildcards: str(job_file(name(wildcards), wildcards.get("job", "all"))),
        "receipt": lambda wildcards, output: "-" if stage else output[0],
        "device": controller.config.project.device,
        "processes": controller.config.project.gpus,
        "gpus": lambda wildcards, resources: resources.get("gpu", 0),
    }


# A resource limits nothing until it has a total.
if workflow.is_main_process and not workflow.executor_settings:
    for resource, total in {"gpu": len(local_gpus()), "mem_mb": physical_memory_mb()}.items():
        if resource not in workflow.resource_settings.resources:
            workflow.register_resource(resource, total)


rule job:
    input:
        lambda wildcards: facts(wildcards)["inputs"],
    output:
        str(receipt_file("{stage}", "{job}")),
    log:
        "logs/{stage}/{job}.log",
    wildcard_constraints:
        stage="template",
    threads: lambda wildcards: facts(wildcards)["threads"]
    params:
        **launch(),
        title=lambda wildcards: facts(wildcards)["title"],
    message:
        "{params.stage}: {params.title}"
    shell:
        WORK


onstart:
    controller.start()


onsuccess:
    controller.finish()
