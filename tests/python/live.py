"""Made-up days of rows with ids, for the tests of logs, shadows and updates."""

import numpy as np
import pandas as pd


def day(seed, rows=200, kind="number"):
    """`y` is a number, a count or a class. `id` differs between days."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": [f"day{seed}-{i}" for i in range(rows)],
            "x": rng.normal(size=rows),
            "z": rng.normal(50, 10, size=rows),
            "g": rng.choice(["a", "b", "c"], rows),
        }
    )
    score = 0.8 * frame.x + 0.03 * (frame.z - 50) + frame.g.map({"a": 0, "b": 0.7, "c": -0.5})
    frame["y"] = {
        "number": lambda: score + rng.normal(0, 0.5, rows),
        "count": lambda: rng.poisson(np.exp(score)),
        "class": lambda: np.where(score + rng.logistic(size=rows) > 0, "yes", "no"),
        "classes": lambda: np.array(["low", "mid", "top"])[
            np.digitize(score + rng.logistic(size=rows), [-0.7, 0.7])
        ],
    }[kind]()
    return frame


def logged_model(client, name, kind="number", **options):
    model = client.train(name, day(0, kind=kind), target="y", drop="id", **options)
    client.log(name, start=True, id="id")
    return model


def served_and_labelled(client, name, frame):
    client.predict(name, frame.drop(columns="y"))
    return client.label(name, frame[["id", "y"]])
