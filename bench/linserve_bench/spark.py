"""linserve.spark beside MLlib: the time and the Spark jobs from a Parquet file to a model."""

import time
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pyspark.ml import Pipeline
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import OneHotEncoder, StringIndexer, VectorAssembler
from pyspark.sql import DataFrame, SparkSession

import linserve.spark

from . import datasets
from .contender import TOLERANCES, Case, Contender, Outcome
from .server import Server, bytes_of, linserve_server
from .settings import Settings
from .training import compare

STRENGTH = 1e-5


def _mllib(frame: DataFrame, tolerance: float) -> float:
    """Returns the objective. Every level has a weight, as in linserve."""
    levels = [name for name, kind in frame.dtypes if kind == "string"]
    numbers = [name for name in frame.columns if name not in [*levels, "y"]]
    codes, flags = [f"{name}_code" for name in levels], [f"{name}_flags" for name in levels]
    stages: list[Any] = [
        StringIndexer(inputCols=levels, outputCols=codes),
        OneHotEncoder(inputCols=codes, outputCols=flags, dropLast=False),
    ] * bool(levels)
    stages.append(VectorAssembler(inputCols=numbers + flags, outputCol="features"))
    stages.append(
        LogisticRegression(
            labelCol="y", regParam=STRENGTH, standardization=False, tol=tolerance, maxIter=10_000
        )
    )
    model: Any = Pipeline(stages=stages).fit(frame).stages[-1]
    return float(model.summary.objectiveHistory[-1])


def _compare(
    title: str, rows: pd.DataFrame, spark: SparkSession, server: Server, settings: Settings
) -> None:
    path = settings.scratch / f"{uuid.uuid4().hex}.parquet"
    rows.to_parquet(path, row_group_size=len(rows) // 2)
    frame = spark.read.parquet(str(path))
    options: dict[str, Any] = {"target": "y", "lambda_": STRENGTH, "no_standardize": True}
    best = server.client.train("single", rows, tolerance=1e-12, **options).summary.objective
    jobs: dict[str, int] = {}

    def ours(frame: DataFrame, tolerance: float) -> float:
        address = server.listener.address
        model = linserve.spark.train(frame, "model", server=address, tolerance=tolerance, **options)
        return model.summary.objective

    def measure(name: str, fit: Callable[[DataFrame, float], float], tolerance: float) -> Outcome:
        group = uuid.uuid4().hex
        spark.sparkContext.setJobGroup(group, name)
        start = time.perf_counter()
        objective = fit(frame, tolerance)
        seconds = time.perf_counter() - start
        jobs[name] = len(spark.sparkContext.statusTracker().getJobIdsForGroup(group))
        return Outcome(seconds, None, objective / best - 1)

    contender = Contender("linserve", partial(measure, "linserve", ours), TOLERANCES[1:])
    peer = Contender("MLlib", partial(measure, "MLlib", _mllib), (*TOLERANCES[3:], 1e-9, 1e-10))
    size = bytes_of({str(name): cells.values for name, cells in rows.items()})
    compare(Case(title, size, contender, [peer]), settings)
    print(f"  jobs: MLlib {jobs['MLlib']}, linserve {jobs['linserve']}")
    _time_one_pass(frame, partial(ours, tolerance=1e-8), spark)


def _time_one_pass(
    frame: DataFrame, fit: Callable[[DataFrame], float], spark: SparkSession
) -> None:
    """From the times at which Spark starts the jobs of one fit."""
    tracker, group = spark.sparkContext.statusTracker(), uuid.uuid4().hex
    spark.sparkContext.setJobGroup(group, "passes")
    fit(frame)
    store = spark.sparkContext._jsc.sc().statusStore()
    jobs = sorted(tracker.getJobIdsForGroup(group))
    gaps = np.diff([store.job(job).submissionTime().get().getTime() for job in jobs]) / 1e3
    print(f"  first pass {gaps[0]:.2f} s, a Newton pass {np.median(gaps[3:]):.2f} s", flush=True)


def run(settings: Settings) -> None:
    options: dict[str, Any] = {
        "spark.driver.host": "127.0.0.1",
        "spark.executor.memory": "4g",
        "spark.local.dir": settings.scratch,
        "spark.python.unix.domain.socket.enabled": "true",  # see docs/scaling.md, "Spark"
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    builder = SparkSession.builder.master("local-cluster[2,1,4096]").config(map=options)
    with builder.getOrCreate() as spark, linserve_server(settings) as server:
        spark.sparkContext.setLogLevel("OFF")
        count = settings.size(1_000_000)
        x, y = datasets.correlated(count, classified=True)
        dense = pd.DataFrame(x).add_prefix("x").assign(y=y)
        _compare("Spark, logistic, 1M x 100", dense, spark, server, settings)
        if settings.quick:
            return
        mixed, y = datasets.categorical(count)
        title = "Spark, logistic, 1M rows with 10 categories"
        _compare(title, mixed.assign(y=y), spark, server, settings)
