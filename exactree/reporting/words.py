"""Numbers and lists as the report writes them."""

from collections.abc import Sequence

from exactree.model.outline import rounded


def number(value: float, digits: int = 4) -> str:
    """Whole digits are never dropped."""
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e15 else rounded(value, digits)


def percent(share: float) -> str:
    """Write a share as a percentage. Only all is 100%, and only none is 0%."""
    if 1e-12 < share < 0.0005:
        return "under 0.1%"
    return "over 99.9%" if 0.9995 <= share < 1 - 1e-12 else f"{round(100 * share, 1):g}%"


def counted(amount: int, one: str, many: str = "") -> str:
    return f"{amount:,} {one if amount == 1 else many or one + 's'}"


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:].removesuffix(".") + "."
