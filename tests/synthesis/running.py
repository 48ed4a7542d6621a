"""Runs a graph's missing tasks in this process."""

from importlib import import_module


def run_missing(graph):
    ran = [task for task in graph.tasks if not task.output.exists()]
    for task in ran:
        assert task.step.stage != "weights", "tests download nothing"
        job = import_module(f"seldflow.jobs.{task.step.stage}")
        job.run(task.output, **task.step.arguments.resolved, **task.arguments.resolved)
    return ran
