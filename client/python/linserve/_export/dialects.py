"""What differs between PostgreSQL, SQLite and DuckDB."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, TypeAlias

from linserve._export.known import refuse
from linserve._export.nodes import Node
from linserve._export.spelling import DECIMAL, SPACES, Ranges, re2_class

#: An instant is a time whose type has a zone.
TypeKind: TypeAlias = Literal["number", "boolean", "time", "instant"]


def native(spell: Callable[..., str], *arguments: Node) -> Node:
    """The SQL that `spell` makes from the names of the arguments."""
    return Node("native", arguments, spell)


class Dialect(ABC):
    #: Ends a subquery. Without it a planner copies the subquery's expressions into each use.
    fence = "OFFSET 0"
    greatest, least = "greatest", "least"
    #: The collation that compares bytes.
    binary = '"C"'
    infinity = "'Infinity'::float8"

    def identifier(self, name: str) -> str:
        return '"' + _without_nul(name).replace('"', '""') + '"'

    def cell(self, name: str) -> str:
        # SQLite reads an unknown name without its table as a string.
        return f"t.{self.identifier(name)}"

    def identity(self, name: str) -> bytes:
        """Two names with the same identity are one name to the database."""
        return name.encode().lower()

    def text(self, value: str) -> str:
        return "'" + _without_nul(value).replace("'", "''") + "'"

    def texts(self, values: Iterable[str]) -> str:
        return f"({', '.join(map(self.text, values))})"

    def double(self, value: float) -> str:
        if math.isnan(value):
            return "CAST(NULL AS DOUBLE PRECISION)"
        return self.infinity if value == math.inf else self._finite(value)

    def _finite(self, value: float) -> str:
        # Without an exponent, a literal is an integer or a decimal.
        spelled = repr(value) if "e" in repr(value) else f"{value!r}e0"
        return f"({spelled})" if spelled.startswith("-") else spelled

    def exact_double(self, value: float) -> str:
        """For a value that cells are compared with."""
        return self.double(value)

    def lookup(self, text: str, values: Mapping[str, float]) -> str:
        """NULL for any other text."""
        whens = [f"WHEN {self.text(key)} THEN {self._whole(x)}" for key, x in values.items()]
        return f"CASE {text} {' '.join(whens)} END" if whens else self.double(math.nan)

    def _whole(self, value: float) -> str:
        return self.infinity if value == math.inf else str(int(value))

    def as_text(self, cell: str) -> str:
        """A cell of any type, as text that compares by its bytes."""
        return f"(CAST({cell} AS TEXT) COLLATE {self.binary})"

    def level_text(self, cell: str) -> str:
        """The same, with a date in ISO's form whatever the session's settings are."""
        return self.as_text(cell)

    def trimmed(self, text: str) -> str:
        return f"trim({text}, {self.characters(SPACES)})"

    def replaced(self, changes: Mapping[str, str], text: str) -> str:
        """With each change in turn."""
        for old, new in changes.items():
            text = f"replace({text}, {self.characters(old)}, {self.text(new)})"
        return text

    def characters(self, text: str) -> str:
        """A literal that keeps invisible characters out of the query."""
        return f"({' || '.join(f'chr({ord(character)})' for character in text)})"

    def typed_seconds(self, cell: str) -> str:
        """NULL unless the column's type is a date or a timestamp."""
        return self.double(math.nan)

    @abstractmethod
    def has_type(self, cell: str, kind: TypeKind) -> str: ...

    @abstractmethod
    def typed_number(self, cell: str) -> str:
        """A cell whose type is a number as a double, with NULL for NaN."""

    @abstractmethod
    def decimal(self, text: str) -> str:
        """The number that the text spells in a program's way, or else NULL."""

    @abstractmethod
    def has_any(self, text: str, characters: Ranges) -> str: ...

    @abstractmethod
    def list_of(self, cell: str, width: int) -> str:
        """What `element` takes, or NULL unless the cell is so many numbers, none infinite."""

    @abstractmethod
    def element(self, vector: str, j: int) -> str: ...

    @abstractmethod
    def take(self, values: Sequence[float], position: str) -> str: ...


class PostgreSQL(Dialect):
    # A cast or a product that overflows fails the whole query. With at most 60 characters, these
    # numbers are below 1e155, so that a coefficient times one of them does not.
    _MODEST = r"[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE]([+]?0?[0-9]|-[0-2]?[0-9]|[+-]?)[0-9])?"

    def identity(self, name: str) -> bytes:
        return name.encode()[:63]

    def text(self, value: str) -> str:
        # A plain literal's backslash depends on the setting standard_conforming_strings.
        if "\\" in value:
            return "E" + super().text(value.replace("\\", "\\\\"))
        return super().text(value)

    def characters(self, text: str) -> str:
        return (
            "E'"
            + "".join(f"\\U{c:08x}" if c > 0xFFFF else f"\\u{c:04x}" for c in map(ord, text))
            + "'"
        )

    def _finite(self, value: float) -> str:
        return f"{super()._finite(value)}::float8"

    def level_text(self, cell: str) -> str:
        is_date = f"pg_typeof({cell}) = 'date'::regtype"
        return self.as_text(f"CASE WHEN {is_date} THEN {self._iso(cell)} ELSE {cell}::text END")

    def _iso(self, cell: str) -> str:
        return f"(to_json({cell}) #>> '{{}}')"

    def typed_seconds(self, cell: str) -> str:
        # Only text can be cast from every type. JSON's is ISO 8601, whatever DateStyle is.
        text, kind = self._iso(cell), f"pg_typeof({cell})"
        return (
            f"extract(epoch FROM CASE WHEN {kind} = 'timestamptz'::regtype THEN {text}::timestamptz"
            f" WHEN {kind} IN ('timestamp'::regtype, 'date'::regtype)"
            f" THEN {text}::timestamp AT TIME ZONE 'UTC' END)::float8"
        )

    def has_type(self, cell: str, kind: TypeKind) -> str:
        types = {
            "number": "int2,int4,int8,float4,float8,numeric",
            "boolean": "bool",
            "time": "date,time,timetz,timestamp,timestamptz,interval",
            "instant": "timestamptz",
        }
        # The CASE turns a domain into its base type.
        base = f"pg_typeof(CASE WHEN true THEN {cell} END)"
        return f"({base} = ANY ('{{{types[kind]}}}'::regtype[]))"

    def typed_number(self, cell: str) -> str:
        x = f"{cell}::text::float8"
        return f"CASE WHEN abs({x}) < 1e155 THEN {x} WHEN {x} <> 'NaN' THEN {self.infinity} END"

    def decimal(self, text: str) -> str:
        return (
            f"CASE WHEN {text} ~ '^{self._MODEST}$' AND length({text}) <= 60 THEN {text}::float8"
            f" WHEN {text} ~ '^{DECIMAL}$' THEN {self.infinity} END"
        )

    def has_any(self, text: str, characters: Ranges) -> str:
        ranges = "".join(f"\\U{low:08x}-\\U{high:08x}" for low, high in characters)
        return f"({text} ~ {self.text(f'[{ranges}]')})"

    def list_of(self, cell: str, width: int) -> str:
        text = f"translate(lower({self.trimmed(self.as_text(cell))}), '[]', '{{}}')"
        element = f" *({self._MODEST}|nan|null) *"
        array = f"{text}::float8[]"
        return (
            f"CASE WHEN {text} ~ '^[{{]{element}(,{element})*[}}]$' AND {text} !~ '[0-9]{{50}}'"
            f" THEN CASE cardinality({array}) WHEN {width} THEN {array} END END"
        )

    def element(self, vector: str, j: int) -> str:
        return f"nullif({vector}[{j + 1}], 'NaN')"

    def take(self, values: Sequence[float], position: str) -> str:
        return f"('{{{','.join(map(repr, values))}}}'::float8[])[({position})::int + 1]"


class DuckDB(Dialect):
    def typed_seconds(self, cell: str) -> str:
        return (
            f"CASE WHEN typeof({cell}) = 'TIMESTAMP WITH TIME ZONE'"
            f" THEN epoch_us(TRY_CAST({cell} AS TIMESTAMPTZ))"
            f" WHEN regexp_full_match(typeof({cell}), 'DATE|TIMESTAMP(_.*)?')"
            f" THEN epoch_us(TRY_CAST({cell} AS TIMESTAMP)) END / 1e6"
        )

    def has_type(self, cell: str, kind: TypeKind) -> str:
        types = {
            "number": "U?([A-Z]+INT|INTEGER)|FLOAT|DOUBLE|DECIMAL.*[)]",
            "boolean": "BOOLEAN",
            "time": "DATE|TIME.*|INTERVAL",
            "instant": "TIMESTAMP WITH TIME ZONE",
        }
        return f"regexp_full_match(typeof({cell}), '{types[kind]}')"

    def typed_number(self, cell: str) -> str:
        return f"nullif(TRY_CAST({cell} AS DOUBLE), 'NaN'::double)"

    def decimal(self, text: str) -> str:
        value = f"coalesce(TRY_CAST({text} AS DOUBLE), {self.infinity})"
        return f"CASE WHEN regexp_full_match({text}, '{DECIMAL}') THEN {value} END"

    def has_any(self, text: str, characters: Ranges) -> str:
        return f"regexp_matches({text}, '{re2_class(characters)}')"

    def list_of(self, cell: str, width: int) -> str:
        element, array = f" *({DECIMAL}|nan|null) *", f"TRY_CAST({cell} AS DOUBLE[])"
        text = self.trimmed(self.as_text(cell))
        return (
            f"CASE WHEN (regexp_full_match(typeof({cell}), '(FLOAT|DOUBLE)\\[[0-9]*\\]')"
            f" OR regexp_full_match({text}, '(?i)\\[{element}(,{element})*\\]'))"
            f" AND len({array}) = {width}"
            f" AND NOT list_has_any({array}, [{self.infinity}, -{self.infinity}]) THEN {array} END"
        )

    def element(self, vector: str, j: int) -> str:
        return f"nullif({vector}[{j + 1}], 'NaN'::double)"

    def take(self, values: Sequence[float], position: str) -> str:
        return f"('[{','.join(map(repr, values))}]'::double[])[({position})::int + 1]"


class SQLite(Dialect):
    fence = "LIMIT -1 OFFSET 0"
    greatest, least = "max", "min"
    binary = "BINARY"
    infinity = "9e999"

    def exact_double(self, value: float) -> str:
        # SQLite may read a long decimal as a neighbour of the nearest double.
        numerator, denominator = value.as_integer_ratio()
        if denominator == 1 or float(f"{value:.6g}") == value:
            return self.double(value)
        return f"({numerator} * pow(2, {1 - denominator.bit_length()}))"

    def characters(self, text: str) -> str:
        # Old releases allow a function 127 arguments.
        runs = [text[i : i + 100] for i in range(0, len(text), 100)]
        return " || ".join(f"char({','.join(str(ord(c)) for c in run)})" for run in runs)

    def has_type(self, cell: str, kind: TypeKind) -> str:
        return f"(typeof({cell}) IN ('integer', 'real'))" if kind == "number" else "(1 = 0)"

    def typed_number(self, cell: str) -> str:
        return f"CAST({cell} AS REAL)"

    def decimal(self, text: str) -> str:
        # A cast reads any text as some number. The comparison converts only text that is one.
        return f"CASE WHEN CAST({text} AS NUMERIC) = {text} THEN CAST({text} AS REAL) END"

    def has_any(self, text: str, characters: Ranges) -> str:
        ranges = "".join(f"{chr(low)}-{chr(high)}" for low, high in characters)
        return f"({text} GLOB '*[' || {self.characters(ranges)} || ']*')"

    def list_of(self, cell: str, width: int) -> str:
        text = f"replace(lower({cell}), 'nan', 'null')"
        sound = (
            f"type = 'null' OR type IN ('integer', 'real') AND abs(value + 0e0) < {self.infinity}"
        )
        return (
            f"CASE WHEN json_valid({text}) THEN CASE WHEN json_array_length({text}) = {width}"
            f" AND (SELECT min({sound}) FROM json_each({text})) THEN {text} END END"
        )

    def element(self, vector: str, j: int) -> str:
        return f"CAST(json_extract({vector}, '$[{j}]') AS REAL)"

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
