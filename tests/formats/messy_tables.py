"""Seeded tables as users have them, each with later rows that the first ones did not foresee."""

import datetime
import random
from typing import NamedTuple

import pandas as pd

NAMES = ["monthly income", "Größe", 'a"b', "it's", "order", "x[0]", "2024", "a.b", "`c`", "%s"]
DAYS = [datetime.date(2023, 12, 20) + datetime.timedelta(days=9 * step) for step in range(12)]


class Kind(NamedTuple):
    seen: list
    later: list
    gaps: tuple = (None,)
    declared: str | None = None


WORD_GAPS = (None, "", "NA", "N/A", "null", "?")
KINDS = {
    "yes and no": Kind(["yes", "no"], ["Yes", "NO", " yes ", "y"], WORD_GAPS),
    "Y and N": Kind(["Y", "N"], ["y", "n"], WORD_GAPS),
    "TRUE and FALSE": Kind(["TRUE", "FALSE"], ["true", "f", "1", "0"], WORD_GAPS),
    "booleans": Kind([True, False], []),
    "0 and 1": Kind([0, 1], [2, -1, 17]),
    "0.0 and 1.0": Kind([0.0, 1.0], [0.4, 0.5, 0.6, 3.0]),
    "integers": Kind([-3, 0, 4, 5, 90, 2**40], [-9, 1, 2, 47, 2**41]),
    "reals": Kind([-1.5, 0.1, 0.2, 0.30000000000000004, 1e-7, 2.5e9], [0.15, 0.25, 0.0, -1e30]),
    "words": Kind(["own", "Own", "rent", "it's", "a\\b", "two words"], ["boat", "OWN"], WORD_GAPS),
    "accents": Kind(["Liège", "Köln", "木", "Mons"], ["Lie\u0300ge", "Liege"], WORD_GAPS),
    "postcodes": Kind(["01234", "04109", "10115"], ["99999"]),
    "numbered categories": Kind([3, 10, 20, 404], [7, 0], declared="categorical"),
    "dates": Kind(DAYS[::2], DAYS[1::2], declared="date"),
    "dates as text": Kind([*map(str, DAYS[::2])], [*map(str, DAYS[1::2])], declared="date"),
}
LABELS = [["no", "yes"], [0, 1], [False, True], ["it's", "b", "é"], [0.25, -3.0, 1e6]]


class Messy(NamedTuple):
    X: pd.DataFrame
    y: list
    options: dict
    later: pd.DataFrame


def messy(seed):
    """The target depends on the first two columns, and every kind is soon the first."""
    draw = random.Random(seed)
    first = list(KINDS)[seed % len(KINDS)]
    kinds = [KINDS[name] for name in (first, *draw.sample(list(KINDS), 2))]
    seen, later, types = {}, {}, {}
    for name, kind in zip(draw.sample(NAMES, 3), kinds, strict=True):
        seen[name] = draw.choices(kind.seen + [None] * draw.randrange(2), k=60)
        later[name] = draw.choices([*kind.seen, *kind.seen, *kind.later, *kind.gaps], k=80)
        types |= {name: kind.declared} if kind.declared else {}
    labels, by_pair = draw.choice(LABELS), {}
    pairs = zip(*list(seen.values())[:2], strict=True)
    y = [by_pair.setdefault(pair, labels[len(by_pair) % len(labels)]) for pair in pairs]
    seen["email"] = [f"user{at}@example.org" for at in range(60)]
    later["email"] = [f"new{at}@example.org" for at in range(80)]
    options = {
        "types": types,
        "task": "regression" if isinstance(labels[0], float) else "classification",
        "splits": draw.choice(["value", "value", "multiway"]),
        "min_samples_leaf": 2,
    }
    return Messy(pd.DataFrame(seen, dtype=object), y, options, pd.DataFrame(later, dtype=object))
