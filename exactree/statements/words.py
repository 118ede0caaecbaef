"""Numbers and lists as people read them."""

from collections.abc import Sequence

from exactree.model.outline import plain, rounded

_STOPS = {
    "time": "The time limit was reached",
    "memory": "The memory limit was reached",
    "cancel": "It was stopped",
    "size": "A fixed cap on the size of a problem was reached",
}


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


def leaves(amount: int) -> str:
    return counted(amount, "leaf", "leaves")


def exact(value: object) -> str:
    """Write a value so that, typed back in, it is the same value."""
    return "missing" if value is None else plain(value)


def stop_of(stopped_by: str | None) -> str:
    """Say what ended a run, as the start of a sentence."""
    return _STOPS.get(stopped_by or "", "It ended")


def past_the_cap(stopped_by: str | None, is_a_fit: bool) -> str:
    """Say what can be done about a run that ended at a fixed cap, and nothing of any other run."""
    if stopped_by != "size":
        return ""
    remedy = " Fewer tests would, through bins, thresholds or fewer columns." if is_a_fit else ""
    return f"Neither more time nor more memory would help.{remedy}"
