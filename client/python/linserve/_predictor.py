"""Finds the version that is to predict, and has it predict."""

import uuid
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from typing import Any

import numpy as np
import pandas as pd

from linserve import _scoring, messages
from linserve._api import Connection
from linserve._errors import FailedPreconditionError, InvalidArgumentError, NotFoundError
from linserve._predictions import Predictions
from linserve._progress import Report, reporting
from linserve._references import reference
from linserve._text_file import TextFile

_MOST_REMEMBERED = 256
# With more rows, one more call is no part of the time.
_MOST_ROWS_AT_ONCE = 1000


class Predictor:
    """A request needs the version's schema, which takes a call of its own.

    So a few rows are sent as the version that last answered to the same name would want them. The
    server still decides which version answers, and its reply says so.
    """

    def __init__(self, connection: Connection, progress: bool | Report | None) -> None:
        self._connection = connection
        self._progress = progress
        self._remembered: dict[str, messages.ModelInfo] = {}

    def predict(
        self,
        model: str,
        data: Any,
        options: messages.PredictOptions,
        routing_key: str | None,
        check: Callable[[messages.ModelInfo], None] = lambda _: None,
    ) -> Predictions:
        """`check` may refuse the version."""
        # A random key draws a side of a split alias.
        key = routing_key or uuid.uuid4().hex
        guess = self._remembered.get(model)
        if guess is not None and isinstance(data, pd.DataFrame | Mapping | np.ndarray):
            # The version of today may take other columns, or explain the refusal better.
            with suppress(InvalidArgumentError, FailedPreconditionError, NotFoundError):
                start = messages.PredictRequest(model=model, options=options, routing_key=key)
                if predictions := self._in_one_call(start, guess, data, check):
                    return predictions
        info = self._describe(model, key)
        check(info)
        is_file = isinstance(data, TextFile)
        source = data if is_file else _scoring.open_for_model(data, info)
        with reporting(self._progress) as report:

            def attempt() -> Predictions:
                replies = _scoring.predict(self._connection, info, source, options, report)
                with closing(replies):
                    return Predictions(
                        info, options, None if is_file else source.row_index(), replies
                    )

            return self._connection.retrying(attempt)

    def _in_one_call(
        self,
        start: messages.PredictRequest,
        guess: messages.ModelInfo,
        data: Any,
        check: Callable[[messages.ModelInfo], None],
    ) -> Predictions | None:
        source = _scoring.open_for_model(data, guess)
        if not 0 < source.rows <= _MOST_ROWS_AT_ONCE:
            return None
        request = _scoring.only_request(start, guess, source)
        if request is None:
            return None
        reply = self._connection.read("Predict", request)
        answered = reference(reply)
        info = self._remembered.get(answered) or self._describe(answered)
        self._remembered[start.model] = info
        if info is not guess and not _scoring.opens_alike(info, guess):
            return None
        check(info)
        return Predictions(info, start.options, source.row_index(), [reply])

    def _describe(self, model: str, routing_key: str = "") -> messages.ModelInfo:
        request = messages.GetModelRequest(model=model, routing_key=routing_key)
        info: messages.ModelInfo = self._connection.read("GetModel", request).model
        if len(self._remembered) >= _MOST_REMEMBERED:
            self._remembered.clear()
        self._remembered[model] = self._remembered[reference(info)] = info
        return info
