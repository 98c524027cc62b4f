"""Errors and warnings are data, and each client words a remedy in its own terms."""

import base64
import json
import re
import subprocess
import urllib.error
import urllib.request

import pandas as pd
import pytest

import linserve
from harness import BIN, ROOT, Server
from linserve import messages
from linserve._advice import advice

ROWS = range(30)
ODD = pd.DataFrame(
    {
        "bill size": [f"{row}.5 mm" for row in ROWS],
        "hp": ["oops" if row == 2 else str(row * row) for row in ROWS],
        "y": [row / 7 for row in ROWS],
    }
)


def test_python_gets_every_fault_as_data_and_words_it_as_options(client, name):
    with pytest.raises(linserve.InvalidArgumentError) as caught:
        client.train(name, ODD, target="y")
    unit, stray = caught.value.faults
    assert unit.reason == stray.reason == messages.FAULT_REASON_COLUMN_TYPE
    assert (list(unit.columns), list(stray.columns), stray.row) == (["bill size"], ["hp"], 3)
    assert (stray.remedies[1].field, stray.remedies[1].value) == ("inputs.missing_markers", "oops")
    for option in ("categorical='bill size'", "drop='bill size'", "missing='oops'"):
        assert option in str(caught.value)
    assert "--" not in str(caught.value)


def test_the_command_line_words_remedies_as_flags(server, name, tmp_path):
    ODD.drop(columns="hp").to_csv(tmp_path / "odd.csv", index=False)
    command = [BIN / "linserve", "--server", server.address, "train", name, tmp_path / "odd.csv"]
    said = subprocess.run([*command, "--target", "y"], capture_output=True, text=True).stderr
    assert "(--categorical 'bill size') or leave the column out (--drop 'bill size')" in said


def test_a_warning_is_worded_by_each_client(server, client, name):
    rows = pd.DataFrame({"id": [f"C{row}" for row in ROWS], "x": [row % 4 for row in ROWS]})
    with pytest.warns(linserve.ModelWarning, match=re.escape("(categorical='id')")):
        model = client.train(name, rows.assign(y=rows.x / 3 + rows.index % 3), target="y")
    assert "(inputs.columns: COLUMN_TYPE_CATEGORY)" in model.warnings[0].message
    assert "(--categorical id)" in server.cli("show", name)


def test_http_names_the_field_and_carries_the_faults(tmp_path):
    columns = [{"name": key, "strings": {"values": list(ODD[key])}} for key in ("bill size", "hp")]
    columns.append({"name": "y", "numbers": {"values": list(ODD.y)}})
    body = {"name": "m", "spec": {"targets": ["y"]}, "table": {"columns": columns}}
    with Server(tmp_path, "--http-listen", "127.0.0.1:0") as server:
        url = f"http://{server.logged('http_address')}/linserve.v1.ModelService/Train"
        headers = {"Content-Type": "application/json"}
        with pytest.raises(urllib.error.HTTPError) as caught:
            urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers))
        error = json.load(caught.value)
    assert "leave the column out (inputs.drop)" in error["message"]
    assert [detail["debug"]["columns"] for detail in error["details"]] == [["bill size"], ["hp"]]
    assert messages.Fault.FromString(base64.b64decode(error["details"][1]["value"] + "==")).row == 3


def test_very_many_faults_still_name_their_columns(client, name):
    wide = pd.DataFrame({f"größe{i}": ODD["bill size"] for i in range(60)}).assign(y=ODD.y)
    with pytest.raises(linserve.InvalidArgumentError) as caught:
        client.train(name, wide, target="y")
    named = [column for fault in caught.value.faults for column in fault.columns]
    assert named == list(wide.columns[:-1])


@pytest.mark.parametrize(
    ("field", "value", "worded"),
    [
        ("loss.multiclass", "MULTICLASS_ONE_VS_ALL", "multiclass='one-vs-all'"),
        ("penalty.lambdas", "0", "lambda_=0"),
        ("loss.calibrate", "true", "calibrate=True"),
        ("inputs.missing_markers", "-200", "missing=-200"),
        ("inputs.drop", "", "drop=['a', 'b']"),
        ("inputs.decimal_mark", "DECIMAL_MARK_POINT", "decimal_mark='point'"),
        ("validation.method", "", "validation.method in spec="),
    ],
)
def test_a_field_becomes_its_option(field, value, worded):
    remedy = messages.Remedy(advice="do", field=field, value=value)
    fault = messages.Fault(cause="bad", columns=["a", "b"], remedies=[remedy])
    assert advice(fault) == f"bad; do ({worded})"


def test_every_field_that_the_core_names_is_in_the_spec():
    parts = "|".join(field.name for field in messages.Spec.DESCRIPTOR.fields)
    sources = "".join(path.read_text() for path in (ROOT / "core").rglob("*.cc"))
    paths = set(re.findall(rf'",\s+"((?:{parts})\.[a-z0-9_.]+)"[,)}}]', sources))
    assert "inputs.drop" in paths
    for path in paths:
        message = messages.Spec.DESCRIPTOR
        for part in path.split("."):
            assert part in message.fields_by_name, path
            message = message.fields_by_name[part].message_type
