"""Programs that listen on loopback, and the memory and time of processes."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

MEGABYTE = 1e6


def memory(field: str, pid: int | str = "self") -> float:
    """VmRSS, the bytes resident now, or VmHWM, their peak."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return 1024 * float(next(line for line in lines if line.startswith(field)).split()[1])


def reset_peak(pid: int | str = "self") -> float:
    """Starts VmHWM afresh, and returns what is resident."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return memory("VmRSS", pid)


def cpu_seconds(pid: int) -> float:
    """What the process has used so far, in the kernel too."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Listener:
    address: str
    pid: int
    seconds_to_listen: float


@contextmanager
def held_port() -> Iterator[int]:
    """A loopback port that a program can listen on, and that the kernel gives to nobody else."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@contextmanager
def listening(command: Sequence[object]) -> Iterator[Listener]:
    """Runs a program with a free loopback address as its last argument."""
    start = time.perf_counter()
    with (
        held_port() as port,
        subprocess.Popen([*map(str, command), address := f"127.0.0.1:{port}"]) as process,
    ):
        try:
            while not _accepts(port):
                if process.poll() is not None or time.perf_counter() - start > 60:
                    raise RuntimeError(f"{command[0]} did not start")
                time.sleep(0.001)
            yield Listener(address, process.pid, time.perf_counter() - start)
        finally:
            process.terminate()


def _accepts(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
