"""Calendar cycles follow a column's zone, and one instant gets one answer however it is spelled."""

import json
import warnings
from datetime import UTC, datetime, timedelta
from io import StringIO
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import linserve
from harness import ROOT, Server
from linserve import messages
from office_hours import NEW_YORK, as_text, naive, office_hours, zone_of

FIT = {"target": "y", "lambda_": 0}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("zones"), "--http-listen", "127.0.0.1:0") as started:
        yield started


def zone_warnings(model):
    return [w.message for w in model.warnings if w.reason == messages.WARNING_REASON_TIME_ZONE]


def train(client, name, rows, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", linserve.ModelWarning)
        return client.train(name, rows, **{**FIT, **options})


def predict_file(server, name, rows, folder):
    rows.to_csv(folder / "new.csv", index=False)
    result = server.run("predict", name, folder / "new.csv")
    assert result.stderr == ""
    return pd.read_csv(StringIO(result.stdout)).prediction.to_numpy()


@pytest.mark.parametrize("options", [{"lambda_": 0}, {"features": "auto"}], ids=["plain", "auto"])
@pytest.mark.parametrize("zone", [NEW_YORK, "Europe/London", "Australia/Adelaide"])
def test_zoned_times_reach_the_error_of_local_times(client, name, zone, options):
    rows, later = office_hours(zone, days=730, rows=3000), office_hours(zone, "2025-01-01")
    errors = {}
    for form in (naive, as_text, pd.DataFrame, lambda r: r.assign(t=r.t.dt.tz_convert("UTC"))):
        client.train(name, form(rows), target="y", **options)
        errors[form] = np.std(client.predict(name, form(later)) - later.y)
    local, text, named, utc = errors.values()
    assert text == pytest.approx(named, rel=1e-9)
    assert named == pytest.approx(local, rel=0.01)
    assert utc > 1.01 * local


def test_every_client_trains_the_same_model(server, client, name, tmp_path):
    rows, later = office_hours(), office_hours(start="2060-01-01", rows=50)
    expected = client.predict(train(client, name, rows), later)
    text = as_text(rows)
    text.to_csv(tmp_path / "rows.csv", index=False)
    text.to_json(tmp_path / "rows.jsonl", orient="records", lines=True, double_precision=15)
    spec = {"targets": ["y"], "penalty": {"lambdas": [0]}}
    fixed = [datetime.fromisoformat(time) for time in text.t]
    named = [time.astimezone(ZoneInfo(NEW_YORK)) for time in fixed]
    for way in (
        lambda: server.cli("train", name, tmp_path / "rows.csv", "--target=y", "--lambda=0"),
        lambda: server.cli("train", name, tmp_path / "rows.jsonl", "--target=y", "--lambda=0"),
        lambda: server.post("Train", {"name": name, "spec": spec, "rows": text.to_dict("records")}),
        lambda: train(client, name, tmp_path / "rows.csv"),
        lambda: train(client, name, rows.assign(t=pd.Series(fixed, dtype=object))),
        lambda: train(client, name, rows.assign(t=pd.Series(named, dtype=object))),
        lambda: train(client, name, rows.assign(t=rows.t.dt.tz_convert(f"dateutil/{NEW_YORK}"))),
        lambda: train(client, name, rows.assign(t=rows.t.dt.tz_convert("UTC")), time_zone=NEW_YORK),
    ):
        way()
        model = client.get_model(name)
        assert (zone_of(model), zone_warnings(model)) == (NEW_YORK, [])
        np.testing.assert_allclose(client.predict(name, later), expected, atol=1e-7)


@pytest.mark.filterwarnings("error::linserve.ModelWarning")
def test_an_instant_gets_one_answer_however_it_is_spelled(server, client, name, tmp_path):
    train(client, name, office_hours())
    rows = office_hours(start="2031-01-01", rows=200)
    rows = rows[rows.t.dt.hour != 1]  # once a year, that hour on the clock means two instants
    expected = client.predict(name, rows)
    elsewhere = [rows.assign(t=rows.t.dt.tz_convert(zone)) for zone in ("UTC", "Asia/Kathmandu")]
    forms = [rows, naive(rows), *elsewhere]
    mixed = pd.DataFrame({"t": [forms[i % 4].t.iloc[i] for i in range(len(rows))]}, dtype=object)
    for form in [*forms, mixed]:
        text = as_text(form)[["t"]]
        for frame in (form, text, form.astype(object)):
            np.testing.assert_array_equal(client.predict(name, frame), expected)
        reply = server.post("Predict", {"model": name, "rows": text.to_dict("records")})
        assert (reply["values"], reply.get("warnings")) == (list(expected), None)
        np.testing.assert_allclose(predict_file(server, name, text, tmp_path), expected, atol=1e-9)
    for form in forms:
        np.testing.assert_array_equal(client.predict(name, form.astype("category")), expected)


@pytest.mark.parametrize("zone", [NEW_YORK, "US/Pacific", "Europe/Dublin", "America/Santiago"])
def test_cycles_and_times_without_a_zone_agree_with_zoneinfo_at_every_change(client, name, zone):
    train(client, name, naive(office_hours()), time_zone=zone)
    weights = client.coefficients(name).set_index("feature").coefficient
    rules = ZoneInfo({"US/Pacific": "America/Los_Angeles"}.get(zone, zone))
    days = [datetime(y, 1, 1, 12) + timedelta(d) for y in (1975, 2024, 2099) for d in range(365)]
    eves = [day for day in days if rules.utcoffset(day) != rules.utcoffset(day + timedelta(1))]
    clocks = [day + timedelta(minutes=30 * i) for day in eves for i in range(48)]
    instants = [clock.replace(tzinfo=rules).astimezone(UTC) for clock in clocks]
    assert len(eves) == 6

    def seconds(times):
        return np.array([time.replace(tzinfo=UTC).timestamp() for time in times])

    local = seconds(time.astimezone(rules) for time in instants)
    expected = weights["(intercept)"] + weights["t:days"] * seconds(instants) / 86400
    for cycle, length, harmonics in (("day", 1, 4), ("week", 7, 3), ("year", 365.2425, 3)):
        for h in range(1, harmonics + 1):
            angle = 2 * np.pi * h * local / 86400 / length
            expected += weights[f"t:{cycle}_sin{h}"] * np.sin(angle)
            expected += weights[f"t:{cycle}_cos{h}"] * np.cos(angle)
    for times in (instants, clocks):
        np.testing.assert_allclose(client.predict(name, {"t": times}), expected, atol=1e-7)


@pytest.mark.parametrize(
    ("zone", "days", "found", "doubted"),
    [
        ("Europe/Paris", 365, "Europe/Berlin", False),
        ("Europe/London", 365, "Europe/London", False),
        ("America/Santiago", 365, "America/Santiago", False),
        ("Asia/Kolkata", 30, "UTC+05:30", False),
        ("America/Bogota", 365, "UTC-05:00", False),
        (NEW_YORK, 30, NEW_YORK, True),
        ("UTC", 30, "", False),
    ],
)
def test_offsets_give_a_zone_that_agrees_with_them(client, name, zone, days, found, doubted):
    model = train(client, name, as_text(office_hours(zone, days=days, rows=300)))
    assert zone_of(model) == found
    assert ["fit both" in text for text in zone_warnings(model)] == [True] * doubted


def test_a_column_of_several_zones_follows_the_commonest(client, name):
    parts = [office_hours(rows=300), office_hours("Asia/Tokyo", rows=100)]
    rows = pd.concat(map(as_text, parts))
    model = train(client, name, rows)
    assert zone_of(model) == NEW_YORK
    assert ["300 of its 400" in text for text in zone_warnings(model)] == [True]
    only_tokyo = rows.assign(w=[0] * 300 + [1] * 100)
    assert zone_of(train(client, name, only_tokyo, weight="w")) == "UTC+09:00"
    assert zone_warnings(train(client, name, rows, time_zone="UTC")) == []


def test_times_without_a_zone_join_the_zone_of_the_rest_of_a_long_file(
    server, client, name, tmp_path
):
    # The file takes several messages, and the first has no offset at all.
    rows = office_hours(rows=200_000, start="2023-11-06", days=330)
    text = pd.concat([naive(rows[:170_000]).astype({"t": str}), as_text(rows[170_000::20])])
    text.to_csv(tmp_path / "rows.csv", index=False)
    server.cli("train", name, tmp_path / "rows.csv", "--target=y", "--lambda=0")
    expected = client.predict(train(client, f"{name}-named", rows.loc[text.index]), rows[::999])
    np.testing.assert_allclose(client.predict(name, rows[::999]), expected, atol=1e-9)


def test_a_model_that_holds_no_zone_warns_of_times_unlike_trainings(server, client, name, tmp_path):
    rows = office_hours(rows=100)
    train(client, name, naive(rows))
    with pytest.warns(linserve.ModelWarning, match="have an offset"):
        client.predict(name, rows)
    # Formats 1 and 2 recorded only that there had been offsets.
    document = json.loads(server.cli("export", name, "--json"))
    document["model"]["info"]["schema"]["inputs"][0]["zoning"] = "ZONING_OFFSET"
    (tmp_path / "old.json").write_text(json.dumps(document))
    server.cli("import", name, tmp_path / "old.json")
    with pytest.warns(linserve.ModelWarning, match="have no offset"):
        client.predict(name, {"t": ["2024-01-01T09:00:00-05:00", "2024-01-01T09:00:00"]})


def test_the_zone_is_named_with_the_cycles(server, client, name):
    client.train(name, office_hours(), target="y", features="auto")
    assert f"t in {NEW_YORK}" in server.cli("show", name)
    axes = [
        a for e in server.post("ListEffects", {"model": name})["effects"] for a in e.get("axes", [])
    ]
    assert {a["name"]: a.get("timeZone") for a in axes}["hour(t)"] == NEW_YORK
    hours = client.effects(name).query("term == 'hour(t)'").astype({"value": float})
    assert hours.effect[hours.value.between(10, 16)].min() > hours.effect[hours.value < 8].max()
    drift = server.post("MeasureDrift", {"model": name, "rows": [{"t": "2024-07-01"}]})["drift"]
    assert drift["columns"][0]["bins"][0]["label"].endswith("-05:00")


def test_an_unknown_zone_is_refused_by_name(client, name):
    with pytest.raises(linserve.InvalidArgumentError, match="'Mars/Olympus' of column 't'"):
        train(client, name, office_hours(rows=50), time_zone="Mars/Olympus")


def test_a_server_without_a_database_predicts_and_will_not_guess(tmp_path, monkeypatch):
    monkeypatch.setenv("TZDIR", str(tmp_path))
    folder = ROOT / "tests/e2e/format-3"
    with Server(tmp_path) as bare, linserve.Client(bare.address) as client:
        for model in ("waves", "curves"):
            assert (folder / f"{model}.model").read_bytes()[8] == 3
            bare.cli("import", model, folder / f"{model}.model")
            printed = pd.read_csv(StringIO(bare.cli("predict", model, folder / "rows.csv")))
            pd.testing.assert_frame_equal(printed, pd.read_csv(folder / f"{model}.csv"), rtol=1e-11)
        with pytest.raises(linserve.FailedPreconditionError, match="tzdata"):
            train(
                client,
                "m",
                as_text(office_hours("UTC", rows=50)).replace("[+]00", "-05", regex=True),
            )


DAMAGE = {
    "no offsets": lambda zones: zones[0].pop("offsets"),
    "one offset short": lambda zones: zones[0]["offsets"].pop(),
    "falling changes": lambda zones: zones[0]["changes"].reverse(),
    "a far change": lambda zones: zones[0].update(changes=[2**62], offsets=[0, 0]),
    "a large offset": lambda zones: zones[0].update(changes=[], offsets=[-(2**31)]),
    "changes that overlap": lambda zones: zones[0].update(changes=[0, 1], offsets=[7200, 0, 60]),
    "no such column": lambda zones: zones[0].update(column=4_000_000_000),
    "a number's column": lambda zones: zones[0].update(column=1),
    "twice": lambda zones: zones.append(zones[0]),
    "no table": list.clear,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_zone_is_refused(server, client, name, tmp_path, damage):
    train(client, name, office_hours(rows=50).assign(x=np.arange(50) % 7))
    document = json.loads(server.cli("export", name, "--json"))
    DAMAGE[damage](document["model"]["time_zones"])
    (tmp_path / "m.json").write_text(json.dumps(document))
    with pytest.raises(linserve.InvalidArgumentError, match=r"time.zone"):
        client.import_model(name, tmp_path / "m.json")


@pytest.mark.parametrize(
    ("offsets", "cause"), [([60], "2 times but 1 offsets"), ([60, -1440], "row 2: an offset")]
)
def test_bad_offsets_are_refused(server, client, name, offsets, cause):
    train(client, name, office_hours(rows=50))
    column = {"name": "t", "timestamps": {"unix_micros": [0, 1], "offset_minutes": offsets}}
    assert (
        cause in server.post("Predict", {"model": name, "table": {"columns": [column]}})["message"]
    )
