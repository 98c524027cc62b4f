"""Files that the command line writes, handles on versions, and the memory of loaded models."""

import os
import re
import resource
import time
import urllib.request
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import linserve
from harness import INPUTS, PENGUINS, Server

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")


@pytest.mark.parametrize(
    "command", [["export"], ["export", "--json"], ["evaluate", PENGUINS, "--report"]]
)
def test_a_failed_write_leaves_the_old_file(server, client, name, penguins, tmp_path, command):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    client.train(name, penguins, target="species")
    (real := tmp_path / "real").write_text("old" * 1000)
    real.chmod(0o640)
    (link := tmp_path / "link").symlink_to("real")
    arguments = [command[0], name, *command[1:], link]
    failed = server.attempt(*arguments, preexec_fn=limit)
    assert (failed.returncode, "File too large" in failed.stderr) == (1, True)
    assert real.read_text() == "old" * 1000
    server.cli(*arguments)
    assert link.is_symlink()
    assert not real.read_bytes().startswith(b"old")
    assert real.stat().st_mode & 0o777 == 0o640
    assert sorted(os.listdir(tmp_path)) == ["link", "real"]


def test_a_file_may_be_standard_output(server, client, name, penguins):
    client.train(name, penguins, target="species")
    printed = server.cli("export", name, "--json")
    assert server.cli("export", name, "/dev/stdout", "--json") == printed


def test_a_term_without_axes_is_refused_by_import_and_at_the_start(server, name, tmp_path):
    path = INPUTS / "term-without-axes.json"
    assert "feature map 1 is damaged" in server.attempt("import", name, path).stderr
    (folder := tmp_path / "models").mkdir()
    (folder / "m.json").symlink_to(path)
    with pytest.raises(RuntimeError, match="feature map 1 is damaged"):
        Server(tmp_path, "--models", folder)


def test_a_handle_never_answers_with_another_model(tmp_path):
    def rows(labels):
        return {"x": np.arange(20.0), "y": np.repeat(labels, 10)}

    with Server(tmp_path) as server, linserve.Client(server.address) as client:
        handle = client.model(client.train("m", rows([False, True]), target="y"))
        (listing,) = client.list_models()
        assert list(client.predict("m", {"x": [0]})) == list(handle.predict({"x": [0]})) == [False]
        server.stop()
        (tmp_path / "data").rename(tmp_path / "lost")
        server.start()
        with linserve.Client(server.address) as other:
            assert other.train("m", rows(["true", "false"]), target="y").version == 1
        assert list(client.predict("m", {"x": [0]})) == ["true"]
        for call in (
            lambda: handle.predict({"x": [0]}),
            lambda: client.predict(listing, {"x": [0]}),
            handle.coefficients,
            lambda: client.set_alias(handle, "live"),
            lambda: client.delete_model(handle, force=True),
        ):
            with pytest.raises(linserve.NotFoundError, match="another model"):
                call()


def test_reading_and_explaining_a_model_keep_no_memory_outside_the_budget(tmp_path):
    """Measured once a restart has dropped what training left."""

    def megabytes():
        status = Path(f"/proc/{server._process.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s*(\d+)", status)[1]) / 1024

    def reserved():
        url = f"http://{server.logged('http_address')}/metrics"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
            return float(re.search(rb"\nlinserve_memory_bytes (\S+)", reply.read())[1]) / 2**20

    x = sparse.eye(4, 2_000_000, format="csr")
    with (
        Server(tmp_path, "--http-listen", "127.0.0.1:0") as server,
        linserve.Client(server.address) as client,
    ):
        idle = megabytes()
        client.train("wide", x, [1.5, 2, 3, 5], lambda_=1)
        server.stop()
        server.start()
        request = linserve.messages.ListCoefficientsRequest(
            model="wide", page_size=5, largest_first=True
        )
        assert (
            client._connection.read("ListCoefficients", request).coefficients[0].feature
            == "features[3]"
        )
        client.predict_table("wide", x, contributions=True)
        assert eventually(lambda: megabytes() - idle < reserved() + 15), (
            megabytes(),
            idle,
            reserved(),
        )


def eventually(holds):
    for _ in range(300):
        if holds():
            return True
        time.sleep(0.1)
    return False
