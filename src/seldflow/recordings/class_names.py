"""When two spellings are the name of one class."""

import re
import unicodedata
from collections.abc import Callable, Sequence

_GAP = re.compile(r"[\s_/,;:()\[\]]+|(?<=\w)[-.\N{EN DASH}](?=[\w ])")


def composed(name: str) -> str:
    """macOS writes an accent as a letter of its own."""
    return unicodedata.normalize("NFC", name.strip())


def plain_name(name: str) -> str:
    """Without letter case and with one kind of gap between words. Signs stay: C# is not C."""
    text = composed(name).casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").replace(" - ", " ")
    return "_".join(word for word in _GAP.split(text) if word) or name


def find_class(name: str, classes: Sequence[str], *looser: Callable[[str], object]) -> int | None:
    """The number of the one class that `name` means, in the strictest reading that finds any."""
    for reading in (str, composed, plain_name, *looser):
        wanted = reading(name)
        if found := [index for index, candidate in enumerate(classes) if reading(candidate) == wanted]:
            return found[0] if len(found) == 1 else None
    return None
