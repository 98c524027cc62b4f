"""Scores rows with a model from `linserve export --json`, using only Python's standard library.

    python3 score.py MODEL.json < ROWS.jsonl

Each row is a JSON object, with null for a missing cell and RFC 3339 text for a time. The output is
CSV: the class probabilities or, where the model has none, the scores. docs/json-models.md defines
every step. This covers all but stemming, and cuts text in scripts that have spaces and no marks.
"""

import csv
import json
import math
import operator
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from typing import Any

Json = dict[str, Any]

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
OPERATIONS: dict[str, Callable[[float, float], float]] = {
    "OPERATION_DIFFERENCE": operator.sub,
    "OPERATION_SUM": operator.add,
    "OPERATION_PRODUCT": operator.mul,
    "OPERATION_RATIO": operator.truediv,
    "OPERATION_LOG": lambda left, _: math.log(left),
}


def read_cells(model: Json, row: Json) -> list[Any]:
    """The row's inputs, and then its derived columns. Times become seconds since 1970."""
    markers = model["info"]["spec"]["inputs"].get("missing_markers", [])
    cells: list[Any] = []
    for column in model["info"]["schema"].get("inputs", []):
        cell = row[column["name"]]
        if cell is None or str(cell) in markers:
            cell = None
        elif column["type"] == "COLUMN_TYPE_TIMESTAMP":
            cell = (datetime.fromisoformat(cell) - EPOCH) / timedelta(seconds=1)
        cells.append(cell)
    for step in model["features"].get("derivations", []):
        left, right = cells[step.get("left", 0)], cells[step.get("right", 0)]
        cells.append(None if None in (left, right) else OPERATIONS[step["operation"]](left, right))
    return cells


def filled(cells: list[Any], means: list[float]) -> list[float]:
    return [mean if cell is None else cell for cell, mean in zip(cells, means, strict=True)]


def words_of(text: str | None) -> list[str]:
    return re.findall(r"\w+", unicodedata.normalize("NFKC", text or "").casefold())


def one_hot(kind: Json, cell: object) -> list[float]:
    spelled = cell if isinstance(cell, str) else json.dumps(cell).removesuffix(".0")
    levels = [float(cell is not None and spelled == level) for level in kind.get("levels", [])]
    return [*levels, float(cell is None)] if kind.get("missing_level") else levels


def monomials(kind: Json, x: list[float]) -> list[float]:
    values: list[float] = []
    for parent, factor in zip(kind["parents"], kind["factors"], strict=True):
        values.append((1 if parent < 0 else values[parent]) * x[factor])
    return values


def bag_of_words(kind: Json, text: str | None) -> list[float]:
    if "stemmer" in kind:
        raise SystemExit("this model needs a Snowball stemmer")
    words = words_of(text)
    counts = Counter(
        " ".join(words[i : i + n])
        for n in range(1, kind["ngrams"] + 1)
        for i in range(len(words) - n + 1)
    )
    values = [float(counts[term]) for term in kind["terms"]]
    if kind["weighting"] == "TERM_WEIGHTING_COUNTS":
        return values
    total = sum(values)
    if kind["weighting"] == "TERM_WEIGHTING_TF_IDF":
        values = [count * idf for count, idf in zip(values, kind["idfs"], strict=True)]
        total = math.hypot(*values)
    return [value / (total or 1) for value in values]


def mean_word_vector(embedding: Json, text: str | None) -> list[float]:
    size, known = embedding["dimension"], embedding["words"]
    starts = [size * known.index(word) for word in words_of(text) if word in known]
    return [
        sum(embedding["values"][i + j] for i in starts) / (len(starts) or 1) for j in range(size)
    ]


def time_features(kind: Json, seconds: float) -> list[float]:
    values = [seconds / 86400]
    for wave in kind.get("waves", []):
        period = int(wave["period_micros"]) / 1e6
        angle = 2 * math.pi * wave["harmonic"] * (seconds % period) / period
        values += [math.sin(angle), math.cos(angle)]
    return values


def map_features(fitted: Json, all_cells: list[Any], embedding: Json) -> list[float]:
    cells = [all_cells[position] for position in fitted["columns"]]
    cell, means = cells[0], fitted.get("means", [])
    match fitted:
        case {"number": _}:
            return filled(cells, means)
        case {"missing": _}:
            return [float(cell is None)]
        case {"one_hot": kind}:
            return one_hot(kind, cell)
        case {"polynomial": kind}:
            return monomials(kind, filled(cells, means))
        case {"gaussian": {"centers": centers}}:
            x = filled(cells, means)
            return [math.exp(-((math.dist(x, c["position"]) / c["width"]) ** 2)) for c in centers]
        case {"bag_of_words": kind}:
            return bag_of_words(kind, cell)
        case {"word_vectors": _}:
            return mean_word_vector(embedding, cell)
        case {"timestamp": kind}:
            return list(means) if cell is None else time_features(kind, cell)
        case {"dense_vector": _}:
            return filled(cell or [None] * len(means), means)
        case {"sparse_vector": {"width": width}}:
            return list(cell or [0.0] * width)
    raise SystemExit("the model has a feature map that this script does not know")


def scores_of(model: Json, row: Json) -> list[float]:
    cells, state = read_cells(model, row), model["features"]
    features = [
        value
        for fitted in state.get("maps", [])
        for value in map_features(fitted, cells, state.get("embedding", {}))
    ]
    centred = [x - center for x, center in zip(features, model.get("centers", []), strict=True)]
    outputs = len(model["offsets"])
    return [
        offset + math.fsum(map(operator.mul, centred, model.get("weights", [])[k::outputs]))
        for k, offset in enumerate(model["offsets"])
    ]


def probabilities(model: Json, scores: list[float]) -> list[float]:
    loss, schema = model["info"]["spec"]["loss"], model["info"]["schema"]
    logs = scores
    if loss.get("multiclass") != "MULTICLASS_SOFTMAX":
        plain = {"slope": 2 if loss["kind"] == "LOSS_EXPONENTIAL" else 1}
        lines = model.get("calibration", [plain] * len(scores))
        z = [c.get("slope", 0) * s + c.get("shift", 0) for c, s in zip(lines, scores, strict=True)]
        if len(z) == 1:
            z = [z[0] if label == schema["outputs"][0] else -z[0] for label in schema["classes"]]
        logs = [min(x, 0) - math.log1p(math.exp(-abs(x))) for x in z]
    terms = [math.exp(x - max(logs)) for x in logs]
    return [term / sum(terms) for term in terms]


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as file:
        document = json.load(file)
    if document["format"] != 1:
        raise SystemExit("this script reads format 1")
    model = document["model"]
    schema = model["info"]["schema"]
    table = csv.writer(sys.stdout, lineterminator="\n")
    if schema.get("has_probabilities"):
        table.writerow(f"p_{label}" for label in schema["classes"])
    else:
        table.writerow(f"score_{output}" for output in schema["outputs"])
    for line in sys.stdin:
        scores = scores_of(model, json.loads(line))
        table.writerow(probabilities(model, scores) if schema.get("has_probabilities") else scores)


if __name__ == "__main__":
    main()
