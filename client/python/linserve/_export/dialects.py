"""What differs between PostgreSQL, SQLite and DuckDB."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from linserve._export.known import refuse


class Dialect(ABC):
    #: Ends a subquery. Without it a planner copies the subquery's expressions into each use.
    fence = "OFFSET 0"
    greatest, least = "greatest", "least"
    #: The collation that compares bytes.
    binary = '"C"'

    def identifier(self, name: str) -> str:
        return '"' + _without_nul(name).replace('"', '""') + '"'

    def identity(self, name: str) -> bytes:
        """Two names with the same identity are one name to the database."""
        return name.encode().lower()

    def text(self, value: str) -> str:
        return "'" + _without_nul(value).replace("'", "''") + "'"

    def double(self, value: float) -> str:
        # Without an exponent, a literal is an integer or a decimal.
        spelled = repr(value) if "e" in repr(value) else f"{value!r}e0"
        return f"({spelled})" if spelled.startswith("-") else spelled

    def exact_double(self, value: float) -> str:
        """For a value that cells are compared with."""
        return self.double(value)

    def element(self, vector: str, j: int) -> str:
        return f"{vector}[{j + 1}]"

    @abstractmethod
    def number(self, cell: str) -> str:
        """A number or a boolean as a double, with NULL for NaN."""

    @abstractmethod
    def seconds(self, cell: str) -> str: ...

    @abstractmethod
    def take(self, values: Sequence[float], position: str) -> str: ...


class PostgreSQL(Dialect):
    def identity(self, name: str) -> bytes:
        return name.encode()[:63]

    def text(self, value: str) -> str:
        # A plain literal's backslash depends on the setting standard_conforming_strings.
        if "\\" in value:
            return "E" + super().text(value.replace("\\", "\\\\"))
        return super().text(value)

    def double(self, value: float) -> str:
        return f"{super().double(value)}::float8"

    def number(self, cell: str) -> str:
        # Only text can be cast from both a number and a boolean.
        return (
            f"CASE {cell}::text WHEN 'true' THEN 1 WHEN 'false' THEN 0"
            f" ELSE nullif({cell}::text::float8, 'NaN') END"
        )

    def seconds(self, cell: str) -> str:
        return f"extract(epoch FROM {cell})::float8"

    def take(self, values: Sequence[float], position: str) -> str:
        return f"('{{{','.join(map(repr, values))}}}'::float8[])[({position})::int + 1]"


class DuckDB(Dialect):
    def number(self, cell: str) -> str:
        return f"nullif({cell}::double, 'NaN'::double)"

    def seconds(self, cell: str) -> str:
        return f"(epoch_us({cell}) / 1e6)"

    def take(self, values: Sequence[float], position: str) -> str:
        return f"('[{','.join(map(repr, values))}]'::double[])[({position})::int + 1]"


class SQLite(Dialect):
    fence = "LIMIT -1 OFFSET 0"
    greatest, least = "max", "min"
    binary = "BINARY"

    def exact_double(self, value: float) -> str:
        # SQLite may read a long decimal as a neighbour of the nearest double.
        numerator, denominator = value.as_integer_ratio()
        if denominator == 1 or float(f"{value:.6g}") == value:
            return self.double(value)
        return f"({numerator} * pow(2, {1 - denominator.bit_length()}))"

    def element(self, vector: str, j: int) -> str:
        return f"json_extract({vector}, '$[{j}]')"

    def number(self, cell: str) -> str:
        # A bare cast would read '' and 'NA', as an imported file has them, as zero.
        return (
            f"CASE WHEN CAST({cell} AS REAL) = {cell} THEN CAST({cell} AS REAL)"
            f" WHEN lower({cell}) = 'true' THEN 1e0 WHEN lower({cell}) = 'false' THEN 0e0 END"
        )

    def seconds(self, cell: str) -> str:
        # SQLite's own functions keep only milliseconds, so the fraction is read from the text.
        fraction = f"iif(substr({cell}, 20, 1) = '.', CAST(substr({cell}, 20) AS REAL), 0)"
        return f"(round((julianday({cell}) - 2440587.5) * 86400 - {fraction}) + {fraction})"

    def take(self, values: Sequence[float], position: str) -> str:
        # There are no arrays, but a blob of cells of one width is read in constant time.
        width = max(len(repr(value)) for value in values) + 1
        cells = "".join(repr(value).ljust(width) for value in values)
        size = f"length(CAST('{' ' * width}' AS BLOB))"  # twice the width in a UTF-16 database
        return f"CAST(substr(CAST('{cells}' AS BLOB), ({position}) * {size} + 1, {size}) AS REAL)"


def _without_nul(text: str) -> str:
    if "\0" in text:
        refuse(f"SQL cannot hold the NUL character in {text!r}")
    return text
