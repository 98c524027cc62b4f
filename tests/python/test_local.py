"""linserve.local(): a private server that ends with its owner."""

import os
import signal
import stat
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest

import linserve
from harness import BIN, ROOT, run


def folder_of(address: str) -> Path:
    return Path(address.removeprefix("unix:")).parent


def processes_in(folder: Path) -> list[Path]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if f"--listen=unix:{folder}".encode() in (process / "cmdline").read_bytes():
                found.append(process)
        except OSError:
            continue
    return found


def tcp_sockets_of(processes: list[Path]) -> set[str]:
    held = set()
    for descriptor in (fd for process in processes for fd in (process / "fd").iterdir()):
        with suppress(FileNotFoundError):
            held.add(os.readlink(descriptor))
    assert held
    lines = [n for table in Path("/proc/net").glob("tcp*") for n in table.read_text().splitlines()]
    return held & {f"socket:[{line.split()[9]}]" for line in lines}


# A setting of the listeners takes the program in place of the engine.
EITHER_WAY = pytest.mark.parametrize(
    "settings", [{}, {"drain_seconds": 1}], ids=["engine", "program"]
)


@EITHER_WAY
def test_it_serves_only_its_user_and_leaves_nothing(
    penguins: pd.DataFrame, monkeypatch: pytest.MonkeyPatch, settings: dict[str, int]
) -> None:
    before = tcp_sockets_of([Path("/proc/self")])
    monkeypatch.setenv("LINSERVE_MAX_COLUMNS", "1")
    # These describe another server.
    for variable in ("LINSERVE_HTTP_LISTEN", "LINSERVE_SERVER"):
        monkeypatch.setenv(variable, "127.0.0.1:0")
    monkeypatch.setenv("LINSERVE_TLS", "1")
    with linserve.local(**settings) as client:
        model = client.train("penguins", penguins, target="species", lambda_=0.01)
        assert (client.predict(model, penguins) == penguins.species).mean() > 0.98
        folder = folder_of(client.address)
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert bool(processes_in(folder)) == bool(settings)
        assert tcp_sockets_of([Path("/proc/self"), *processes_in(folder)]) <= before
        monkeypatch.delenv("LINSERVE_TLS")
        assert "penguins" in run(BIN / "linserve", "--server", client.address, "list")
    assert not folder.exists()
    assert not processes_in(folder)


@EITHER_WAY
def test_it_ends_when_its_process_is_killed_though_a_forked_child_lives(
    settings: dict[str, int],
) -> None:
    script = f"""if True:
        import linserve, os, sys, threading
        made = []
        thread = threading.Thread(target=lambda: made.append(linserve.local(**{settings})))
        thread.start(), thread.join()
        address = made[0].address
        if os.fork() != 0:
            print(address, flush=True)
        sys.stdin.read()
        os._exit(0)"""
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "client/python")}
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=-1, stdout=-1, text=True, env=environment
    ) as owner:
        assert owner.stdout is not None
        address = owner.stdout.readline().strip()
        with linserve.Client(address) as client:  # it outlives the thread that started it
            assert client.list_models() == []
        owner.send_signal(signal.SIGKILL)
        deadline = time.monotonic() + 30
        while processes_in(folder_of(address)) or folder_of(address).exists():
            assert time.monotonic() < deadline
            time.sleep(0.02)


def test_a_data_folder_keeps_the_models(penguins: pd.DataFrame, tmp_path: Path) -> None:
    with linserve.local(data_dir=tmp_path) as client:
        client.train("kept", penguins, target="species", lambda_=1)
        with pytest.raises(linserve.UnavailableError, match="in use by another"):
            linserve.local(data_dir=tmp_path)
        second = [f"{BIN}/linserve-server", "--listen", client.address, f"--data-dir={tmp_path}/b"]
        refused = subprocess.run(second, capture_output=True, text=True, timeout=30)
        assert "it is in use" in refused.stderr
    with linserve.local(data_dir=tmp_path) as client:
        assert [model.name for model in client.list_models()] == ["kept"]


def test_any_temporary_folder_will_do(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (long := tmp_path / ("a #%" * 40)).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(long))
    with linserve.local() as client, linserve.Client(client.address) as other:
        assert other.list_models() == []


def test_a_missing_server_or_a_bad_setting_is_named(monkeypatch: pytest.MonkeyPatch) -> None:
    with pytest.raises(linserve.UnavailableError, match="--thread"):
        linserve.local(thread=2)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(linserve.UnavailableError, match="the wheel linserve-server"):
        linserve.local()
