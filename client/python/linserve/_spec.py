"""Turns keyword options, named like the command line's flags, into a Spec."""

import difflib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, get_args

import numpy as np
from google.protobuf import json_format
from google.protobuf.message import Message

from linserve import messages
from linserve._errors import InvalidArgumentError

#: One column, or several.
Names: TypeAlias = str | Sequence[str]
Label: TypeAlias = str | bool | int | float
#: What each mistake costs, by (actual, predicted) label.
Costs: TypeAlias = Mapping[tuple[Any, Any], float]
WeightsAre: TypeAlias = Literal["sampling", "frequency", "precision"]
Loss: TypeAlias = Literal[
    "squared",
    "logistic",
    "hinge",
    "squared-hinge",
    "exponential",
    "perceptron",
    "poisson",
    "gamma",
    "tweedie",
    "quantile",
    "huber",
    "negative-binomial",
    "binomial",
]


class SpecOptions(TypedDict, total=False):
    """docs/cli.md describes the flags of the same names."""

    spec: messages.Spec | Mapping[str, Any]
    target: Names
    drop: Names
    only: Names
    categorical: Names
    text: Names
    number: Names
    timestamp: Names
    time_zone: str
    missing: Label | Sequence[Label]
    refuse_unseen: bool
    derive: Mapping[str, str]
    poly: int | Sequence[int]
    gaussian: int | Sequence[int]
    features: Literal["plain", "auto"]
    increasing: Names
    decreasing: Names
    spline: Names
    bins: Names | Mapping[str, int | Sequence[float]]
    interact: str | tuple[str, str] | Sequence[str | tuple[str, str]]
    char_ngrams: str | tuple[int, int]
    ngrams: int
    stem: str
    term_weighting: Literal["tf-idf", "counts", "normalized"]
    no_intercept: bool
    no_standardize: bool
    task: Literal["regression", "classification"]
    loss: Loss
    power: float
    quantile: float
    delta: float
    theta: float
    log_target: bool
    exposure: str
    offset: str
    errors: Literal["auto", "classical", "hc0", "hc1", "hc3"]
    cluster: Names
    absorb: Names
    weights_are: WeightsAre
    reference: Mapping[str, Label]
    select: Literal["best", "one-se"]
    multiclass: Literal["softmax", "one-vs-all"]
    lambda_: Literal["auto"] | float | Iterable[float]
    l1_ratio: float
    positive: Label
    class_weight: Literal["balanced"] | Mapping[Any, float]
    calibrate: bool
    threshold: float
    cost: Costs
    folds: int | Literal["loo"]
    holdout: float
    group_by: str
    order_by: str
    solver: Literal["auto", "gd", "sgd"]
    tolerance: float
    max_iterations: int
    learning_rate: float
    batch_size: int
    seed: int


def build_spec(options: Mapping[str, Any], columns: Collection[str] = ()) -> messages.Spec:
    """Takes SpecOptions, and `weight` as a column's name. None leaves an option unset.

    `columns` settles a formula of `derive` whose column names hold an operator.
    """
    for name in options:
        if name not in _SETTERS and name not in ("spec", "derive"):
            close = difflib.get_close_matches(name, SpecOptions.__annotations__, 1)
            hint = f". Did you mean {close[0]!r}?" if close else ""
            raise TypeError(f"unknown option {name!r}{hint}")
    spec = messages.Spec()
    # The other options override `spec`, wherever it stands among them.
    for name, value in sorted(options.items(), key=lambda option: option[0] != "spec"):
        if value is None:
            continue
        try:
            if name == "spec":
                _copy_spec(spec, value)
            elif name == "derive":
                _derive(spec, value, columns)
            else:
                _SETTERS[name](spec, value)
        except (TypeError, ValueError, AttributeError, json_format.ParseError) as error:
            raise InvalidArgumentError(f"bad option {name}={value!r}: {error}") from None
    return spec


def build_decision(threshold: float | None, cost: Costs | None) -> messages.Decision | None:
    """A rule that replaces the model's own, or None to keep that."""
    if threshold is None and cost is None:
        return None
    return build_spec({"threshold": threshold, "cost": cost}).decision


def build_weight_meaning(weights_are: WeightsAre | None) -> int:
    return build_spec({"weights_are": weights_are}).inference.weights_are


def declare_categories(spec: messages.Spec, columns: Mapping[str, list[Any]]) -> None:
    """Treats columns of a categorical type as such, unless the spec has its own plans for them.

    Each comes with its levels, if those have an order. A chosen reference level stays first.
    """
    taken = {column.name for column in spec.inputs.columns}
    typing_maps = (known for known in spec.features.maps if not known.HasField("interaction"))
    taken.update(spec.inputs.drop, *(feature_map.columns for feature_map in typing_maps))
    for name in columns:
        if list(spec.targets) == [name] and spec.task == messages.TASK_UNSPECIFIED:
            spec.task = messages.TASK_CLASSIFICATION
        elif name not in taken and (
            name in spec.inputs.only or name not in columns_with_roles(spec)
        ):
            spec.inputs.columns.add(name=name, type=messages.COLUMN_TYPE_CATEGORY)
    for column in spec.inputs.columns:
        order = [spell_label(level) for level in columns.get(column.name, ())]
        if column.type == messages.COLUMN_TYPE_CATEGORY and set(column.levels) <= set(order):
            column.levels[:] = list(dict.fromkeys([*column.levels, *order]))


def columns_with_roles(spec: messages.Spec) -> set[str]:
    """The columns that training reads even if they are dropped."""
    names = set(_role_fields(spec))
    names.update(spec.targets, *((column.left, column.right) for column in spec.features.derived))
    return names - {""}


def _role_fields(message: Any) -> Iterator[str]:
    """A spec gives a column a role in each of its fields named ROLE_column or ROLE_columns."""
    for field, value in message.ListFields():
        if field.name.endswith("_column"):
            yield value
        elif field.name.endswith("_columns"):
            yield from value
        elif isinstance(value, Message):
            yield from _role_fields(value)


def spell_label(label: Any) -> str:
    """A label as the server spells it."""
    if isinstance(label, bool | np.bool_):
        return "true" if label else "false"
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))
    return str(label)


def as_list(value: Any) -> list[Any]:
    """One value or several, as a list."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


_Setter: TypeAlias = Callable[[messages.Spec, Any], None]


def _copy_spec(spec: messages.Spec, value: Any) -> None:
    if isinstance(value, Mapping):
        json_format.ParseDict(dict(value), spec)
    else:
        spec.CopyFrom(value)


def _part(spec: messages.Spec, name: str) -> Any:
    """A part of the spec, or its first feature map of a kind, which is added if need be."""
    if name not in messages.FeatureMap.DESCRIPTOR.fields_by_name:
        return getattr(spec, name) if name else spec
    maps = spec.features.maps
    part = getattr(
        next((known for known in maps if known.HasField(name)), None) or maps.add(), name
    )
    part.SetInParent()
    return part


def _assign(path: str, convert: Callable[[Any], Any] = lambda value: value) -> _Setter:
    part, _, field = path.rpartition(".")
    return lambda spec, value: setattr(_part(spec, part), field, convert(value))


def _replace(path: str, convert: Callable[[Any], Any] = lambda value: value) -> _Setter:
    part, _, field = path.rpartition(".")

    def setter(spec: messages.Spec, value: Any) -> None:
        getattr(_part(spec, part), field)[:] = [convert(item) for item in as_list(value)]

    return setter


def _choose(path: str, prefix: str, *choices: str, **others: int) -> _Setter:
    """Each choice names the enum value PREFIX_CHOICE."""
    values = {
        choice: getattr(messages, f"{prefix}_{choice.upper().replace('-', '_')}")
        for choice in choices
    } | others

    def convert(choice: str) -> Any:
        if choice not in values:
            raise ValueError(f"the choices are {', '.join(map(repr, values))}")
        return values[choice]

    return _assign(path, convert)


def _declare(column_type: int) -> _Setter:
    def setter(spec: messages.Spec, names: Names) -> None:
        known = {column.name: column for column in spec.inputs.columns}
        for name in map(str, as_list(names)):
            (known.get(name) or spec.inputs.columns.add(name=name)).type = column_type

    return setter


def _derive(spec: messages.Spec, formulas: Mapping[str, str], columns: Collection[str]) -> None:
    operations = {
        "-": messages.OPERATION_DIFFERENCE,
        "+": messages.OPERATION_SUM,
        "*": messages.OPERATION_PRODUCT,
        "/": messages.OPERATION_RATIO,
    }
    for name, text in formulas.items():
        formula = text.strip()
        readings = [
            (operations[sign], formula[:at].strip(), formula[at + 1 :].strip())
            for at, sign in enumerate(formula)
            if sign in operations
        ]
        if formula.startswith("log(") and formula.endswith(")"):
            readings.insert(0, (messages.OPERATION_LOG, formula[4:-1].strip(), ""))
        if not readings:
            raise ValueError(f"{text!r} is not A-B, A+B, A*B, A/B or log(A)")
        # Names may hold operators, so prefer a reading whose operands are all columns.
        known = {"", *columns, *(column.name for column in spec.features.derived)}
        operation, left, right = max(readings, key=lambda reading: known.issuperset(reading[1:]))
        spec.features.derived.add(name=name, operation=operation, left=left, right=right)


def _add_splines(spec: messages.Spec, names: Names) -> None:
    for name in as_list(names):
        spec.features.maps.add(columns=[str(name)]).spline.SetInParent()


def _add_bins(spec: messages.Spec, columns: Any) -> None:
    """Takes names, or a dict from each name to its edges or to a count of bins."""
    given = columns if isinstance(columns, Mapping) else dict.fromkeys(as_list(columns), ())
    for name, cuts in given.items():
        bins = spec.features.maps.add(columns=[str(name)]).bins
        bins.SetInParent()
        if isinstance(cuts, Iterable):
            bins.edges[:] = cuts
        else:
            bins.counts.append(cuts)


def _add_interactions(spec: messages.Spec, pairs: Any) -> None:
    """Each pair is "a:b" or ("a", "b")."""
    one = isinstance(pairs, tuple) and all(isinstance(p, str) and ":" not in p for p in pairs)
    for pair in [pairs] if one else as_list(pairs):
        names = pair.split(":") if isinstance(pair, str) else map(str, pair)
        spec.features.maps.add(columns=names).interaction.SetInParent()


def _set_char_ngrams(spec: messages.Spec, lengths: Any) -> None:
    both = lengths.split("-") if isinstance(lengths, str) else as_list(lengths)
    if len(both) not in (1, 2):
        raise ValueError("give the shortest and the longest run, such as (2, 5)")
    chars = _part(spec, "char_ngrams")
    chars.shortest, chars.longest = int(both[0]), int(both[-1])


def _set_lambdas(spec: messages.Spec, value: Any) -> None:
    automatic = isinstance(value, str) and value == "auto"
    spec.penalty.lambdas[:] = [] if automatic else as_list(value)


def _set_class_weights(spec: messages.Spec, weights: Any) -> None:
    if isinstance(weights, str) and weights != "balanced":
        raise ValueError("give 'balanced', or a dict from labels to weights")
    spec.loss.class_weights.clear()
    spec.loss.balance_classes = isinstance(weights, str)
    if not spec.loss.balance_classes:
        for label, weight in weights.items():
            spec.loss.class_weights[spell_label(label)] = weight


def _set_costs(spec: messages.Spec, costs: Costs) -> None:
    if not all(isinstance(labels, tuple) and len(labels) == 2 for labels in costs):
        raise ValueError("each key is a pair of labels: (actual, predicted)")
    del spec.decision.costs[:]
    for (actual, predicted), cost in costs.items():
        spec.decision.costs.add(
            actual=spell_label(actual), predicted=spell_label(predicted), cost=cost
        )


def _set_folds(spec: messages.Spec, folds: Any) -> None:
    spec.validation.ClearField("holdout_fraction")
    if folds == "loo":
        spec.validation.method = messages.VALIDATION_METHOD_LEAVE_ONE_OUT
        spec.validation.ClearField("folds")
    else:
        spec.validation.method = messages.VALIDATION_METHOD_K_FOLD
        spec.validation.folds = folds


def _set_holdout(spec: messages.Spec, share: float) -> None:
    spec.validation.ClearField("folds")
    spec.validation.method = messages.VALIDATION_METHOD_HOLDOUT
    spec.validation.holdout_fraction = share


def _set_seed(spec: messages.Spec, seed: int) -> None:
    spec.solver.seed = spec.validation.seed = seed


def _set_clusters(spec: messages.Spec, columns: Names) -> None:
    names = [str(name) for name in as_list(columns)]
    if len(names) not in (1, 2):
        raise ValueError("give one column or two")
    spec.inference.cluster_column, spec.inference.second_cluster_column = [*names, ""][:2]


def _set_references(spec: messages.Spec, levels: Mapping[str, Label]) -> None:
    _declare(messages.COLUMN_TYPE_CATEGORY)(spec, list(levels))
    declared = {column.name: column for column in spec.inputs.columns}
    for name, level in levels.items():
        declared[str(name)].levels[:] = [spell_label(level)]


_SETTERS: dict[str, _Setter] = {
    "target": _replace("targets", str),
    "weight": _assign("weight_column"),
    "drop": lambda spec, names: spec.inputs.drop.extend(map(str, as_list(names))),
    "only": _replace("inputs.only", str),
    "categorical": _declare(messages.COLUMN_TYPE_CATEGORY),
    "text": _declare(messages.COLUMN_TYPE_TEXT),
    "number": _declare(messages.COLUMN_TYPE_NUMBER),
    "timestamp": _declare(messages.COLUMN_TYPE_TIMESTAMP),
    "time_zone": _assign("inputs.time_zone"),
    "missing": _replace("inputs.missing_markers", spell_label),
    "refuse_unseen": _assign(
        "inputs.unseen_levels",
        lambda refuse: messages.UNSEEN_LEVELS_REFUSE if refuse else messages.UNSEEN_LEVELS_WARN,
    ),
    "poly": _replace("polynomial.degrees"),
    "gaussian": _replace("gaussian.counts"),
    "features": _choose("features.automatic", "", plain=False, auto=True),
    "increasing": _replace("features.increasing", str),
    "decreasing": _replace("features.decreasing", str),
    "spline": _add_splines,
    "bins": _add_bins,
    "interact": _add_interactions,
    "char_ngrams": _set_char_ngrams,
    "ngrams": _assign("bag_of_words.ngrams"),
    "stem": _assign("bag_of_words.stemmer"),
    "term_weighting": _choose(
        "bag_of_words.weighting", "TERM_WEIGHTING", "tf-idf", "counts", "normalized"
    ),
    "no_intercept": _assign("features.intercept", lambda off: not off),
    "no_standardize": _assign("features.standardize", lambda off: not off),
    "task": _choose("task", "TASK", "regression", "classification"),
    "loss": _choose("loss.kind", "LOSS", *get_args(Loss)),
    "power": _assign("loss.power"),
    "quantile": _assign("loss.quantile"),
    "delta": _assign("loss.delta"),
    "theta": _assign("loss.theta"),
    "log_target": _assign("loss.log_target"),
    "exposure": _assign("exposure_column"),
    "offset": _assign("offset_column"),
    "errors": _choose(
        "inference.errors",
        "STANDARD_ERRORS",
        "classical",
        "hc0",
        "hc1",
        "hc3",
        auto=messages.STANDARD_ERRORS_UNSPECIFIED,
    ),
    "cluster": _set_clusters,
    "absorb": _replace("absorb_columns", str),
    "weights_are": _choose("inference.weights_are", "WEIGHT_MEANING", *get_args(WeightsAre)),
    "reference": _set_references,
    "select": _choose("validation.select", "SELECTION", "best", "one-se"),
    "multiclass": _choose("loss.multiclass", "MULTICLASS", "softmax", "one-vs-all"),
    "lambda_": _set_lambdas,
    "l1_ratio": _assign("penalty.l1_ratio"),
    "positive": _assign("loss.positive_class", spell_label),
    "class_weight": _set_class_weights,
    "calibrate": _assign("loss.calibrate"),
    "threshold": _assign("decision.threshold"),
    "cost": _set_costs,
    "folds": _set_folds,
    "holdout": _set_holdout,
    "group_by": _assign("validation.group_column"),
    "order_by": _assign("validation.time_column"),
    "solver": _choose(
        "solver.kind",
        "SOLVER",
        "sgd",
        gd=messages.SOLVER_GRADIENT_DESCENT,
        auto=messages.SOLVER_UNSPECIFIED,
    ),
    "tolerance": _assign("solver.tolerance"),
    "max_iterations": _assign("solver.max_iterations"),
    "learning_rate": _assign("solver.learning_rate"),
    "batch_size": _assign("solver.batch_size"),
    "seed": _set_seed,
}
