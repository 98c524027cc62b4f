"""Every call by every route, with each role, in and out of scope, on one server and on replicas."""

import json
from contextlib import ExitStack

import pytest

import linserve
import postgres_server
import teams
from harness import PENGUINS, Server, eventually
from teams import ROLES, cli, client_of, http, over_grpc, over_json

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")

CREATING = {"Train", "TrainStream", "TrainDistributed", "ImportModel", "Combine"}
WITH_A_SECOND_MODEL = {"Compare", "CompareStream", "Train", "TrainStream", "TrainDistributed"}
WITH_A_SECOND_MODEL |= {"Combine"}
# These pass the gate, and then find that the request or the model lacks something.
REFUSED_LATER = {"TrainDistributed", "ComputePass", "GetRatingTable", "GetPath"}
REFUSED_LATER |= {"ListLoggedRows", "Label", "LabelStream", "Combine"}


@pytest.fixture(scope="module", params=["one server", "two replicas"])
def pair(request, tmp_path_factory):
    """The server that models are made on, and the one that is called."""
    folder = tmp_path_factory.mktemp("teams")
    (folder / "tokens").write_text(teams.TOKENS)
    flags = ["--tokens", folder / "tokens", "--http-listen", "127.0.0.1:0", "--log-level", "debug"]
    with ExitStack() as stack:
        if request.param == "two replicas":
            socket = stack.enter_context(postgres_server.running())
            flags += ["--store", f"postgresql:///postgres?host={socket}&user=tester"]
        first = second = stack.enter_context(Server(folder, *flags))
        if request.param == "two replicas":
            second = stack.enter_context(Server(tmp_path_factory.mktemp("replica"), *flags))
        with client_of(first, "root") as root:
            for name in ("fraud-a", "risk", "shared", "shared-not"):
                teams.two_versions(root, name)
            root.export_model("shared", folder / "model")
            yield root, second, (folder / "model").read_bytes()


@pytest.mark.parametrize("method", teams.SERVICE.methods_by_name)
def test_every_call_needs_its_role_and_its_models_in_scope(pair, method):
    root, server, model_file = pair
    streams = "Stream" in method or method in (
        "ExportModel",
        "ImportModel",
        "TrainDistributed",
        "ComputePass",
    )
    needed, _ = teams.requests_for("", "", b"")[method]
    before = root.history("fraud-a")
    for route in [over_grpc] if streams else [over_grpc, over_json]:

        def ask(who, name, other="shared", route=route):
            return route(
                server, who, method, teams.requests_for(name, other, model_file)[method][1]
            )

        for role in ROLES:
            who, own = f"risk-{role}", f"risk-{method}-{route.__name__}-{role}"
            if ROLES.index(role) < ROLES.index(needed):
                refusal = f"{method} needs the role {needed}, and the token has {role}"
                for name in ("shared", "fraud-a"):
                    assert ask(who, name) == ("PERMISSION_DENIED", refusal)
                continue
            teams.two_versions(root, own)
            code, reply = ask(who, own)
            later = ("INVALID_ARGUMENT", "FAILED_PRECONDITION") if method in REFUSED_LATER else ()
            assert code in ("OK", *later), reply
            if method == "ComputePass":
                continue
            for hidden in ("fraud-a", "risk", "shared-not"):
                code, text = ask(who, hidden)
                # A name out of scope is refused alike, whether or not a model has it.
                absent = ask(who if method in CREATING else "root", "absent")
                assert (code, text.replace(f"'{hidden}'", "'absent'")) == absent
                assert code == ("PERMISSION_DENIED" if method in CREATING else "NOT_FOUND")
            if method in WITH_A_SECOND_MODEL:
                assert ask(who, own, "fraud-a@1") == ("NOT_FOUND", "there is no model 'fraud-a'")
    assert root.history("fraud-a") == before


@pytest.mark.parametrize("role", ROLES)
def test_the_inference_protocol_keeps_to_the_scope(pair, role):
    _, server, _ = pair
    tensor = {"name": "x", "datatype": "FP64", "shape": [1], "data": [1]}
    for ending, body in (("", None), ("/ready", None), ("/infer", {"inputs": [tensor]})):

        def ask(who, name, ending=ending, body=body):
            path = f"/v2/models/{name}/versions/1{ending}"
            status, text = http(server, who, path, body and json.dumps(body).encode())
            return status, text.replace(name, "NAME")

        assert ask(f"risk-{role}", "shared")[0] == 200
        assert ask(f"risk-{role}", "fraud-a") == ask("root", "absent")
    for method in ("ModelReady", "ModelMetadata", "ModelInfer"):

        def call(who, name, method=method):
            # The name is field 1 of each request.
            body = bytes([0x0A, len(name)]) + name.encode()
            reply = teams.raw_grpc(server, who, f"/inference.GRPCInferenceService/{method}", body)
            return str(reply).replace(name, "NAME")

        assert call(f"risk-{role}", "shared") == call("root", "shared") != call("root", "absent")
        assert call(f"risk-{role}", "fraud-a") == call("root", "absent")


@pytest.mark.parametrize(
    ("action", "method", "needed"),
    [
        ("predict", "PredictStream", "score"),
        ("evaluate", "EvaluateStream", "predict"),
        ("train?target=y", "TrainStream", "train"),
    ],
)
def test_the_csv_routes_need_their_role_and_their_models_in_scope(pair, action, method, needed):
    root, server, _ = pair
    body = "".join(f"{i},{2 * i + i % 3}\n" for i in range(30))

    def ask(who, name, more=""):
        path = f"/csv/{name}/{action}{more}"
        status, text = http(server, who, path, f"x,y\n{body}".encode(), "text/csv")
        return status, text.replace(f"'{name}'", "NAME")

    before = root.history("fraud-a")
    assert ask("nobody", "shared")[0] == 401
    for role in ROLES:
        who, own = f"risk-{role}", f"risk-csv-{method}-{role}"
        if ROLES.index(role) < ROLES.index(needed):
            status, text = ask(who, "shared")
            assert (status, f"{method} needs the role {needed}" in text) == (403, True)
            continue
        teams.two_versions(root, own)
        assert ask(who, own)[0] == 200
        creates = method in CREATING
        for hidden in ("fraud-a", "risk", "shared-not"):
            assert ask(who, hidden) == ask(who if creates else "root", "absent")
            assert ask(who, hidden)[0] == (403 if creates else 404)
        if creates:
            assert ask(who, own, "&like=shared")[0] == 200
            status, text = ask(who, own, "&like=fraud-a@1")
            assert (status, json.loads(text)["message"]) == (404, "there is no model 'fraud-a'")
    assert root.history("fraud-a") == before


def test_the_role_score_predicts_from_a_file_as_training_read_its_own(pair, tmp_path):
    root, server, _ = pair
    (path := tmp_path / "rows.txt").write_text("x  y\n1,5  3\n2,5  5\n1.000  2000\n-  669,33\n")
    options = {"delimiter": "whitespace", "missing": "-", "task": "regression", "lambda_": 0}
    root.train("risk-german", path, target="y", **options)
    path.write_text("id  x\na  1.404\nb  -\n")
    expected = cli(server, "root", "predict", "risk-german", path).stdout
    assert float(expected.split()[1]) == pytest.approx(2808)
    assert cli(server, "risk-score", "predict", "risk-german", path).stdout == expected
    route, body = "/csv/risk-german/predict", path.read_bytes()
    assert http(server, "risk-score", route, body, "text/csv") == (200, expected)
    assert http(server, "risk-score", route + "?contributions", body, "text/csv")[0] == 403
    with client_of(server, "risk-score") as client:
        assert list(client.predict("risk-german", path)) == list(map(float, expected.split()[1:]))


def test_lists_pages_suggestions_and_metrics_show_only_the_scope(pair):
    root, server, _ = pair
    with client_of(server, "root") as everything, client_of(server, "risk-score") as own:
        for name in ("fraud-a", "shared"):
            everything.predict(name, {"x": range(40)})
        names = [one.name for one in everything.list_models()]
        seen = [name for name in names if name == "shared" or name.startswith("risk-")]
        assert [one.name for one in own.list_models()] == seen
    page = json.loads(over_json(server, "fraud", "ListModels", {"page_size": 1})[1])
    request = {"page_size": 1, "page_token": page["nextPageToken"]}
    page = json.loads(over_json(server, "fraud", "ListModels", request)[1])
    assert (page["models"][0]["name"], page["models"][0]["version"]) == ("fraud-a", "2")
    assert "fraud-a" not in cli(server, "risk-admin", "show", "fraud-b").stderr
    assert "fraud-a" in cli(server, "root", "show", "fraud-b").stderr

    whole, scoped = (http(server, who, "/metrics")[1] for who in ("root", "risk-monitor"))
    for text in ('model="fraud-a"', 'name="fraud@bank"', 'name="(admin)"'):
        assert text in whole
    assert 'linserve_caller_predictions_total{name="risk-train"}' in whole
    assert 'linserve_predictions_total{model="shared"}' in scoped
    assert 'linserve_caller_calls_total{name="risk-monitor"}' in scoped
    assert "fraud" not in scoped
    assert "root" not in scoped

    root.train("risk-copy", {"x": range(20), "y": range(20)}, like="fraud-a@1")
    with client_of(server, "risk-admin") as own:
        assert (root.get_model("risk-copy").like, own.get_model("risk-copy").like) == (
            "fraud-a@1",
            "",
        )


def test_only_those_who_may_train_a_model_use_its_log(pair):
    root, server, _ = pair
    rows = {column: [row[column] for row in teams.LATER] for column in ("x", "y")}
    for name in ("risk-logged", "fraud-logged"):
        teams.two_versions(root, name)
        root.log(name, start=True, id="x")
        root.set_alias(name, "default", 2, shadow=1)
        root.predict(name, rows)
        root.label(name, rows)
        root.shadows(name)
    for role in ROLES[1:]:
        with client_of(server, f"risk-{role}") as client:
            assert bool(client.shadows("risk-logged")) == (role != "predict")
            for call in (
                lambda: client.evaluate("risk-logged", logged=True),
                lambda: client.compare("risk-logged", "risk-logged@1", logged=True),
            ):
                if role in ("train", "admin"):
                    call()
                    continue
                with pytest.raises(linserve.PermissionDeniedError, match="need the role train"):
                    call()
    for field in ("like", "update"):
        request = {"name": "risk-thief", field: "fraud-logged", "logged": {}}
        refusal = ("NOT_FOUND", "there is no model 'fraud-logged'")
        assert over_json(server, "risk-admin", "Train", request) == refusal
        assert over_grpc(server, "risk-admin", "TrainStream", {"start": request}) == refusal
    for who, status in (("risk-monitor", 403), ("risk-train", 404), ("fraud", 200)):
        assert (
            http(server, who, "/csv/fraud-logged/label", b"x,y\n0.5,2\n", "text/csv")[0] == status
        )
    metrics = http(server, "risk-monitor", "/metrics")[1]
    assert 'linserve_live_error{model="risk-logged"' in metrics
    assert "fraud" not in metrics
    root.train("risk-heir", update="fraud-logged", logged=True)
    with client_of(server, "risk-admin") as own:
        assert "fraud" not in str(own.get_model("risk-heir"))


def test_a_request_id_tells_nothing_of_another_teams(pair):
    _, server, _ = pair
    rows = {"x": range(20), "y": range(20)}
    for who, name in (("root", "fraud-b0"), ("fraud", "fraud-retry"), ("risk-train", "risk-retry")):
        with client_of(server, who) as client:
            made = [client.train(name, rows, target="y", request_id="monday") for _ in range(2)]
            assert [model.version for model in made] == [1, 1]


def test_a_later_message_of_a_stream_is_checked_too(pair):
    _, server, _ = pair
    with client_of(server, "risk-score") as client:
        requests = [
            teams.json_format.ParseDict(
                {"request": {"model": name, "rows": teams.LATER}},
                linserve.messages.PredictStreamRequest(),
            )
            for name in ("shared", "fraud-a")
        ]
        with pytest.raises(linserve.NotFoundError, match="no model 'fraud-a'"):
            list(client._connection.stream("PredictStream", requests))


def test_the_role_score_predicts_from_every_client_and_learns_no_more(pair, penguins):
    root, server, _ = pair
    root.train("risk-birds", penguins, target="species", tag={"owner": "ann"})
    expected = cli(server, "root", "predict", "risk-birds", PENGUINS).stdout
    assert cli(server, "risk-score", "predict", "risk-birds", PENGUINS).stdout == expected
    with client_of(server, "risk-score") as client:
        assert client.predict_table("risk-birds", penguins, top=2).equals(
            root.predict_table("risk-birds", penguins, top=2)
        )
        info = client.get_model("risk-birds")
        shown = {field.name for field, _ in info.ListFields()}
        assert shown <= {"name", "version", "digest", "create_time", "aliases", "schema", "spec"}
        assert {field.name for field, _ in info.spec.ListFields()} <= {
            "targets",
            "task",
            "inputs",
            "loss",
            "decision",
        }
        (listing,) = client.list_models("risk-birds")
        assert (listing.rows, listing.HasField("validation")) == (0, False)
        for option in ({"contributions": True}, {"reasons": 1}, {"distances": True}):
            with pytest.raises(linserve.PermissionDeniedError, match="need the role predict"):
                client.predict_table("risk-birds", penguins, **option)


MISTYPED = ["model=risk-*", "models=", "models=risk-*, fraud", "models=a,,b", "models=*-prod"]
MISTYPED += [
    "models=a models=b",
    "Models=a",
    "models = a",
    "models='a'",
    "name=",
    "name=a b",
    "risk-*",
]
MISTYPED += [f"name={teams.token('new')}", "models=a\u00a0name=b", "name=a,models=b"]


@pytest.mark.parametrize(
    "line",
    [f"train {teams.token('new')} {fields}" for fields in MISTYPED]
    + [f"train {teams.token('new')},models=a", "train models=risk-*,fraud-*,other"],
)
def test_a_mistyped_field_is_refused_with_its_line(tmp_path, line):
    (tmp_path / "tokens").write_text(f"admin {teams.token('root')}\n{line}\n")
    with pytest.raises(RuntimeError, match="line 2") as refused:
        Server(tmp_path, "--tokens", tmp_path / "tokens")
    assert "secret" not in str(refused.value)


def test_a_scope_changes_without_a_restart(tmp_path):
    path, line = tmp_path / "tokens", f"train {teams.token('a')} name=a"
    path.write_text(f"{line} models=one")
    with Server(tmp_path, "--tokens", path) as server, client_of(server, "a") as client:
        teams.two_versions(client, "one")
        path.write_text(f"{line} model=two")
        assert "line 1" in server.logged("error")
        with pytest.raises(linserve.PermissionDeniedError, match="outside the token's scope"):
            teams.two_versions(client, "two")
        path.write_text(f"{line} models=two")
        assert eventually(lambda: not client.list_models())
        teams.two_versions(client, "two")
