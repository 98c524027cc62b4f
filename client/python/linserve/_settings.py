"""Where a server is, and how to be let in."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TypeAlias

from linserve._errors import InvalidArgumentError

FilePath: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class Settings:
    """Holds the contents of PEM files, not their paths, so a pickled copy works on any machine."""

    server: str
    token: str = field(default="", repr=False)
    tls: bool = False
    ca_cert: bytes | None = field(default=None, repr=False)
    client_cert: bytes | None = field(default=None, repr=False)
    client_key: bytes | None = field(default=None, repr=False)
    #: Seconds for each attempt at a call.
    timeout: float | None = None
    #: Further attempts at a call that is safe to repeat.
    retries: int = 4

    @classmethod
    def resolve(
        cls,
        server: str | None = None,
        *,
        token: str | None = None,
        tls: bool | None = None,
        ca_cert: FilePath | None = None,
        client_cert: FilePath | None = None,
        client_key: FilePath | None = None,
        timeout: float | None = None,
        retries: int = 4,
    ) -> Self:
        """Takes what is not given from the environment variables that the command line reads."""
        token = (os.environ.get("LINSERVE_TOKEN", "") if token is None else token).strip()
        if not re.fullmatch("[!-~]*", token):
            raise InvalidArgumentError("a token is one word of ASCII characters, without its role")
        authorities = _read_pem(ca_cert, "LINSERVE_CA_CERT")
        certificate = _read_pem(client_cert, "LINSERVE_CLIENT_CERT")
        key = _read_pem(client_key, "LINSERVE_CLIENT_KEY")
        if (certificate is None) != (key is None):
            raise InvalidArgumentError("client_cert and client_key go together")
        if retries < 0:
            raise InvalidArgumentError(f"retries is {retries}, and must be at least 0")
        if tls is None:
            tls = os.environ.get("LINSERVE_TLS", "").lower() not in ("", "0", "false", "no", "off")
        return cls(
            server=server or os.environ.get("LINSERVE_SERVER") or "127.0.0.1:50051",
            token=token,
            tls=tls or authorities is not None or key is not None,
            ca_cert=authorities,
            client_cert=certificate,
            client_key=key,
            timeout=timeout,
            retries=retries,
        )


def _read_pem(path: FilePath | None, variable: str) -> bytes | None:
    path = path or os.environ.get(variable)
    if not path:
        return None
    content = Path(path).read_bytes()
    if b"-----BEGIN " not in content:
        raise InvalidArgumentError(f"{os.fspath(path)!r} is not a PEM file")
    return content
