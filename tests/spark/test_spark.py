"""linserve.spark on real executor processes, against real servers."""

import itertools
import threading

import numpy as np
import pandas as pd
import pytest
from pyspark.ml.linalg import Vectors
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

import linserve
from harness import PENGUINS, ROOT, Server, code_blocks, data_file
from linserve import messages
from linserve._api import Connection
from linserve._settings import Settings
from linserve.spark import _train
from office_hours import NEW_YORK, as_text, naive, office_hours, zone_of

TOKENS = {"predict": "p" * 16, "train": "t" * 16}


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    builder = SparkSession.builder.master("local-cluster[2,1,1024]")
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.local.dir": tmp_path_factory.mktemp("spark"),
        "spark.python.unix.domain.socket.enabled": "true",  # see docs/scaling.md, "Spark"
        "spark.sql.execution.arrow.pyspark.enabled": "true",
        "spark.sql.shuffle.partitions": 2,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with builder.config(map=settings).getOrCreate() as session:
        session.sparkContext.setLogLevel("OFF")
        yield session


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as started:
        yield started


@pytest.fixture
def client(server):
    with linserve.Client(server.address) as connected:
        yield connected


@pytest.fixture
def penguins(spark):
    return spark.read.csv(str(PENGUINS), header=True, inferSchema=True, nullValue="NA")


def skewed(spark, rows):
    """Three partitions: nine rows in ten, none, and the rest."""
    frame = spark.createDataFrame(rows)
    parts = frame.rdd.zipWithIndex().map(lambda pair: (0 if pair[1] % 10 else 2, pair[0]))
    return spark.createDataFrame(parts.partitionBy(3, int).values(), frame.schema)


def assert_same_model(client, model, rows, **options):
    single = client.train("single", rows, **options)
    assert model.summary.converged
    assert model.summary.rows == single.summary.rows
    assert model.schema == single.schema
    assert model.summary.objective == pytest.approx(single.summary.objective, rel=1e-8)
    ours, theirs = client.coefficients(model.name), client.coefficients("single")
    assert list(ours.feature) == list(theirs.feature)
    np.testing.assert_allclose(ours.effect, theirs.effect, rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(ours.std_error, theirs.std_error, rtol=1e-6)


def test_claim_costs_with_exposure_give_the_single_servers_rating_table(spark, server, client):
    rows = pd.read_csv(data_file("glm/motorcycles.csv")).query("duration > 0 or antskad == 0")
    rows = rows[["kon", "agarald", "duration", "skadkost"]][::4]
    options = {"target": "skadkost", "loss": "tweedie", "exposure": "duration", "lambda_": 0}
    frame = spark.createDataFrame(rows)
    model = linserve.spark.train(frame, "spread", server=server.address, **options)
    assert_same_model(client, model, rows, **options)
    pd.testing.assert_frame_equal(client.rating_table("spread"), client.rating_table("single"))


def test_proportions_and_overdispersed_counts_match_one_server(spark, server, client):
    rows = pd.read_csv(ROOT / "tests/python/from_r/panel.csv")
    frame = spark.createDataFrame(rows)
    common = {"only": ["x", "kind"], "lambda_": 0}
    counts = {"target": "count", "loss": "negative-binomial", "theta": 2, "exposure": "years"}
    for options in (counts, {"target": "share", "loss": "logistic", "weight": "trials"}):
        model = linserve.spark.train(frame, "spread", server=server.address, **common, **options)
        assert_same_model(client, model, rows, **common, **options)
    refused = {
        "estimating theta": {"loss": "negative-binomial"},
        "clustered": {"cluster": "firm"},
        "absorbed": {"absorb": "firm"},
    }
    for named, options in refused.items():
        with pytest.raises(linserve.InvalidArgumentError, match=named):
            linserve.spark.train(
                frame, "no", server=server.address, target="count", **common, **options
            )


def test_automatic_features_come_within_a_hundredth_of_one_servers_error(spark, server, client):
    random = np.random.default_rng(0)
    count = 700_000  # more than the sample that chooses the terms
    a, b, noise = random.normal(size=(3, count))
    shop = random.integers(3000, size=count)
    y = np.sin(2 * a) + a * b + random.normal(size=3000)[shop] + noise / 2
    rows = pd.DataFrame({"a": a, "b": b, "shop": shop, "y": y})
    rows, fresh = rows[:-100_000], rows[-100_000:]
    options = {"target": "y", "features": "auto", "categorical": "shop"}
    model = linserve.spark.train(
        spark.createDataFrame(rows), "curved", server=server.address, **options
    )
    single = client.train("single", rows, **options)
    assert model.summary.rows == len(rows)
    assert "sample" in model.summary.solver
    assert "a:b" in [term.term for term in model.summary.terms]
    ours, theirs = (np.std(client.predict(one, fresh) - fresh.y) for one in (model, single))
    assert ours < 1.01 * theirs

    few = rows[:3000].drop(columns="shop")
    options = {"target": "y", "features": "auto"}
    model = linserve.spark.train(
        spark.createDataFrame(few), "curved", server=server.address, **options
    )
    single = client.train("single", few, **options)
    assert client.predict(model, fresh).equals(client.predict(single, fresh))


def test_logistic_matches_one_server_though_a_worker_is_killed(
    spark, server, client, tmp_path_factory, monkeypatch
):
    rows = pd.read_csv(data_file("tabular/telco_churn.csv"), na_values=" ")
    options = {"target": "Churn", "lambda_": 1e-4}
    with Server(tmp_path_factory.mktemp("worker")) as doomed:
        passes, run_pass = itertools.count(), _train._run_pass

        def run_and_kill(*arguments):
            if next(passes) == 4:
                threading.Timer(0.05, doomed.stop).start()
            return run_pass(*arguments)

        monkeypatch.setattr(_train, "_run_pass", run_and_kill)
        workers = [doomed.address, server.address]
        model = linserve.spark.train(
            skewed(spark, rows), "churn", server=server.address, workers=workers, **options
        )
        assert doomed.logged("method") == "ComputePass"
    assert next(passes) > 7
    assert_same_model(client, model, rows, **options)


def test_least_squares_matches_one_server_when_sums_merge_in_a_tree(
    spark, server, client, monkeypatch
):
    rows = pd.read_csv(data_file("tabular/california_housing.csv"))
    options = {"target": "median_house_value", "lambda_": 0}
    monkeypatch.setattr(_train, "_FAN_IN", 2)
    frame = spark.createDataFrame(rows).repartition(3)
    model = linserve.spark.train(frame, "housing", server=server.address, **options)
    assert_same_model(client, model, rows, **options)


@pytest.mark.parametrize(
    ("session", "form", "zone"),
    [
        (NEW_YORK, "timestamp", NEW_YORK),
        ("GMT+05:30", "timestamp", "UTC+05:30"),
        ("Asia/Tokyo", "string", NEW_YORK),
    ],
)
def test_calendar_cycles_follow_the_zone_as_on_one_server(
    spark, server, client, session, form, zone
):
    rows = office_hours(NEW_YORK if zone == NEW_YORK else "Asia/Kolkata", rows=300)
    before = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", session)
    try:
        frame = spark.createDataFrame(as_text(rows)).withColumn("t", sql.col("t").cast(form))
        options = {"target": "y", "lambda_": 0.01}
        model = linserve.spark.train(frame, "hours", server=server.address, **options)
        local = spark.createDataFrame(as_text(naive(rows))).select(
            sql.col("t").cast("timestamp_ntz")
        )
        scored = [
            linserve.spark.predict(new, "hours", server=server.address)
            .select("prediction")
            .toPandas()
            for new in (frame, local)
        ]
    finally:
        spark.conf.set("spark.sql.session.timeZone", before)
    assert zone_of(model) == zone
    assert_same_model(client, model, as_text(rows), **options)
    for answers in scored:
        np.testing.assert_allclose(answers.prediction, client.predict("single", rows), atol=1e-6)


def test_vectors_text_and_times_train_and_predict_as_on_one_server(spark, server, client):
    random = np.random.default_rng(0)
    x = random.standard_normal((300, 3)) * (random.random((300, 3)) < 0.6)
    rows = {
        "a.b": x,
        "text": [" ".join(random.choice(["red", "green", "blue"], 5)) for _ in x],
        "when": pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(np.arange(300), "h"),
        "y": x[:, 0] + random.standard_normal(300) > 0,
    }
    vectors = [Vectors.dense(v) if v.all() else Vectors.sparse(3, dict(enumerate(v))) for v in x]
    cells = zip(
        vectors, rows["text"], rows["when"].to_pydatetime(), rows["y"].tolist(), strict=True
    )
    frame = spark.createDataFrame(cells, list(rows))
    options = {"target": "y", "lambda_": 0.01, "vectors": {"red": [1, 0], "blue": [0, 2]}}
    linserve.spark.train(frame, "mixed", server=server.address, **options)
    client.train("single", rows, **options)
    expected = client.predict_table("single", rows)
    predicted = linserve.spark.predict(frame, "mixed", server=server.address)
    assert predicted.columns == [*rows, "prediction", "p_false", "p_true"]
    answers = predicted.collect()
    assert [row["a.b"] for row in answers] == vectors
    assert [row.prediction for row in answers] == list(expected.prediction)
    np.testing.assert_allclose([row.p_true for row in answers], expected.p_true, atol=1e-7)


def test_doubles_with_gaps_among_other_columns_keep_their_places(spark, server, client):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 300))
    rows = pd.DataFrame({"level": random.choice(["p", "q"], 300), "a": a, "n": np.arange(300) % 7})
    rows = rows.assign(doubles=np.where(b > 1, np.nan, b), y=a - b, last=np.arange(300) % 3)
    frame = spark.createDataFrame(rows)
    assert frame.where(sql.col("doubles").isNull()).count() > 0
    model = linserve.spark.train(frame, "gaps", server=server.address, target="y", lambda_=0.01)
    assert_same_model(client, model, rows, target="y", lambda_=0.01)


def test_a_worker_counts_rows_across_the_tables_that_it_joins(server):
    """A hundred levels make sums so large that the worker joins tables before it sums them."""
    rows = pd.DataFrame({"level": [f"l{i % 100}" for i in range(600)], "y": np.arange(600.0) % 11})
    start = messages.TrainRequest(
        name="joined", spec={"targets": ["y"], "penalty": {"lambdas": [1]}}
    )
    task = messages.ComputePassRequest
    passes = itertools.count()

    def fit(cuts, spoilt_from=np.inf):
        def run_pass(plan):
            sent = (
                rows.assign(y=rows.y.mask(rows.index == 449, np.inf))
                if next(passes) >= spoilt_from
                else rows
            )
            requests = [task(plan={"data": plan, "last": True})]
            for first, end in itertools.pairwise(cuts):
                ((pieces, _),) = linserve._tables.open_source(sent[first:end]).tables()
                requests.append(task(table=messages.Table.FromString(b"".join(pieces))))
            return b"".join(reply.sum.data for reply in connection.stream("ComputePass", requests))

        with Connection(Settings(server.address)) as connection:
            return _train._drive(connection, start, [], run_pass).model.summary.objective

    assert fit([0, 1, 200, 400, 600]) == pytest.approx(fit([0, 600]), rel=1e-12)
    with pytest.raises(linserve.InvalidArgumentError, match="row 450"):
        fit([0, 1, 200, 400, 600], spoilt_from=next(passes) + 4)


def test_the_manual_chooses_lambda_and_predicts(spark, server, client, monkeypatch):
    monkeypatch.setenv("LINSERVE_SERVER", server.address)
    monkeypatch.chdir(PENGUINS.parents[1])
    names = {"spark": spark}
    exec(code_blocks("scaling.md", "python", "Spark")[0], names)
    assert len(client.get_model("mass").summary.validation.candidates) > 2
    scored = names["scored"].toPandas().dropna(subset="body_mass_g")
    assert np.corrcoef(scored.prediction, scored.body_mass_g)[0, 1] > 0.9


def test_a_table_four_times_the_memory_limit_trains(spark, tmp_path):
    limit, width = 16 << 20, 20
    count = 4 * limit // (8 * width)
    columns = [sql.randn(j).alias(f"x{j}") for j in range(width)]
    frame = spark.range(count, numPartitions=2).select(columns)
    frame = frame.withColumn("y", 2 * frame.x0 - frame.x1 + 5)
    with Server(tmp_path, "--max-training-memory", str(limit)) as small:
        model = linserve.spark.train(frame, "big", target="y", lambda_=0, server=small.address)
        with linserve.Client(small.address) as client:
            weights = client.coefficients("big").coefficient
            with pytest.raises(linserve.ResourceExhaustedError, match="max-training-memory"):
                client.train("big", np.ones((count, width)), np.arange(count))
    assert model.summary.rows == count
    np.testing.assert_allclose(weights, [5, 2, -1] + [0] * (width - 2), atol=1e-12)


def test_a_request_id_makes_one_version_of_the_same_rows(penguins, server):
    options = {"target": "body_mass_g", "lambda_": 1, "request_id": "a", "server": server.address}
    first = linserve.spark.train(penguins, "once", **options)
    assert linserve.spark.train(penguins.repartition(2), "once", **options).version == first.version
    with pytest.raises(linserve.InvalidArgumentError, match="already made once@1"):
        linserve.spark.train(penguins.limit(100), "once", **options)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda frame: frame, {"loss": "hinge"}, "does not cover the hinge loss"),
        (lambda frame: frame, {"target": "specie"}, "Did you mean 'species'"),
        (lambda frame: frame.limit(0), {}, "no rows"),
        (
            lambda frame: frame.withColumn("w", sql.lit(-1)),
            {"weight": "w"},
            "partition 0.*negative",
        ),
        (lambda frame: frame.withColumn("s", sql.struct("year")), {}, "'s'.*cannot use"),
    ],
)
def test_bad_input_is_named_and_stores_nothing(penguins, server, client, change, options, message):
    options = {"target": "species", "server": server.address, **options}
    with pytest.raises(linserve.InvalidArgumentError, match=message):
        linserve.spark.train(change(penguins), "bad", **options)
    with pytest.raises(linserve.NotFoundError):
        client.get_model("bad")


def test_tasks_carry_the_token_and_need_the_role_train(penguins, server, tmp_path):
    (tmp_path / "tokens").write_text("".join(f"{role} {t}\n" for role, t in TOKENS.items()))
    options = {"target": "body_mass_g", "lambda_": 1, "server": server.address}
    with Server(tmp_path, "--tokens", tmp_path / "tokens") as worker:
        options["workers"] = worker.address
        with pytest.raises(
            linserve.PermissionDeniedError, match="ComputePass needs the role train"
        ):
            linserve.spark.train(penguins, "guarded", token=TOKENS["predict"], **options)
        assert linserve.spark.train(penguins, "guarded", token=TOKENS["train"], **options).version


def test_damaged_plans_and_sums_are_refused_or_harmless(server, client):
    rows = pd.read_csv(PENGUINS)
    ((pieces, _),) = linserve._tables.open_source(rows).tables()
    table = b"".join(pieces)
    task = messages.ComputePassRequest
    start = messages.TrainRequest(
        name="tampered", spec={"targets": ["sex"], "penalty": {"lambdas": [1]}}
    )
    random = np.random.default_rng(0)

    def damaged(data):
        changed = bytearray(data)
        changed[random.integers(len(data))] = random.integers(256)
        return bytes(changed)

    def compute(plan, part):
        requests = [task(plan={"data": plan, "last": True}), part]
        return b"".join(reply.sum.data for reply in connection.stream("ComputePass", requests))

    def run_pass(plan):
        rows_part = task(table=messages.Table.FromString(table))
        total = compute(plan, rows_part)
        for _ in range(40):
            sum_part = task(sum={"data": damaged(total), "last": True})
            for arguments in ((damaged(plan), rows_part), (plan, sum_part)):
                try:
                    compute(*arguments)
                except linserve.Error as error:
                    codes.add(error.code)
        return total

    codes = set()
    with Connection(Settings(server.address)) as connection:
        assert _train._drive(connection, start, [], run_pass).model.version == 1
        assert "INVALID_ARGUMENT" in codes
        assert codes <= {"INVALID_ARGUMENT", "FAILED_PRECONDITION", "RESOURCE_EXHAUSTED"}
        first_sum = []

        def repeat_first_sum(plan):
            first_sum.append(compute(plan, task(table=messages.Table.FromString(table))))
            return first_sum[0]

        with pytest.raises(linserve.InvalidArgumentError, match="belongs to another pass"):
            _train._drive(connection, start, [], repeat_first_sum)
    assert len(client.list_models("tampered")) == 1


def test_tasks_wait_for_a_worker_that_is_busy(penguins, server, client, tmp_path):
    with (
        Server(tmp_path, "--max-streams", "1") as worker,
        Connection(Settings(worker.address)) as c,
    ):
        refused = threading.Event()

        def hold_the_only_stream():
            start = messages.TrainRequest(name="held", spec=messages.Spec(targets=["y"]))
            yield messages.TrainDistributedRequest(start=start)
            worker.logged("error")
            refused.set()

        held = c.stream("TrainDistributed", hold_the_only_stream())
        next(held)
        options = {"target": "body_mass_g", "lambda_": 0.1}
        model = _train.train(
            penguins, "patient", server=server.address, workers=worker.address, **options
        )
        assert refused.is_set()
    assert_same_model(client, model, pd.read_csv(PENGUINS), **options)


def test_a_frame_without_a_jvm_is_refused_by_name():
    with pytest.raises(linserve.InvalidArgumentError, match="Spark Connect"):
        _train.train(object(), "connect", target="y")
