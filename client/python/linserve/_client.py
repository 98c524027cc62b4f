"""The client."""

import io
from typing import Any

from linserve import messages
from linserve._model import Model
from linserve._model_calls import ModelCalls
from linserve._options import Names
from linserve._references import (
    ModelLike,
)
from linserve._spec import as_list


class Client(ModelCalls):
    """A connection to one linserve server. Threads may share it.

    A model is "NAME", "NAME@3", "NAME@alias", or a version such as `train` returns. Data is a
    pandas or Polars frame, a dict of columns, a NumPy or SciPy matrix, an Arrow table, or the path
    of a Parquet file, a folder of them, or a file that the command line reads, such as CSV. Each
    method with data takes the command line's options for reading such a file. A failed call raises
    a `linserve.Error`, and the server's warnings are issued as `linserve.ModelWarning`.
    """

    def model(self, model: ModelLike) -> Model:
        """A handle on the version that `model` names now."""
        return Model(self, self.get_model(model))

    def import_sklearn(
        self,
        name: str,
        estimator: Any,
        *,
        target: Names = (),
        no_promote: bool = False,
        alias: Names = (),
        reason: str = "",
    ) -> messages.ModelInfo:
        """Stores a fitted linear estimator of scikit-learn, or a pipeline that ends in one.

        `target` names the column that it predicts, which scikit-learn does not record. The server
        and scikit-learn first predict the same made-up rows, and a difference refuses the import.
        """
        from linserve._from_sklearn.document import translate
        from linserve._from_sklearn.proof import prove

        translation = translate(estimator, as_list(target))
        with self._scratch(translation.file) as trial:
            prove(self._predictor, trial, estimator, translation)
        return self._upload(name, io.BytesIO(translation.file), no_promote, alias, reason)
