"""The part of the client that reads a model's tables, and that edits and combines models."""

from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from linserve import _scoring, _statistics, messages
from linserve._errors import InvalidArgumentError, warn
from linserve._files import write_file
from linserve._options import Names
from linserve._progress import reporting
from linserve._references import ModelLike, reference
from linserve._registry_calls import RegistryCalls
from linserve._settings import FilePath
from linserve._spec import as_list
from linserve._text_file import FileOptions


class ReviewCalls(RegistryCalls):
    def coefficients(self, model: ModelLike, *, interval: float | None = None) -> pd.DataFrame:
        """One row a coefficient, in the columns' own units.

        The columns from `std_error` on are missing unless the fit is unpenalised. `interval` is the
        level of `lower` and `upper`, by default 0.95.
        """
        request = messages.ListCoefficientsRequest(
            model=reference(model), confidence_level=interval
        )
        inferred = ["std_error", "p_value", "lower", "upper", "estimate", "reference"]
        unknown = [np.nan] * (len(inferred) - 1) + [None]
        rows = [
            [item.output, item.feature, item.value, item.effect]
            + (
                [getattr(item.inference, name) for name in inferred]
                if item.HasField("inference")
                else unknown
            )
            for page in self._connection.pages("ListCoefficients", request)
            for item in page.coefficients
        ]
        return pd.DataFrame(rows, columns=["output", "feature", "coefficient", "effect", *inferred])

    def inference(self, model: ModelLike, *, interval: float | None = None) -> pd.DataFrame:
        """One row an estimate of an unpenalised fit, with its error, test and interval.

        Levels are contrasts with their reference. Where scores are log odds or log means, three
        more columns hold the ratios. `interval` is the intervals' level, by default 0.95.
        """
        return _statistics.inference(self._connection, reference(model), interval)

    def joint_tests(self, model: ModelLike) -> pd.DataFrame:
        """For each category of an unpenalised fit, the test that its levels have one effect."""
        return _statistics.joint_tests(self._connection, reference(model))

    def fit_statistics(self, model: ModelLike) -> pd.DataFrame:
        """An unpenalised fit's log likelihood, deviance, dispersion, AIC and adjusted R²."""
        return _statistics.fit_statistics(self._connection, reference(model))

    def rating_table(self, model: ModelLike, *, interval: float | None = None) -> pd.DataFrame:
        """The base and every term as relativities, whose product is a prediction."""
        return _statistics.rating_table(self._connection, reference(model), interval)

    def points(
        self, model: ModelLike, points: float = 600, odds: float = 50, doubling: float = 20
    ) -> pd.DataFrame:
        """A two-class model as a scorecard. A row's score is the sum of its points.

        It has `points` at `odds` to 1 against the positive class, and `doubling` more double those.
        """
        scale = messages.PointScale(points=points, odds=odds, doubling=doubling)
        return _statistics.points(self._connection, reference(model), scale)

    def effects(self, model: ModelLike) -> pd.DataFrame:
        """Every term's table, as `linserve show --effects` lists it, with errors and row shares."""
        return _statistics.effects(self._connection, reference(model))

    def path(self, model: ModelLike) -> pd.DataFrame:
        """A lasso's coefficients that are not zero, at each lambda that validation tried."""
        return _statistics.path(self._connection, reference(model))

    def report(self, model: ModelLike, path: FilePath) -> None:
        """Writes the model's dossier, which is one HTML page that needs no network."""
        request = messages.GetDossierRequest(model=reference(model))
        pages = self._connection.pages("GetDossier", request)
        write_file(path, "".join(piece for page in pages for piece in page.pieces).encode())

    def edit(
        self,
        model: ModelLike,
        data: Any,
        y: Any = None,
        *,
        effects: pd.DataFrame | FilePath | None = None,
        drop_term: Names = (),
        reason: str = "",
        **file: Unpack[FileOptions],
    ) -> messages.ModelInfo:
        """Stores a version with other effects, or without some terms. It does not serve it.

        `effects` is a frame as `effects()` gives it, or a CSV file of one. The intercept is
        rebalanced on the data. The last of the result's `edits` has the error before and after.
        """
        info = self.get_model(model)
        start = messages.EditRequest(
            model=reference(info), drop_terms=as_list(drop_term), reason=reason
        )
        if isinstance(effects, pd.DataFrame):
            start.effects = effects.to_csv(index=False).encode()
        elif effects is not None:
            start.effects = Path(effects).read_bytes()
            if not start.effects:
                raise InvalidArgumentError(f"{effects} is empty")
        source = _scoring.open_with_targets(data, y, [info], file)
        # It is not repeated, since a lost reply may hide a version that was stored.
        with reporting(self._progress) as report:
            response: messages.EditResponse = _scoring.measure(
                self._connection, [info], source, start, report
            )
        warn(response.warnings, stacklevel=2)
        return response.model

    def combine(
        self,
        name: str,
        model: ModelLike,
        other_model: ModelLike,
        *,
        target: str = "",
        no_promote: bool = False,
        alias: Names = (),
        reason: str = "",
    ) -> messages.ModelInfo:
        """Stores the product of two models with the log link, such as a frequency and a severity.

        `target` is the column to evaluate it against, by default `name`.
        """
        request = messages.CombineRequest(
            name=name,
            model=reference(model),
            other_model=reference(other_model),
            target=target,
            no_promote=no_promote,
            aliases=as_list(alias),
            reason=reason,
        )
        response: messages.CombineResponse = self._connection.call("Combine", request)
        warn(response.model.warnings, stacklevel=2)
        return response.model
