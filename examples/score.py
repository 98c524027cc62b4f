"""Scores rows with a model from `linserve export --json`, using only Python's standard library.

    python3 score.py MODEL.json < ROWS.jsonl

Each row is a JSON object, with null for a missing cell and RFC 3339 text for a time. The output is
CSV: a regression's predictions, or a classifier's probabilities or else its scores.
docs/json-models.md defines every step. This covers all but stemming and character n-grams, and cuts
text in scripts that have spaces and no marks. A level may differ only in padding or letter case.
"""

import csv
import json
import math
import operator
import re
import sys
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from itertools import pairwise, product
from typing import Any, NamedTuple

Json = dict[str, Any]

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
OPERATIONS: dict[str, Callable[[float, float], float]] = {
    "OPERATION_DIFFERENCE": operator.sub,
    "OPERATION_SUM": operator.add,
    "OPERATION_PRODUCT": operator.mul,
    "OPERATION_RATIO": operator.truediv,
    "OPERATION_LOG": lambda left, _: math.log(left),
}
LOG_LINKS = ("LOSS_POISSON", "LOSS_GAMMA", "LOSS_TWEEDIE", "LOSS_NEGATIVE_BINOMIAL")
DAY = 86400


class Time(NamedTuple):
    """Seconds since 1970, in UTC and on the clocks of the column's zone."""

    instant: float
    local: float


def read_time(text: str, zone: Json) -> Time:
    changes, offsets = list(map(int, zone.get("changes", []))), zone.get("offsets", [0])
    time = datetime.fromisoformat(text)
    seconds = (time.replace(tzinfo=time.tzinfo or timezone.utc) - EPOCH) / timedelta(seconds=1)
    if time.tzinfo is None:
        steps = [
            change + max(pair) for change, pair in zip(changes, pairwise(offsets), strict=True)
        ]
        seconds -= offsets[bisect_right(steps, seconds)]
    return Time(seconds, seconds + offsets[bisect_right(changes, seconds)])


def derived(step: Json, cells: list[Any]) -> float | None:
    if "summands" in step:
        parts = [(one, cells[one.get("column", 0)]) for one in step["summands"]]
        return math.fsum(
            one["factor"] * (one.get("fill", 0) if x is None else x) for one, x in parts
        )
    pair = cells[step.get("left", 0)], cells[step.get("right", 0)]
    if "element" in step:
        return None if pair[0] is None else pair[0][step["element"]]
    left, right = (cell.instant if isinstance(cell, Time) else cell for cell in pair)
    if None in pair or (step.get("positive_divisor") and right <= 0):
        return None
    return float(OPERATIONS[step["operation"]](left, right))


def read_cells(model: Json, row: Json) -> list[Any]:
    """The row's inputs, and then its derived columns."""
    markers = model["info"]["spec"]["inputs"].get("missing_markers", [])
    zones = {zone.get("column", 0): zone for zone in model.get("time_zones", [])}
    cells: list[Any] = []
    for position, column in enumerate(model["info"]["schema"].get("inputs", [])):
        cell = row[column["name"]]
        if cell is None or str(cell) in markers:
            cell = None
        elif column["type"] == "COLUMN_TYPE_TIMESTAMP":
            cell = read_time(cell, zones.get(position, {}))
        cells.append(cell)
    for step in model["features"].get("derivations", []):
        cells.append(derived(step, cells))
    for position in model["features"].get("required_columns", []):
        if cells[position] is None:
            raise SystemExit(f"a cell of {model['features']['columns'][position]} is missing")
    return cells


def filled(cells: list[Any], means: list[float]) -> list[float]:
    return [mean if cell is None else cell for cell, mean in zip(cells, means, strict=True)]


def words_of(text: str | None) -> list[str]:
    return re.findall(r"\w+", unicodedata.normalize("NFKC", text or "").casefold())


def one_hot(kind: Json, cell: object, closed: bool) -> list[float]:
    spelled = cell if isinstance(cell, str) else json.dumps(cell).removesuffix(".0")
    known = kind.get("levels", [])
    if spelled not in known and not kind.get("literal"):
        alike = [level for level in known if level.strip().casefold() == spelled.strip().casefold()]
        spelled = alike[0] if len(alike) == 1 else spelled
    levels = [float(cell is not None and spelled == level) for level in known]
    if closed and cell is not None and not any(levels):
        raise SystemExit(f"the model refuses the unseen level {spelled!r}")
    has_missing = kind.get("missing_level") or kind.get("missing_slot")
    return [*levels, float(cell is None)] if has_missing else levels


def part_of(time: Time, part: str) -> float:
    return {
        "": time.instant / DAY,
        "TIME_PART_HOUR": time.local % DAY / 3600,
        "TIME_PART_WEEKDAY": (time.local // DAY + 3) % 7,
        "TIME_PART_DAY_OF_YEAR": time.local % 31_556_952 / DAY,
    }[part]


def slot_weights(axis: Json, cell: Any, closed: bool) -> list[float]:
    if axis["kind"] == "AXIS_KIND_LEVELS":
        each, count = one_hot(axis, cell, closed), len(axis.get("levels", []))
        own = [each[level] for level in axis.get("listed", [])]
        return [*own, sum(each[:count]) - sum(own), *each[count:]] if own else each
    points, bins = axis.get("points", []), axis["kind"] == "AXIS_KIND_BINS"
    weights = [0.0] * (len(points) + bins + axis.get("missing_slot", False))
    if cell is None and axis.get("skip_missing") and not axis.get("missing_slot"):
        return weights
    x = part_of(cell, axis.get("part", "")) if isinstance(cell, Time) else cell
    x = axis.get("fill", 0) if x is None else x
    above = bisect_right(points, x)
    if cell is None and axis.get("missing_slot"):
        weights[-1] = 1
    elif bins:
        weights[above] = 1
    elif above in (0, len(points)):
        weights[max(above - 1, 0)] = 1
    else:
        share = (x - points[above - 1]) / (points[above] - points[above - 1])
        weights[above - 1 : above + 1] = 1 - share, share
    return weights


def tables(kind: Json, cells: list[Any], closed: list[int]) -> list[float]:
    axes = [
        slot_weights(axis, cells[axis.get("column", 0)], axis.get("column", 0) in closed)
        for axis in kind.get("axes", [])
    ]
    features: list[float] = []
    for term in kind.get("terms", []):
        later = [term["second"], *term.get("further", [])] if "second" in term else []
        features += map(math.prod, product(*(axes[a] for a in (term.get("first", 0), *later))))
    return features


def monomials(kind: Json, x: list[float]) -> list[float]:
    values: list[float] = []
    for parent, factor in zip(kind["parents"], kind["factors"], strict=True):
        values.append((1 if parent < 0 else values[parent]) * x[factor])
    return values


def bag_of_words(kind: Json, text: str | None) -> list[float]:
    if "stemmer" in kind or "char_ngrams" in kind:
        raise SystemExit("this script has no stemmer and no character n-grams")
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


def time_features(kind: Json, time: Time) -> list[float]:
    values = [time.instant / DAY]
    for wave in kind.get("waves", []):
        period = int(wave["period_micros"]) / 1e6
        angle = 2 * math.pi * wave["harmonic"] * (time.local % period) / period
        values += [math.sin(angle), math.cos(angle)]
    return values


def map_features(fitted: Json, all_cells: list[Any], state: Json) -> list[float]:
    closed = state.get("closed_columns", [])
    if "tables" in fitted:
        return tables(fitted["tables"], all_cells, closed)
    cells = [all_cells[position] for position in fitted["columns"]]
    cell, means = cells[0], fitted.get("means", [])
    match fitted:
        case {"number": _}:
            return filled(cells, means)
        case {"missing": _}:
            return [float(cell is None)]
        case {"one_hot": kind}:
            return one_hot(kind, cell, fitted["columns"][0] in closed)
        case {"polynomial": kind}:
            return monomials(kind, filled(cells, means))
        case {"gaussian": {"centers": centers}}:
            x = filled(cells, means)
            return [math.exp(-((math.dist(x, c["position"]) / c["width"]) ** 2)) for c in centers]
        case {"bag_of_words": kind}:
            return bag_of_words(kind, cell)
        case {"word_vectors": _}:
            return mean_word_vector(state["embedding"], cell)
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
        value for fitted in state.get("maps", []) for value in map_features(fitted, cells, state)
    ]
    centred = [x - center for x, center in zip(features, model.get("centers", []), strict=True)]
    outputs, spec = len(model["offsets"]), model["info"]["spec"]
    shift = row[spec["offset_column"]] if "offset_column" in spec else 0
    return [
        shift + offset + math.fsum(map(operator.mul, centred, model.get("weights", [])[k::outputs]))
        for k, offset in enumerate(model["offsets"])
    ]


def predictions(model: Json, row: Json, scores: list[float]) -> list[float]:
    spec = model["info"]["spec"]
    link = spec["loss"].get("link")
    if spec["loss"]["kind"] == "LOSS_BINOMIAL" or link == "LINK_KIND_LOGIT":
        least, most = spec["loss"].get("bounds", (0, 1))
        shares = [math.exp(min(x, 0)) / (1 + math.exp(-abs(x))) for x in scores]
        return [least + (most - least) * share for share in shares]
    if spec["loss"]["kind"] == "LOSS_SQUARED" and link == "LINK_KIND_LOG":
        return [min(math.exp(x), spec["loss"].get("bounds", (0, math.inf))[1]) for x in scores]
    if spec["loss"]["kind"] not in LOG_LINKS and not spec["loss"].get("log_target"):
        return scores
    exposure = row[spec["exposure_column"]] if "exposure_column" in spec else 1
    factors = model.get("smearing", [1] * len(scores))
    return [math.exp(x) * exposure * factor for x, factor in zip(scores, factors, strict=True)]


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
    if document["format"] > 3:
        raise SystemExit("this script reads formats 1 to 3")
    model = document["model"]
    schema = model["info"]["schema"]
    table = csv.writer(sys.stdout, lineterminator="\n")
    outputs = schema["outputs"]
    if schema.get("has_probabilities"):
        table.writerow(f"p_{label}" for label in schema["classes"])
    elif "classes" in schema:
        table.writerow(f"score_{output}" for output in outputs)
    else:
        table.writerow([f"prediction_{x}" for x in outputs] if outputs[1:] else ["prediction"])
    for row in map(json.loads, sys.stdin):
        scores = scores_of(model, row)
        if schema.get("has_probabilities"):
            table.writerow(probabilities(model, scores))
        else:
            table.writerow(predictions(model, row, scores))


if __name__ == "__main__":
    main()
