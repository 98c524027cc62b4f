"""Reads a time in SQL, in the forms of core/data/time_text.cc.

A database's own reading of text depends on its settings, and takes 30 February or fails the query.
So the text is cut into pieces with `ltrim`, which all have. A piece that does not fit is NULL, and
so then is the result.
"""

import math
from itertools import product
from string import ascii_lowercase, digits

from linserve._export.dialects import Dialect, native
from linserve._export.nodes import Node, apply, constant, where
from linserve._export.spelling import Notation
from linserve._export.zones import Zone

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {name[:n]: i for i, name in enumerate(_MONTH_NAMES.split(), 1) for n in (3, 9)} | {
    "sept": 9
}
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_ZONE_HOURS = {"": 0, "z": 0, "utc": 0, "ut": 0, "gmt": 0, "est": -5, "edt": -4, "cst": -6}
_ZONE_HOURS |= {"cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_ORDERS = ["ymd", "dmy", "mdy", "ym", "my"]
_GAP = "-/., 年月년월"


def seconds(dialect: Dialect, cell: str, notation: Notation, zone: Zone | None) -> Node:
    """Since 1970. NULL for a missing cell, and infinity for one that cannot be read."""
    typed, text = dialect.typed_seconds(cell), dialect.trimmed(dialect.as_text(cell))
    missing = dialect.texts(notation.missing_spellings())
    spelled = native(
        lambda: f"CASE WHEN {typed} IS NULL AND {text} NOT IN {missing} THEN lower({text}) END"
    )
    days, rest = _date(dialect, spelled, notation)
    time, suffix = _time(dialect, rest)
    read = where(apply("missing", spelled), native(lambda: typed), days * 86_400 + time)
    if zone:
        zoned = dialect.has_type(cell, "instant")
        is_instant = apply("or", native(lambda: zoned), native(lambda x: f"{x} <> ''", suffix))
        read = where(is_instant, read, zone.instant(read))
    return where(apply("missing", spelled), read, apply("first", read, math.inf))


def _cut(text: Node, characters: str) -> tuple[Node, Node]:
    """The run of these characters that the text starts with, and the rest."""
    rest = native(lambda x: f"ltrim({x}, '{characters}')", text)
    return native(lambda x, y: f"substr({x}, 1, length({x}) - length({y}))", text, rest), rest


def _double(text: str) -> str:
    return f"CAST({text} AS DOUBLE PRECISION)"


def _only_if(condition: Node, x: Node) -> Node:
    return where(condition, x, math.nan)


def _layouts(order: str) -> dict[str, float]:
    """Positions in _ORDERS. Y is four digits, n two, d one, o an ordinal and M a month's name."""
    layouts = {"Y-n": "ym", "M Y": "my", "M-Y": "my", "Y-M": "ym"}
    for gap, month, day, year in product("-/.", "nd", "nd", "Yn"):
        if order and year + order != "Yymd":
            parts = {"y": year, "m": month, "d": day}
            layouts[gap.join(parts[part] for part in order)] = order
        layouts[gap.join(["Y", month, day])] = "ymd"
    for day, year in product("ndo", "Yn"):
        layouts |= {gap.join([day, "M", year]): "dmy" for gap in " -/"}
        layouts |= {f"M{gap}{day}{end}{year}": "mdy" for gap in (" ", ". ") for end in (" ", ", ")}
    for month in "nd":
        layouts |= {f"Y-M-{month}": "ymd", f"Y年{month}月": "ym", f"Y年{month}月o": "ymd"}
        layouts |= {f"Y년 {month}월": "ym", f"Y년 {month}월 o": "ymd"}
    return {layout: _ORDERS.index(order) for layout, order in layouts.items()}


def _date(dialect: Dialect, text: Node, notation: Notation) -> tuple[Node, Node]:
    """Days since 1970, and the text after the date."""
    weekdays = dialect.texts(name[:n] for name in _WEEKDAYS.split() for n in (3, 9))

    def without_weekday(x: str) -> str:
        after = f"ltrim({x}, '{ascii_lowercase}')"
        word = f"substr({x}, 1, length({x}) - length({after}))"
        return f"CASE WHEN {word} IN {weekdays} THEN ltrim({after}, '., ') ELSE {x} END"

    def kind(x: str) -> str:
        ending = f"ltrim({x}, '{digits}')"
        return (
            f"CASE WHEN {ending} = '' THEN CASE length({x})"
            " WHEN 0 THEN '' WHEN 1 THEN 'd' WHEN 2 THEN 'n' WHEN 4 THEN 'Y' END"
            f" WHEN {x} IN {dialect.texts(_MONTHS)} THEN 'M'"
            f" WHEN {ending} IN ('st', 'nd', 'rd', 'th', '日', '일')"
            f" AND length({x}) - length({ending}) IN (1, 2) THEN 'o' END"
        )

    def value(x: str) -> str:
        number = f"rtrim({x}, '{ascii_lowercase}日일')"
        return (
            f"CASE WHEN length({number}) IN (1, 2, 4) AND ltrim({number}, '{digits}') = ''"
            f" THEN {_double(number)} ELSE {dialect.lookup(x, _MONTHS)} END"
        )

    a, rest = _cut(native(without_weekday, text), digits + ascii_lowercase)
    first_gap, rest = _cut(rest, _GAP)
    b, rest = _cut(rest, digits + ascii_lowercase)
    second_gap, rest = _cut(rest, _GAP)
    c, rest = _cut(rest, digits + "日일")
    pieces = native(kind, a), first_gap, native(kind, b), second_gap, native(kind, c)
    layout = native(lambda *x: " || ".join(x), *pieces)
    order = native(lambda x: dialect.lookup(x, _layouts(notation.date_order)), layout)
    values = [native(value, piece) for piece in (a, b, c)]

    def part(letter: str) -> Node:
        choices = [
            values[parts.index(letter)] if letter in parts else constant(1) for parts in _ORDERS
        ]
        whens = " ".join(f"WHEN {i} THEN {{}}" for i in range(len(choices)))
        return native(f"CASE {{}} {whens} END".format, order, *choices)

    year, first = part("y"), notation.years_from
    late = year + (first - first % 100)
    year = where(
        native(lambda x: f"{x} LIKE '%Y%'", layout),
        year,
        late + where(apply("<", late, first), 100, 0),
    )
    # Without a day, other years are more likely to be codes.
    has_day = apply("<", order, _ORDERS.index("ym"))
    nothing_follows = native(lambda x: f"{x} = ''", rest)
    is_month = apply("and", apply("<=", 1800, year), apply("<", year, 2200), nothing_follows)
    return _only_if(apply("or", has_day, is_month), _days(year, part("m"), part("d"))), rest


def _days(year: Node, month: Node, day: Node) -> Node:
    first, after = _first_day(year, month), _first_day(year, month + 1)
    exists = [apply("<=", 1, month), apply("<=", month, 12), apply("<=", 1, day)]
    return _only_if(apply("and", *exists, apply("<=", first + day, after)), first + day - 1)


def _first_day(year: Node, month: Node) -> Node:
    """Days from 1970 to the start of a month. Years count from March, so leap days come last."""
    early = where(apply("<=", month, 2), 1, 0)
    year, month = year - early, month + early * 12 - 3
    leap_days = apply("floor", year / 4) - apply("floor", year / 100) + apply("floor", year / 400)
    return year * 365 + leap_days + apply("floor", (month * 153 + 2) / 5) - 719_468


def _time(dialect: Dialect, text: Node) -> tuple[Node, Node]:
    """From the text after a date: seconds from its start in UTC, and the zone as it is spelled."""
    gap, rest = _cut(text, "t, ")
    clock, rest = _cut(rest, digits + ":")
    fraction, rest = _cut(rest, digits + ".")
    half = native(lambda x: dialect.lookup(f"substr(ltrim({x}), 1, 2)", {"am": 0, "pm": 12}), rest)
    zone = native(
        lambda x, h: f"ltrim(CASE WHEN {h} IS NULL THEN {x} ELSE substr(ltrim({x}), 3) END)",
        rest,
        half,
    )
    clock = native(lambda x: f"CASE WHEN {x} LIKE '_:%' THEN '0' || {x} ELSE {x} END", clock)
    hour, minute, second = _sixtieths(clock, ["00:00", "00:00:00"])
    twelve = _only_if(apply("<=", hour, 12), where(apply("=", hour, 12), 0, hour) + half)
    hour = where(apply("missing", half), _only_if(apply("<", hour, 24), hour), twelve)
    micros = native(
        lambda x: (
            f"CASE WHEN ltrim(substr({x}, 2), '{digits}') = ''"
            f""" THEN {_double(f"'0' || substr({x}, 1, 7)")} END"""
        ),
        fraction,
    )
    time = hour * 3600 + minute * 60 + second - _offset(dialect, zone) + micros
    parted = native(lambda x: f"{x} IN ('t', ' ', '  ', ', ')", gap)
    return where(native(lambda x: f"{x} = ''", text), 0, _only_if(parted, time)), zone


def _offset(dialect: Dialect, zone: Node) -> Node:
    named = native(lambda x: dialect.lookup(x, _ZONE_HOURS), zone)
    sign = native(lambda x: dialect.lookup(f"substr({x}, 1, 1)", {"+": 1, "-": -1}), zone)
    hours, minutes, _ = _sixtieths(
        native(lambda x: f"substr({x}, 2)", zone), ["00", "0000", "00:00"]
    )
    offset = _only_if(apply("<", hours, 24), sign * (hours * 3600 + minutes * 60))
    return apply("first", named * 3600, offset)


def _sixtieths(text: Node, forms: list[str]) -> tuple[Node, Node, Node]:
    """Hours, minutes and seconds, from text in one of the forms, where 0 is any digit."""

    def number(x: str) -> str:
        bare = f"replace({x}, ':', '')"
        fits = " OR ".join(
            f"{x} LIKE '{form.replace('0', '_')}' AND length({bare}) = {form.count('0')}"
            for form in forms
        )
        padded = _double(f"substr({bare} || '0000', 1, 6)")
        return f"CASE WHEN ({fits}) AND ltrim({bare}, '{digits}') = '' THEN {padded} END"

    whole = native(number, text)
    hours, hundreds = apply("floor", whole / 10_000), apply("floor", whole / 100)
    minutes, rest = hundreds - hours * 100, whole - hundreds * 100
    return hours, _only_if(apply("<", minutes, 60), minutes), _only_if(apply("<", rest, 60), rest)
