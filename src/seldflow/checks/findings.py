"""What the checks collect."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from seldflow.errors import SeldflowError


@dataclass
class Findings:
    """An error stops a run or spoils its result. A warning is something that the run copes with."""

    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Note an error, and go on with the next check."""
        try:
            yield
        except SeldflowError as error:
            self.errors += str(error).splitlines()
