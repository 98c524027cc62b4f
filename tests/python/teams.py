"""Servers that several teams share, and every route into them."""

import base64
import json
import urllib.error
import urllib.request

import grpc
from google.protobuf import json_format

import linserve
from linserve import messages

ROLES = ["score", "predict", "monitor", "train", "admin"]
SERVICE = messages.TrainRequest.DESCRIPTOR.file.pool.FindServiceByName("linserve.v1.ModelService")
ROWS = [{"x": i, "y": 2 * i + i % 3} for i in range(40)]
LATER = [{"x": i + 0.5, "y": 2 * i + 2} for i in range(40)]


def token(who):
    return f"secret-token-of-{who}"


TOKENS = "".join(
    f"{role} {token(f'risk-{role}')} name=risk-{role} models=shared,risk-*\n" for role in ROLES
)
TOKENS += f"train {token('fraud')} models=fraud-* name=fraud@bank\n"
TOKENS += f"admin {token('root')} name=root\nadmin {token('unnamed')}\n"


def client_of(server, who):
    return linserve.Client(server.address, token=token(who), retries=0)


def cli(server, who, *arguments):
    return server.attempt("--token", token(who), *arguments)


def two_versions(client, name):
    """Version 2 serves, and is the worse."""
    table = {column: [row[column] for row in ROWS] for column in ROWS[0]}
    for strength in (0, 1):
        client.train(name, table, target="y", lambda_=strength)


def raw_grpc(server, who, path, body):
    """The code, and the replies or the error's message."""
    with grpc.insecure_channel(server.address) as channel:
        header = [("authorization", f"Bearer {token(who)}")]
        try:
            return "OK", list(channel.stream_stream(path)(iter([body]), metadata=header))
        except grpc.RpcError as error:
            return error.code().name, error.details()


def over_grpc(server, who, method, request):
    kind = getattr(messages, SERVICE.methods_by_name[method].input_type.name)
    body = json_format.ParseDict(request, kind()).SerializeToString()
    return raw_grpc(server, who, f"/{SERVICE.full_name}/{method}", body)


def http(server, who, path, body=None, content_type="application/json"):
    """The status and the text. With a body it is a POST."""
    headers = {"Authorization": f"Bearer {token(who)}", "Content-Type": content_type}
    url = f"http://{server.logged('http_address')}{path}"
    try:
        with urllib.request.urlopen(urllib.request.Request(url, body, headers)) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read().decode()


def over_json(server, who, method, request):
    path = f"/{SERVICE.full_name}/{method}"
    status, text = http(server, who, path, json.dumps(request).encode())
    reply = json.loads(text)
    return ("OK", text) if status == 200 else (reply["code"].upper(), reply["message"])


def requests_for(name, other, model_file):
    """For each RPC, its role and a sound request. `other` is the second model, where it has one."""
    model, named, alias = {"model": name}, {"name": name}, {"name": name, "alias": "default"}
    rows = model | {"rows": LATER}
    compare = rows | {"candidate": other}
    promote = {"model": f"{name}@1", "rows": LATER}
    train = {"name": name, "like": other}
    edit = rows | {"effects": base64.b64encode(b"term,value,effect\n(intercept),,1\n").decode()}
    by_role = {
        "score": {
            "Predict": rows,
            "PredictStream": {"request": rows},
            "GetModel": model,
            "ListModels": named,
            "ListAliases": named,
        },
        "predict": {
            "Evaluate": rows,
            "EvaluateStream": {"request": rows},
            "MeasureDrift": rows,
            "MeasureDriftStream": {"request": rows},
            "Compare": compare,
            "CompareStream": {"request": compare},
            "ListCoefficients": model,
            "ListEffects": model,
            "GetInference": {"model": f"{name}@1"},
            "GetRatingTable": model,
            "GetPath": model,
            "GetDossier": model,
            "ListAliasMoves": named | {"all_changes": True},
        },
        "monitor": {"GetDrift": model, "GetLog": named},
        "train": {
            "Train": train | {"rows": ROWS},
            "TrainStream": {"start": train | {"rows": ROWS}},
            "TrainDistributed": {"start": train},
            "ComputePass": {},
            "ExportModel": model,
            "Edit": edit,
            "EditStream": {"request": edit},
            "Combine": {"name": name, "model": other, "other_model": other},
            "SetLog": named | {"start": {"id_column": "x"}},
            "ListLoggedRows": named,
            "Label": rows,
            "LabelStream": {"request": rows},
        },
        "admin": {
            "ImportModel": named | {"data": base64.b64encode(model_file).decode()},
            "SetAlias": alias | {"target": {"version": 1}},
            "RollbackAlias": alias,
            "DeleteAlias": alias,
            "ProtectAlias": alias,
            "PruneModel": named | {"keep": 1},
            "DeleteModel": model | {"all_versions": True},
            "Promote": promote,
            "PromoteStream": {"request": promote},
        },
    }
    return {
        method: (role, request)
        for role, requests in by_role.items()
        for method, request in requests.items()
    }
