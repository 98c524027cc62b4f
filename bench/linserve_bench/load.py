"""Bounded load on one loopback server, through h2load."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc
import numpy as np

from linserve import messages

from .process import cpu_seconds
from .server import SERVICE, Server
from .settings import Settings

CONNECTIONS = 4
FRAME_HEADER = 5


def http_calls_per_second(url: str, body: Path | None, seconds: float) -> float:
    """A GET, or a POST of JSON, over HTTP/1.1."""
    command = ["h2load", "--h1", f"-c{4 * CONNECTIONS}", f"-D{int(1000 * seconds)}ms", url]
    command += [f"-d{body}", "-Hcontent-type: application/json"] if body else []
    report = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    match = re.search(r"([1-9]\d*) 2xx, 0 3xx, 0 4xx, 0 5xx", report)
    if match is None:
        raise RuntimeError(f"h2load said: {report}")
    return int(match[1]) / seconds


@dataclass(frozen=True)
class Load:
    """One Predict request, to be sent to one server over and over."""

    settings: Settings
    address: str
    request: Any
    token: str = ""

    def reply(self) -> Any:
        with grpc.insecure_channel(self.address) as channel:
            header = [("authorization", f"Bearer {self.token}")]
            call = channel.unary_unary(SERVICE + "Predict")
            answer = call(self.request.SerializeToString(), metadata=header)
        return messages.PredictResponse.FromString(answer)

    def calls_per_second(self, seconds: float) -> float:
        return self._run(seconds) / seconds

    def p99_seconds(self, seconds: float, rate: int) -> float:
        log = self.settings.scratch / "latencies.tsv"
        log.unlink(missing_ok=True)
        self._run(seconds, f"--rps={rate / CONNECTIONS}", f"--log-file={log}")
        return float(np.percentile(np.loadtxt(log, usecols=2), 99)) / 1e6

    def _run(self, seconds: float, *options: str) -> int:
        """The number of calls answered with the status OK."""
        message = self.request.SerializeToString()
        body = self.settings.scratch / f"request-{id(self)}.bin"
        body.write_bytes(len(message).to_bytes(FRAME_HEADER, "big") + message)
        reply_bytes = FRAME_HEADER + self.reply().ByteSize()
        command = ["h2load", f"-c{CONNECTIONS}", "-m16", f"-D{int(1000 * seconds)}ms", f"-d{body}"]
        command += ["-Hcontent-type: application/grpc", "-Hte: trailers", *options]
        command += [f"-Hauthorization: Bearer {self.token}"] if self.token else []
        command += [f"http://{self.address}{SERVICE}Predict"]
        report = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        match = re.search(r"(\d+) succeeded.*\((\d+)\) data", report, re.DOTALL)
        if match is None:
            raise RuntimeError(f"h2load said: {report}")
        # To h2load every gRPC error is an HTTP success. But only OK comes with a message, and all
        # of those have one size.
        answered, with_message = int(match[1]), int(match[2]) // reply_bytes
        if not 0 < answered <= with_message:
            raise RuntimeError(f"only {with_message} of {answered} calls had the status OK")
        return answered


def compare_capacities(settings: Settings, *sides: tuple[Server, Any]) -> float:
    """Prints two servers' calls per second of their own CPU time. Returns the first's calls.

    Both are under load at once, so that a slow spell of the machine falls on both. Taking turns
    cannot show a difference of a few percent.
    """
    seconds, turns = (0.3, 1) if settings.quick else (2, 5 * settings.repeats)

    def measure(side: tuple[Server, Any]) -> tuple[float, float]:
        server, request = side
        before = cpu_seconds(server.listener.pid)
        load = Load(settings, server.listener.address, request, server.token)
        calls = seconds * load.calls_per_second(seconds)
        return calls, calls / (cpu_seconds(server.listener.pid) - before)

    with ThreadPoolExecutor(len(sides)) as pool:
        calls, rates = np.transpose([list(pool.map(measure, sides)) for _ in range(turns)])
    low, ratio, high = np.percentile(rates[0] / rates[1], [25, 50, 75])
    print(f"  {np.median(rates[0]):.0f} calls a CPU second, against {np.median(rates[1]):.0f}")
    print(f"  ratio {ratio:.3f}x (quartiles {low:.3f} to {high:.3f})", flush=True)
    return float(calls[0].sum())
