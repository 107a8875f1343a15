"""Hashes of rows that every process, and every later run, agrees on."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from csloss.preparation.values import as_numbers, level_codes
from csloss.tables import kind_of


def mixed(values: np.ndarray) -> np.ndarray:
    """uint64 values with their bits stirred, as SplitMix64 does it."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values


def random_keys(numbers: np.ndarray, seed: int) -> np.ndarray:
    """Random values in [0, 1) that depend on each row's number, or its hash, alone."""
    salt = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    return (mixed(numbers.astype(np.uint64) + salt) >> np.uint64(11)) / 2.0**53


def row_hashes(frame: pd.DataFrame, names: Iterable[str], floats: type = np.float64) -> np.ndarray:
    """`(N,)` uint64, equal where rows agree in these columns, their numbers read as `floats`."""
    hashes = np.zeros(len(frame), np.uint64)
    for name in names:
        hashes = mixed(hashes ^ _bits(frame[name], floats))
        hashes ^= hashes >> np.uint64(31)
    return hashes


def _bits(column: pd.Series, floats: type) -> np.ndarray:
    if kind_of(column) == "text":
        codes, levels = level_codes(column)
        return pd.util.hash_array(np.array(levels, dtype=object), categorize=False)[codes]
    with np.errstate(over="ignore"):
        values: np.ndarray = as_numbers(column).astype(
            floats if kind_of(column) == "number" else np.float64
        )
    # One pattern of bits for every NaN, and for both zeros.
    return np.where(np.isnan(values), np.inf, values + 0.0).astype(np.float64).view(np.uint64)
