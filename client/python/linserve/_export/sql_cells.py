"""Reads cells in SQL, where a column may have any type, and text is as a file spelled it."""

import math
from functools import partial

from linserve._export import sql_numbers, sql_times
from linserve._export.cells import Input
from linserve._export.dialects import Dialect, SQLite, native
from linserve._export.levels import UNREADABLE, LevelTables
from linserve._export.nodes import Node, apply, find, is_infinite, where
from linserve._export.spelling import SPACES, capital

# Nested calls in one step. Each takes three entries of the stack of SQLite's parser.
_MOST_REPLACEMENTS = 12


def read(dialect: Dialect, node: Node) -> Node:
    source: Input = node.data
    cell = dialect.cell(source.name)
    match node.operation:
        case "number":
            return native(lambda: sql_numbers.number(dialect, cell, source.notation))
        case "seconds":
            return sql_times.seconds(dialect, cell, source.notation, source.zone)
        case "level":
            return _level(dialect, cell, LevelTables(source))
        case "vector":
            return native(lambda: dialect.list_of(cell, source.width))
    text = dialect.trimmed(dialect.as_text(cell))
    missing = dialect.texts(source.notation.missing_spellings())
    unread = f"{dialect.list_of(cell, source.width)} IS NULL"
    return native(lambda: f"CASE WHEN {unread} THEN {text} NOT IN {missing} END")


def _level(dialect: Dialect, cell: str, tables: LevelTables) -> Node:
    text, is_number = dialect.level_text(cell), dialect.has_type(cell, "number")
    trimmed = native(lambda: dialect.trimmed(text))
    found = _level_of_text(dialect, cell, trimmed, tables)
    retyped = dialect.has_type(cell, "time") + f" OR {is_number}" * tables.has_local_numbers()
    doubtful = native(lambda: f"{retyped} OR {dialect.has_any(text, tables.doubtful_characters())}")
    if tables.reads_numbers():
        typed = native(lambda: f"CASE WHEN {is_number} THEN {dialect.typed_number(cell)} END")
        spelled = native(
            lambda x, y: f"CASE WHEN {y} IS NULL THEN {_decimal(dialect, x)} END", trimmed, typed
        )
        # The text of a fraction may have lost digits, while that of a long integer has them all.
        is_fraction = apply("<", apply("floor", typed), typed)
        found = apply(
            "first",
            find(tables.shared_numbers(), typed),
            where(is_fraction, math.nan, found),
            tables.of_number(typed, spelled, exactly_read=not isinstance(dialect, SQLite)),
        )
        doubtful = apply("or", doubtful, is_infinite(apply("first", typed, spelled)))
    return apply("first", found, where(doubtful, UNREADABLE, tables.unseen))


def _level_of_text(dialect: Dialect, cell: str, trimmed: Node, tables: LevelTables) -> Node:
    """Each list leaves out what a later one finds, since a database reads it from the start."""
    text, whole = dialect.level_text(cell), tables.whole_numbers()
    exact = {x: i for x, i in tables.exact.items() if tables.trimmed.get(x.strip(SPACES)) != i}
    caseless = {x: i for x, i in tables.caseless.items() if x not in whole}
    lowered = trimmed
    # SQLite's lower() may drop a leading byte order mark, so something goes before it.
    if any(x.startswith("\ufeff") for x in caseless):
        caseless = {f".{x}": i for x, i in caseless.items()}
        lowered = native(lambda x: f"'.' || {x}", trimmed)
    as_it_is = (
        f"CASE WHEN {cell} IS NULL THEN {tables.missing}"
        f" WHEN {dialect.has_type(cell, 'boolean')} THEN {dialect.lookup(text, tables.booleans())}"
        f" ELSE {dialect.lookup(text, exact)} END"
    )
    return apply(
        "first",
        native(lambda: as_it_is),
        native(lambda x: dialect.lookup(x, tables.trimmed_beyond_case()), trimmed),
        native(lambda x: dialect.lookup(x, caseless), _lower(dialect, lowered, "".join(caseless))),
    )


def _lower(dialect: Dialect, text: Node, alphabet: str) -> Node:
    """`lower` may know only ASCII, so the alphabet's other letters are replaced one by one."""
    letters = [
        (upper, x) for x in sorted(set(alphabet)) if not x.isascii() and (upper := capital(x))
    ]
    text = native(lambda x: f"lower({x})", text)
    for i in range(0, len(letters), _MOST_REPLACEMENTS):
        text = native(partial(dialect.replaced, dict(letters[i : i + _MOST_REPLACEMENTS])), text)
    return text


def _decimal(dialect: Dialect, text: str) -> str:
    """A spreadsheet may write the level 3 as 3,0."""
    whole = f"rtrim(rtrim({text}, '0'), ',')"
    return (
        f"CASE WHEN ltrim({text}, '-0123456789') IN (',0', ',00') THEN {dialect.decimal(whole)}"
        f" ELSE {dialect.decimal(text)} END"
    )
