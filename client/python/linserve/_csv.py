"""Reads a CSV file with pandas, as text, and turns columns of numbers into such."""

import csv
import warnings
from typing import Any

import numpy as np
import pandas as pd

from linserve._errors import InvalidArgumentError

# What the command line reads as missing. pandas' own list has "None", which is often a level.
MISSING_SPELLINGS = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT"]
MISSING_SPELLINGS += ["null", "Null", "NULL", "\\N", "?"]
_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_LOCAL_FORMS = {
    "numbers with a comma, a currency or %": r"[-+$€£¥ ]*[0-9][0-9.,' ]*[$€£¥%]?",
    "dates that are not in ISO form": r"[0-9]{1,4}([/.])[0-9]{1,2}\1[0-9]{1,4}(?: .*)?"
    r"|[0-9]{1,2}-[0-9]{1,2}-[0-9]{4}(?: .*)?",
}
_REMEDY = (
    "read the file with pandas.read_csv and the options that it needs, or use the command line"
)


def read_text(path: str) -> pd.DataFrame:
    """Every cell as a string, or missing. Names may repeat."""
    options: dict[str, Any] = {"header": None, "dtype": object, "keep_default_na": False}
    try:
        first_line = pd.read_csv(path, sep="\0", quoting=csv.QUOTE_NONE, nrows=1, **options)
        separator = max(",;\t|", key=str(first_line.iloc[0, 0]).count)
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            cells = pd.read_csv(path, sep=separator, skipinitialspace=True, **options)
    except (ValueError, pd.errors.ParserWarning) as error:
        raise InvalidArgumentError(
            f"{path!r} is not a Parquet file, or CSV in UTF-8 ({str(error).strip()}); {_REMEDY}"
        ) from None
    names = [name.strip() or f"column{i + 1}" for i, name in enumerate(cells.iloc[0].fillna(""))]
    frame: pd.DataFrame = cells.iloc[1:].set_axis(names, axis=1)
    return frame


def typed(column: "pd.Series[Any]", as_text: bool) -> Any:
    """Other strings are for the server to type. Raises ValueError for what it would misread."""
    codes, distinct = pd.factorize(column)
    text = pd.Series([*distinct, ""], dtype=object).str.strip()
    missing = text.isin(MISSING_SPELLINGS).to_numpy()
    present = text[~missing]
    values: Any = text.mask(missing, None).to_numpy(object)
    if as_text or len(present) == 0 or present.str.fullmatch("0[0-9]+").any():
        return values[codes]
    if present.str.fullmatch("[+-]?[0-9]{1,18}").all():
        whole = text.mask(missing, "0").to_numpy(object).astype(np.int64)
        return pd.arrays.IntegerArray(whole[codes], missing[codes])
    plain = present.str.fullmatch(_NUMBER)
    if plain.all():
        return text.mask(missing, "nan").to_numpy(object).astype(np.float64)[codes]
    for form, pattern in reversed(_LOCAL_FORMS.items()):
        if present.str.fullmatch(pattern).all():
            raise ValueError(
                f"it has {form}, such as {present[~plain].iloc[0]!r}; if they are codes, name the"
                f" column in categorical=, and else {_REMEDY}"
            )
    return values[codes]
