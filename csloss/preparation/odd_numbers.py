"""Numbers that are not what they seem: codes in digits, marks such as 999999999, large offsets."""

import numpy as np

_SAMPLE_ROWS = 2_000
_FEWEST_VALUES = 5
_COMMON = 0.01  # A rarer mark is an outlier like any other.
_FAR = 20  # In quartile ranges of the distinct values.
_LOSES_DIGITS = 1_000  # A middle this many times the spread leaves float32 four digits.
_FEWEST_CODES = 8
_TURNS = (-5.0, 20.0)  # So that neither a steep trend nor a few rows decide.
_ROWS_PER_CODE = 10
_SURE = 4.0  # Standard errors.


def marks_and_offset(values: np.ndarray, far: float = _FAR) -> tuple[list[float], float]:
    """The common values that lie far from all others, and what to subtract from those others."""
    some = values[:: len(values) // _SAMPLE_ROWS + 1]
    distinct, counts = np.unique(some[~np.isnan(some)], return_counts=True)
    if not len(distinct):
        return [], 0.0
    lower, middle, upper = (float(distinct[len(distinct) * k // 4]) for k in (1, 2, 3))
    offset = middle if abs(middle) > _LOSES_DIGITS * (upper - lower) > 0 else 0.0
    if len(distinct) < _FEWEST_VALUES:
        return [], offset
    common = distinct[counts > max(_COMMON * len(some), 2)]
    return common[np.abs(common - middle) > far * (upper - lower)].tolist(), offset


def are_codes(values: np.ndarray, y: np.ndarray) -> bool:
    """Whether risk zigzags from each whole number to the next, beyond chance."""
    if (values[:50] % 1 > 0).any():
        return False
    known = ~np.isnan(values)
    distinct, codes = np.unique(values[known], return_inverse=True)
    if not _FEWEST_CODES <= len(distinct) <= len(codes) / _ROWS_PER_CODE or (distinct % 1).any():
        return False
    rows, positives = np.bincount(codes), np.bincount(codes, y[known])
    three_rows, three_positives = (np.convolve(n, np.ones(3), "valid") for n in (rows, positives))
    variance = three_positives * (three_rows - three_positives) / three_rows / (three_rows - 1)
    steps, noise = np.diff(positives / rows), 1 / rows[1:] + 1 / rows[:-1]
    # Two steps share a value, so chance alone makes them turn a little.
    turns = -steps[1:] * steps[:-1] - variance / rows[1:-1]
    turns = turns[variance > 0] / (variance * np.sqrt(noise[1:] * noise[:-1]))[variance > 0]
    all_but_one = np.sort(turns.clip(*_TURNS))[:-1]  # One odd value, such as 0, makes no codes.
    return bool(all_but_one.sum() > _SURE * np.sqrt(2 * len(turns)))
