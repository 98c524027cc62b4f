"""A few rows take one call, and still get the version that the name means now."""

import numpy as np
import pandas as pd
import pytest

import linserve

ROWS = pd.DataFrame({"x": np.arange(20.0), "z": np.arange(20.0) % 3})


@pytest.fixture
def calls(client, monkeypatch):
    made = []
    call = client._connection.call
    monkeypatch.setattr(
        client._connection, "call", lambda method, sent: made.append(method) or call(method, sent)
    )
    return made


def test_the_second_prediction_is_one_call(client, name, calls):
    client.train(name, ROWS, 2 * ROWS.x, lambda_=0, target="y")
    client.predict(name, ROWS.head(1))
    calls.clear()
    assert client.predict(name, ROWS.tail(1)).to_dict() == pytest.approx({19: 38})
    assert calls == ["Predict"]


def test_a_new_version_answers_at_once_whatever_it_takes_and_gives(client, name):
    client.train(name, ROWS[["x"]], 2 * ROWS.x, lambda_=0, target="y")
    assert client.predict(name, ROWS.tail(1)).iloc[0] == pytest.approx(38)

    client.train(name, ROWS[["x"]], ROWS.x > 9, lambda_=0.01, target="late")
    answer = client.predict(name, ROWS.tail(1))
    assert (answer.name, answer.tolist(), answer.attrs["version"]) == ("late", [True], 2)
    assert client.predict_proba(name, ROWS.tail(1)).shape == (1, 2)

    client.train(name, ROWS[["z"]], 5 * ROWS.z + 0.5, lambda_=0, target="y")
    with pytest.raises(linserve.InvalidArgumentError, match="@3 has no probabilities"):
        client.predict_proba(name, ROWS.tail(1))
    assert client.predict(name, ROWS.tail(1)).iloc[0] == pytest.approx(5.5)

    client.rollback_alias(name)
    assert client.predict(name, ROWS.tail(1)).tolist() == [True]
    client.delete_model(name, all_versions=True, force=True)
    with pytest.raises(linserve.NotFoundError):
        client.predict(name, ROWS.tail(1))
