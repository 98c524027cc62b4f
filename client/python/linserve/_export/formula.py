"""A model's predictions as arithmetic on one row, from the JSON of docs/json-models.md."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from linserve import messages
from linserve._export.cells import Input, Json, Row
from linserve._export.known import check_known, unknown
from linserve._export.maps import blocks_of
from linserve._export.nodes import Node, apply, constant, is_finite, where, with_readings
from linserve._export.reasons import direction_of, inputs_behind, strongest
from linserve._predictions import class_labels

#: For each loss of a classifier, the factor of a score within its sigmoid.
_SLOPES = {
    "LOSS_EXPONENTIAL": 2,
    "LOSS_HINGE": 1,
    "LOSS_LOGISTIC": 1,
    "LOSS_PERCEPTRON": 1,
    "LOSS_SQUARED": 1,
    "LOSS_SQUARED_HINGE": 1,
}
#: For each loss of a regression.
_HAS_LOG_LINK = {
    "LOSS_GAMMA": True,
    "LOSS_HUBER": False,
    "LOSS_NEGATIVE_BINOMIAL": True,
    "LOSS_POISSON": True,
    "LOSS_QUANTILE": False,
    "LOSS_SQUARED": False,
    "LOSS_TWEEDIE": True,
}


@dataclass(frozen=True)
class Formula:
    inputs: Sequence[Input]
    #: By target: a value, or a "label".
    predictions: dict[str, Node]
    #: By class. Empty where the model has none.
    probabilities: dict[str, Node]
    #: Holds for a row with a cell that cannot be read, and for one that the server refuses.
    refused: Node
    #: By their columns' names.
    reasons: dict[str, Node]

    def read_by(self, read: Callable[[Node], Node]) -> "Formula":
        """The same, with an engine's own way to read each cell."""
        outputs = [*self.predictions.values(), *self.probabilities.values(), *self.reasons.values()]
        new = with_readings([*outputs, self.refused], read)
        return Formula(
            self.inputs,
            {target: new[node] for target, node in self.predictions.items()},
            {label: new[node] for label, node in self.probabilities.items()},
            new[self.refused],
            {title: new[node] for title, node in self.reasons.items()},
        )


def describe(
    document: Json, info: messages.ModelInfo, reasons: int = 0, toward: str = ""
) -> Formula:
    check_known(document)
    model = document["model"]
    spec, classes = model["info"]["spec"], list(info.schema.classes)
    row = Row(model, info)
    terms = list(_terms(model, row))
    scores = [
        apply("+", offset, *(term.score for term in terms if term.output == k))
        for k, offset in enumerate(model["offsets"])
    ]
    if "offset_column" in spec:
        offset = row.required(spec["offset_column"])
        scores = [score + offset for score in scores]
    probabilities: list[Node] = []
    if not classes:
        predictions = _values(model, scores, row)
        scores = [*scores, *predictions]
    else:
        if spec["loss"]["kind"] not in _SLOPES:
            unknown(f"the loss {spec['loss']['kind']}")
        positive = 0 if spec["loss"].get("positive_class") == classes[0] else 1
        ranks = _class_scores(model, scores, positive)
        probabilities = _softmax(ranks) if info.schema.has_probabilities else []
        position = _decide(spec.get("decision", {}), classes, positive, ranks, probabilities)
        predictions = [apply("label", position, data=class_labels(info))]
    overflows = apply("not", apply("and", *map(is_finite, dict.fromkeys(scores))))
    return Formula(
        row.inputs,
        dict(zip(spec["targets"], predictions, strict=True)),
        dict(zip(classes, probabilities, strict=False)),
        apply("or", *row.refusals, overflows),
        _reasons(model, info, terms, reasons, toward) if reasons or toward else {},
    )


@dataclass(frozen=True)
class _Part:
    """What one block of features adds to one score."""

    output: int
    score: Node
    mean: float  # over the training rows
    columns: Sequence[int]


def _terms(model: Json, row: Row) -> Iterator[_Part]:
    weights = np.array(model["weights"], np.float64).reshape(-1, len(model["offsets"]))
    centers = np.array(model["centers"], np.float64)
    shifts = np.array(model["means"], np.float64) - centers
    first = 0
    for fitted in model["features"]["maps"]:
        for block in blocks_of(fitted, row):
            run = slice(first, first := first + block.width)
            for k, own in enumerate(weights[run].T):
                if own.any():
                    mean = float(own @ shifts[run])
                    yield _Part(k, block.score(own, centers[run]), mean, block.columns)
    if first != len(weights):
        unknown(f"{len(weights)} features where its maps make {first}")


def _reasons(
    model: Json, info: messages.ModelInfo, terms: Sequence[_Part], count: int, toward: str
) -> dict[str, Node]:
    output, sign = direction_of(info, count, toward)
    behind = inputs_behind(model["features"])
    shares = [[constant(0)] for _ in info.schema.inputs]
    for term in terms:
        inputs = set().union(*(behind[column] for column in term.columns))
        for column in inputs if term.output == output else ():
            shares[column].append((term.score - term.mean) * (1 / len(inputs)))
    names = [column.name for column in info.schema.inputs]
    return strongest(names, [apply("+", *own) for own in shares], count, sign)


def _values(model: Json, scores: list[Node], row: Row) -> list[Node]:
    spec = model["info"]["spec"]
    link, bounds = spec["loss"].get("link"), spec["loss"].get("bounds")
    if spec["loss"]["kind"] == "LOSS_BINOMIAL" or link == "LINK_KIND_LOGIT":
        least, most = bounds or (0, 1)
        return [_softmax([score, constant(0)])[0] * (most - least) + least for score in scores]
    if spec["loss"]["kind"] == "LOSS_SQUARED" and link == "LINK_KIND_LOG":
        return [apply("min", apply("exp", score), *(bounds or [])[1:]) for score in scores]
    if spec["loss"]["kind"] not in _HAS_LOG_LINK:
        unknown(f"the loss {spec['loss']['kind']}")
    if _HAS_LOG_LINK[spec["loss"]["kind"]] or spec["loss"].get("log_target"):
        scores = [apply("exp", score) for score in scores]
    if "exposure_column" in spec:
        exposure = row.required(spec["exposure_column"])
        row.refusals.append(apply("<", exposure, 0))
        scores = [score * exposure for score in scores]
    factors = model.get("smearing", [1] * len(scores))
    return [score * factor for score, factor in zip(scores, factors, strict=True)]


def _class_scores(model: Json, scores: list[Node], positive: int) -> list[Node]:
    """One a class. They order the classes, and their softmax is the probabilities."""
    loss = model["info"]["spec"]["loss"]
    if loss.get("multiclass") == "MULTICLASS_SOFTMAX":
        return scores
    lines = model.get("calibration", [{"slope": _SLOPES[loss["kind"]]}] * len(scores))
    z = [s * c.get("slope", 0) + c.get("shift", 0) for s, c in zip(scores, lines, strict=True)]
    if len(z) == 1:
        return [z[0] if k == positive else constant(0) for k in (0, 1)]
    if not model["info"]["schema"].get("has_probabilities"):
        return z
    # ln sigmoid(z) = min(z, 0) - ln(1 + exp(-|z|))
    return [apply("min", x, 0) - apply("ln", apply("exp", apply("abs", x) * -1) + 1) for x in z]


def _softmax(scores: list[Node]) -> list[Node]:
    top = apply("max", *scores)
    terms = [apply("exp", score - top) for score in scores]
    total = apply("+", *terms)
    return [term / total for term in terms]


def _decide(
    decision: Json, classes: list[str], positive: int, ranks: list[Node], probabilities: list[Node]
) -> Node:
    if "threshold" in decision:
        reached = apply("<=", decision["threshold"], probabilities[positive])
        return where(reached, positive, 1 - positive)
    if not decision.get("costs"):
        return apply("argmax", *ranks)

    def position(label: str) -> int:  # a numeric label may be spelled in another way, as 1.0
        if label in classes:
            return classes.index(label)
        return [float(known) for known in classes].index(float(label))

    costs = 1 - np.eye(len(classes))
    for cost in decision["costs"]:
        labels = cost.get("predicted", ""), cost.get("actual", "")
        costs[position(labels[0]), position(labels[1])] = cost.get("cost", 0)
    gains = [
        apply("+", *(p * -cost for p, cost in zip(probabilities, line, strict=True)))
        for line in costs.tolist()
    ]
    return apply("argmax", *gains)
