"""Shows the API's results as short HTML in notebooks, and turns them into DataFrames.

A kind of result needs one function from its message to a View, marked with `@_shows`. Its class
then has `to_frame()`. `str` and `repr` stay protobuf's.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from math import nan
from typing import Any, TypeVar

import pandas as pd

from linserve import messages
from linserve._references import label
from linserve._statistics import frame_of

_MOST_ROWS = 12
_MOST_CHARACTERS = 300


@dataclass(frozen=True)
class View:
    title: str
    #: What `to_frame` returns. A display shows its first rows.
    frame: pd.DataFrame
    facts: Mapping[str, object] = field(default_factory=dict)
    notes: Sequence[str] = ()

    def html(self) -> str:
        head = self.frame.head(_MOST_ROWS)
        rows = [_row("th", head.columns), *(_row("td", row) for row in head.itertuples(False))]
        facts = [
            f"{escape(key)} <b>{escape(_cell(value))}</b>" for key, value in self.facts.items()
        ]
        return "\n".join(
            [
                # The classes keep a notebook from reading a user's $ as mathematics.
                f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(self.title)}</b>',
                f"<p>{' &middot; '.join(facts)}</p>",
                "<table>",
                *rows,
                "</table>",
                *(f"<p>{escape(_cell(note))}</p>" for note in self._footnotes()),
                "</div>",
            ]
        )

    def text(self) -> str:
        facts = ", ".join(f"{key} {_cell(value)}" for key, value in self.facts.items())
        table = self.frame.head(_MOST_ROWS).to_string(index=False, na_rep="")
        return "\n".join([self.title, facts, table, *map(_cell, self._footnotes())])

    def _footnotes(self) -> Iterator[str]:
        if len(self.frame) > _MOST_ROWS:
            yield f"{_MOST_ROWS} of {len(self.frame)} rows; to_frame() has them all."
        yield from self.notes[:_MOST_ROWS]


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "" if pd.isna(value) else f"{value:.4g}"
    text = "" if value is None or value is pd.NA else str(value)
    return text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "..."


def _row(tag: str, cells: Iterable[object]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(_cell(cell))}</{tag}>" for cell in cells) + "</tr>"


Viewer = TypeVar("Viewer", bound=Callable[[Any], View])


def _shows(kind: Any) -> Callable[[Viewer], Viewer]:
    """The classes come from the package's own pool, so no other code sees them change."""

    def attach(view: Viewer) -> Viewer:
        kind.to_frame = lambda self: view(self).frame
        kind._repr_html_ = lambda self: view(self).html()
        kind._repr_pretty_ = lambda self, printer, _: printer.text(view(self).text())
        return view

    return attach


def _word(enum: Any, number: int) -> str:
    """LOSS_SQUARED_HINGE as "squared hinge". A newer server may send a number that has no name."""
    names = {value: name for name, value in enum.items()}
    prefix = names[0].removesuffix("UNSPECIFIED")
    return str(names.get(number, number)).removeprefix(prefix).lower().replace("_", " ")


def _warnings(reported: Iterable[messages.Warning]) -> list[str]:
    return [f"Warning: {warning.message}" for warning in reported]


@_shows(messages.ModelInfo)
def model_view(model: messages.ModelInfo) -> View:
    spec, schema, summary = model.spec, model.schema, model.summary
    facts: dict[str, object] = {"loss": _word(messages.Loss, spec.loss.kind)}
    if schema.classes:
        facts["classes"] = ", ".join(schema.classes)
    facts["features"] = schema.feature_count
    if summary.rows > 0:  # an imported model may not say how it was fitted
        facts |= {"rows": summary.rows, "lambda": summary.lambda_}
    for name, value in sorted(summary.training_metrics.items()):
        facts[f"training {name}"] = value
    for candidate in summary.validation.candidates:
        if candidate.chosen:
            facts[f"validation {summary.validation.metric}"] = candidate.validation_error
    if model.aliases:
        facts["aliases"] = ", ".join(model.aliases)
    inputs = [
        (column.name, _word(messages.ColumnType, column.type), column.level_count or None)
        for column in schema.inputs
    ]
    return View(
        f"{label(model)}: {_word(messages.Task, spec.task)} of {', '.join(spec.targets)}",
        pd.DataFrame(inputs, columns=["input", "type", "levels"]).astype({"levels": "Int64"}),
        facts,
        _warnings(model.warnings),
    )


@_shows(messages.Drift)
def drift_view(drift: messages.Drift) -> View:
    names = ["column", "drifted", "psi", "p_value", "score_shift", "out_of_range"]
    names += ["missing", "baseline_missing", "unseen"]
    rows = [[getattr(column, name) for name in names] for column in drift.columns]
    drifted = [column.column for column in drift.columns if column.drifted]
    facts: dict[str, object] = {
        "rows": drift.rows,
        "drifted": ", ".join(drifted) or "none",
        f"score shift of {drift.output}": drift.score_shift,
        "score deviation": drift.score_deviation,
    }
    if drift.HasField("expected_accuracy"):
        facts["expected accuracy"] = drift.expected_accuracy
        facts["on the training rows"] = drift.baseline_expected_accuracy
    notes = []
    if drift.uncounted_rows:
        notes.append(f"The server had no room to count {drift.uncounted_rows} rows.")
    elif not drift.rows:
        notes.append("The version has predicted no rows lately.")
    elif drift.too_few_rows:
        facts["drifted"] = "too few rows to say"
    return View(f"Drift of {label(drift)}", pd.DataFrame(rows, columns=names), facts, notes)


def _figures(evaluation: messages.Evaluation) -> dict[tuple[str, str], float]:
    """Each figure that is set, by its name and by the target or class that it belongs to."""
    parts: list[tuple[str, Any]] = [(part.target, part) for part in evaluation.regression]
    parts += [("", evaluation.classification), ("", evaluation)]
    parts += [(part.label, part) for part in evaluation.classification.classes]
    return {
        (descriptor.name, subject): value
        for subject, part in parts
        for descriptor, value in part.ListFields()
        if isinstance(value, float)
    }


def _figure_frame(evaluation: messages.Evaluation, baseline: messages.Evaluation) -> pd.DataFrame:
    constant = _figures(baseline)
    bounds = {(one.metric, one.subject): (one.lower, one.upper) for one in evaluation.intervals}
    rows = [
        (*key, value, constant.get(key, nan), *bounds.get(key, (nan, nan)))
        for key, value in _figures(evaluation).items()
    ]
    return pd.DataFrame(rows, columns=["metric", "subject", "value", "baseline", "lower", "upper"])


@_shows(messages.EvaluateResponse)
def evaluation_view(response: messages.EvaluateResponse) -> View:
    title = f"Evaluation of {label(response)}"
    facts: dict[str, object] = {"rows": response.evaluation.rows}
    if response.HasField("validation"):
        facts[f"validation {response.validation.metric}"] = response.validation.error
    notes = _warnings(response.warnings)
    if not response.segments:
        return View(title, _figure_frame(response.evaluation, response.baseline), facts, notes)
    several = len(response.evaluation.regression) != 1
    rows = [
        {"segment": segment.value, "rows": segment.evaluation.rows}
        | {
            f"{metric} of {subject}" if subject and several else metric: value
            for (metric, subject), value in _figures(segment.evaluation).items()
        }
        for segment in response.segments
    ]
    notes += [
        f"The {gap.metric} of {gap.label} is {gap.gap:.4g} higher in {gap.highest} than in"
        f" {gap.lowest}."
        for gap in response.gaps
    ]
    return View(f"{title} by segment", pd.DataFrame(rows), facts, notes)


@_shows(messages.CompareResponse)
def comparison_view(response: messages.CompareResponse) -> View:
    test = response.comparison
    title = test.candidate
    facts: dict[str, object] = {"rows": test.rows}
    if test.model:
        title += f" against {test.model}: {_word(messages.Verdict, test.verdict)}"
        title += f", since {test.doubt}" if test.doubt else ""
        facts[f"{test.metric} of {test.model}"] = test.model_error
    facts[f"{test.metric} of {test.candidate}"] = test.candidate_error
    if test.model:
        facts |= {"difference": test.difference, "95% from": test.lower, "to": test.upper}
    changes = [
        f"{change.field}: {change.before or '(none)'} before, {change.after or '(none)'} after"
        for change in response.spec_changes
    ]
    return View(
        title,
        frame_of(response.effect_changes, ["term", "before", "after", "change"]),
        facts,
        _warnings(response.warnings) + changes,
    )


@_shows(messages.PromoteResponse)
def promotion_view(response: messages.PromoteResponse) -> View:
    view, change = comparison_view(response.result), response.change
    outcome = _word(messages.PromotionOutcome, response.outcome).capitalize()
    serves = f"{change.name}@{change.alias} serves version {change.target.version}"
    return replace(view, title=f"{outcome}: {serves} ({view.title})")


@_shows(messages.PruneModelResponse)
def pruning_view(response: messages.PruneModelResponse) -> View:
    rows = [(version, True) for version in response.versions]
    rows += [(version, False) for version in response.needed_versions]
    return View(
        f"Old versions of {response.name}",
        pd.DataFrame(sorted(rows), columns=["version", "pruned"]),
        {"pruned": len(response.versions), "needed by an alias": len(response.needed_versions)},
    )
