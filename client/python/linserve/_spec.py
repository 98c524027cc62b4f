"""Turns keyword options, named like the command line's flags, into a Spec."""

import difflib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from google.protobuf import json_format
from google.protobuf.message import Message

from linserve import messages
from linserve._errors import InvalidArgumentError
from linserve._options import OPTIONS, Costs, Label, Names, Option, SpecOptions

WeightsAre: TypeAlias = Literal["sampling", "frequency", "precision"]


def build_spec(options: Mapping[str, Any], columns: Collection[str] = ()) -> messages.Spec:
    """Takes SpecOptions, and `weight` as a column's name. None leaves an option unset.

    `columns` settles a formula of `derive` whose column names hold an operator.
    """
    for name in options:
        if name not in OPTIONS and name != "spec":
            close = difflib.get_close_matches(name, SpecOptions.__annotations__, 1)
            hint = f". Did you mean {close[0]!r}?" if close else ""
            raise TypeError(f"unknown option {name!r}{hint}")
    spec = messages.Spec()
    if options.get("features") == "curves" and options.get("max_order") not in (None, 1):
        raise InvalidArgumentError("curves have one column each; for more, ask for features='auto'")
    # The other options override these two, wherever they stand among them.
    first = {"spec": 0, "features": 1}
    for name, value in sorted(options.items(), key=lambda option: first.get(option[0], 2)):
        if value is None:
            continue
        try:
            if name == "spec":
                _copy_spec(spec, value)
            elif name == "derive":
                _derive(spec, value, columns)
            elif name in _SPECIAL_SETTERS:
                _SPECIAL_SETTERS[name](spec, value)
            else:
                _set_field(spec, OPTIONS[name], value)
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


def _choice(value: Any, choices: Mapping[Any, Any]) -> Any:
    if value not in choices:
        raise ValueError(f"the choices are {', '.join(map(repr, choices))}")
    return choices[value]


def _set_field(spec: messages.Spec, option: Option, value: Any) -> None:
    path, _, name = option.path.rpartition(".")
    part = _part(spec, path)
    field = part.DESCRIPTOR.fields_by_name[name]
    if not hasattr(entries := getattr(part, name), "extend"):
        setattr(part, name, _choice(value, option.choices) if option.choices else value)
        return
    if not option.adds:
        del entries[:]
    entries.extend(map(str, as_list(value)) if field.type == field.TYPE_STRING else as_list(value))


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


def _groups_of_columns(groups: Any) -> list[list[str]]:
    """Each group is "a:b" or ("a", "b"), with any number of columns."""
    one = isinstance(groups, tuple) and all(isinstance(name, str) for name in groups)
    one = one and any(":" not in name for name in groups)
    return [
        group.split(":") if isinstance(group, str) else list(map(str, group))
        for group in ([groups] if one else as_list(groups))
    ]


def _add_interactions(spec: messages.Spec, groups: Any) -> None:
    for names in _groups_of_columns(groups):
        spec.features.maps.add(columns=names).interaction.SetInParent()


def _forbid_interactions(spec: messages.Spec, groups: Any) -> None:
    spec.features.no_interact.extend(map(":".join, _groups_of_columns(groups)))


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


def _set_markers(spec: messages.Spec, markers: Any) -> None:
    spec.inputs.missing_markers[:] = map(spell_label, as_list(markers))


def _set_features(spec: messages.Spec, kind: str) -> None:
    spec.features.automatic = _choice(kind, {"plain": False, "auto": True, "curves": True})
    if kind == "curves":
        spec.features.max_order = 1
    elif spec.features.max_order == 1 or kind == "plain":  # from the spec that this overrides
        spec.features.ClearField("max_order")


#: For the options that do more than set their field.
_SPECIAL_SETTERS: dict[str, _Setter] = {
    "categorical": _declare(messages.COLUMN_TYPE_CATEGORY),
    "text": _declare(messages.COLUMN_TYPE_TEXT),
    "number": _declare(messages.COLUMN_TYPE_NUMBER),
    "timestamp": _declare(messages.COLUMN_TYPE_TIMESTAMP),
    "missing": _set_markers,
    "reference": _set_references,
    "features": _set_features,
    "spline": _add_splines,
    "bins": _add_bins,
    "interact": _add_interactions,
    "no_interact": _forbid_interactions,
    "char_ngrams": _set_char_ngrams,
    "positive": lambda spec, label: setattr(spec.loss, "positive_class", spell_label(label)),
    "class_weight": _set_class_weights,
    "lambda_": _set_lambdas,
    "cost": _set_costs,
    "cluster": _set_clusters,
    "folds": _set_folds,
    "holdout": _set_holdout,
    "seed": _set_seed,
}
