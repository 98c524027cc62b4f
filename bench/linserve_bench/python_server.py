"""What people run today: a Python gRPC server around a model, here with linserve's messages.

Usage: python -m linserve_bench.python_server sklearn|onnx HOST:PORT
"""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
import numpy as np
import onnxruntime
from skl2onnx import to_onnx
from sklearn.linear_model import LogisticRegression

from linserve import messages

CLASSES = ["0", "1", "2"]
STRENGTH = 1e-3


def training_rows() -> tuple[np.ndarray, np.ndarray]:
    """30 features and 3 classes."""
    random = np.random.default_rng(0)
    x = random.standard_normal((2000, 30)).astype(np.float32)
    scores = x @ random.standard_normal((30, 3)) / 4 + random.gumbel(size=(2000, 3))
    return x, scores.argmax(axis=1).astype(float)


def _scorer(engine: str) -> Callable[[np.ndarray], Any]:
    x, y = training_rows()
    model = LogisticRegression(C=1 / (STRENGTH * len(y)), tol=1e-10).fit(
        x.astype(float), y.astype(int)
    )
    if engine == "sklearn":
        return lambda rows: model.predict_proba(rows)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # its pool would spin against the server's own threads
    graph = to_onnx(model, x[:1], options={"zipmap": False}).SerializeToString()
    session = onnxruntime.InferenceSession(graph, options)
    return lambda rows: session.run(["probabilities"], {"X": rows})[0]


def serve(engine: str, address: str) -> None:
    score = _scorer(engine)
    names = np.array(CLASSES, dtype=object)

    def predict(request: Any, _: Any) -> Any:
        vectors = request.table.columns[0].dense_vectors
        # The floats end the message. Reading them there is far quicker than going through a list.
        floats = vectors.SerializeToString()[-4 * len(vectors.floats) :]
        probabilities = score(np.frombuffer(floats, np.float32).reshape(-1, vectors.width))
        return messages.PredictResponse(
            labels=names[probabilities.argmax(axis=1)].tolist(),
            classes=CLASSES,
            probabilities=probabilities.ravel().tolist(),
        )

    method = grpc.unary_unary_rpc_method_handler(
        predict,
        messages.PredictRequest.FromString,
        messages.PredictResponse.SerializeToString,
    )
    service = grpc.method_handlers_generic_handler("linserve.v1.ModelService", {"Predict": method})
    server = grpc.server(ThreadPoolExecutor(2), [service])
    server.add_insecure_port(address)
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    serve(*sys.argv[1:])
