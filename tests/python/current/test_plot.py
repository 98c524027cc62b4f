"""A handle draws the effects that the server lists."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import linserve


def test_each_kind_of_term_is_drawn(
    client: linserve.Client, name: str, penguins: pd.DataFrame
) -> None:
    odd = r"$\nonsense{$"
    frame = penguins.rename(columns={"island": odd})
    frame["seen"] = pd.date_range("2020-01-01", periods=344)
    options = {"spline": ["bill_length_mm", "seen"], "interact": ("bill_depth_mm", "sex")}
    trained = client.train(name, frame, target="species", lambda_=0.01, **options)  # type: ignore[arg-type]
    model, terms = client.model(trained), ["bill_length_mm", odd, "bill_depth_mm:sex", "seen"]
    effects = model.effects().query("output == 'Gentoo'").set_index("term")
    figure = model.plot(terms, output="Gentoo")
    curve, levels, pair, times = (panel for panel in figure.axes if panel.get_title())
    knots = effects.loc[["bill_length_mm"]].query("value != '(missing)'")
    np.testing.assert_array_equal(curve.lines[0].get_xydata(), knots[["value", "effect"]])
    assert [bar.get_window_extent().width > 0 for bar in levels.patches] == [True] * 3
    assert [label.get_text() for label in levels.get_yticklabels()] == [
        "Biscoe",
        "Dream",
        "Torgersen",
    ]
    np.testing.assert_array_equal(
        np.ravel(pair.images[0].get_array(), "F"), effects.loc[terms[2], "effect"]
    )  # type: ignore[arg-type]
    assert times.lines
    for drawn in (figure, model.plot()):
        drawn.savefig(io.BytesIO(), format="png", dpi=30)
        pyplot.close(drawn)
    with pytest.raises(linserve.InvalidArgumentError, match="no term 'beak'"):
        model.plot("beak")
