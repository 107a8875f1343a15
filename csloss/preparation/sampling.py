"""Holding a table of any length in bounded memory, as a weighted sample of each class."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from csloss.preparation.splits import row_keys

MAX_ROWS_PER_CLASS = 1_000_000
MAX_CELLS_PER_CLASS = 40_000_000


def bounded_sample(
    batches: Iterable[tuple[pd.DataFrame, np.ndarray]], seed: int
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Rows, labels and weights, from batches of rows and their bool labels.

    A class that fits is kept whole, with weight 1. Which rows stay depends on their position and
    the seed, not on how the table was cut into batches.
    """
    parts: list[tuple[pd.DataFrame, np.ndarray, np.ndarray]] = []
    seen, kept, bars = np.zeros(2, np.int64), np.zeros(2, np.int64), np.ones(2)
    for frame, y in batches:
        room = min(MAX_ROWS_PER_CLASS, MAX_CELLS_PER_CLASS // frame.shape[1])
        keys = row_keys(seen.sum() + np.arange(len(y)), seed + 1)
        seen += np.bincount(y, minlength=2)
        parts.append(_under(bars, frame, y, keys))
        kept += np.bincount(parts[-1][1], minlength=2)
        while (kept > room).any():
            bars[kept > room] *= 0.75
            parts = [_under(bars, *part) for part in parts]
            kept = np.sum([np.bincount(part[1], minlength=2) for part in parts], axis=0)
    frames, labels, _ = zip(*parts, strict=True)
    y = np.concatenate(labels)
    return pd.concat(frames), y, (seen / np.maximum(kept, 1))[y.astype(np.intp)]


def _under(
    bars: np.ndarray, frame: pd.DataFrame, y: np.ndarray, keys: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    stays = keys < bars[y.astype(np.intp)]
    return (frame, y, keys) if stays.all() else (frame[stays], y[stays], keys[stays])
