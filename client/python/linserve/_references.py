"""The ways to name a model."""

from typing import Protocol, TypeAlias, TypeGuard, cast

from linserve._errors import InvalidArgumentError


class Version(Protocol):
    """One version of a model: what `train` returns, a listing or a handle."""

    @property
    def name(self) -> str: ...

    @property
    def version(self) -> int: ...


#: "NAME", "NAME@3", "NAME@alias", or a version.
ModelLike: TypeAlias = str | Version


def reference(model: ModelLike) -> str:
    """The model as a request names it. A version's digest keeps another model from answering."""
    digest = getattr(model, "digest", "")
    return f"{label(model)}:{digest}" if digest else label(model)


def label(model: ModelLike) -> str:
    """The model as people name it."""
    return model if isinstance(model, str) else f"{name_of(model)}@{model.version}"


def name_of(model: ModelLike) -> str:
    """For calls that concern all versions of a model."""
    if isinstance(model, str):
        return model
    if is_version(model):
        return model.name
    raise InvalidArgumentError(
        f"the model is a {type(model).__name__}; give its name, or what train returned"
    )


def number_of(version: int | Version | None, name: str) -> int | None:
    """The number of a version, which must be one of the model `name`."""
    if not is_version(version):
        return cast(int | None, version)
    if version.name != name:
        raise InvalidArgumentError(f"{label(version)} is not a version of {name!r}")
    return version.version


def is_version(value: object) -> TypeGuard[Version]:
    return hasattr(value, "name") and hasattr(value, "version")
