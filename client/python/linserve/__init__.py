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

__all__ = [
    "AbortedError",
    "Client",
    "DeadlineExceededError",
    "Error",
    "FailedPreconditionError",
    "InvalidArgumentError",
    "ModelWarning",
    "NotFoundError",
    "PermissionDeniedError",
    "ResourceExhaustedError",
    "UnauthenticatedError",
    "UnavailableError",
    "messages",
]


def __getattr__(name: str) -> ModuleType:
    # `linserve.spark` needs PySpark, so it is imported on first use.
    if name == "spark":
        return importlib.import_module("linserve.spark")
    raise AttributeError(f"module 'linserve' has no attribute {name!r}")
