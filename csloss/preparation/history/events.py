"""A log's rows cut down to what history needs, as fixed-width records."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from csloss.names import label_key, match_name
from csloss.preparation import zones
from csloss.preparation.hashing import mixed
from csloss.preparation.history.past import whole_units
from csloss.preparation.history.plan import LogRoles
from csloss.preparation.labels import UNKNOWN, known_outcomes
from csloss.tables import Kind, zone_of
from csloss.tables.user_table import UserTable

NO_KEY = 0
NOT_WANTED = -1
_PLAIN_NUMBER = re.compile(r"[1-9][0-9]{0,17}")
_EPOCH = np.datetime64(0, "us")
_SECOND = np.timedelta64(1_000_000, "us")


def event_type(roles: LogRoles) -> np.dtype:
    """`slot` is where a row's columns go. `outcome` is a class, as `Labels` gives it."""
    fields: list[tuple[Any, ...]] = [("time", "f8"), ("units", "f8"), ("slot", "i8")]
    fields += [("id", "u8"), ("keys", "u8", (len(roles.entities),)), ("outcome", "i8")]
    return np.dtype(fields)


def event_columns(roles: LogRoles, names: list[str], with_ids: bool) -> dict[str, Kind]:
    optional = [roles.target, roles.id if with_ids else None]
    kinds: dict[str, Kind] = {name: "text" for name in optional if name and match_name(name, names)}
    return kinds | roles.kinds


def read_events(roles: LogRoles, source: UserTable, with_ids: bool = False) -> Iterator[np.ndarray]:
    """Batch by batch, with the outcomes and ids that the table has. No event is wanted yet."""
    kinds = event_columns(roles, source.names(), with_ids)
    for frame in source.batches([*kinds, *map(zone_of, roles.zoned)], kinds):
        zones.checked(frame, roles.zoned)
        events = np.zeros(len(frame), event_type(roles))
        events["time"] = time_of(frame[roles.time].to_numpy())
        events["units"], events["slot"], events["outcome"] = np.nan, NOT_WANTED, UNKNOWN
        for at, name in enumerate(roles.entities):
            events["keys"][:, at] = keys_of(frame[name])
        events["keys"][np.isnan(events["time"])] = NO_KEY  # It is neither earlier nor later.
        if roles.amount:
            events["units"] = whole_units(frame[roles.amount].to_numpy(np.float64))
        if roles.target in frame:
            known, positive = known_outcomes(frame[roles.target], roles.labels)
            events["outcome"][known] = positive
        if with_ids and roles.id in frame:
            events["id"] = keys_of(frame[roles.id])
        yield events


def time_of(values: np.ndarray) -> np.ndarray:
    """Dates become seconds. Fractions of a second count, as they say which row came first."""
    if values.dtype.kind != "M":
        return values.astype(np.float64)
    return (values.astype(_EPOCH.dtype) - _EPOCH) / _SECOND


def key_of(text: str | None) -> int:
    """64 bits that all spellings of one entity or id share."""
    key = text and (text if text.isascii() and text.isdigit() else label_key(text))
    if not key:
        return NO_KEY
    if _PLAIN_NUMBER.fullmatch(key):
        return int(key)
    digest = hashlib.blake2b(key.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest) | 1 << 63


def keys_of(column: pd.Series) -> np.ndarray:
    """`key_of` for a text column."""
    codes, texts = pd.factorize(column)
    keys = np.full(len(texts) + 1, NO_KEY, np.uint64)
    plain = np.asarray(texts.str.fullmatch(_PLAIN_NUMBER.pattern), dtype=bool)
    keys[:-1][plain] = texts[plain].astype("uint64[pyarrow]")
    keys[:-1][~plain] = np.fromiter(map(key_of, texts[~plain].tolist()), np.uint64)
    return keys[codes]


def hashed(*parts: np.ndarray) -> np.ndarray:
    """One well-spread 64-bit hash of several 64-bit columns."""
    result = np.zeros(len(parts[0]), np.uint64)
    for part in parts:
        result = mixed((result >> np.uint64(31)) ^ result ^ part.view(np.uint64))
    return result


def counted_once(events: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's first event, with the last outcome and the first slot that its copies had.

    Also the copies' further slots, and for each of them the slot that has its columns.

    Copies have the same id, entities and amount. With no id, the time stands in for it, and a
    row can only copy one of the other table: the wanted rows are one table, the rest another.
    """
    known, wanted = events["outcome"] != UNKNOWN, events["slot"] != NOT_WANTED
    named = events["id"] != NO_KEY
    what = np.where(named, events["id"], events["time"].view(np.uint64))
    codes = pd.factorize(hashed(what, events["units"], *events["keys"].T))[0]
    if codes.max(initial=-1) + 1 == len(events):
        return events, codes[:0], codes[:0]
    repeat = pd.Series(codes).groupby(2 * codes + wanted).cumcount().to_numpy()
    codes = pd.factorize(codes + np.where(named, 0, repeat) * len(events))[0]
    once = events[np.unique(codes, return_index=True)[1]]
    once["outcome"][codes[known]] = events["outcome"][known]
    codes, slots = codes[wanted], events["slot"][wanted]
    once["slot"][codes[::-1]] = slots[::-1]
    originals = once["slot"][codes]
    return once, slots[slots != originals], originals[slots != originals]
