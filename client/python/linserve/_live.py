"""A model's log of predictions: its settings, its rows, and its use in the place of data."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from linserve import messages
from linserve._api import Connection
from linserve._errors import InvalidArgumentError
from linserve._spec import spell_label

#: A date, a time, a time ago, or the text that `--since` takes. A time without a zone is in UTC.
When: TypeAlias = str | date | timedelta | None


def log_range(since: When, until: When) -> messages.LogRange:
    def spelled(when: When) -> str | None:
        if isinstance(when, timedelta):
            return f"{when / timedelta(hours=1)!r}h"
        return when.isoformat() if isinstance(when, date) else when

    return messages.LogRange(since=spelled(since), until=spelled(until))


def logged_range(
    logged: bool, since: When, until: When, data: Any, *for_data: Any
) -> messages.LogRange | None:
    """None where the rows are `data`. `for_data` are the arguments that only data can use."""
    if not logged:
        if data is None:
            raise InvalidArgumentError("give the data, or logged=True")
        if since is not None or until is not None:
            raise InvalidArgumentError("since and until need logged=True")
        return None
    if data is not None or any(argument is not None for argument in for_data):
        raise InvalidArgumentError(
            "logged=True takes its rows from the log, so it takes no data, no y, no weights by"
            " value, and no option for reading a file"
        )
    return log_range(since, until)


def id_texts(ids: Any) -> list[str]:
    many = isinstance(ids, Iterable) and not isinstance(ids, str)
    plain = (int, float, np.number, bool)
    return [spell_label(x) if isinstance(x, plain) else str(x) for x in (ids if many else [ids])]


def rows(connection: Connection, name: str, times: messages.LogRange) -> pd.DataFrame:
    """The rows that `linserve log` lists."""
    request = messages.ListLoggedRowsRequest(name=name, range=times)
    cells: list[str] = []
    for page in connection.pages("ListLoggedRows", request):
        cells.extend(page.cells)
    table = np.array(cells, object).reshape(-1, len(page.columns))
    table[table == ""] = None
    frame = pd.DataFrame(table, columns=list(page.columns))
    for column, kind in zip(page.columns, page.types, strict=True):
        if kind == messages.COLUMN_TYPE_NUMBER:
            # Another caller may have sent the same column as text.
            with suppress(ValueError):
                frame[column] = frame[column].astype(float)
    frame["time"] = [pd.Timestamp(text) for text in frame["time"]]
    return frame.astype({"version": "int64"})
