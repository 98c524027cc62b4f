"""The engine inside the process gives what a server gives, and reads the user's arrays in place."""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import linserve
from harness import PENGUINS, ROOT
from linserve import messages
from linserve._engine import Engine

ROWS = 30_000


@pytest.fixture(scope="module")
def engine():
    with linserve.local() as client:
        assert isinstance(client._connection, Engine)
        yield client


def mixed_frame():
    random = np.random.default_rng(0)
    gaps = random.random(ROWS) < 0.1
    return pd.DataFrame(
        {
            "number": np.where(gaps, np.nan, random.normal(size=ROWS)),
            "single": random.normal(size=ROWS).astype(np.float32),
            "small": random.integers(-5, 5, ROWS, dtype=np.int8),
            "nullable": pd.array(np.where(gaps, None, random.integers(0, 99, ROWS)), "Int64"),
            "flag": random.random(ROWS) < 0.5,
            "level": pd.Categorical(random.choice(list("cab"), ROWS), ["unused", *"abc"]),
            "many": np.where(
                gaps, None, "shop " + random.integers(0, 400, ROWS).astype(str).astype(object)
            ),
            "when": pd.date_range("2020-01-01", periods=ROWS, freq="60min", tz="Europe/Paris"),
            "text": [" ".join(words) for words in random.choice(list("abcdefghijk"), (ROWS, 6))],
            "empty": np.nan,
        }
    )


def matrix():
    return np.random.default_rng(1).normal(size=(ROWS, 24))


FORMS = {
    "matrix": matrix,
    "by columns": lambda: np.asfortranarray(matrix()),
    "backwards": lambda: matrix()[::-1, ::-2],
    "floats": lambda: matrix().astype(np.float32),
    "big-endian": lambda: matrix().astype(">f8"),
    "one row repeated": lambda: {"x": matrix()[:, 0], "v": np.broadcast_to([1.0, 2], (ROWS, 2))},
    "packed records": lambda: np.rec.fromarrays([np.arange(ROWS).astype("i1"), matrix()[:, 0]]),
    "frame of a matrix": lambda: pd.DataFrame(matrix(), copy=False).add_prefix("x"),
    "sparse": lambda: scipy.sparse.csr_matrix(matrix() * (matrix() > 1)),
    "mixed": mixed_frame,
}


def assert_same_answers(engine, client, name, data):
    y = (
        (matrix()[:, 0] + np.random.default_rng(2).normal(size=ROWS))
        .round()
        .clip(-1, 1)
        .astype(int)
    )
    ours, theirs = (
        side.train(name, data, y, task="classification", lambda_=0.01) for side in (engine, client)
    )
    assert ours.data_fingerprint == theirs.data_fingerprint
    assert ours.schema == theirs.schema
    assert ours.warnings == theirs.warnings
    asked = {"top": 2, "scores": True, "contributions": True, "reasons": 2, "abstain_below": 0.5}
    for ask in (
        lambda side: side.coefficients(name),
        lambda side: side.predict_proba(name, data),
        lambda side: side.predict_table(name, data, **asked),
    ):
        pd.testing.assert_frame_equal(ask(engine), ask(client), check_exact=True)
    assert engine.evaluate(name, data, y).evaluation == client.evaluate(name, data, y).evaluation


@pytest.mark.filterwarnings("ignore::linserve.ModelWarning")
@pytest.mark.parametrize("form", FORMS)
def test_every_layout_gives_the_servers_very_bits(engine, client, name, form):
    assert_same_answers(engine, client, name, FORMS[form]())


def test_a_refusal_names_the_same_row_and_remedy(engine, client, name):
    x = matrix()
    bad = x.copy()
    bad[[20_000, 29_000], 3] = np.inf
    said = []
    for side in (engine, client):
        side.train(name, x, x[:, 0], lambda_=1)
        for call in (side.predict, lambda *given, side=side: side.train(*given, x[:, 0])):
            with pytest.raises(linserve.InvalidArgumentError, match="row 20001") as refusal:
                call(name, bad)
            said.append((str(refusal.value), refusal.value.faults))
    assert said[:2] == said[2:]


def test_a_file_gives_the_same_model(engine, client, name):
    ours, theirs = (side.train(name, PENGUINS, target="species") for side in (engine, client))
    assert ours.summary.objective == theirs.summary.objective
    assert engine.predict_table(name, PENGUINS).equals(client.predict_table(name, PENGUINS))


def run_script(script):
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "client/python")}
    return subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, text=True, env=environment
    )


@pytest.mark.parametrize("form", ["x", "{f'x{j}': c for j, c in enumerate(x.reshape(100, -1))}"])
def test_a_fit_adds_at_most_a_quarter_of_the_table(form):
    script = f"""if True:
        import linserve, numpy as np, re
        def peak():
            return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        client = linserve.local()
        x = np.random.default_rng(0).normal(size=(300_000, 100))
        y = x[:, 0] + x[::-1, 1]
        before = peak()
        client.train("m", {form}, y, lambda_=1)
        print((peak() - before) / x.nbytes)"""
    with run_script(script) as process:
        assert float(process.stdout.read()) < 0.25


def test_ctrl_c_stops_a_fit_that_shows_progress_and_spares_the_engine():
    script = """if True:
        import linserve, numpy as np, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs lack it
        signal.alarm(120)
        x = np.random.default_rng(0).normal(size=(100_000, 30))
        stages = set()
        def report(stage, share):
            if stage == "validating" and stage not in stages:
                print(stage, flush=True)
            stages.add(stage)
        client = linserve.local(progress=report, max_trainings=1)
        try:
            client.train("slow", x, np.arange(len(x)) % 500, task="classification", folds=20)
        except KeyboardInterrupt:
            client.train("quick", x[:99], x[:99, 0], lambda_=1)
            print([model.name for model in client.list_models()])"""
    with run_script(script) as process:
        assert process.stdout.readline() == "validating\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0] == "['quick']\n"


def test_other_threads_run_during_a_fit_and_closing_cancels_it():
    x, started = matrix(), threading.Event()
    client = linserve.local(progress=lambda stage, _: stage == "validating" and started.set())
    with ThreadPoolExecutor(1) as pool:
        fit = pool.submit(
            client.train, "slow", x, np.arange(ROWS) % 500, task="classification", folds=20
        )
        assert started.wait(60)
        assert client.list_models() == []
        client.close()
        assert fit.exception(60).code == "CANCELLED"


def test_rows_that_fail_part_way_store_nothing(engine, name):
    def requests():
        start = messages.TrainRequest(name=name, spec={"targets": ["y"]})
        start.table.columns.add(name="y").numbers.values.extend(range(50))
        start.table.columns.add(name="x").numbers.values.extend(range(50))
        yield messages.TrainStreamRequest(start=start)
        time.sleep(0.1)
        raise OSError("the disk went away")

    with pytest.raises(OSError, match="went away"):
        list(engine._connection.stream("TrainStream", requests()))
    assert name not in [model.name for model in engine.list_models()]


def test_another_client_converses_and_is_refused_through_the_socket(engine, penguins):
    engine.train("shared", penguins, target="species", lambda_=1)
    with linserve.Client(engine.address) as other:
        assert other.predict("shared", penguins).equals(engine.predict("shared", penguins))
        with pytest.raises(linserve.InvalidArgumentError) as refusal:
            other.train("no", penguins.assign(year=np.inf), target="species")
        assert refusal.value.faults[0].columns == ["year"]

        row = messages.PredictRequest(model="shared")
        row.rows.append(json.loads(penguins.iloc[0].to_json()))
        waiting = queue.SimpleQueue()
        replies = other._connection.stream("PredictStream", iter(waiting.get, None))
        for _ in range(3):
            waiting.put(messages.PredictStreamRequest(request=row))
            assert next(replies).response.labels == ["Adelie"]
        waiting.put(None)
        assert list(replies) == []


def slope_in_this_process(factor):
    x = np.arange(100.0)
    with linserve.local() as client:
        client.train("line", {"x": x}, factor * x, lambda_=0)
        return client.coefficients("line").coefficient.iloc[-1]


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_child_process_has_a_server_of_its_own(start):
    script = f"""if True:
        import multiprocessing, sys
        sys.path.insert(0, {str(ROOT / "tests/python")!r})
        import linserve
        from test_engine import slope_in_this_process
        parents = linserve.local()
        slope_in_this_process(1)
        with multiprocessing.get_context({start!r}).Pool(2) as pool:
            print([round(float(slope), 9) for slope in pool.map(slope_in_this_process, [2, 3])])
        print(parents.list_models())"""
    with run_script(script) as process:
        assert process.communicate(timeout=100)[0] == "[2.0, 3.0]\n[]\n"


@pytest.mark.filterwarnings("ignore::linserve.ModelWarning")
def test_a_gap_in_one_of_many_rows_is_filled_as_on_a_server(engine, client, name):
    x = matrix()
    gappy = x.copy()
    gappy[[7, 25_000], 3] = np.nan
    for side in (engine, client):
        side.train(name, x, x[:, 3], lambda_=1)
    with pytest.warns(linserve.ModelWarning, match="row 8"):
        ours = engine.predict(name, gappy)
    assert ours.equals(client.predict(name, gappy))
