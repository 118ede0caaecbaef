"""How each database quotes names and text, and what it can tell of a cell of any type."""

import math
import re
from collections.abc import Iterable, Sequence
from fractions import Fraction

from exactree.formats.blanks import BLANKS
from exactree.formats.exporters.sql.cells import Cell, Column, Kind, Row
from exactree.model.errors import InputError, quote
from exactree.model.feature import Value

_NUMBER = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$"
_ESCAPED_BLANKS = "U&'" + "".join(f"\\{ord(letter):04x}" for letter in BLANKS) + "'"


def case(*cases: tuple[str, str], otherwise: str = "") -> str:
    if not cases:
        return otherwise
    written = " ".join(f"WHEN {condition} THEN {value}" for condition, value in cases)
    return f"CASE {written} ELSE {otherwise} END" if otherwise else f"CASE {written} END"


class Standard:
    """What SQLite and PostgreSQL both run, with the same answers.

    A method that takes a cell gives an expression over the cell's parts.
    """

    number_type, decimal_type = "DOUBLE PRECISION", "NUMERIC"
    # It keeps the database from copying a subquery's expressions into each test.
    barrier = " LIMIT 1 OFFSET 0"

    def name(self, name: str) -> str:
        return _between(name, '"')

    def string(self, text: str) -> str:
        return _between(text, "'")

    def literal(self, value: Value | None) -> str:
        if isinstance(value, str):
            return self.string(value)
        return str(value).upper() if isinstance(value, bool) else repr(value)

    def compared(self, value: Value) -> str:
        """A threshold or a category. A boolean is compared as a number."""
        if isinstance(value, float):
            return _far_from_rounding(value)
        return self.literal(int(value) if isinstance(value, bool) else value)

    def among(self, expression: str, values: Sequence[Value]) -> str:
        return f"{expression} IN ({', '.join(map(self.compared, values))})" if values else "1 = 0"

    def source(self, row: Row) -> str:
        """The FROM clause that gives the features' values under their names."""
        source = ""
        if row.constants:
            source = (
                f"\nFROM (SELECT{_listed(row.constants.values())}{self._escapes()}) AS constants"
            )
        for layer, columns in (("cells", row.parts.values()), ("features", row.values)):
            source = f"\nFROM (SELECT{_listed(columns)}{source}{self.barrier}) AS {layer}"
        return source.lstrip()

    def _escapes(self) -> str:
        return "\nFROM (SELECT 0 AS u) AS escapes"

    def _is_sqlite(self, cell: Cell) -> str:
        """Its REAL is a double."""
        return cell.row.constant("is_sqlite", "CAST(0.1 AS REAL) = 0.1")

    def _blanks(self, cell: Cell) -> str:
        """Each database has its own escapes. SQLite parses U&'…' as an operation on a column u."""
        in_sqlite = f"CAST(X'{BLANKS.encode().hex()}' AS TEXT)"
        blanks = case(("CAST(0.1 AS REAL) = 0.1", in_sqlite), otherwise=_ESCAPED_BLANKS)
        return cell.row.constant("blanks", blanks)

    def trimmed(self, cell: Cell) -> str:
        """The cell as text without padding, which compares with regard to case and accents."""
        return cell.part("text", f"TRIM(CAST({cell.column} AS TEXT), {self._blanks(cell)})")

    def untrimmed(self, cell: Cell) -> str:
        # Joining drops a column's collation in SQLite.
        return cell.part("whole", f"CAST({cell.column} AS TEXT) || ''")

    def padded(self, cell: Cell) -> str:
        """With the spaces of a CHAR(n) too. FORMAT needs SQLite 3.38, so it is used sparingly."""
        text = case((f"{cell.column} IS NOT NULL", f"FORMAT('%s', {cell.column})"))
        return cell.part("whole", text)

    def lowered(self, cell: Cell) -> str:
        return f"LOWER({self.trimmed(cell)})"

    def has_digit(self, cell: Cell) -> str:
        """Among numbers and dates, this tells a value from every word for a gap, and from NaN."""
        return f"SUBSTR(LTRIM({self.trimmed(cell)}, '+-.'), 1, 1) BETWEEN '0' AND '9'"

    def spells_number(self, cell: Cell) -> str:
        text = self.trimmed(cell)
        exponent = f"RTRIM(LTRIM(LTRIM(LOWER({text}), '+-'), '.0123456789'), '0123456789')"
        is_plain = self.among(exponent, ["", "e", "e+", "e-"])
        return f"{self.has_digit(cell)} AND {is_plain} AND {text} NOT LIKE '%.%.%'"

    def is_number(self, cell: Cell) -> str:
        """Whether the cell is stored as a number. The two databases share no function for that.

        In PostgreSQL, a constant takes the column's type, and only text keeps its space. In SQLite,
        a number sorts before all text.
        """
        column = cell.column
        as_its_type = f"CAST(CASE WHEN 1 = 0 THEN {column} ELSE ' 1' END AS TEXT)"
        sorts_first = f"COALESCE({column}, NULL) < ' 1' AND CAST({column} AS TEXT) >= ' 1'"
        is_typed = f"{as_its_type} NOT IN (' 1', 'true')"
        return cell.part(
            "is_number", case((self._is_sqlite(cell), sorts_first), otherwise=is_typed)
        )

    def is_truth(self, cell: Cell) -> str:
        """Whether the cell is stored as a boolean. It is empty where that is a number."""
        # In PostgreSQL a boolean is one letter as a NAME, and a whole word as TEXT.
        printed = f"CAST({cell.column} AS NAME) IN ('t', 'f')"
        return cell.part("is_truth", f"{printed} AND CAST({cell.column} AS TEXT) LIKE '%e'")

    def is_nan(self, cell: Cell) -> str:
        """It is empty where a number cannot be NaN."""
        return f"{self.trimmed(cell)} = 'NaN'"

    def _cast(self, expression: str, kind: Kind) -> str:
        return (
            f"CAST({expression} AS {self.decimal_type if kind == 'decimal' else self.number_type})"
        )

    def number(self, cell: Cell, kind: Kind = "number") -> str:
        """That of a cell that spells one. A float32 is read from its text, as clients read it."""
        from_text = self._cast(self.trimmed(cell), kind)
        # SQLite's text of a double has only 15 digits, so there the cell itself is cast. That gives
        # 0 for text with unusual padding.
        stored = case((self._is_sqlite(cell), f"NULLIF({self._cast(cell.column, kind)}, 0)"))
        return f"COALESCE({cell.part('number', stored)}, {from_text})"

    def number_in_text(self, cell: Cell) -> str:
        """The number or NULL, in a way that also takes a column of booleans."""
        return case((self.has_digit(cell), self._cast(self.trimmed(cell), "number")))

    def quantity(self, cell: Cell) -> str:
        """The value of a numeric feature."""
        return case((self.has_digit(cell), self.number(cell)))

    def date(self, cell: Cell) -> str:
        return case((self.has_digit(cell), f"DATE(SUBSTR({self.trimmed(cell)}, 1, 10))"))


class _WithTypes(Standard):
    """A database whose text of a number is exact, and that has dates."""

    def compared(self, value: Value) -> str:
        return self.literal(int(value) if isinstance(value, bool) else value)

    def _escapes(self) -> str:
        return ""

    def padded(self, cell: Cell) -> str:
        return self.untrimmed(cell)

    def is_truth(self, cell: Cell) -> str:
        return ""

    def is_nan(self, cell: Cell) -> str:
        return ""

    def number(self, cell: Cell, kind: Kind = "number") -> str:
        return self._cast(self.trimmed(cell), kind)

    def date(self, cell: Cell) -> str:
        return case((self.has_digit(cell), f"CAST(LEFT({self.trimmed(cell)}, 10) AS DATE)"))


class _SQLite(Standard):
    """Any column may hold text, as all do after `.import`."""

    number_type = "REAL"

    def name(self, name: str) -> str:
        return _between(name, "`")  # in double quotes, an unknown name would pass for a string

    def _escapes(self) -> str:
        return ""

    def _blanks(self, cell: Cell) -> str:
        return cell.row.constant("blanks", f"CHAR({', '.join(str(ord(b)) for b in BLANKS)})")

    def trimmed(self, cell: Cell) -> str:
        """A number stays one, since its text would have only 15 digits."""
        column = cell.column
        text = f"TYPEOF({column}) = 'text'", f"TRIM({column}, {self._blanks(cell)})"
        return cell.part("cell", case(text, otherwise=column))

    def padded(self, cell: Cell) -> str:
        return self.untrimmed(cell)

    def has_digit(self, cell: Cell) -> str:
        return f"{self.trimmed(cell)} GLOB '*[0-9]*'"

    def spells_number(self, cell: Cell) -> str:
        # Compared with a cast to a number, text becomes a number only if all of it spells one.
        return f"{self.trimmed(cell)} = CAST({self.trimmed(cell)} AS NUMERIC)"

    def is_number(self, cell: Cell) -> str:
        return f"TYPEOF({self.trimmed(cell)}) IN ('integer', 'real')"

    def is_truth(self, cell: Cell) -> str:
        return ""

    def is_nan(self, cell: Cell) -> str:
        return ""

    def number(self, cell: Cell, kind: Kind = "number") -> str:
        return self._cast(self.trimmed(cell), kind)


class _PostgreSQL(_WithTypes):
    def string(self, text: str) -> str:
        # With E, a backslash means the same under every setting.
        return "E" * ("\\" in text) + _between(text.replace("\\", "\\\\"), "'")

    def trimmed(self, cell: Cell) -> str:
        blanks = cell.row.constant("blanks", _ESCAPED_BLANKS)
        return cell.part("text", f'BTRIM(CAST({cell.column} AS TEXT) COLLATE "C", {blanks})')

    def untrimmed(self, cell: Cell) -> str:
        # A cast would take off the padding of a CHAR(n), which clients get.
        text = case((f"{cell.column} IS NOT NULL", f'CONCAT({cell.column}) COLLATE "C"'))
        return cell.part("whole", text)

    def has_digit(self, cell: Cell) -> str:
        return f"{self.trimmed(cell)} ~ '[0-9]'"

    def spells_number(self, cell: Cell) -> str:
        return f"{self.trimmed(cell)} ~ '{_NUMBER}'"

    def _type(self, cell: Cell) -> str:
        """COALESCE gives a domain's base type."""
        return cell.part("type", f"CAST(PG_TYPEOF(COALESCE({cell.column}, NULL)) AS TEXT)")

    def is_number(self, cell: Cell) -> str:
        numbers = ["smallint", "integer", "bigint", "numeric", "real", "double precision"]
        return self.among(self._type(cell), numbers)

    def is_truth(self, cell: Cell) -> str:
        return f"{self._type(cell)} = 'boolean' AND {self.trimmed(cell)} IS NOT NULL"

    def is_nan(self, cell: Cell) -> str:
        return f"{self.trimmed(cell)} = 'NaN' AND {self.is_number(cell)}"

    def quantity(self, cell: Cell) -> str:
        text = self.trimmed(cell)
        truths = (f"{text} = 'true'", "1"), (f"{text} = 'false'", "0")
        return case((self.has_digit(cell), self.number(cell)), *truths)

    def date(self, cell: Cell) -> str:
        return case((self.has_digit(cell), f"CAST({self.trimmed(cell)} AS DATE)"))


class _MySQL(_WithTypes):
    number_type, decimal_type = "DOUBLE", "DECIMAL(65, 25)"

    def name(self, name: str) -> str:
        return _between(name, "`")

    def string(self, text: str) -> str:
        # What a backslash means depends on a setting, and other letters on the connection.
        is_plain = _without_nul(text).isascii() and "\\" not in text
        return _between(text, "'") if is_plain else f"_utf8mb4 X'{text.encode().hex()}'"

    def source(self, row: Row) -> str:
        """In MariaDB, JSON_TABLE is the only table that may read the row of an outer query.

        RAND turns off the cache of subqueries, which takes cells that collate alike for the same.
        """
        # A text is compared as bytes, since even a binary collation ignores trailing spaces.
        values = {"text": "LONGBLOB", "number": "DOUBLE", "date": "DATE"}
        values["decimal"] = self.decimal_type
        parts = {"text": "LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin", "number": "INT"}
        tables = (
            [f"(SELECT{_listed(row.constants.values())}) AS constants"] if row.constants else []
        )
        tables.append(f"{self._table([*row.parts.values()], parts)} AS cells")
        tables.append(f"{self._table(row.values, values)} AS features")
        return "FROM " + ",\n".join(tables) + "\nWHERE RAND() >= 0"

    def _table(self, columns: Sequence[Column], types: dict[str, str]) -> str:
        expressions = ",".join(f"\n  {column.expression}" for column in columns)
        paths = (f"\n  {c.name} {types[c.kind]} PATH '$[{at}]'" for at, c in enumerate(columns))
        return f"JSON_TABLE(JSON_ARRAY({expressions}\n), '$' COLUMNS ({','.join(paths)}\n))"

    def _text(self, cell: Cell) -> str:
        """COALESCE gives the digits of a BIT, where a cast alone gives its bytes."""
        return f"CAST(COALESCE({cell.column}) AS CHAR CHARACTER SET utf8mb4)"

    def trimmed(self, cell: Cell) -> str:
        padding = cell.row.constant("padding", self.string(f"^[{BLANKS}]+|[{BLANKS}]+$"))
        return cell.part("text", f"REGEXP_REPLACE({self._text(cell)}, {padding}, '')")

    def untrimmed(self, cell: Cell) -> str:
        return cell.part("whole", self._text(cell))

    def has_digit(self, cell: Cell) -> str:
        return f"{self.trimmed(cell)} REGEXP '[0-9]'"

    def spells_number(self, cell: Cell) -> str:
        return f"{self.trimmed(cell)} REGEXP '{_NUMBER}'"

    def is_number(self, cell: Cell) -> str:
        is_binary = cell.part("is_binary", f"IF(CHARSET({cell.column}) = 'binary', 1, 0)", "number")
        return f"{is_binary} AND {self.spells_number(cell)}"


class _SQLServer(_WithTypes):
    number_type, decimal_type, barrier = "FLOAT", "DECIMAL(38, 10)", ""

    def name(self, name: str) -> str:
        return f"[{_without_nul(name).replace(']', ']]')}]"

    def string(self, text: str) -> str:
        # A backslash at the end of a line would join it to the next.
        return "N" + re.sub(r"\\(?=[\r\n])", r"\\' + N'", _between(text, "'"))

    def literal(self, value: Value | None) -> str:
        return super().literal(int(value) if isinstance(value, bool) else value)

    def _text(self, cell: Cell) -> str:
        return f"CAST({cell.column} AS NVARCHAR(4000)) COLLATE Latin1_General_100_BIN2"

    def trimmed(self, cell: Cell) -> str:
        blanks = cell.row.constant("blanks", " + ".join(f"NCHAR({ord(b)})" for b in BLANKS))
        return cell.part("text", f"TRIM({blanks} FROM {self._text(cell)})")

    def untrimmed(self, cell: Cell) -> str:
        return cell.part("whole", self._text(cell))

    def has_digit(self, cell: Cell) -> str:
        return f"{self.trimmed(cell)} LIKE '%[0-9]%'"

    def spells_number(self, cell: Cell) -> str:
        return f"{self.has_digit(cell)} AND {self.number(cell)} IS NOT NULL"

    def is_number(self, cell: Cell) -> str:
        kind = f"CAST(SQL_VARIANT_PROPERTY({cell.column}, 'BaseType') AS VARCHAR(30))"
        return f"{cell.part('type', kind)} NOT LIKE '%char'"

    def number(self, cell: Cell, kind: Kind = "number") -> str:
        """Its text of a float has only 6 digits."""
        return cell.part(kind, f"TRY_{self._cast(cell.column, kind)}")

    def date(self, cell: Cell) -> str:
        return case((self.has_digit(cell), cell.part("day", f"TRY_CAST({cell.column} AS DATE)")))


class _BigQuery(_WithTypes):
    number_type, decimal_type, barrier = "FLOAT64", "BIGNUMERIC", ""

    def name(self, name: str) -> str:
        return _escaped(name, "`")

    def string(self, text: str) -> str:
        return _escaped(text, "'")

    def trimmed(self, cell: Cell) -> str:
        return cell.part("text", f"TRIM(CAST({cell.column} AS STRING))")

    def untrimmed(self, cell: Cell) -> str:
        return cell.part("whole", f"CAST({cell.column} AS STRING)")

    def has_digit(self, cell: Cell) -> str:
        return f"REGEXP_CONTAINS({self.trimmed(cell)}, '[0-9]')"

    def spells_number(self, cell: Cell) -> str:
        return f"REGEXP_CONTAINS({self.trimmed(cell)}, '{_NUMBER}')"

    def is_number(self, cell: Cell) -> str:
        """JSON puts text in quotes."""
        return cell.part("is_number", f"REGEXP_CONTAINS(TO_JSON_STRING({cell.column}), '^[-0-9]')")


DIALECTS: dict[str, Standard] = {
    "standard": Standard(),
    "sqlite": _SQLite(),
    "postgresql": _PostgreSQL(),
    "mysql": _MySQL(),
    "sqlserver": _SQLServer(),
    "bigquery": _BigQuery(),
}


def _far_from_rounding(number: float) -> str:
    """SQLite rounds twice as it reads a number, so it may misread digits that lie almost midway
    between two doubles. Those few get more digits."""
    neighbour = math.nextafter(number, 0) or math.ulp(0)
    error = abs(Fraction(repr(number)) - Fraction(number))
    is_safe = error <= abs(Fraction(number) - Fraction(neighbour)) * Fraction(127, 256)
    return repr(number) if is_safe else f"{number:.18g}"


def _listed(columns: Iterable[Column]) -> str:
    return ",".join(f"\n  {column.expression} AS {column.name}" for column in columns)


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {quote(text)}")
    return text


def _between(text: str, mark: str) -> str:
    return mark + _without_nul(text).replace(mark, 2 * mark) + mark


def _escaped(text: str, mark: str) -> str:
    escapes = {"\\": "\\\\", mark: f"\\{mark}", "\n": "\\n", "\r": "\\r"}
    return mark + "".join(escapes.get(letter, letter) for letter in _without_nul(text)) + mark
