"""The SQL that SQLite and PostgreSQL share. Each dialect says where it differs from this."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction

from exactree.formats.exporters.sql.cells import Cell, Column, Kind, Row
from exactree.formats.shared.blanks import BLANKS
from exactree.model.errors import InputError, quote
from exactree.model.feature import Value

ESCAPED_BLANKS = "U&'" + "".join(f"\\{ord(letter):04x}" for letter in BLANKS) + "'"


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
        return between(name, '"')

    def string(self, text: str) -> str:
        return between(text, "'")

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
                f"\nFROM (SELECT{listed(row.constants.values())}{self._escapes()}) AS constants"
            )
        for layer, columns in (("cells", row.parts.values()), ("features", row.values)):
            source = f"\nFROM (SELECT{listed(columns)}{source}{self.barrier}) AS {layer}"
        return source.lstrip()

    def _escapes(self) -> str:
        return "\nFROM (SELECT 0 AS u) AS escapes"

    def _is_sqlite(self, cell: Cell) -> str:
        """Its REAL is a double."""
        return cell.row.constant("is_sqlite", "CAST(0.1 AS REAL) = 0.1")

    def _blanks(self, cell: Cell) -> str:
        """Each database has its own escapes. SQLite parses U&'…' as an operation on a column u."""
        in_sqlite = f"CAST(X'{BLANKS.encode().hex()}' AS TEXT)"
        blanks = case(("CAST(0.1 AS REAL) = 0.1", in_sqlite), otherwise=ESCAPED_BLANKS)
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


def _far_from_rounding(number: float) -> str:
    """SQLite rounds twice as it reads a number, so it may misread digits that lie almost midway
    between two doubles. Those few get more digits."""
    neighbour = math.nextafter(number, 0) or math.ulp(0)
    error = abs(Fraction(repr(number)) - Fraction(number))
    is_safe = error <= abs(Fraction(number) - Fraction(neighbour)) * Fraction(127, 256)
    return repr(number) if is_safe else f"{number:.18g}"


def listed(columns: Iterable[Column]) -> str:
    return ",".join(f"\n  {column.expression} AS {column.name}" for column in columns)


def without_nul(text: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {quote(text)}")
    return text


def between(text: str, mark: str) -> str:
    return mark + without_nul(text).replace(mark, 2 * mark) + mark
