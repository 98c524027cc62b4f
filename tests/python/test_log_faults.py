"""The log and its labels under kills, overload, a refusing store, copies and replicas."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

import linserve
import postgres_server
from harness import BIN, Server, eventually, run
from live import day, logged_model, served_and_labelled

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")


@pytest.fixture(scope="module")
def socket():
    with postgres_server.running() as folder:
        yield folder


def sql(socket, database, statement):
    return run(postgres_server.program("psql"), "-h", socket, "-Utester", database, "-c", statement)


@pytest.fixture
def store(socket, request):
    """The flags for a new database, and its name."""
    database = f"test{abs(hash(request.node.name))}"
    sql(socket, "postgres", f"CREATE DATABASE {database}")
    return ["--store", f"postgresql:///{database}?host={socket}&user=tester"], database


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_kill_loses_no_acknowledged_label(tmp_path, store, kind):
    acknowledged, sent, pauses = {}, {}, random.Random(0)
    with Server(tmp_path, *(store[0] if kind == "postgresql" else [])) as server:
        with linserve.Client(server.address) as client:
            logged_model(client, "m")

        def work(first):
            with linserve.Client(server.address, retries=0) as client, suppress(linserve.Error):
                for seed in range(first, first + 1000):
                    rows = day(seed, 20)
                    labels = dict(zip(rows.id, rows.y, strict=True))
                    sent.update(labels)
                    assert served_and_labelled(client, "m", rows).added == 20
                    acknowledged.update(labels)

        for kill in range(1, 7):
            with ThreadPoolExecutor(2) as pool:
                before = len(acknowledged)
                workers = [pool.submit(work, 10_000 * kill + 1000 * i) for i in range(2)]
                assert eventually(lambda before=before: len(acknowledged) > before)
                time.sleep(pauses.uniform(0, 0.2))
                server.stop()
                for worker in workers:
                    worker.result()
            server.start()
        with linserve.Client(server.address) as client:
            log = client.log("m")
            stored = dict(
                log.dropna(subset="label")[["id", "label"]].astype({"label": float}).values
            )
            assert acknowledged.items() <= stored.items() <= sent.items()
            assert (log.id.is_unique, len(stored) % 20) == (True, 0)
            assert client.log("m", status=True).labelled_rows == len(stored)
            client.predict("m", day(1))
            server.stop(gently=True)
            server.start()
            assert len(client.log("m")) == len(log) + 200


def test_replicas_share_a_log_and_a_shadow(tmp_path_factory, store):
    with ExitStack() as stack:
        first, second = (
            stack.enter_context(linserve.Client(server.address))
            for server in [
                stack.enter_context(Server(tmp_path_factory.mktemp("replica"), *store[0]))
                for _ in range(2)
            ]
        )
        logged_model(first, "m")
        first.train("m", day(9).assign(extra=range(200)), like="m", no_promote=True)
        first.set_alias("m", "default", 1, shadow=2)
        assert eventually(lambda: len(second.get_model("m").also_wanted) == 2)
        first.predict("m", day(1).assign(extra=1))
        second.predict("m", day(2).assign(extra=1))
        assert first.label("m", day(2)).added == 200
        assert second.label("m", day(1)).added == 200
        assert eventually(lambda: first.shadows("m")["default"].rows == 400)

        # The other replica has not written these rows yet.
        second.predict("m", day(3).assign(extra=1))
        first.log("m", forget="day3-0")
        assert eventually(lambda: len(second.log("m")) == 599)
        assert "day3-0" not in set(first.log("m").id)


def test_predictions_go_on_while_the_store_refuses_rows(tmp_path, socket, store):
    flags, database = store
    with (
        Server(tmp_path, *flags, "--http-listen", "127.0.0.1:0") as server,
        linserve.Client(server.address) as client,
    ):
        logged_model(client, "m")
        sql(socket, database, "ALTER TABLE linserve.log_blocks ADD CONSTRAINT no CHECK (false)")
        assert len(client.predict("m", day(1))) == 200
        assert "200 predicted rows were dropped" in server.warnings("log", "m")
        assert server.metric('linserve_log_dropped_rows_total{model="m"}') == 200
        sql(socket, database, "ALTER TABLE linserve.log_blocks DROP CONSTRAINT no")
        client.predict("m", day(2))
        state = client.log("m", status=True)
        assert (state.rows, state.dropped_rows) == (200, 200)


def test_under_overload_every_row_is_logged_or_counted(tmp_path):
    rows = day(1, 90_000).assign(g="long " * 40).drop(columns="y")
    with (
        Server(tmp_path, "--max-memory", "256MiB") as server,
        linserve.Client(server.address) as client,
    ):
        logged_model(client, "m")
        client.train("m", day(9), like="m", no_promote=True)
        client.set_alias("m", "default", 1, shadow=2)
        request = linserve.messages.PredictRequest(model="m")
        for column in ("x", "z"):
            request.table.columns.add(name=column).numbers.values.extend(rows[column])
        levels = request.table.columns.add(name="g").dictionary
        levels.values.append(rows.g[0])
        levels.codes.extend([0] * len(rows))
        assert client._connection.call("Predict", request).row_count == 90_000
        state, report = client.log("m", status=True), client.shadows("m")["default"]
        assert state.rows + state.dropped_rows == report.rows + report.skipped_rows == 90_000
        assert state.dropped_rows == report.skipped_rows > 0

        # A stream waits for the log, and so loses nothing.
        client.predict("m", rows.assign(g=rows.g + rows.id))
        assert client.log("m", status=True).rows == state.rows + 90_000


def test_a_backup_and_a_copy_hold_the_log(tmp_path, store):
    with Server(tmp_path) as server, linserve.Client(server.address) as client:
        logged_model(client, "m")
        client.train("m", day(9), like="m", no_promote=True)
        client.set_alias("m", "default", 1, shadow=2)
        served_and_labelled(client, "m", day(1))
        expected = [server.cli(*words) for words in (["log", "m"], ["alias", "m"])]
        (restored := tmp_path / "restored" / "data").mkdir(parents=True)
        program = [BIN / "linserve-server", "--data-dir", tmp_path / "data"]
        run(*program, "--backup", restored / "registry.sqlite3")
    run(*program, *store[0], "--copy-to-store")
    (tmp_path / "copied").mkdir()
    for folder, flags in (("restored", []), ("copied", store[0])):
        with Server(tmp_path / folder, *flags) as server, linserve.Client(server.address) as client:
            assert [server.cli(*words) for words in (["log", "m"], ["alias", "m"])] == expected
            assert served_and_labelled(client, "m", day(2)).added == 200
