"""What the names of folders say about the split."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

UNCLEAR = "unclear"
SPLIT_WORDS = {
    "train": "train training trn",
    "validation": "validation validate validating valid val",
    "test": "test testing tst",
    "eval": "eval evaluation evaluate",
    UNCLEAR: "holdout heldout unseen trainval",
}
_MEANINGS = {word: meaning for meaning, words in SPLIT_WORDS.items() for word in words.split()}
_FILLERS = ("set", "sets", "data", "dataset", "split", "files", "recordings")
_WORD = re.compile(rf"(?:dev)?({'|'.join(_MEANINGS)})(?:s|{'|'.join(_FILLERS)})?")


def words_of(name: str) -> list[str]:
    apart = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return re.findall(r"[^\W\d_]+", re.sub(r"(hold|held)[\W_]+out", r"\1out", apart))


@cache
def split_named(name: str) -> str | None:
    """The split that one folder's name gives, UNCLEAR if it may give several, or None."""
    meanings = {_MEANINGS[found[1]] for word in words_of(name) if (found := _WORD.fullmatch(word))}
    if meanings & {"validation", "test"}:
        meanings -= {"eval", UNCLEAR}  # as in eval-test, or held-out test
    return UNCLEAR if len(meanings) > 1 else next(iter(meanings), None)


def is_named_for_a_split(name: str) -> bool:
    """As `test`, `test kitchen` and `my_data_test` are, and `a test of the new microphone` is not."""
    words = [word for word in words_of(name) if word not in _FILLERS]
    return bool(split_named(name) and (len(words) <= 2 or split_named(words[-1])))


def split_of_folders(
    folders: Sequence[str], declared: Mapping[str, str], mixed: Sequence[bool]
) -> tuple[str | None, str]:
    """The split of a file below `folders`, outermost first, and the folder that decides it.

    The innermost name counts, but a folder that says `train` within one that says otherwise is UNCLEAR.
    That does not hold for outer folders that are `mixed`: they hold other splits too, so they only collect.
    """
    named = [
        (split, name, collects or name in declared)
        for name, collects in zip(folders, mixed, strict=True)
        if (split := declared.get(name) or split_named(name))
    ]
    if not named:
        return None, ""
    split, name, _ = named[-1]
    against = [outer for other, outer, is_settled in named[:-1] if other != "train" and not is_settled]
    return (UNCLEAR, against[-1]) if split == "train" and against and name not in declared else (split, name)


def is_development(name: str) -> bool:
    words = set(words_of(name)) - {*_FILLERS, "foa", "mic"}
    return words in ({"dev"}, {"devel"}, {"development"}, {"devset"})
