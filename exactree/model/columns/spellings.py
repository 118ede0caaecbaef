"""How people and programs write true, false, a gap and a number."""

import contextlib
import re
import unicodedata
from collections.abc import Iterable

from exactree.model.feature import Feature, Value

TRUTH_WORDS = {
    **dict.fromkeys(("true", "t", "yes", "y"), True),
    **dict.fromkeys(("false", "f", "no", "n"), False),
}
GAP_WORDS = frozenset(("na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "?"))
# Among words these are often categories, so they are gaps only among numbers and booleans.
GAP_WORDS_AMONG_NUMBERS = GAP_WORDS | {"none", "nil", "missing", "n.a.", "-", "--", "–", "—", "."}
_BLANK_OR_GAP_WORDS = GAP_WORDS_AMONG_NUMBERS | {""}


def is_gap(value: object) -> bool:
    """Whether it is text that stands for a missing number, boolean or date."""
    return isinstance(value, str) and value.strip().lower() in _BLANK_OR_GAP_WORDS


def gap_words(feature: Feature) -> list[str]:
    """The texts, in lower case, that are read as a missing value of a feature."""
    if feature.type != "categorical":
        return sorted(_BLANK_OR_GAP_WORDS)
    if feature.unseen_as is not None or not feature.missing:
        return []
    listed = {str(value).strip().lower() for value in feature.values}
    return sorted({"", *GAP_WORDS} - listed)


def ignores_padding(feature: Feature) -> bool:
    """Whether a category is recognised with spaces around it. An imported model's is not."""
    is_bare = all(isinstance(value, str) and value == value.strip() for value in feature.values)
    return is_bare and feature.unseen_as is None


def folded(text: str) -> str:
    """The same for texts that differ in case, in spacing, or in how a letter is encoded."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", text).casefold()).strip(" .")


def alike(texts: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for text in texts:
        groups.setdefault(folded(text), []).append(text)
    return groups


def paired(wanted: Iterable[str], given: Iterable[str]) -> dict[str, str]:
    """Each wanted name that is a given one written another way, where nothing else could be."""
    ours, theirs = alike(wanted), alike(given)
    return {
        names[0]: theirs[key][0]
        for key, names in ours.items()
        if len(names) == len(theirs.get(key, ())) == 1
    }


def spelling(value: Value) -> str:
    """The same for a number or a boolean and for any text that spells it."""
    if isinstance(value, str):
        text = value.strip().lower()
        if text in TRUTH_WORDS:
            return str(TRUTH_WORDS[text])
        for number in (int, float):
            with contextlib.suppress(ValueError):
                return spelling(number(text))
        return value
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
