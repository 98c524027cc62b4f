"""The Python client of linserve, a server that trains and serves linear models.

client = linserve.Client("localhost:50051")
client.train("churn", frame, target="Churn")
client.predict_proba("churn", new_rows)
"""

import importlib
from types import ModuleType

from linserve import messages
from linserve._client import Client
from linserve._errors import (
    AbortedError,
    DeadlineExceededError,
    Error,
    FailedPreconditionError,
    InvalidArgumentError,
    ModelWarning,
    NotFoundError,
    PermissionDeniedError,
    ResourceExhaustedError,
    UnauthenticatedError,
    UnavailableError,
)
from linserve._local import local
from linserve._model import Model

__all__ = [
    "AbortedError",
    "Client",
    "DeadlineExceededError",
    "Error",
    "FailedPreconditionError",
    "InvalidArgumentError",
    "Model",
    "ModelWarning",
    "NotFoundError",
    "PermissionDeniedError",
    "ResourceExhaustedError",
    "UnauthenticatedError",
    "UnavailableError",
    "local",
    "messages",
]


def __getattr__(name: str) -> ModuleType:
    # These need PySpark and scikit-learn, so they are imported on first use.
    if name in ("sklearn", "spark"):
        return importlib.import_module(f"linserve.{name}")
    raise AttributeError(f"module 'linserve' has no attribute {name!r}")
