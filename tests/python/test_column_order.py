"""The Open Inference Protocol's single tensor, for a model that was trained from JSON rows."""

import pytest
from google.protobuf import json_format

from harness import Server
from linserve import messages

SPEC = {"targets": ["y"], "task": "TASK_REGRESSION", "penalty": {"lambdas": [0]}}
ROWS = [{"width": w, "y": 10 * w + a, "age": a} for w in (1, 2, 4) for a in (0, 3, 5)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("order"), "--http-listen", "127.0.0.1:0") as started:
        yield started


def infer(server, name, **tensors):
    inputs = [
        {"name": key, "datatype": "FP64", "shape": [1, len(data)], "data": data}
        for key, data in tensors.items()
    ]
    reply = server.post(f"/v2/models/{name}/infer", {"inputs": inputs})
    return reply.get("error") or reply["outputs"][0]["data"][0]


def test_the_columns_are_in_the_order_in_which_they_were_written(server, name):
    server.post("Train", {"name": name, "spec": SPEC, "rows": ROWS})
    assert infer(server, name, all=[3, 7]) == pytest.approx(37)


def test_a_given_order_overrules_the_written_one(server, name):
    request = {"name": name, "spec": SPEC, "rows": ROWS}
    server.post("Train", {**request, "column_order": ["age", "width", "y"]})
    assert infer(server, name, all=[3, 7]) == pytest.approx(73)
    for order in (["age", "y"], ["age", "age", "y"], ["age", "height", "y"]):
        assert (
            server.post("Train", {**request, "column_order": order})["code"] == "invalid_argument"
        )


@pytest.mark.parametrize("way", ["grpc", "rows in several orders"])
def test_without_a_known_order_only_named_tensors_are_taken(server, client, name, tmp_path, way):
    if way == "grpc":
        request = {"name": name, "spec": SPEC, "rows": ROWS}
        client._connection.call("Train", json_format.ParseDict(request, messages.TrainRequest()))
    else:
        rows = [*ROWS, {"age": 1, "width": 1, "y": 11}]
        server.post("Train", {"name": name, "spec": SPEC, "rows": rows})
    client.export_model(name, tmp_path / "m.model")
    client.import_model(name, tmp_path / "m.model")
    assert "a tensor for each of 'age', 'width' by name" in infer(server, name, all=[3, 7])
    assert infer(server, name, width=[3], age=[7]) == pytest.approx(37)
