"""Reads a number in SQL, in the forms of files/read/number.cc.

Each cell takes one expression, since a database limits the columns that a step may have.
"""

from linserve._export.dialects import Dialect, SQLite
from linserve._export.spelling import NOT_A_NUMBER, Notation

#: Characters, and the ones that stand for them below.
_ALIKE = {"€": "$", "£": "$", "¥": "$", "\u00a0": " ", "\u202f": " ", "\u2212": "-", "\u2019": "'"}
#: What may surround an amount, which is the 0.
_FRAMES = [
    sign.format(unit)
    for unit in ("0", "0%", "0 %", "0$", "0 $", "$0", "$ 0")
    for sign in ("{}", "-{}", "+{}", "({})")
] + ["$-0", "$ -0", "$(0)", "$ (0)"]


def number(dialect: Dialect, cell: str, notation: Notation) -> str:
    """NULL for a missing cell, and infinity for one that cannot be read."""
    text = dialect.trimmed(dialect.as_text(cell))
    comma = notation.decimal_mark == "comma"
    shown = (_by_trimming if isinstance(dialect, SQLite) else _by_pattern)(dialect, text, comma)
    if not notation.decimal_mark:  # 1,234 may be a fraction.
        shown = f"CASE WHEN {text} LIKE '%.%' OR {text} NOT LIKE '%,%' THEN {shown} END"
    readings = [shown, dialect.decimal(text)] if comma else [dialect.decimal(text), shown]
    truth = dialect.lookup(f"lower({text})", {"false": 0, "true": 1})
    return (
        f"CASE WHEN {dialect.has_type(cell, 'number')} THEN {dialect.typed_number(cell)}"
        f" WHEN {text} NOT IN {dialect.texts(notation.missing_spellings())}"
        f" AND lower({text}) NOT IN {dialect.texts(NOT_A_NUMBER)}"
        f" THEN coalesce({', '.join(readings)}, {truth}, {dialect.infinity}) END"
    )


def _by_pattern(dialect: Dialect, text: str, comma: bool) -> str:
    """A number as a spreadsheet shows it, or else NULL."""
    mark, thousands = ",." if comma else ".,"
    alike = dialect.characters("".join(_ALIKE)), dialect.text("".join(_ALIKE.values()))
    text = f"translate({text}, {alike[0]}, {alike[1]})"
    whole = f"[1-9][0-9]?[0-9]?([ '{thousands}][0-9][0-9][0-9])+|[0-9]+"
    amount = f"(({whole})([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][+-]?[0-9][0-9]?$)?"
    frame = f"regexp_replace({text}, {dialect.text(amount)}, '0')"
    # `translate` drops the characters that it has no replacement for.
    digits = f"replace(translate({text}, '({mark}{thousands}''$ )', '-.'), '%', 'e-2')"
    return (
        f"CASE WHEN {frame} IN {dialect.texts(_FRAMES)} AND length({text}) <= 50"
        f" THEN CAST({digits} AS DOUBLE PRECISION) END"
    )


def _by_trimming(dialect: Dialect, text: str, comma: bool) -> str:
    """The same without regular expressions. Thousands must be parted where printf parts them."""
    swaps = {".": " ", ",": "."} if comma else {}
    with_commas = dialect.replaced(swaps | {" ": ",", "'": ","}, "amount")
    digits = "replace(amount, ',', '')"
    scaled = f"({digits} || iif(instr(frame, '%'), 'e-2', ''))"
    fence = dialect.fence
    return (
        f"(WITH a(cell) AS (SELECT {dialect.replaced(_ALIKE, text)}),"
        f" b(cell, amount) AS (SELECT cell, trim(cell, '()+-$% ') FROM a {fence}),"
        f" c(frame, amount) AS (SELECT replace(cell, amount, '0'), {with_commas} FROM b {fence})"
        f" SELECT iif(frame GLOB '*[-(]*', -1, 1) * {dialect.decimal(scaled)} FROM c"
        f" WHERE frame IN {dialect.texts(_FRAMES)} AND amount IN ({digits},"
        f" printf('%,d', {digits}) || ltrim({digits}, '0123456789')))"
    )
