"""The stock tritonclient, over both transports, against the command-line client's answers."""

import csv
import io
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from numpy.typing import NDArray
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

ROOT = Path(__file__).parents[2]
PROGRAMS = Path(os.environ["LINSERVE_TEST_BIN"])
PENGUINS = (ROOT / "examples/penguins.csv").read_text()
# y = 2b - 3a + 1 and z = a + b, with the columns out of alphabetical order.
PLANE = "b,a,y,z\n0,0,1,0\n1,0,3,1\n0,1,-2,1\n2,3,-4,5\n5,1,8,6\n"
STEP = "x,label\n1,{0}\n2,{0}\n3,{0}\n7,{1}\n8,{1}\n9,{1}\n"

Columns = Mapping[str, NDArray[Any]]


@dataclass
class Server:
    grpc: str
    http: str

    def run(self, command: str, table: str = "") -> str:
        words = [str(PROGRAMS / "linserve"), "--server", self.grpc, *command.split()]
        return subprocess.check_output(words, input=table, text=True)


@dataclass
class Triton:
    """One of tritonclient's two modules, and a client from it."""

    module: Any
    client: Any

    def infer(self, model: str, columns: Columns, **options: Any) -> Any:
        inputs = []
        for name, values in columns.items():
            datatype = np_to_triton_dtype(values.dtype)
            inputs.append(self.module.InferInput(name, list(values.shape), datatype))
            inputs[-1].set_data_from_numpy(values)
        return self.client.infer(model, inputs, **options)

    def as_json(self, method: Any, *arguments: str) -> Any:
        if self.module is tritonclient.grpc:
            return method(*arguments, as_json=True)
        return method(*arguments)


@pytest.fixture(scope="module")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    flags = [
        "--listen",
        "127.0.0.1:0",
        "--http-listen",
        "127.0.0.1:0",
        "--data-dir",
    ]
    command = [str(PROGRAMS / "linserve-server"), *flags, str(tmp_path_factory.mktemp("data"))]
    # The few lines that these tests make the server log fit in the pipe.
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            line = json.loads(next(line for line in process.stderr if "http_address" in line))
            started = Server(line["address"], line["http_address"])
            exact = "--task regression --lambda 0"
            started.run("train penguins - --target species", PENGUINS)
            started.run(f"train plane - --target y --drop z {exact}", PLANE)
            started.run(
                f"train plane - --target y --target z --no-promote --alias both {exact}", PLANE
            )
            started.run("train whole - --target label --lambda 0.1", STEP.format(-1, 1))
            started.run(
                "train svm - --target label --loss hinge --lambda 0.1", STEP.format("é", "猫")
            )
            yield started
        finally:
            process.kill()


@pytest.fixture(params=["grpc", "http"])
def triton(request: pytest.FixtureRequest, server: Server) -> Iterator[Triton]:
    module = getattr(tritonclient, request.param)
    with module.InferenceServerClient(getattr(server, request.param)) as client:
        yield Triton(module, client)


def penguin_columns() -> Columns:
    rows = list(csv.DictReader(io.StringIO(PENGUINS)))
    columns: dict[str, NDArray[Any]] = {}
    for name in reversed(rows[0]):
        cells = ["" if row[name] == "NA" else row[name] for row in rows]
        if name in ("species", "island", "sex"):
            columns[name] = np.array(cells, dtype=object)
        else:
            columns[name] = np.array([float(cell or "nan") for cell in cells])
    return columns


def test_health_and_server_metadata(triton: Triton) -> None:
    client = triton.client
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.is_model_ready("plane")
    assert client.is_model_ready("plane", "both")
    assert not client.is_model_ready("plane", "3")
    assert not client.is_model_ready("absent")
    assert triton.as_json(client.get_server_metadata)["extensions"] == ["binary_tensor_data"]


def test_model_metadata_describes_the_tensors(triton: Triton) -> None:
    metadata = triton.as_json(triton.client.get_model_metadata, "penguins")
    tensors = {
        tensor["name"]: (tensor["datatype"], [int(size) for size in tensor["shape"]])
        for tensor in metadata["inputs"] + metadata["outputs"]
    }
    assert tensors["island"] == tensors["predict"] == ("BYTES", [-1])
    assert tensors["body_mass_g"] == ("FP64", [-1])
    assert tensors["predict_proba"] == tensors["decision_function"] == ("FP64", [-1, 3])
    assert tensors["classes"] == ("BYTES", [3])
    assert triton.as_json(triton.client.get_model_metadata, "plane")["versions"] == ["1", "2"]


def test_mixed_columns_give_the_native_labels_and_probabilities(
    server: Server, triton: Triton
) -> None:
    expected = list(csv.DictReader(io.StringIO(server.run("predict penguins -", PENGUINS))))
    result = triton.infer("penguins", penguin_columns())
    classes = [label.decode() for label in result.as_numpy("classes")]
    assert classes == ["Adelie", "Chinstrap", "Gentoo"]
    labels = [label.decode() for label in result.as_numpy("predict")]
    assert labels == [row["prediction"] for row in expected]
    probabilities = [[float(row[f"p_{label}"]) for label in classes] for row in expected]
    np.testing.assert_allclose(result.as_numpy("predict_proba"), probabilities, rtol=1e-12)
    odds = np.exp(result.as_numpy("decision_function"))
    np.testing.assert_allclose(odds / odds.sum(axis=1, keepdims=True), probabilities, rtol=1e-9)


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
)
def test_one_matrix_of_any_datatype_is_read_in_training_order(triton: Triton, dtype: str) -> None:
    matrix = np.array([[1, 0], [0, 100], [-7, 3]]).astype(dtype)
    if matrix.dtype.kind == "u":
        matrix[2, 0] = 200
    if matrix.dtype.kind == "f":
        matrix[0] = [1e-5, 0.1]
    result = triton.infer("plane", {"input-0": matrix})
    expected = matrix.astype(float) @ [2, -3] + 1
    np.testing.assert_allclose(result.as_numpy("predict"), expected, atol=1e-9, strict=True)


def test_a_version_is_a_number_or_an_alias_and_the_id_returns(triton: Triton) -> None:
    columns = {"a": np.array([[2.0]]), "b": np.array([[10.0]])}
    for version in ("2", "both"):
        result = triton.infer("plane", columns, model_version=version, request_id="r1")
        np.testing.assert_allclose(result.as_numpy("predict"), [[15.0, 12.0]], strict=True)
        reply = triton.as_json(result.get_response)
        assert (reply["model_name"], reply["model_version"], reply["id"]) == ("plane", "2", "r1")


def test_numeric_labels_come_back_as_numbers(triton: Triton) -> None:
    result = triton.infer("whole", {"x": np.array([0.0, 10.0])})
    np.testing.assert_array_equal(result.as_numpy("predict"), np.array([-1, 1]), strict=True)
    logistic = 1 / (1 + np.exp(-result.as_numpy("decision_function")))
    np.testing.assert_allclose(result.as_numpy("predict_proba")[:, 1], logistic, strict=True)


def test_only_the_named_outputs_return(triton: Triton) -> None:
    columns = {"x": np.array([0.0, 10.0])}
    result = triton.infer("svm", columns, outputs=[triton.module.InferRequestedOutput("predict")])
    assert [label.decode() for label in result.as_numpy("predict")] == ["é", "猫"]
    assert result.as_numpy("classes") is None
    with pytest.raises(InferenceServerException, match="no output 'predict_proba'"):
        triton.infer("svm", columns, outputs=[triton.module.InferRequestedOutput("predict_proba")])
    top = triton.module.InferRequestedOutput("predict", class_count=2)
    with pytest.raises(InferenceServerException, match="classification"):
        triton.infer("svm", columns, outputs=[top])


@pytest.mark.parametrize(
    ("model", "columns", "cause"),
    [
        ("absent", {"x": np.zeros(1)}, "absent"),
        ("plane", {"a": np.zeros(1)}, "no column 'b'"),
        ("plane", {"input": np.zeros((1, 3))}, r"\[rows, 2\]"),
        ("plane", {"a": np.zeros(1), "b": np.zeros(2)}, "rows"),
        ("penguins", {"input": np.zeros((1, 7))}, "no column 'island'"),
    ],
)
def test_errors_name_their_cause(triton: Triton, model: str, columns: Columns, cause: str) -> None:
    with pytest.raises(InferenceServerException, match=cause):
        triton.infer(model, columns)


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
def test_http_mixes_binary_and_json_tensors(server: Server, compression: str | None) -> None:
    http = tritonclient.http
    a = http.InferInput("a", [2], "INT32")
    a.set_data_from_numpy(np.array([1, 2], dtype=np.int32), binary_data=False)
    b = http.InferInput("b", [2], "FP64")
    b.set_data_from_numpy(np.array([0.5, 4]))
    outputs = [http.InferRequestedOutput("predict", binary_data=False)]
    with http.InferenceServerClient(server.http) as client:
        result = client.infer(
            "plane", [a, b], outputs=outputs, request_compression_algorithm=compression
        )
    assert result.get_output("predict")["data"] == pytest.approx([-1, 3])


def test_the_manual_example_runs(server: Server) -> None:
    fruit = "grams,skin,kind\n" + "160,smooth,apple\n100,rough,lemon\n" * 3
    server.run("train fruit - --target kind", fruit)
    page = (ROOT / "docs/api.md").read_text()
    example = page.split("```python\n")[1].split("```")[0].replace("localhost:50051", server.grpc)
    printed = subprocess.check_output([sys.executable, "-c", example], text=True)
    assert printed.startswith("[b'lemon' b'apple']")
