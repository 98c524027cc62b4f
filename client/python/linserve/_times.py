"""Makes cells of times, with what their library knows of their zone."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from linserve import messages
from linserve._cells import Array, Integers

# The API's offset for a time without a zone.
_NO_OFFSET = 9999
_MINUTE = pd.Timedelta(minutes=1)
# How Arrow and Spark name a fixed offset, such as "+05:30" or "GMT-4".
_FIXED_ZONE = re.compile(r"(?:UTC?|GMT)?([+-])([0-9]{1,2}):?([0-9]{2})?")


def from_array(values: Array, zone: str | None = None) -> Integers:
    """Of datetime64 values, which are in UTC if they have a zone."""
    micros = values.astype("datetime64[us]", copy=False).view(np.int64)
    cells = Integers("timestamps", micros, np.isnat(values))
    if not zone:
        return replace(cells, zoning=messages.ZONING_NONE)
    if zone in ("UTC", "Etc/UTC", "GMT", "Z"):
        return cells
    if fixed := _FIXED_ZONE.fullmatch(zone):
        sign, hours, minutes = fixed.groups("0")
        offset = int(sign + hours) * 60 + int(sign + minutes)
        return _with_offsets(cells, np.full(len(cells), offset))
    return replace(cells, zoning=messages.ZONING_OFFSET, zone=zone)


def from_zoned_series(series: Any) -> Integers:
    utc = series.dt.tz_convert(None)
    if name := _name_of(series.dt.tz):
        return from_array(utc.to_numpy(), name)
    offsets = ((series.dt.tz_localize(None) - utc) / _MINUTE).fillna(0)
    return _with_offsets(from_array(utc.to_numpy(), "UTC"), offsets.to_numpy())


def from_objects(values: Array, missing: Array) -> Integers:
    """Of dates and datetimes, each of which may have its own zone, or none."""
    utc = pd.to_datetime(pd.Series(values, dtype=object), utc=True).dt.tz_convert(None).to_numpy()
    present = values[~missing]
    zones = [getattr(time, "tzinfo", None) for time in present]
    if not any(zones):
        return from_array(utc)
    if len(names := set(map(_name_of, zones))) == 1 and (name := names.pop()):
        return from_array(utc, name)
    offsets = np.zeros(len(values))
    offsets[~missing] = [
        time.utcoffset() / _MINUTE if zone else _NO_OFFSET
        for time, zone in zip(present, zones, strict=True)
    ]
    return _with_offsets(from_array(utc, "UTC"), offsets)


def _name_of(zone: object) -> str | None:
    """zoneinfo and pytz know their zones' names. Any other zone is told by its offsets."""
    return getattr(zone, "key", None) or getattr(zone, "zone", None)


def _with_offsets(cells: Integers, minutes: Array) -> Integers:
    if not minutes.any():
        return cells
    shifted = ((minutes != 0) & (minutes != _NO_OFFSET)).any()
    zoning = messages.ZONING_OFFSET if shifted else messages.ZONING_NONE
    return replace(cells, zoning=zoning, offsets=minutes.astype(np.int32))
