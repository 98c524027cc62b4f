"""Draws a model's effects with matplotlib, one panel a term."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot, rc_context
from matplotlib.figure import Figure

from linserve._errors import InvalidArgumentError

_MOST_TERMS = 12
_MOST_LEVELS = 15
_MOST_TICKS = 6
_LONGEST_LABEL = 24
_PANELS_A_ROW = 3


def plot(effects: pd.DataFrame, terms: list[str], output: str | None) -> Figure:
    """`effects` is as `Client.effects` returns it, with the most important terms first."""
    known = [term for term in effects["term"].unique() if term != "(intercept)"]
    outputs = list(effects["output"].unique())
    for kind, wanted, names in (("term", terms, known), ("output", [output], [*outputs, None])):
        for name in wanted:
            if name not in names:
                raise InvalidArgumentError(f"the model has no {kind} {name!r}; see effects()")
    if output is not None:
        effects = effects[effects["output"] == output]
    terms = terms or known[:_MOST_TERMS]
    columns = min(max(len(terms), 1), _PANELS_A_ROW)
    rows = max(-(-len(terms) // columns), 1)
    # A user's $ is no formula.
    with rc_context({"text.parse_math": False}):
        figure = pyplot.figure(figsize=(4 * columns, 3 * rows), layout="constrained")
        for place, term in enumerate(terms, 1):
            panel = figure.add_subplot(rows, columns, place, title=_label(term))
            table = effects[effects["term"] == term]
            if table["value2"].notna().any():
                _heat_map(panel, table)
            elif isinstance(table["value"].iloc[0], str) and not _is_time(table["value"].iloc[0]):
                _levels(panel, table)
            else:
                _curve(panel, table)
        drawn = [panel.get_legend_handles_labels() for panel in figure.axes]
        if len(outputs) > 1 and output is None:
            for handles, _ in [one for one in drawn if one[0]][:1]:
                figure.axes[0].legend(handles, map(_label, outputs), fontsize="small")
    # A notebook shows the figure that a cell returns, and would show an open one again.
    if "inline" in pyplot.get_backend():
        pyplot.close(figure)
    return figure


def _label(value: Any) -> str:
    text = f"{value:.{4 if abs(value) < 1e3 else 8}g}" if isinstance(value, float) else str(value)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 3] + "..."


def _is_time(label: str) -> bool:
    return label.endswith("Z") and not pd.isna(pd.to_datetime(label, errors="coerce"))


def _curve(panel: Any, table: pd.DataFrame) -> None:
    for k, (_, line) in enumerate(table.groupby("output", sort=False)):
        missing = (line["value"] == "(missing)").to_numpy()
        knots = line[~missing]
        x: Any = knots["value"].tolist()
        if isinstance(x[0], str):
            x = [pd.Timestamp(time) for time in x]
            panel.tick_params(axis="x", labelrotation=30)
        y, error = knots["effect"].to_numpy(), knots["std_error"].to_numpy(float)
        panel.plot(x, y, color=f"C{k}", label=str(k))
        panel.fill_between(x, y - 2 * error, y + 2 * error, color=f"C{k}", alpha=0.2, linewidth=0)
        for effect in line["effect"][missing]:
            panel.axhline(effect, color=f"C{k}", linestyle=":")
    panel.set_ylabel("effect on the score")


def _levels(panel: Any, table: pd.DataFrame) -> None:
    """The levels with the largest effects, in their own order."""
    values = np.array([line["effect"] for _, line in table.groupby("output", sort=False)])
    shown = np.sort(np.argsort(-np.abs(values).max(axis=0), kind="stable")[:_MOST_LEVELS])
    height = 0.8 / len(values)
    for k, line in enumerate(values):
        places = np.arange(len(shown)) - 0.4 + (k + 0.5) * height
        panel.barh(places, line[shown], height, color=f"C{k}", label=str(k))
    panel.set_yticks(range(len(shown)), [_label(value) for value in table["value"].iloc[shown]])
    panel.invert_yaxis()
    panel.set_xlabel("effect on the score")


def _heat_map(panel: Any, table: pd.DataFrame) -> None:
    """Of the first output. Each slot of a third axis, or of more, has a band of its own."""
    output = table["output"].iloc[0]
    table = table[table["output"] == output]
    later = table.filter(regex=r"^value\d").dropna(axis="columns", how="all")
    first = table["value"].unique()
    count = len(table) // len(first)
    # The second axis runs fastest within a band.
    order = np.arange(count).reshape(later["value2"].nunique(), -1).T.ravel()
    second = [", ".join(map(_label, slots)) for slots in later.to_numpy()[order]]
    cells = table["effect"].to_numpy().reshape(len(first), count)[:, order]
    for edge in range(0, count, later["value2"].nunique())[1:]:
        panel.axhline(edge - 0.5, color="black", linewidth=0.8)
    reach = np.abs(cells).max() or 1
    image = panel.imshow(cells.T, "RdBu_r", aspect="auto", origin="lower", vmin=-reach, vmax=reach)
    panel.figure.colorbar(image, ax=panel, label=_label(output))
    for axis, slots in ((panel.xaxis, first), (panel.yaxis, second)):
        ticks = range(0, len(slots), -(-len(slots) // _MOST_TICKS))
        axis.set_ticks(ticks, [_label(slots[i]) for i in ticks])
    panel.tick_params(axis="x", labelrotation=30)
