"""Rule `merge`: an ensemble, or single-class models joined, from cached raw outputs."""

from contextlib import ExitStack
from pathlib import Path

from seldflow.cache import store
from seldflow.cache.outputs import save_outputs
from seldflow.inference.ensembles import average, join_classes


def run(output: Path, *, members: list[Path], by_class: bool, split: str, classes: list[str]) -> None:
    combine = join_classes if by_class else average
    with ExitStack() as stack:
        files = [stack.enter_context(store.open_file(path)) for path in members]
        # A recording may lack one member's format. But one that a member was trained on cannot validate.
        gather = set.intersection if split == "validation" else set.union
        names = sorted(gather(*(set(file) for file in files)))
        merged = ((name, combine([file[name][()] for file in files if name in file])) for name in names)
        save_outputs(
            output, merged, classes=classes, settings={"by_class": by_class, "members": len(members)}
        )
