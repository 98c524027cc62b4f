"""A model's predictions as arithmetic on one row, from the JSON of docs/json-models.md."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from linserve import messages
from linserve._export.cells import Input, Json, Row
from linserve._export.known import check_known, unknown
from linserve._export.maps import blocks_of
from linserve._export.nodes import Node, apply, constant, is_finite, where, with_readings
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

    def read_by(self, read: Callable[[Node], Node]) -> "Formula":
        """The same, with an engine's own way to read each cell."""
        outputs = [*self.predictions.values(), *self.probabilities.values()]
        new = with_readings([*outputs, self.refused], read)
        return Formula(
            self.inputs,
            {target: new[node] for target, node in self.predictions.items()},
            {label: new[node] for label, node in self.probabilities.items()},
            new[self.refused],
        )


def describe(document: Json, info: messages.ModelInfo) -> Formula:
    check_known(document)
    model = document["model"]
    spec, classes = model["info"]["spec"], list(info.schema.classes)
    row = Row(model, info)
    scores = _scores(model, row)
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
    )


def _scores(model: Json, row: Row) -> list[Node]:
    terms = [[constant(offset)] for offset in model["offsets"]]
    weights = np.array(model["weights"], np.float64).reshape(-1, len(terms))
    centers = np.array(model["centers"], np.float64)
    first = 0
    for fitted in model["features"]["maps"]:
        for block in blocks_of(fitted, row):
            run = slice(first, first := first + block.width)
            for k, output in enumerate(terms):
                if weights[run, k].any():
                    output.append(block.score(weights[run, k], centers[run]))
    if first != len(weights):
        unknown(f"{len(weights)} features where its maps make {first}")
    return [apply("+", *output) for output in terms]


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
