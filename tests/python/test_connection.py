"""Errors, retries, progress, tokens and TLS."""

import pickle
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import Mock

import numpy as np
import pytest

import linserve
from harness import BIN, PENGUINS, Server, run
from linserve import _training, _wire, messages
from linserve._api import Connection, Request
from linserve._settings import Settings
from linserve._tables import open_source

PACKAGE = str(Path(linserve.__file__).parents[1])
LINE = {"x": [0, 1, 2], "y": [1.5, 3.5, 5.5]}


def test_errors_are_typed_and_name_their_line_in_the_log(client: linserve.Client) -> None:
    with pytest.raises(linserve.NotFoundError, match="absent") as caught:
        client.predict("absent", LINE)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.code, bool(error.log_id)) == ("NOT_FOUND", True)
    with pytest.raises(linserve.ResourceExhaustedError, match="--max-"):
        client.train("refused", {"x": ["x" * 5_000_000, "x"]}, [1.5, 2])


def test_a_timeout_ends_a_call(server: Server) -> None:
    with (
        linserve.Client(server.address, timeout=1e-9) as client,
        pytest.raises(linserve.DeadlineExceededError),
    ):
        client.train("late", LINE, target="y")


def test_an_upload_that_fails_halfway_trains_nothing(tmp_path: Path) -> None:
    def requests() -> Iterator[Request]:
        start = messages.TrainRequest(name="halfway", spec=messages.Spec(targets=["y"]))
        yield messages.TrainStreamRequest(start=start)
        for table, _ in open_source(LINE).tables():
            yield b"".join(_wire.nest(messages.TrainStreamRequest, "table", table))
        time.sleep(0.1)  # so that the server has the rows
        raise OSError("the disk went away")

    with Server(tmp_path) as own, Connection(Settings(own.address)) as connection:
        with pytest.raises(OSError, match="the disk went away"):
            list(connection.stream("TrainStream", requests()))
        assert own.logged("code") == "CANCELLED"
        assert not connection.call("ListModels", b"").models


def test_ctrl_c_cancels_the_fit(tmp_path: Path) -> None:
    def interrupt(stage: str, share: float) -> None:
        if stage == "fitting":
            signal.raise_signal(signal.SIGINT)

    # Steps this small would take hours.
    endless: dict[str, Any] = {"solver": "gd", "learning_rate": 1e-9, "max_iterations": 2**31}
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell may ignore it
    with (
        Server(tmp_path) as server,
        linserve.Client(server.address, timeout=60, progress=interrupt) as client,
    ):
        with pytest.raises(KeyboardInterrupt):
            client.train("endless", LINE, target="y", lambda_=0, **endless)
        signal.signal(signal.SIGINT, handler)
        assert server.logged("code") == "CANCELLED"


def test_a_retry_after_a_lost_reply_makes_no_second_version(
    client: linserve.Client, name: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    train = _training.train

    def lose_the_reply(*arguments: Any) -> None:
        train(*arguments)
        monkeypatch.undo()
        raise linserve.UnavailableError

    monkeypatch.setattr(_training, "train", lose_the_reply)
    assert client.train(name, LINE, target="y").version == 1
    assert client.train(name, LINE, target="y").version == 2


def test_training_outlives_a_restart_in_mid_upload(tmp_path: Path) -> None:
    x = np.random.default_rng(0).normal(size=(300_000, 3))
    shares: list[float] = []

    def restart_once(stage: str, share: float) -> None:
        if stage == "uploading":
            shares.append(share)
            if len(shares) == 1:
                server.stop()
                server.start()

    with (
        Server(tmp_path) as server,
        linserve.Client(server.address, progress=restart_once, retries=7) as client,
    ):
        model = client.train("line", x, x.sum(axis=1), lambda_=0)
        assert (model.version, model.summary.rows) == (1, len(x))
        assert shares.count(shares[0]) >= 2
        assert shares[-1] == 1


def test_a_change_to_the_registry_is_not_repeated(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    with Server(tmp_path) as server:
        pass
    pauses: list[float] = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    with linserve.Client(server.address, retries=2) as client:
        with pytest.raises(linserve.UnavailableError, match=server.address):
            client.rollback_alias("model")
        assert not pauses
        with pytest.raises(linserve.UnavailableError):
            client.list_models()
        assert len(pauses) == 2


def test_a_busy_or_stopping_server_is_tried_again(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    ended = threading.Event()

    def hold_the_stream() -> Iterator[Request]:
        start = messages.TrainRequest(name="held", spec=messages.Spec(targets=["y"]))
        yield messages.TrainDistributedRequest(start=start)
        ended.wait()

    with (
        Server(tmp_path, "--max-streams", "1") as server,
        Connection(Settings(server.address)) as holder,
        linserve.Client(server.address, retries=50) as client,
    ):
        held = holder.stream("TrainDistributed", hold_the_stream())
        next(held)
        sleep = time.sleep
        monkeypatch.setattr(time, "sleep", lambda _: (ended.set(), held.close(), sleep(0.1)))
        assert client.train("line", LINE, target="y").version == 1
        assert ended.is_set()

        cancelled = linserve.Error()
        cancelled.code = "CANCELLED"
        assert holder.retrying(Mock(side_effect=[cancelled, "answered"])) == "answered"


def test_a_list_of_replicas_is_called_in_turn(tmp_path: Path) -> None:
    (tmp_path / "a").mkdir()
    (tmp_path / "b").mkdir()
    with Server(tmp_path / "a") as a, Server(tmp_path / "b") as b:
        a.cli("train", "only-on-a", PENGUINS, "--target", "species")
        with Connection(Settings(f"ipv4:{a.address},{b.address}")) as connection:
            assert {len(connection.call("ListModels", b"").models) for _ in range(200)} == {0, 1}


def test_loopback_calls_ignore_a_proxy(server: Server) -> None:
    with socket.create_server(("127.0.0.1", 0)) as unused:
        proxy = f"http://127.0.0.1:{unused.getsockname()[1]}"
    settings = {"grpc_proxy": proxy, "no_grpc_proxy": "", "no_proxy": "", "PYTHONPATH": PACKAGE}
    script = f"import linserve; linserve.Client({server.address!r}, retries=0).list_models()"
    run(sys.executable, "-c", script, env=settings)
    run(BIN / "linserve", "--server", server.address, "list", env=settings)


def test_a_bar_is_drawn_on_request_and_not_into_a_pipe(
    server: Server, name: str, capsys: pytest.CaptureFixture[str]
) -> None:
    for progress in (None, True):
        with linserve.Client(server.address, progress=progress) as client:
            client.train(name, LINE, target="y")
        assert ("uploading" in capsys.readouterr().err) == bool(progress)


def test_tokens_and_mutual_tls(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    cert, key, tokens = tmp_path / "cert.pem", tmp_path / "key.pem", tmp_path / "tokens"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = "subjectAltName=IP:127.0.0.1"
    run("openssl", *request.split(), "-addext", names, "-out", cert, "-keyout", key)
    tokens.write_text(f"train {'t' * 16}\npredict {'p' * 16}\n")
    flags = ["--tls-cert", cert, "--tls-key", key, "--tls-client-ca", cert, "--tokens", tokens]
    tls: dict[str, Any] = {"ca_cert": cert, "client_cert": cert, "client_key": key}

    with Server(tmp_path, *map(str, flags)) as server:
        for settings, error in [
            ({"token": "t" * 16}, linserve.UnavailableError),
            (tls, linserve.UnauthenticatedError),
            ({**tls, "token": "p" * 16}, linserve.PermissionDeniedError),
        ]:
            with linserve.Client(server.address, retries=0, **settings) as client:  # noqa: SIM117
                with pytest.raises(error):
                    client.train("line", LINE, target="y")

        monkeypatch.setenv("SSL_CERT_FILE", str(cert))
        monkeypatch.delenv("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", raising=False)
        with linserve.Client(server.address, client_cert=cert, client_key=key, token="p" * 16) as c:
            assert len(c.list_models()) == 0

        for option, value in {**tls, "server": server.address, "token": "t" * 16}.items():
            monkeypatch.setenv(f"LINSERVE_{option.upper()}", str(value))
        with linserve.Client() as client:
            assert client.train("line", LINE, target="y").version == 1

        pickled = pickle.dumps(Settings.resolve())
        cert.rename(tmp_path / "moved")
        with Connection(pickle.loads(pickled)) as connection:
            assert "t" * 16 not in repr(connection.settings)
            assert len(connection.call("ListModels", b"").models) == 1


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [({"token": "admin secret"}, "one word"), ({"ca_cert": PENGUINS}, "PEM")],
)
def test_bad_settings_are_refused_at_once(server: Server, settings: Any, complaint: str) -> None:
    with pytest.raises(linserve.InvalidArgumentError, match=complaint):
        linserve.Client(server.address, **settings)
