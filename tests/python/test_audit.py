"""Protected aliases, and the record of who changed what."""

import csv
import io
import json
from contextlib import ExitStack

import pandas as pd
import pytest

import linserve
import postgres_server
import teams
from harness import BIN, Server, run
from teams import cli, client_of

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")

TABLE, LATER = pd.DataFrame(teams.ROWS), pd.DataFrame(teams.LATER)


@pytest.fixture(scope="module")
def store():
    with postgres_server.running() as socket:
        yield lambda database: f"postgresql:///{database}?host={socket}&user=tester"


def started(folder, *flags):
    (folder / "tokens").write_text(teams.TOKENS)
    return Server(folder, "--tokens", folder / "tokens", *flags)


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def server(request, tmp_path_factory, store):
    flags = ["--store", store("postgres")] if request.param == "postgresql" else []
    with started(tmp_path_factory.mktemp("audit"), *flags) as server:
        yield server


def history(server, name, *flags):
    printed = cli(server, "risk-predict", "history", name, *flags)
    assert printed.returncode == 0, printed.stderr
    rows = list(csv.DictReader(io.StringIO(printed.stdout)))[::-1]
    return [
        tuple(row[key] for key in ("cause", "alias", "version", "who", "reason")) for row in rows
    ]


def test_a_protected_alias_moves_only_on_evidence_or_with_a_reason(server, tmp_path):
    name = "risk-guarded"
    TABLE.to_csv(rows := tmp_path / "rows.csv", index=False)
    with client_of(server, "risk-admin") as admin, client_of(server, "risk-train") as trainer:

        def served():
            return admin.list_aliases(name)["default"].version

        teams.two_versions(trainer, name)
        with pytest.raises(linserve.NotFoundError, match="no alias 'staging'"):
            admin.protect(name, "staging")
        assert (
            cli(server, "risk-admin", "protect", name).stdout == f"{name}@default is protected.\n"
        )
        assert admin.protected_aliases(name) == ["default"]

        with pytest.warns(linserve.ModelWarning, match="'default' is protected"):
            third = trainer.train(name, TABLE, target="y", lambda_=0, alias="staging")
        assert list(third.aliases) == ["staging"]
        admin.export_model(third, file := tmp_path / "model")
        with pytest.warns(linserve.ModelWarning, match="'default' is protected"):
            admin.import_model(name, file, reason="a reason does not let an import move it")
        for command in (["train", name, rows, "--target", "y"], ["import", name, file]):
            for flags, code in (([], 0), (["--alias", "default"], 3)):
                done = cli(server, "risk-admin", *command, *flags)
                assert (done.returncode, "is protected" in done.stderr) == (code, True)
        for change in (
            lambda: admin.set_alias(name, "default", 1),
            lambda: admin.set_alias(name, "default", 2, candidate=1, share=0.5, reason=" "),
            lambda: admin.rollback_alias(name),
            lambda: admin.delete_alias(name, "default", reason="no"),
            lambda: admin.delete_model(f"{name}@2", force=True, reason="no"),
            lambda: admin.delete_model(name, all_versions=True),
        ):
            with pytest.raises(linserve.FailedPreconditionError, match="is protected"):
                change()
        assert (served(), len(admin.list_models(name))) == (2, 8)
        assert 2 not in admin.prune(name, 0).versions

        admin.promote(third, LATER)
        assert served() == 3
        admin.rollback_alias(name, reason="incident 7")
        assert served() == 2
        cli(server, "risk-admin", "alias", f"{name}@default", "3", "--reason", "fixed")
        assert (served(), admin.protected_aliases(name)) == (3, ["default"])
        admin.protect(name, off=True)
        assert trainer.train(name, TABLE, target="y").version == served()


def test_every_change_is_recorded_and_outlives_the_model(server, tmp_path):
    name = "risk-recorded"
    with client_of(server, "risk-admin") as admin, client_of(server, "risk-train") as trainer:
        trainer.train(name, TABLE, target="y", lambda_=1, reason="first")
        trainer.train(name, TABLE, target="y", lambda_=0, no_promote=True)
        admin.export_model(name, tmp_path / "model")
        admin.import_model(name, tmp_path / "model", no_promote=True, reason="=1+1")
        admin.protect(name, reason="audit")
        admin.promote(f"{name}@2", LATER, reason="march")
        admin.protect(name, off=True)
        admin.prune(name, 0, reason="tidy")
        with pytest.raises(linserve.InvalidArgumentError, match="1000 bytes"):
            admin.delete_model(f"{name}@1", reason="x" * 1001)
        cli(server, "unnamed", "delete", f"{name}@1", "--reason", "old, and wrong")
        admin.delete_model(name, all_versions=True, reason="retired")
        expected = [
            ("train", "default", "1", "risk-train", "first"),
            ("train", "", "2", "risk-train", ""),
            ("import", "", "3", "risk-admin", "'=1+1"),
            ("protect", "default", "1", "risk-admin", "audit"),
            ("promote", "default", "2", "risk-admin", "march"),
            ("unprotect", "default", "2", "risk-admin", ""),
            ("prune", "", "3", "risk-admin", "tidy"),
            ("delete", "", "1", "(admin)", "old, and wrong"),
            ("delete", "default", "", "risk-admin", "retired"),
            ("delete", "", "2", "risk-admin", "retired"),
        ]
        assert history(server, name) == history(server, name, "--evidence") == expected
        assert admin.history(name)[-3].reason == "=1+1"
        assert "no model" in cli(server, "fraud", "history", name).stderr

        trainer.train(name, TABLE, target="y")
        assert history(server, name) == [*expected, ("train", "default", "4", "risk-train", "")]
        with pytest.raises(linserve.FailedPreconditionError, match="no earlier version"):
            admin.rollback_alias(name)


def test_refused_changes_are_logged_by_name_and_no_token_is_kept(tmp_path):
    with started(tmp_path) as server, client_of(server, "risk-train") as trainer:
        teams.two_versions(trainer, "risk-a")
        cli(server, "root", "protect", "risk-a")
        for who in ("risk-train", "fraud", "risk-admin"):
            cli(server, who, "rollback", "risk-a")
        cli(server, "risk-admin", "rollback", "fraud-a")
        server.stop(gently=True)
    lines = map(json.loads, (tmp_path / "log").read_text().splitlines())
    assert [(x["who"], x["code"]) for x in lines if x.get("method") == "RollbackAlias"] == [
        ("risk-train", "PERMISSION_DENIED"),
        ("fraud@bank", "PERMISSION_DENIED"),
        ("risk-admin", "FAILED_PRECONDITION"),
        ("risk-admin", "NOT_FOUND"),
    ]
    for path in [tmp_path / "log", *(tmp_path / "data").iterdir()]:
        assert b"secret" not in path.read_bytes()


def test_a_copy_to_postgresql_keeps_both_and_every_replica_heeds_them(tmp_path_factory, store):
    folder, url = tmp_path_factory.mktemp("source"), store("copied")
    with started(folder) as server, client_of(server, "risk-admin") as admin:
        teams.two_versions(admin, "risk-a")
        admin.protect("risk-a", reason="audit")
        expected = history(server, "risk-a")
    run(postgres_server.program("psql"), "-Xc", "CREATE DATABASE copied", store("postgres"))
    run(BIN / "linserve-server", "--data-dir", folder / "data", "--store", url, "--copy-to-store")
    with ExitStack() as stack:
        first, second = (
            stack.enter_context(started(tmp_path_factory.mktemp("replica"), "--store", url))
            for _ in range(2)
        )
        assert history(second, "risk-a") == expected
        for flags, refused in (([], True), (["--off"], False), ([], True)):
            cli(first, "root", "protect", "risk-a", *flags)
            moved = cli(
                second,
                "root",
                "alias",
                "risk-a@default",
                "1" if flags else "2",
                "--candidate",
                "2" if flags else "1",
                "--share",
                "0.5",
            )
            assert ("is protected" in moved.stderr, moved.returncode) == (refused, int(refused))
