"""Rows whose target follows the local clock, for the tests of time zones."""

import numpy as np
import pandas as pd

NEW_YORK = "America/New_York"


def office_hours(zone=NEW_YORK, start="2023-01-01", days=365, rows=1500):
    """The target is 10 higher from nine to five on weekdays, with noise of deviation 1."""
    random = np.random.default_rng(0)
    minutes = np.sort(random.integers(0, days * 24 * 60, rows))
    times = pd.Series(pd.Timestamp(start, tz=zone) + pd.to_timedelta(minutes, "min"))
    working = times.dt.hour.between(9, 16) & (times.dt.dayofweek < 5)
    return pd.DataFrame({"t": times, "y": 10 * working + random.standard_normal(rows)})


def naive(rows):
    return rows.assign(t=rows.t.dt.tz_localize(None))


def as_text(rows):
    return rows.assign(t=[time.isoformat() for time in rows.t])


def zone_of(model):
    return model.schema.inputs[0].time_zone
