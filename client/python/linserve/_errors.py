"""What the client raises and warns of."""

import sys
import warnings
from collections.abc import Iterable, Sequence

from linserve import messages
from linserve._advice import advice, faults_in


class Error(Exception):
    """A failed call. `code` is the name of its gRPC status, such as "NOT_FOUND"."""

    code = "UNKNOWN"
    #: Identifies the call's line in the server's log. Empty if no server answered.
    log_id = ""
    #: Whether the server refused because of other calls, so that a later attempt may succeed.
    busy = False
    #: What the server found wrong with a spec or a table: reason, columns, row and remedies.
    faults: Sequence[messages.Fault] = ()


class InvalidArgumentError(Error, ValueError):
    """A bad table, option or name, found by the client or by the server."""

    code = "INVALID_ARGUMENT"


class NotFoundError(Error, LookupError):
    """An unknown model, version or alias."""

    code = "NOT_FOUND"


class FailedPreconditionError(Error):
    """A call that the registry's state forbids, such as deleting a version under an alias."""

    code = "FAILED_PRECONDITION"


class AbortedError(Error):
    """An alias that is not at the expected version."""

    code = "ABORTED"


class UnauthenticatedError(Error):
    """A missing or unknown token."""

    code = "UNAUTHENTICATED"


class PermissionDeniedError(Error):
    """A token whose role is too low."""

    code = "PERMISSION_DENIED"


class ResourceExhaustedError(Error):
    """Input past one of the server's limits, or a full disk."""

    code = "RESOURCE_EXHAUSTED"


class DeadlineExceededError(Error, TimeoutError):
    """A call that outlasted the client's timeout, or a stalled stream."""

    code = "DEADLINE_EXCEEDED"


class UnavailableError(Error, ConnectionError):
    """No server, or one that is stopping."""

    code = "UNAVAILABLE"


class ModelWarning(UserWarning):
    """Something that did not stop a call, but that the user should know."""

    #: The API's WarningReason without its prefix, such as "UNSEEN_LEVEL".
    reason = ""
    columns: Sequence[str] = ()


_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}


def error_for(code: str, message: str, log_id: str, details: bytes = b"") -> Error:
    faults = faults_in(details)
    error = _BY_CODE.get(code, Error)("\n".join(map(advice, faults)) or message)
    error.faults = faults
    error.code = code
    error.log_id = log_id
    return error


def warn(reported: Iterable[messages.Warning], stacklevel: int) -> None:
    """Issues the server's warnings, the first of each kind for the same columns.

    `stacklevel` counts from the caller, as in `warnings.warn`. Further frames of this package,
    such as a handle's, are passed over too.
    """
    if not (reported := list(reported)):
        return
    frame = sys._getframe(stacklevel)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("linserve."):
        frame, stacklevel = frame.f_back, stacklevel + 1
    first: dict[tuple[int, tuple[str, ...], str], str] = {}
    for item in reported:
        text = advice(item) if item.remedies else item.message
        own = text if item.reason == messages.WARNING_REASON_FILE else ""  # these never repeat
        first.setdefault((item.reason, tuple(item.columns), own), text)
    names = {number: name for name, number in messages.WarningReason.items()}
    for (reason, columns, _), text in first.items():
        warning = ModelWarning(text)
        warning.reason = names.get(reason, str(reason)).removeprefix("WARNING_REASON_")
        warning.columns = columns
        warnings.warn(warning, stacklevel=stacklevel + 1)
