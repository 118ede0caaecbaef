"""What an outside solver prints, as the set of variables that are true."""

import re

from exactree.model.errors import InputError

_REFUSALS = re.compile(r"^[^\S\n]*(s\s+UNSAT|UNSAT|status: INFEASIBLE)", re.MULTILINE)
# A list ends at the next bracket of either kind, or many unclosed ones would take quadratic time.
_CP_SAT_VALUES = re.compile(r"^solution:\s*+(\[[^\[\]]*+\]|\S++)", re.MULTILINE)


def true_variables(text: str, count: int) -> set[int] | None:
    """None if the solver says that there is no solution. Variables count from 1.

    Reads the `v` lines of the SAT and MaxSAT competitions (literals, or one string of bits),
    MiniSat's result file, and a CpSolverResponse in protobuf's text format.
    """
    if _REFUSALS.search(text):
        return None
    if listed := _CP_SAT_VALUES.findall(text):
        return _from_bits(re.findall(r"-?\d+", " ".join(listed)), count)
    lines = [line.split() for line in text.splitlines()]
    rows = [words[1:] for words in lines if words[:1] == ["v"]]
    rows = rows or [words for words in lines if words and re.fullmatch(r"-?\d+", words[0])]
    if not rows:
        raise InputError("holds no solution: expected `v` lines, or `solution:` from CP-SAT")
    if len(rows[-1]) == 1 and re.fullmatch("[01]{2,}", rows[-1][0]):
        return _from_bits(list(rows[-1][0]), count)
    truth: dict[int, bool] = {}  # of several solutions, the last stands
    for word in (word for row in rows for word in row):
        if not re.fullmatch(r"-?\d{1,18}", word) or abs(int(word)) > count:
            raise InputError(f"{word[:20]!r} is not a literal of this formula")
        truth[abs(int(word))] = int(word) > 0
    return {variable for variable, true in truth.items() if true}


def _from_bits(bits: list[str], count: int) -> set[int]:
    if len(bits) != count:
        raise InputError(f"has {len(bits)} values, but the formula has {count} variables")
    return {variable for variable, bit in enumerate(bits, 1) if bit != "0"}
