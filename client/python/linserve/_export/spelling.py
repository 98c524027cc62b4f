"""How cells are spelled, as core/data/spelling.cc and core/data/unicode.cc read them."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from linserve._missing import MISSING_SPELLINGS

#: Code points, each pair from the first to the last.
Ranges: TypeAlias = Sequence[tuple[int, int]]

SPACES = " \t\r\n"
#: A number as programs write it. Python, RE2 and PostgreSQL all read this pattern alike.
DECIMAL = "[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?"
#: In lower case. These are missing too, where a column holds numbers.
NOT_A_NUMBER = ("nan", "-nan", "+nan")
#: Unicode's Default_Ignorable_Code_Point, which folding drops.
IGNORABLE: Ranges = [
    *[(0xAD, 0xAD), (0x34F, 0x34F), (0x61C, 0x61C), (0x115F, 0x1160), (0x17B4, 0x17B5)],
    *[(0x180B, 0x180F), (0x200B, 0x200F), (0x202A, 0x202E), (0x2060, 0x206F), (0x3164, 0x3164)],
    *[(0xFE00, 0xFE0F), (0xFEFF, 0xFEFF), (0xFFA0, 0xFFA0), (0xFFF0, 0xFFF8)],
    *[(0x1BCA0, 0x1BCA3), (0x1D173, 0x1D17A), (0xE0000, 0xE0FFF)],
]
_IGNORED = re.compile(f"[{''.join(f'{chr(low)}-{chr(high)}' for low, high in IGNORABLE)}]")


@dataclass(frozen=True)
class Notation:
    """What a model remembers of how its training file was written."""

    markers: tuple[str, ...]
    #: "point", "comma", or empty where training did not settle it.
    decimal_mark: str
    #: "dmy", "mdy", "ymd" or empty.
    date_order: str
    #: The first of the hundred years that two digits stand for.
    years_from: int

    def missing_spellings(self) -> list[str]:
        """Of a number, a time or a vector, without the spaces around them."""
        return [*MISSING_SPELLINGS, *(marker.strip(SPACES) for marker in self.markers)]

    def number_markers(self) -> set[float]:
        return {x for marker in self.markers if (x := decimal(marker)) is not None}


def decimal(text: str) -> float | None:
    """The finite number that the text spells."""
    text = text.strip(SPACES)
    return float(text) if re.fullmatch(DECIMAL, text) and math.isfinite(float(text)) else None


def plain(text: str) -> str:
    """Composed, and without the spaces around it, carriage returns or a final ".0"."""
    text = re.sub(r"\A(-?[0-9]+)[.,]00?\Z", r"\1", text.strip(SPACES))
    return re.sub("\r\n?", "\n", unicodedata.normalize("NFC", text))


def lowercase(text: str) -> str:
    """Each letter on its own, unlike str.lower."""
    return "".join(character.lower()[0] for character in text)


def folded(text: str) -> str:
    """NFKC_Casefold."""
    text = unicodedata.normalize("NFKD", _IGNORED.sub("", text)).casefold()
    return unicodedata.normalize("NFKC", text)


def capital(character: str) -> str | None:
    """The one character that is this letter in upper case."""
    upper = character.upper()
    return upper if upper != character and lowercase(upper) == character else None


def re2_class(characters: Ranges) -> str:
    return f"[{''.join(f'{re2_code(low)}-{re2_code(high)}' for low, high in characters)}]"


def re2_code(code: int) -> str:
    return f"\\x{{{code:x}}}"
