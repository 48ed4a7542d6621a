"""What a project has found out about a content, so that it is worked out once wherever the file lies."""

from collections.abc import Callable
from typing import Any

from seldflow.planning.memory import load_state, save_state


class Facts:
    """JSON data by content hash. Without a `name`, nothing outlasts the object."""

    def __init__(self, name: str | None) -> None:
        self._name = name
        self._known = load_state(name) if name else {}
        self._changed = False

    def get(self, digest: str, compute: Callable[..., Any], *arguments: Any) -> Any:
        if digest not in self._known:
            self._known[digest], self._changed = compute(*arguments), True
        return self._known[digest]

    def save(self) -> None:
        if self._name and self._changed:
            save_state(self._name, self._known)
