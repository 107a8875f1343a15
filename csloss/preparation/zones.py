"""A time with a zone is read in UTC and one without as it stands, so a model takes one sort."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from csloss.errors import BadRows, InputError
from csloss.preparation.values import require_times
from csloss.tables import zone_of


def with_zones(names: Iterable[str]) -> list[str]:
    """The columns to read, to get these and the zones of the dates among them."""
    names = list(names)
    return [*names, *map(zone_of, names)]


def parted(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """What was read `with_zones`, as the table's columns and their zones."""
    zones = [zone for zone in map(zone_of, frame.columns) if zone in frame]
    return frame.drop(columns=zones), frame[zones]


def sorts(frame: pd.DataFrame, zones: pd.DataFrame, names: Iterable[str]) -> dict[str, bool]:
    """Whether each of these columns has zones. One that holds both sorts is left out."""
    found = {
        name: np.unique(zones[zone_of(name)].notna().to_numpy()[frame[name].notna().to_numpy()])
        for name in names
        if zone_of(name) in zones
    }
    return {name: bool(seen[0]) for name, seen in found.items() if len(seen) == 1}


def checked(frame: pd.DataFrame, zoned: Mapping[str, bool]) -> pd.DataFrame:
    """`frame` holds the zones of the columns in `zoned`."""
    for name, had_zones in zoned.items():
        is_plain = np.isnan(frame[zone_of(name)].to_numpy())
        if (other := (is_plain == had_zones) & ~np.isnat(frame[name].to_numpy())).any():
            raise _other_rows(name, had_zones, other, frame.index)
    return frame


def _other_rows(name: str, had_zones: bool, other: np.ndarray, rows: pd.Index) -> BadRows:
    return BadRows.of(other, lambda at: str(other_sort(name, had_zones, f", row {rows[at]}")))


def other_sort(name: str, had_zones: bool, row: str = "") -> InputError:
    fault = (
        "has no zone, and training's had; add it, as in 2026-01-31T09:30+01:00"
        if had_zones
        else "has a zone, and training's had none; give the clock time alone, or train with zones"
    )
    return InputError(f"column `{name}`{row}: the time {fault}")


def days_as_written(dates: pd.Series, zones: pd.DataFrame) -> np.ndarray:
    """Days since 1970 by each row's own clock, of a column in which none may be missing."""
    require_times(dates)
    ahead = np.nan_to_num(np.asarray(zones.get(zone_of(str(dates.name)), 0.0)))
    return (
        (dates.to_numpy() + ahead.astype("timedelta64[s]")).astype("datetime64[D]").view(np.int64)
    )
