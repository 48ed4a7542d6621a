"""Starting one network from another's weights."""

import torch

from seldflow.models.network import SeldNetwork


def inherit(network: SeldNetwork, parent: SeldNetwork, only_class: int | None = None) -> bool:
    """Take the parent's audio statistics, and its weights if the architectures agree. Says if they do.

    Input channels that the parent lacks keep their random start. With `only_class`, the network has that
    one of the parent's classes. Last layers for another output form or other classes start afresh.
    """
    network.set_statistics(parent.mean, parent.deviation)
    mine, theirs = network.state_dict(), parent.state_dict()
    body = {name for name in mine if name.startswith("backbone.")}
    if network.settings.name != parent.settings.name or body != {
        n for n in theirs if n.startswith("backbone.")
    }:
        return False
    extra_inputs = network.in_channels - parent.in_channels
    copies = []
    for name, target in mine.items():
        source = theirs.get(name)
        if source is None or name in ("mean", "deviation"):
            continue
        if only_class is not None and name not in body and source.shape != target.shape:
            source = source.unflatten(0, (-1, parent.n_classes))[:, only_class]
        if name in body and source.ndim > 1 and target.shape[1] - source.shape[1] == extra_inputs:
            target = target[:, : source.shape[1]]
        if source.shape == target.shape:
            copies.append((target, source))
        elif name in body:
            return False
    with torch.no_grad():
        for target, source in copies:
            target.copy_(source)
    return True
