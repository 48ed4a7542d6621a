"""What is known about the STARSS classes by name: their AudioSet ids, and which of them move."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from seldflow.errors import SeldflowError
from seldflow.recordings.class_names import find_class, plain_name


class _Known(NamedTuple):
    spellings: str
    ids: str
    moves: bool = True


# Descendants are listed one by one: the ontology has Knock under Door, and Bell under Music.
_STARSS = (
    _Known("femalespeech femalespeechwomanspeaking", "/m/02zsn"),
    _Known("malespeech malespeechmanspeaking", "/m/05zppz"),
    _Known("clapping", "/m/0l15bq /m/028ght"),
    _Known("telephone phone", "/m/07cx4 /m/07pp8cl /m/01hnzm"),
    _Known("laughter", "/m/01j3sz /m/07r660_ /m/07s04w4 /m/07sq110 /m/07rgt08"),
    _Known("domesticsounds domestic", "/m/0d31p /m/02x984l /m/0dv3j"),
    _Known("walkfootsteps footsteps walk", "/m/07pbtc8"),
    _Known("dooropenorclose door doorcupboard", "/m/02dgv /m/0642b4 /m/02y_763 /m/07rjzl8", False),
    _Known("music", "/m/04rlf", False),
    _Known(
        "musicalinstrument musicinstrument instrument",
        "/m/04szw /m/0239kh /m/042v_gx /m/05r5c /m/05r5wn /m/0dwsp",
        False,
    ),
    _Known("watertapfaucet watertap", "/m/02jz0l /m/0130jx", False),
    _Known("bell", "/m/0395lw /m/0gy1t2s /m/0f8s22", False),
    _Known("knock", "/m/07r4wb8", False),
)
_BY_SPELLING = {spelling: known for known in _STARSS for spelling in known.spellings.split()}


_LEADING_NUMBER = re.compile(r"^\d+_")


def _meaning(name: str) -> _Known | str:
    """Letter case, the gaps between words and a leading number make no difference."""
    plain = _LEADING_NUMBER.sub("", plain_name(name)).replace("_", "") or name
    return _BY_SPELLING.get(plain, plain)


def match_class(name: str, classes: Sequence[str]) -> str | None:
    """The one of `classes` that a folder or setting called `name` means."""
    index = find_class(name, classes, _meaning)
    if index is None:
        return None
    # A number may count a folder, but "50 Hz hum" is not "60 Hz hum".
    found = [_LEADING_NUMBER.match(plain_name(text)) for text in (name, classes[index])]
    numbers = {int(number[0][:-1]) for number in found if number}
    return classes[index] if len(numbers) < 2 else None


def resolve_classes(names: Iterable[str], classes: Sequence[str], setting: str) -> list[str]:
    resolved = []
    for name in names:
        if (found := match_class(name, classes)) is None:
            raise SeldflowError(f"`{setting}`: {name!r} is not among the classes ({'; '.join(classes)}).")
        resolved.append(found)
    return resolved


def class_ids(classes: Sequence[str], edits: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """The AudioSet ids of each class: the user's, else the built-in ones, else none."""
    meanings = [_meaning(name) for name in classes]
    table = {
        name: known.ids.split() if isinstance(known, _Known) and meanings.count(known) == 1 else []
        for name, known in zip(classes, meanings, strict=True)
    }
    for name, ids in zip(resolve_classes(edits, classes, "events.class_ids"), edits.values(), strict=True):
        table[name] = sorted(set(ids))
    owners: dict[str, str] = {}
    for name, ids in table.items():
        for tag in ids:
            if owners.setdefault(tag, name) != name:
                raise SeldflowError(
                    f"`events.class_ids`: {tag} belongs to both {owners[tag]!r} and {name!r}. "
                    "List the ids of each, with this one only once."
                )
    return table


def static_classes(classes: Sequence[str]) -> list[str]:
    return [name for name in classes if isinstance(known := _meaning(name), _Known) and not known.moves]
