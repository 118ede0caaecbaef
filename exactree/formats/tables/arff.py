"""ARFF, as Weka reads it. The library knows no dates or ranges, and cuts decimals off integers."""

import datetime
import re
from typing import Any

import arff

from exactree.model.errors import InputError, quote
from exactree.model.table import Table, as_column, as_scalar, from_rows

_ATTRIBUTE = re.compile(
    r"""([ \t]*+@attribute\s++(?:'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|[^\s{]++))\s*+(\w*+)(.*)""",
    re.IGNORECASE,
)
# The parts of Java's date patterns.
_PATTERN_PART = re.compile(r"'[^']*'|([A-Za-z])\1*|%")
_DIRECTIVES = {
    **{"yyyy": "%Y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"},
    **{"HH": "%H", "H": "%H", "mm": "%M", "ss": "%S", "SSS": "%f", "%": "%%"},
}


def read_arff(text: str) -> Table:
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    declared = []  # each attribute's type, and what follows it
    for at, line in enumerate(lines):
        if line.lstrip()[:5].lower() == "@data":
            break
        if match := _ATTRIBUTE.match(line):
            declared.append((kind := match[2].lower(), match[3].strip()))
            if kind in ("integer", "real", "numeric", "date"):
                lines[at] = f"{match[1]} {'string' if kind == 'date' else 'numeric'}"
    try:
        document = arff.loads("\n".join(lines))
    except arff.ArffException as error:
        # The library's own message fails on a line that holds a percent sign.
        cause = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(error).__name__).lower()
        raise InputError(f"not valid ARFF: {cause}", f"line {error.line}") from None
    except (ValueError, IndexError, TypeError, OverflowError) as error:
        raise InputError(f"not valid ARFF: {quote(str(error))}") from None
    table = from_rows(document["data"], [name for name, _ in document["attributes"]])
    if len(declared) != len(table.columns):
        raise InputError("not valid ARFF: an @attribute line is malformed")
    columns = list(table.columns)
    for at, (_, listed) in enumerate(document["attributes"]):
        (kind, pattern), values = declared[at], columns[at].tolist()
        if isinstance(listed, list) and set(map(str.lower, map(str, listed))) == {"true", "false"}:
            columns[at] = as_column([word and word.lower() == "true" for word in values])
        elif kind == "integer" and all(value is None or value % 1 == 0 for value in values):
            columns[at] = as_column([None if value is None else int(value) for value in values])
        elif kind == "date":
            columns[at] = as_column(_dates(values, pattern))
    return Table(table.names, tuple(columns), table.height)


def _dates(values: list[Any], pattern: str) -> list[Any]:
    """As ISO text, or as they are if they do not all follow a pattern that we know."""
    pattern = pattern[1:-1] if pattern[:1] in "\"'" else pattern
    try:
        form = _PATTERN_PART.sub(
            lambda m: m[0][1:-1] if m[0][0] == "'" else _DIRECTIVES[m[0]], pattern
        )
        return [v and as_scalar(datetime.datetime.strptime(v, form)) for v in values]
    except (KeyError, ValueError, TypeError, re.error):
        return values
