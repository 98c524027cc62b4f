"""A handle on one version of a model."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from linserve import messages
from linserve._display import model_view
from linserve._export import formula, sql
from linserve._model_calls import ModelCalls
from linserve._options import Names
from linserve._references import ModelLike, label
from linserve._settings import FilePath
from linserve._spec import as_list, spell_label

if TYPE_CHECKING:
    import onnx
    from matplotlib.figure import Figure


class Model:
    """One version on one server, whatever its aliases do later. `Client.model` makes it.

    The methods that `Client` also has take the same options.
    """

    def __init__(self, client: ModelCalls, info: messages.ModelInfo) -> None:
        self._client = client
        self.info = info
        self.name = info.name
        self.version = info.version
        self.digest = info.digest

    def __repr__(self) -> str:
        return f"linserve.Model({label(self)!r})"

    def _repr_html_(self) -> str:
        return model_view(self.info).html()

    def to_frame(self) -> pd.DataFrame:
        """The inputs, with their types."""
        return model_view(self.info).frame

    def predict(self, data: Any, **options: Any) -> "pd.Series[Any] | Any":
        return self._client.predict(self, data, **options)

    def predict_proba(self, data: Any, **options: Any) -> pd.DataFrame:
        return self._client.predict_proba(self, data, **options)

    def predict_table(self, data: Any, **options: Any) -> pd.DataFrame:
        return self._client.predict_table(self, data, **options)

    def evaluate(
        self, data: Any = None, y: Any = None, **options: Any
    ) -> messages.EvaluateResponse:
        return self._client.evaluate(self, data, y, **options)

    def compare(
        self, candidate: ModelLike, data: Any = None, y: Any = None, **options: Any
    ) -> messages.CompareResponse:
        return self._client.compare(self, candidate, data, y, **options)

    def promote(self, on: Any = None, y: Any = None, **options: Any) -> messages.PromoteResponse:
        return self._client.promote(self, on, y, **options)

    def drift(self, data: Any = None, **options: Any) -> messages.Drift:
        return self._client.drift(self, data, **options)

    def coefficients(self, **options: Any) -> pd.DataFrame:
        return self._client.coefficients(self, **options)

    def effects(self) -> pd.DataFrame:
        return self._client.effects(self)

    def rating_table(self, **options: Any) -> pd.DataFrame:
        return self._client.rating_table(self, **options)

    def points(self, *scale: float, **options: float) -> pd.DataFrame:
        return self._client.points(self, *scale, **options)

    def report(self, path: FilePath) -> None:
        self._client.report(self, path)

    def edit(self, data: Any, y: Any = None, **options: Any) -> messages.ModelInfo:
        return self._client.edit(self, data, y, **options)

    def plot(self, terms: Names = (), *, output: str | None = None) -> "Figure":
        """Draws the effects of some terms, by default the most important. It needs matplotlib.

        `output` picks one class or target. Without it a pair shows the first.
        """
        from linserve._plot import plot

        return plot(self.effects(), as_list(terms), output)

    def export(self, path: FilePath, *, json: bool = False) -> None:
        self._client.export_model(self, path, json=json)

    def to_onnx(self) -> "onnx.ModelProto":
        """The model with its preprocessing, in double precision. It needs the package `onnx`.

        Each column is one [N, 1] input. The outputs are `prediction` and, where the model has
        them, `probabilities`.
        """
        from linserve._export import graph

        return graph.translate(self._formula(), label(self))

    def to_sql(
        self,
        dialect: sql.DialectName,
        table: str | Sequence[str] = "rows",
        *,
        keep: Names = (),
        reasons: int = 0,
        toward: Any = None,
    ) -> str:
        """One SELECT over `table`, with the columns that `linserve predict` prints.

        `table` is a name, or a pair of a schema and a name. The columns in `keep`, such as a key,
        come first in the result. `reasons` and `toward` are as in `predict_table`.
        """
        described = self._formula(reasons, "" if toward is None else spell_label(toward))
        return sql.translate(described, dialect, as_list(table), as_list(keep))

    def _formula(self, reasons: int = 0, toward: str = "") -> formula.Formula:
        document = json.loads(self._client._exported(self, messages.EXPORT_FORMAT_JSON))
        return formula.describe(document, self.info, reasons, toward)
