"""Automatic features beside LightGBM and InterpretML's EBM: error, time and serving."""

import os
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from sklearn.metrics import log_loss

from linserve import messages

from .load import compare_capacities
from .process import MEGABYTE, cpu_seconds, memory, reset_peak
from .server import Server, bytes_of, linserve_server
from .settings import RSCRIPT, Settings

# Each file, with its target and the columns that are no inputs.
TABLES: dict[str, tuple[str, list[str]]] = {
    "tabular/concrete": ("compressive_strength", []),
    "tabular/bank": ("y", []),
    "tabular/winequality-white": ("quality", []),
    "tabular/hpc": ("class", []),
    "tabular/mlc_churn": ("churn", []),
    "tabular/telco_churn": ("Churn", ["customerID"]),
    "tabular/deliveries": ("time_to_delivery", []),
    "tabular/hotel_rates": ("avg_price_per_room", ["arrival_date"]),
    "tabular/california_housing": ("median_house_value", []),
    "tabular/adult_train": ("target", []),
    **{
        f"accuracy/{name}": ("target", [])
        for name in (
            *("ames", "caravan", "chicago_ridership", "chile_vote", "course_ratings", "credit_g"),
            *("diamonds", "flight_delay", "phoneme", "pol", "segment", "sick"),
        )
    },
}
# EBM takes minutes for each table, so it runs on the three smallest with one score.
EBM_TABLES = list(TABLES)[:3]
# Tables with a date: the target, the columns that are no inputs, and the date.
DATED_TABLES: dict[str, tuple[str, list[str], str]] = {
    "tabular/bike_day": ("cnt", ["instant", "casual", "registered"], "dteday"),
    "tabular/hotel_rates": ("avg_price_per_room", [], "arrival_date"),
    "accuracy/chicago_ridership": ("target", [], "date"),
}


@dataclass(frozen=True)
class Split:
    """Every fifth row is held out. The target is "y"."""

    train: pd.DataFrame
    test: pd.DataFrame

    @staticmethod
    def of(rows: pd.DataFrame) -> "Split":
        held = np.arange(len(rows)) % 5 == 4
        return Split(rows[~held], rows[held])

    @property
    def classifies(self) -> bool:
        return isinstance(self.train["y"].dtype, pd.CategoricalDtype)

    def error(self, answers: Any) -> float:
        """Log loss or RMSE, from the probabilities of the sorted classes or from values."""
        y = self.test["y"]
        if self.classifies:
            return float(log_loss(y, answers, labels=y.cat.categories))
        return float(np.sqrt(np.mean((y.to_numpy() - answers) ** 2)))

    def error_of(self, peer: Any) -> float:
        inputs = _for_peers(self.test)
        return self.error(peer.predict_proba(inputs) if self.classifies else peer.predict(inputs))


@dataclass(frozen=True)
class Result:
    error: float
    seconds: float
    cpu_seconds: float

    def __str__(self) -> str:
        return f"{self.error:10.5g} {self.seconds:6.2f} s"


def _read(path: Path, target: str, dropped: list[str], date: str = "date") -> pd.DataFrame:
    separator = ";" if ";" in path.read_text().partition("\n")[0] else ","
    rows = pd.read_csv(path, sep=separator, skipinitialspace=True).drop(columns=dropped)
    if date in rows:
        rows[date] = pd.to_datetime(rows[date])
    levels = list(rows.select_dtypes(exclude=["number", "datetime"]).columns)
    if rows[target].nunique() == 2:
        rows[target] = rows[target].astype(str)
        levels.append(target)
    return rows.astype(dict.fromkeys(levels, "category")).rename(
        columns={"y": "y_"} | {target: "y"}
    )


def _present(settings: Settings, tables: Iterable[str]) -> Iterator[tuple[str, Path]]:
    for name in list(tables)[: 1 if settings.quick else None]:
        path = settings.data / f"{name}.csv"
        if path.exists():
            yield name, path
        else:
            print(f"  Skipped: {path} is absent")


def _for_peers(rows: pd.DataFrame) -> pd.DataFrame:
    """The inputs, with a date as its seconds, its weekday and its day of the year."""
    inputs = rows.drop(columns="y")
    if "date" not in inputs:
        return inputs
    date = inputs["date"]
    seconds = (date - pd.Timestamp(0)).dt.total_seconds()
    return inputs.assign(date=seconds, weekday=date.dt.weekday, day_of_year=date.dt.dayofyear)


def _peer(split: Split, fit: Callable[[pd.DataFrame, Any], Any]) -> Result:
    start, cpu_start = time.perf_counter(), time.process_time()
    model = fit(_for_peers(split.train), split.train["y"])
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    return Result(split.error_of(model), seconds, cpu)


def _lightgbm(split: Split) -> Result:
    """Stops 50 rounds after the best on a random 15% of the rows, and refits on all."""
    kind: Any = lightgbm.LGBMClassifier if split.classifies else lightgbm.LGBMRegressor
    recipe = {"learning_rate": 0.05, "colsample_bytree": 0.8, "verbose": -1, "random_state": 0}

    def fit(x: pd.DataFrame, y: Any) -> Any:
        held = np.random.default_rng(0).random(len(y)) < 0.15
        stop = [lightgbm.early_stopping(50, verbose=False)]
        trial = kind(n_estimators=3000, **recipe)
        trial.fit(x[~held], y[~held], eval_set=[(x[held], y[held])], callbacks=stop)
        return kind(n_estimators=trial.best_iteration_, **recipe).fit(x, y)

    return _peer(split, fit)


def _ebm(split: Split, quick: bool) -> Result:
    kind = ExplainableBoostingClassifier if split.classifies else ExplainableBoostingRegressor
    options = {"outer_bags": 1, "max_rounds": 20, "interactions": 0} if quick else {}
    return _peer(split, kind(n_jobs=1 if quick else -1, **options).fit)


def _ours(server: Server, split: Split, name: str, features: Any) -> Result:
    """The time includes sending the rows."""
    start, cpu_start = time.perf_counter(), cpu_seconds(server.listener.pid)
    server.client.train(name, split.train, target="y", features=features)
    seconds, cpu = time.perf_counter() - start, cpu_seconds(server.listener.pid) - cpu_start
    predict = server.client.predict_proba if split.classifies else server.client.predict
    return Result(split.error(predict(name, split.test).to_numpy()), seconds, cpu)


def _suite(server: Server, settings: Settings) -> None:
    print(f"\n{'Held-out error and time':24}{'plain':>19}{'automatic':>20}{'LightGBM':>20}  terms")
    results = []
    for name, path in _present(settings, TABLES):
        split = Split.of(_read(path, *TABLES[name]))
        plain = _ours(server, split, f"plain-{path.stem}", "plain")
        ours, theirs = _ours(server, split, path.stem, "auto"), _lightgbm(split)
        terms = len(server.client.get_model(path.stem).summary.terms) - (split.train.shape[1] - 1)
        print(f"  {path.stem:22}{plain} {ours} {theirs}  {max(terms, 0):+5}", flush=True)
        results.append((plain, ours, theirs))
    if not results:
        return
    errors = [ours.error / theirs.error for _, ours, theirs in results]
    worst = max(ours.error / plain.error for plain, ours, _ in results)
    cpu = sum(row[1].cpu_seconds for row in results) / sum(row[2].cpu_seconds for row in results)
    print(f"  error over LightGBM's {geometric_mean(errors):.3f}, and at worst {max(errors):.2f}")
    print(f"  error over the plain model's at worst {worst:.3f}")
    print(f"  CPU time over LightGBM's {cpu:.2f}", flush=True)


def _later_rows(server: Server, settings: Settings) -> None:
    print(f"\n{'The last fifth in time':24}{'plain':>19}{'automatic':>20}")
    for name, path in _present(settings, DATED_TABLES):
        rows = _read(path, *DATED_TABLES[name]).sort_values(DATED_TABLES[name][2], kind="stable")
        split = Split(rows[: len(rows) * 4 // 5], rows[len(rows) * 4 // 5 :])
        plain, ours = (
            _ours(server, split, f"{kind}-{path.stem}", kind) for kind in ("plain", "auto")
        )
        print(f"  {path.stem:22}{plain} {ours}  ratio {ours.error / plain.error:.2f}", flush=True)


def _against_ebm(server: Server, settings: Settings) -> None:
    print(f"\n{'Held-out error and time':24}{'automatic':>19}{'EBM':>20}")
    for name, path in _present(settings, EBM_TABLES):
        split = Split.of(_read(path, *TABLES[name]))
        ours, theirs = _ours(server, split, path.stem, "auto"), _ebm(split, settings.quick)
        ratio = theirs.seconds / ours.seconds
        print(f"  {path.stem:22}{ours} {theirs}  ratio {ratio:.0f}x", flush=True)


def _mixed(rows: int) -> pd.DataFrame:
    """14 numbers and 6 categories, with curves, pairs and a term of three columns."""
    random = np.random.default_rng(0)
    x = random.normal(size=(14, rows))
    sizes = (2, 4, 8, 20, 50, 200)
    levels = [random.integers(size, size=rows) for size in sizes]
    effects = [
        random.normal(0, 0.4, size)[codes] for size, codes in zip(sizes, levels, strict=True)
    ]
    score = np.sin(2 * x[0]) + np.abs(x[1]) - (x[2] > 0.5) + 0.5 * x[3] + sum(effects[:5])
    score += 0.6 * x[4] * x[5] + np.tanh(x[6]) * effects[2] * 2 + 0.3 * (x[7] * x[8] * x[9] > 0)
    columns: dict[str, Any] = {f"x{j}": values for j, values in enumerate(x)}
    columns |= {f"c{j}": pd.Categorical(codes.astype(str)) for j, codes in enumerate(levels)}
    labels = np.where(random.logistic(size=rows) < score, "yes", "no")
    return pd.DataFrame({**columns, "y": pd.Categorical(labels)})


def _large(server: Server, settings: Settings) -> None:
    split = Split.of(_mixed(settings.size(1_250_000)))
    table_bytes = bytes_of({str(name): cells.array for name, cells in split.train.items()})
    idle = reset_peak(server.listener.pid)
    ours = _ours(server, split, "auto", "auto")
    peak = memory("VmHWM", server.listener.pid) - idle
    print(
        f"\n{len(split.train):,} rows of 20 mixed columns (table {table_bytes / MEGABYTE:.0f} MB)"
    )
    print(f"  {'automatic':22}{ours}, peak {peak / table_bytes:.1f} tables", flush=True)
    theirs = _lightgbm(split)
    print(f"  {'LightGBM':22}{theirs}")
    print(f"  time over LightGBM's {ours.seconds / theirs.seconds:.2f}", flush=True)


def _against_bam(server: Server, settings: Settings) -> None:
    split = Split.of(_mixed(settings.size(1_250_000)))
    ours = _ours(server, split, "curves", "curves")
    print(f"\nCurves alone, on {len(split.train):,} rows of 20 mixed columns")
    print(f"  {'linserve':22}{ours}", flush=True)
    if settings.quick or not RSCRIPT.exists():
        print("  Not compared: this needs R, and the full size")
        return
    for name, rows in (("train", split.train), ("test", split.test)):
        levels = rows.select_dtypes("category")
        spelled = {str(column): "_" + cells.astype(str) for column, cells in levels.items()}
        rows.assign(**spelled).to_csv(settings.scratch / f"{name}.csv", index=False)
    script, cores = Path(__file__).with_name("bam.R"), len(os.sched_getaffinity(0))
    # bam has threads of its own, and OpenBLAS's would compete with them.
    said = subprocess.check_output(
        [*map(str, (RSCRIPT, script, settings.scratch, cores))],
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
    )
    seconds, error = map(float, said.split())
    print(f"  {'bam':22}{Result(error, seconds, 0)}")
    print(f"  ratio {seconds / ours.seconds:.1f}x", flush=True)


def _one_row(server: Server, settings: Settings) -> None:
    path = settings.data / "tabular" / "adult_train.csv"
    rows = _mixed(2000) if settings.quick or not path.exists() else _read(path, "target", [])
    request = messages.PredictRequest(model="model")
    for name, cell in rows.drop(columns="y").iloc[0].items():
        column = request.table.columns.add(name=str(name))
        (column.strings if isinstance(cell, str) else column.numbers).values.append(cell)
    with linserve_server(settings) as plain:
        server.client.train("model", rows, target="y", features="auto")
        plain.client.train("model", rows, target="y")
        print("\nOne row, with automatic features and with plain ones")
        compare_capacities(settings, (server, request), (plain, request))


PARTS = {
    "curves": _suite,
    "curves-later": _later_rows,
    "curves-ebm": _against_ebm,
    "curves-large": _large,
    "curves-bam": _against_bam,
    "curves-serving": _one_row,
}


def run(part: str, settings: Settings) -> None:
    with linserve_server(settings) as server:
        PARTS[part](server, settings)
