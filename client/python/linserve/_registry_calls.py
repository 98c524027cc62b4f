"""The part of the client that connects, and that manages versions and aliases."""

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, BinaryIO, Self

from linserve import messages
from linserve._api import Connection
from linserve._errors import InvalidArgumentError, warn
from linserve._files import write_file
from linserve._options import Names
from linserve._predictor import Predictor
from linserve._progress import Report
from linserve._references import (
    ModelLike,
    Version,
    is_version,
    name_of,
    number_of,
    reference,
)
from linserve._settings import FilePath, Settings
from linserve._spec import as_list

#: Versions of this model exist only during a call. One name leaves one row in the database.
SCRATCH_NAME = "sklearn-scratch"
_FILE_PIECE_BYTES = 1 << 20


class RegistryCalls:
    def __init__(
        self,
        server: str | None = None,
        *,
        token: str | None = None,
        tls: bool | None = None,
        ca_cert: FilePath | None = None,
        client_cert: FilePath | None = None,
        client_key: FilePath | None = None,
        timeout: float | None = None,
        retries: int = 4,
        progress: bool | Report | None = None,
    ) -> None:
        """Connects on the first call. Unset settings come from LINSERVE_SERVER and its kin.

        `timeout` is in seconds, for each attempt. A call that is safe to repeat is tried `retries`
        more times while the server is unavailable. `progress` is whether to draw a bar, by default
        on a terminal or in a notebook, or a function of a stage's name and the share of it done.
        """
        settings = Settings.resolve(
            server,
            token=token,
            tls=tls,
            ca_cert=ca_cert,
            client_cert=client_cert,
            client_key=client_key,
            timeout=timeout,
            retries=retries,
        )
        self._connect(Connection(settings), progress)

    def _connect(self, connection: Connection, progress: bool | Report | None) -> None:
        self._connection = connection
        self._progress = progress
        self._predictor = Predictor(self._connection, progress)

    def close(self) -> None:
        """Ends the connection, and any calls under way."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"linserve.Client({self._connection.settings.server!r})"

    def get_model(self, model: ModelLike) -> messages.ModelInfo:
        """One version's resolved spec, schema, summary, warnings and tags."""
        return self._describe(messages.GetModelRequest(model=reference(model)))

    def list_models(self, name: ModelLike = "") -> list[messages.ModelListing]:
        """The versions of one model, or of all, by name and then by number."""
        request = messages.ListModelsRequest(name=name_of(name))
        pages = self._connection.pages("ListModels", request)
        return [listing for page in pages for listing in page.models]

    def delete_model(
        self, model: ModelLike, *, all_versions: bool = False, force: bool = False, reason: str = ""
    ) -> list[int]:
        """Deletes "NAME@3", or "NAME" with `all_versions`. Returns the versions that are gone."""
        named = name_of(model) if all_versions else reference(model)
        request = messages.DeleteModelRequest(
            model=named, all_versions=all_versions, force=force, reason=reason
        )
        return list(self._connection.call("DeleteModel", request).versions)

    def prune(
        self, name: ModelLike, keep: int, *, dry_run: bool = False, reason: str = ""
    ) -> messages.PruneModelResponse:
        """Deletes all but the `keep` newest versions and those that an alias or rollback needs."""
        if keep < 0:
            raise InvalidArgumentError(f"keep must be 0 or more, not {keep}")
        request = messages.PruneModelRequest(
            name=name_of(name), keep=keep, dry_run=dry_run, reason=reason
        )
        response: messages.PruneModelResponse = self._connection.call("PruneModel", request)
        return response

    def set_alias(
        self,
        name: ModelLike,
        alias: str,
        version: int | Version | None = None,
        *,
        candidate: int | Version | None = None,
        share: float | None = None,
        shadow: int | Version | None = None,
        expect: int | Version | None = None,
        reason: str = "",
    ) -> messages.AliasChange:
        """Points an alias at a version, less the `share` of predictions that go to `candidate`.

        `version` may be left out where `name` is one. With `expect`, the alias must be at that
        version now, or for 0 must not exist. A protected alias moves only with a `reason`.
        `shadow` scores the same rows after each reply, and `shadows` says how it differs.
        """
        if version is None and is_version(name):
            version = name
        name = name_of(name)
        # The request holds only numbers, which another model may have by now.
        for one in filter(is_version, (version, candidate, shadow)):
            self.get_model(one)
        target = messages.AliasTarget(
            version=number_of(version, name),
            candidate_version=number_of(candidate, name),
            candidate_share=share,
            shadow_version=number_of(shadow, name),
        )
        request = messages.SetAliasRequest(
            name=name,
            alias=alias,
            target=target,
            expected_version=number_of(expect, name),
            reason=reason,
        )
        return self._move("SetAlias", request)

    def rollback_alias(
        self,
        name: ModelLike,
        alias: str = "default",
        *,
        expect: int | Version | None = None,
        reason: str = "",
    ) -> messages.AliasChange:
        """Undoes the alias's last move that is not yet undone."""
        name = name_of(name)
        request = messages.RollbackAliasRequest(
            name=name, alias=alias, expected_version=number_of(expect, name), reason=reason
        )
        return self._move("RollbackAlias", request)

    def delete_alias(
        self, name: ModelLike, alias: str, *, expect: int | Version | None = None, reason: str = ""
    ) -> messages.AliasChange:
        """Deletes an alias. Its versions and its history stay."""
        name = name_of(name)
        request = messages.DeleteAliasRequest(
            name=name, alias=alias, expected_version=number_of(expect, name), reason=reason
        )
        return self._move("DeleteAlias", request)

    def protect(
        self, name: ModelLike, alias: str = "default", *, off: bool = False, reason: str = ""
    ) -> messages.Alias:
        """Lets an alias move only by `promote`, or with a reason. `off` ends that."""
        request = messages.ProtectAliasRequest(
            name=name_of(name), alias=alias, off=off, reason=reason
        )
        now: messages.Alias = self._connection.call("ProtectAlias", request).alias
        return now

    def protected_aliases(self, name: ModelLike) -> list[str]:
        """Those of a model's aliases that are protected."""
        return [item.alias for item in self._aliases(name) if item.is_protected]

    def list_aliases(self, name: ModelLike) -> dict[str, messages.AliasTarget]:
        """Where each of a model's aliases points."""
        return {item.alias: item.target for item in self._aliases(name)}

    def shadows(self, name: ModelLike) -> dict[str, messages.ShadowReport]:
        """For each alias with a shadow, how often and how far that differs from what it serves."""
        return {item.alias: item.shadow for item in self._aliases(name) if item.HasField("shadow")}

    def list_alias_moves(self, name: ModelLike, alias: str = "") -> list[messages.AliasMove]:
        """The history of one of a model's aliases, or of all, newest first."""
        return self._moves(messages.ListAliasMovesRequest(name=name_of(name), alias=alias))

    def history(self, name: ModelLike, alias: str = "") -> list[messages.AliasMove]:
        """Every change of a model, newest first, with who made it and why, also once deleted."""
        request = messages.ListAliasMovesRequest(name=name_of(name), alias=alias, all_changes=True)
        return self._moves(request)

    def export_model(self, model: ModelLike, path: FilePath, *, json: bool = False) -> None:
        """Writes one version to a file for `import_model`, or as JSON for scoring elsewhere.

        A failed call or write leaves the file as it was.
        """
        kind = messages.EXPORT_FORMAT_JSON if json else messages.EXPORT_FORMAT_BINARY
        write_file(path, self._exported(model, kind))

    def import_model(
        self,
        name: str,
        path: FilePath,
        *,
        no_promote: bool = False,
        alias: Names = (),
        reason: str = "",
    ) -> messages.ModelInfo:
        """Stores an exported file, or a model written as JSON, as a new version of `name`."""
        with open(path, "rb") as file:
            return self._upload(name, file, no_promote, alias, reason)

    @contextmanager
    def _scratch(self, file: bytes) -> Iterator[messages.ModelInfo]:
        """A model that is on the server only within the block, and that no alias serves."""
        model = self._upload(SCRATCH_NAME, io.BytesIO(file), no_promote=True)
        try:
            yield model
        finally:
            self.delete_model(model)

    def _exported(self, model: ModelLike, kind: int) -> bytes:
        request = messages.ExportModelRequest(model=reference(model), format=kind)

        def attempt() -> bytes:
            with closing(self._connection.stream("ExportModel", [request])) as replies:
                return b"".join(reply.data for reply in replies)

        return self._connection.retrying(attempt)

    def _upload(
        self, name: str, file: BinaryIO, no_promote: bool, alias: Names = (), reason: str = ""
    ) -> messages.ModelInfo:
        start = messages.ImportModelRequest(
            name=name, no_promote=no_promote, aliases=as_list(alias), reason=reason
        )

        def requests() -> Iterator[messages.ImportModelRequest]:
            yield start
            while piece := file.read(_FILE_PIECE_BYTES):
                yield messages.ImportModelRequest(data=piece)

        (reply,) = self._connection.stream("ImportModel", requests())
        model: messages.ModelInfo = reply.model
        if reply.protected_aliases:
            warn(model.warnings[-1:], stacklevel=3)
        return model

    def _describe(self, request: messages.GetModelRequest) -> messages.ModelInfo:
        model: messages.ModelInfo = self._connection.read("GetModel", request).model
        return model

    def _aliases(self, name: ModelLike) -> list[messages.Alias]:
        request = messages.ListAliasesRequest(name=name_of(name))
        pages = self._connection.pages("ListAliases", request)
        return [item for page in pages for item in page.aliases]

    def _moves(self, request: messages.ListAliasMovesRequest) -> list[messages.AliasMove]:
        pages = self._connection.pages("ListAliasMoves", request)
        return [move for page in pages for move in page.moves]

    def _move(self, method: str, request: Any) -> messages.AliasChange:
        change: messages.AliasChange = self._connection.call(method, request).change
        return change
