"""A real server with its HTTP listener."""

import json
from pathlib import Path
from typing import Any

from harness import Server


class Site(Server):
    def __init__(self, folder: Path, *flags: str | Path, host: str = "127.0.0.1") -> None:
        super().__init__(folder, "--http-listen", f"{host}:0", *flags)
        self.port = self.logged("http_address").rpartition(":")[2]
        self.origin = f"http://127.0.0.1:{self.port}"

    def page(self, path: str = "") -> str:
        return f"{self.origin}/ui/#/{path}"

    def json(self, *arguments: str | Path) -> Any:
        return json.loads(self.cli(*arguments, "--json"))
