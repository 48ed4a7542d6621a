"""What `prune` may delete."""

from pathlib import Path

from seldflow.cache.claims import claimed
from seldflow.cache.maintenance import unused_files
from seldflow.config.loading import Config
from seldflow.planning.project import widest_plan


def find_unused(config: Config, *, others: bool) -> dict[Path, list[Path]]:
    """By folder. With `others`, only this config and running jobs count as users."""
    plan = widest_plan(config)
    plan.drop_claims_of_deleted_configs()
    graph, unused = plan.graph, {}
    for folder in (graph.cache, graph.scenes, *[graph.runs] * bool(plan.systems)):
        in_use = claimed(folder, but_for=plan.owner, only_running=others) | set(plan.used_in(folder))
        if folder == graph.cache and not others:
            in_use |= graph.inventory.format_1_claims()
        unused[folder] = unused_files(folder, in_use)
    return unused
