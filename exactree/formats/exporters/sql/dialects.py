"""How each database quotes names and text, and what it can tell of a cell of any type."""

import re
from collections.abc import Sequence

from exactree.formats.exporters.sql.cells import Cell, Column, Kind, Row
from exactree.formats.exporters.sql.standard import (
    ESCAPED_BLANKS,
    Standard,
    between,
    case,
    listed,
    without_nul,
)
from exactree.formats.shared.blanks import BLANKS
from exactree.model.feature import Value

_NUMBER = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$"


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
        return between(name, "`")  # in double quotes, an unknown name would pass for a string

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
        return "E" * ("\\" in text) + between(text.replace("\\", "\\\\"), "'")

    def trimmed(self, cell: Cell) -> str:
        blanks = cell.row.constant("blanks", ESCAPED_BLANKS)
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
        return between(name, "`")

    def string(self, text: str) -> str:
        # What a backslash means depends on a setting, and other letters on the connection.
        is_plain = without_nul(text).isascii() and "\\" not in text
        return between(text, "'") if is_plain else f"_utf8mb4 X'{text.encode().hex()}'"

    def source(self, row: Row) -> str:
        """In MariaDB, JSON_TABLE is the only table that may read the row of an outer query.

        RAND turns off the cache of subqueries, which takes cells that collate alike for the same.
        """
        # A text is compared as bytes, since even a binary collation ignores trailing spaces.
        values = {"text": "LONGBLOB", "number": "DOUBLE", "date": "DATE"}
        values["decimal"] = self.decimal_type
        parts = {"text": "LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin", "number": "INT"}
        tables = [f"(SELECT{listed(row.constants.values())}) AS constants"] if row.constants else []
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
        return f"[{without_nul(name).replace(']', ']]')}]"

    def string(self, text: str) -> str:
        # A backslash at the end of a line would join it to the next.
        return "N" + re.sub(r"\\(?=[\r\n])", r"\\' + N'", between(text, "'"))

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


def _escaped(text: str, mark: str) -> str:
    escapes = {"\\": "\\\\", mark: f"\\{mark}", "\n": "\\n", "\r": "\\r"}
    return mark + "".join(escapes.get(letter, letter) for letter in without_nul(text)) + mark
