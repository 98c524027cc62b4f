"""The part of the client that trains models, and that asks them about rows."""

import uuid
from collections.abc import Callable, Mapping
from typing import Any, Unpack

import pandas as pd

from linserve import _live, _scoring, _training, messages
from linserve._errors import FailedPreconditionError, InvalidArgumentError, warn
from linserve._live import When
from linserve._options import Costs, Names
from linserve._predictions import Predictions
from linserve._progress import reporting
from linserve._references import (
    ModelLike,
    Version,
    label,
    name_of,
    number_of,
    reference,
)
from linserve._review_calls import ReviewCalls
from linserve._spec import (
    WeightsAre,
    as_list,
    build_decision,
    build_spec,
    build_weight_meaning,
    spell_label,
)
from linserve._tables import Source, open_source
from linserve._text_file import FileOptions, TextFile, TrainOptions, open_text_file, take_reading

_WEIGHT_COLUMN = "(weight)"


class ModelCalls(ReviewCalls):
    def train(
        self,
        name: str,
        data: Any = None,
        y: Any = None,
        *,
        like: ModelLike | None = None,
        update: ModelLike | None = None,
        forget: float = 0,
        logged: bool = False,
        since: When = None,
        until: When = None,
        weight: Any = None,
        vectors: pd.DataFrame | Mapping[str, Any] | None = None,
        no_promote: bool = False,
        alias: Names = (),
        tag: Mapping[str, str] | None = None,
        request_id: str | None = None,
        reason: str = "",
        **options: Unpack[TrainOptions],
    ) -> messages.ModelInfo:
        """Fits a model and stores it as a new version. Options are named like the CLI's flags.

        The targets are the columns that `target` names, or the values in `y`. `weight` is a
        column's name, or one value a row. `vectors` holds word vectors for the text columns.
        `like` repeats the options that a version was given, which other options override.
        `update` lets a version go on learning from these rows alone, and `forget` is the share of
        its earlier rows to drop. With `logged`, the rows are the labelled ones in its model's log.
        """
        given: dict[str, Any] = {**options}
        reading = take_reading(given)
        start = messages.TrainRequest(
            name=name,
            request_id=request_id or uuid.uuid4().hex,
            no_promote=no_promote,
            aliases=as_list(alias),
            tags=tag,
            reason=reason,
            forget=forget,
            logged=_live.logged_range(
                logged, since, until, data, y, _by_value(weight), reading or None
            ),
        )
        start.like = _training.start_from(self._connection, like, given)
        start.whole_spec = bool(start.like)
        source, names = None, None
        if update is not None:
            earlier = self.get_model(update)
            start.update = reference(earlier)
            if not logged:
                source = _scoring.open_with_targets(data, y, [earlier], reading)
                weight = _weight_column(source, weight)
                names = _training.columns_to_update(earlier, source)
        if update is not None or logged:
            start.spec.CopyFrom(build_spec({**given, "weight": weight}))
        else:
            source = open_text_file(data, reading) or open_source(data)
            given["weight"] = _weight_column(source, weight)
            _training.describe_fit(source, y, given, start)
        word_vectors = _training.add_word_vectors(start.spec, vectors)
        if isinstance(source, TextFile):
            start.file.options.CopyFrom(source.options)
        with reporting(self._progress) as report:
            result = self._connection.retrying(
                lambda: _training.train(
                    self._connection, start, source, word_vectors, report, names
                )
            )
        warn(result.model.warnings, stacklevel=2)
        return result.model

    def predict(
        self,
        model: ModelLike,
        data: Any,
        *,
        threshold: float | None = None,
        cost: Costs | None = None,
        routing_key: str | None = None,
        **file: Unpack[FileOptions],
    ) -> "pd.Series[Any] | Any":  # Any spares those with one target a check for DataFrame
        """Each row's label or value, on the data's index. Several targets give a DataFrame."""
        options = messages.PredictOptions(
            omit_probabilities=True, decision=build_decision(threshold, cost)
        )
        return self._predict(model, data, options, routing_key, file).predictions()

    def predict_proba(
        self,
        model: ModelLike,
        data: Any,
        *,
        routing_key: str | None = None,
        **file: Unpack[FileOptions],
    ) -> pd.DataFrame:
        """The probabilities, with a column for each class, on the data's index."""
        options = messages.PredictOptions(omit_labels=True)
        return self._predict(
            model, data, options, routing_key, file, _need_probabilities
        ).probabilities()

    def predict_table(
        self,
        model: ModelLike,
        data: Any,
        *,
        interval: float | None = None,
        top: int = 0,
        scores: bool = False,
        distances: bool = False,
        contributions: bool = False,
        reasons: int = 0,
        toward: Any = None,
        abstain_below: float | None = None,
        threshold: float | None = None,
        cost: Costs | None = None,
        routing_key: str | None = None,
        keep: Names | None = None,
        **file: Unpack[FileOptions],
    ) -> pd.DataFrame:
        """The columns that `linserve predict` prints with the same flags, on the data's index."""
        options = messages.PredictOptions(
            omit_probabilities=top > 0,
            top_k=top,
            scores=scores,
            distances=distances,
            contributions=contributions,
            reasons=reasons,
            toward=None if toward is None else spell_label(toward),
            abstain_below=abstain_below,
            interval_level=interval,
            decision=build_decision(threshold, cost),
        )
        return self._predict(model, data, options, routing_key, file, keep=keep).table()

    def evaluate(
        self,
        model: ModelLike,
        data: Any = None,
        y: Any = None,
        *,
        logged: bool = False,
        since: When = None,
        until: When = None,
        weight: Any = None,
        threshold: float | None = None,
        cost: Costs | None = None,
        curves: bool = False,
        top: int = 0,
        abstain_below: float | None = None,
        interval: float | None = None,
        by: str | None = None,
        bands: bool = False,
        weights_are: WeightsAre | None = None,
        plain_rows: bool = False,
        **file: Unpack[FileOptions],
    ) -> messages.EvaluateResponse:
        """Compares predictions with the targets, which are in the data or in `y`.

        `by` names a column, and adds the figures for each of its values, or with `bands` for each
        band of its numbers. With `logged`, the rows are the labelled ones in the model's log, from
        `since` to `until`. The columns that were training's weights and groups keep those roles,
        unless `plain_rows` is set.
        """
        times = _live.logged_range(logged, since, until, data, y, _by_value(weight), file or None)
        info = self.get_model(model)
        source = None if logged else _scoring.open_with_targets(data, y, [info], file)
        start = messages.EvaluateRequest(
            logged=times,
            model=reference(info),
            weight_column=_weight_column(source, weight),
            decision=build_decision(threshold, cost),
            curves=curves,
            top_k=top,
            abstain_below=abstain_below,
            interval_level=interval,
            by=by,
            bands=bands,
            weights_are=build_weight_meaning(weights_are),
            plain_rows=plain_rows,
        )
        response: messages.EvaluateResponse = self._measure([info], source, start)
        warn(response.warnings, stacklevel=2)
        return response

    def compare(
        self,
        model: ModelLike,
        candidate: ModelLike,
        data: Any = None,
        y: Any = None,
        *,
        logged: bool = False,
        since: When = None,
        until: When = None,
        weight: Any = None,
        weights_are: WeightsAre | None = None,
        plain_rows: bool = False,
        tie_margin: float | None = None,
        **file: Unpack[FileOptions],
    ) -> messages.CompareResponse:
        """Says whether `candidate` predicts the rows better than `model`, and what changed.

        In a tie, its error is shown to be less than `tie_margin` higher, by default 5%.
        """
        times = _live.logged_range(logged, since, until, data, y, _by_value(weight), file or None)
        both = [self.get_model(model), self.get_model(candidate)]
        source = None if logged else _scoring.open_with_targets(data, y, both, file)
        start = messages.CompareRequest(
            logged=times,
            model=reference(both[0]),
            candidate=reference(both[1]),
            tie_margin=tie_margin,
            weight_column=_weight_column(source, weight),
            weights_are=build_weight_meaning(weights_are),
            plain_rows=plain_rows,
        )
        response: messages.CompareResponse = self._measure(both, source, start)
        warn(response.warnings, stacklevel=2)
        return response

    def promote(
        self,
        model: ModelLike,
        on: Any = None,
        y: Any = None,
        *,
        logged: bool = False,
        since: When = None,
        until: When = None,
        alias: str = "default",
        allow_tie: bool = False,
        tie_margin: float | None = None,
        expect: int | Version | None = None,
        weight: Any = None,
        weights_are: WeightsAre | None = None,
        plain_rows: bool = False,
        reason: str = "",
        **file: Unpack[FileOptions],
    ) -> messages.PromoteResponse:
        """Moves an alias to a version if that predicts the rows `on` better than the alias does.

        The response's `outcome` says whether it moved. If another call moves the alias meanwhile,
        this raises `AbortedError`.
        """
        name, at, _ = reference(model).partition("@")
        if not at:
            raise InvalidArgumentError(f"name the version to promote, as in {name}@3")
        current = self.list_aliases(name).get(alias, messages.AliasTarget()).version
        models = [self.get_model(model)]
        if current != 0:
            models.append(self.get_model(f"{name}@{current}"))
        times = _live.logged_range(logged, since, until, on, y, _by_value(weight), file or None)
        source = None if logged else _scoring.open_with_targets(on, y, models, file)
        start = messages.PromoteRequest(
            logged=times,
            model=reference(models[0]),
            alias=alias,
            allow_tie=allow_tie,
            reason=reason,
            tie_margin=tie_margin,
            # The rows hold this version's columns, so the server must compare with no other.
            expected_version=current if expect is None else number_of(expect, name),
            weight_column=_weight_column(source, weight),
            weights_are=build_weight_meaning(weights_are),
            plain_rows=plain_rows,
        )
        # Like other moves it is not repeated, since a lost reply may hide one that took place.
        with reporting(self._progress) as report:
            response: messages.PromoteResponse = _scoring.measure(
                self._connection, models, source, start, report
            )
        warn(response.result.warnings, stacklevel=2)
        return response

    def drift(
        self, model: ModelLike, data: Any = None, *, minutes: int = 0, **file: Unpack[FileOptions]
    ) -> messages.Drift:
        """Compares the data with the model's training rows, or without data its recent traffic.

        `minutes` keeps to the windows of traffic that reach into so many last minutes.
        """
        if minutes < 0 or (minutes and data is not None):
            raise InvalidArgumentError("minutes must be positive, and is only for traffic")
        if data is None:
            open_text_file(None, file)  # refuses any option
            request = messages.GetDriftRequest(model=reference(model), minutes=minutes)
            response = self._connection.read("GetDrift", request)
        else:
            info = self.get_model(model)
            source = _scoring.open_with_targets(data, None, [info], file)
            start = messages.MeasureDriftRequest(model=reference(info))
            response = self._measure([info], source, start)
            warn(response.warnings, stacklevel=2)
        drift: messages.Drift = response.drift
        return drift

    def log(
        self,
        name: ModelLike,
        *,
        start: bool = False,
        id: str | None = None,
        keep_days: float | None = None,
        max_bytes: int | None = None,
        stop: bool = False,
        forget: Any = None,
        erase: bool = False,
        reason: str = "",
        status: bool = False,
        since: When = None,
        until: When = None,
    ) -> Any:
        """The rows of a model's log of predictions, as a frame.

        `start`, `stop`, `forget` (an id or a list of them) and `erase` change the log instead, and
        return a SetLogResponse. `status` returns its PredictionLog, or None without one.
        """
        name = name_of(name)
        settings = messages.LogSettings(id_column=id, keep_days=keep_days, max_bytes=max_bytes)
        times = _live.log_range(since, until)
        actions = start + stop + (forget is not None) + erase + status
        if actions > 1:
            raise InvalidArgumentError("give only one of start, stop, forget, erase and status")
        if settings.ByteSize() and not start:
            raise InvalidArgumentError("id, keep_days and max_bytes need start=True")
        if reason and (status or not actions):
            raise InvalidArgumentError("reason needs a change")
        if not actions:
            return _live.rows(self._connection, name, times)
        if times.ByteSize():
            raise InvalidArgumentError("since and until are only for listing the rows")
        if status:
            state = self._connection.read("GetLog", messages.GetLogRequest(name=name))
            return state.log if state.HasField("log") else None
        request = messages.SetLogRequest(
            name=name,
            start=settings if start else None,
            stop=stop or None,
            forget=None if forget is None else messages.LoggedIds(ids=_live.id_texts(forget)),
            erase=erase or None,
            reason=reason,
        )
        return self._connection.call("SetLog", request)

    def label(
        self, name: ModelLike, data: Any, y: Any = None, **file: Unpack[FileOptions]
    ) -> messages.LabelResponse:
        """Joins outcomes to logged rows. The data has their ids, and the targets or else `y`."""
        info = self.get_model(name)
        state = self.log(info.name, status=True)
        if state is None:
            raise FailedPreconditionError(f"{info.name} has no log of predictions; start one first")
        source = _scoring.open_with_targets(data, y, [info], file)
        ids = state.settings.id_column
        with reporting(self._progress) as report:
            response = self._connection.retrying(
                lambda: _scoring.label(self._connection, info, source, ids, report)
            )
        warn(response.warnings, stacklevel=2)
        return response

    def _predict(
        self,
        model: ModelLike,
        data: Any,
        options: messages.PredictOptions,
        routing_key: str | None,
        file: Mapping[str, Any],
        check: Callable[[messages.ModelInfo], None] = lambda _: None,
        keep: Names | None = None,
    ) -> Predictions:
        named = reference(model)  # first, since it tells of swapped arguments
        data = open_text_file(data, file, keep) or data
        predictions = self._predictor.predict(named, data, options, routing_key, check)
        warn(predictions.warnings, stacklevel=3)
        return predictions

    def _measure(self, models: list[messages.ModelInfo], source: Source | None, start: Any) -> Any:
        with reporting(self._progress) as report:
            return self._connection.retrying(
                lambda: _scoring.measure(self._connection, models, source, start, report)
            )


def _need_probabilities(info: messages.ModelInfo) -> None:
    if not info.schema.has_probabilities:
        why = "train it with calibrate=True" if info.schema.classes else "it is a regression"
        raise InvalidArgumentError(f"{label(info)} has no probabilities: {why}")


def _by_value(weight: Any) -> Any:
    return None if isinstance(weight, str) else weight


def _weight_column(source: Source | None, weight: Any) -> str | None:
    if source is None or _by_value(weight) is None:
        return weight if isinstance(weight, str) else None
    source.add(_WEIGHT_COLUMN, weight)
    return _WEIGHT_COLUMN
