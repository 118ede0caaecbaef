"""How people and programs write true, false, a gap and a number."""

import contextlib
import re
import unicodedata
from collections.abc import Iterable

from exactree.model.feature import Value

TRUTH_WORDS = {
    **dict.fromkeys(("true", "t", "yes", "y"), True),
    **dict.fromkeys(("false", "f", "no", "n"), False),
}
GAP_WORDS = frozenset(("na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "?"))
# Among words these are often categories, so they are gaps only among numbers and booleans.
GAP_WORDS_AMONG_NUMBERS = GAP_WORDS | {"none", "nil", "missing", "n.a.", "-", "--", "–", "—", "."}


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
