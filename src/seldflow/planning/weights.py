"""Published weights as a task, so that one machine with a network can fetch them for a cluster."""

from seldflow.files.download import Published
from seldflow.planning.graph import Graph, Task


def plan_weights(graph: Graph, published: Published) -> Task:
    step = graph.step("weights", {"url": published.url, "checksum": published.checksum}, on_demand=True)
    return step.task(published.filename, output=graph.weights / published.filename, stamped=True)
