"""Refusing rows that were made from others of their class: with noise added, or as SMOTE does.

No split can keep such rows from their originals, and a model that met one recalls the others.
"""

import numpy as np

from csloss.errors import InputError
from csloss.preparation.examples import Examples
from csloss.preparation.values import as_numbers

_FEWEST_ROWS, _FEWEST_COLUMNS, _MANY_VALUES = 50, 3, 20
_LARGEST_CLASS = 0.75  # In a larger one, a row's nearest are of its class by chance.
_PROBES, _MOST_ROWS, _MOST_COLUMNS = 80, 10_000, 30
_NEIGHBOURS, _STRAIGHT, _NEARLY = 16, np.cos(0.01), np.cos(0.02)
_APART, _LARGEST_CLUMP = 2.5, 0.1  # A ratio of distances; a share of the class.
_SURE, _MOST = 3.5, 0.5  # Standard errors; a share of the probes.
_WAY_ON = (
    "Held-out rows would then be no test. Give the table as it was before any oversampling; csloss "
    "needs no balanced classes. If the rows are real, name the column that ties them with --group, "
    "or say --group none"
)


def refuse_made_up_rows(examples: Examples, numbers: list[str], forward: bool) -> None:
    """`forward` in time, rows that are much alike may be a real burst, and are tested fairly."""
    columns = [as_numbers(examples.x[name]) for name in numbers]
    case = np.arange(len(examples)) if examples.case is None else examples.case
    for name, own in (("positives", examples.y), ("negatives", ~examples.y)):
        if own.sum() < _FEWEST_ROWS or own.mean() > _LARGEST_CLASS:
            continue
        rows, others = (_some(np.flatnonzero(side), _MOST_ROWS) for side in (own, ~own))
        x, strangers = _scaled(columns, rows, others)
        if x.shape[1] < _FEWEST_COLUMNS:
            continue
        probes, squares = _fellows(x, case[rows])
        lined = _on_lines(x, probes, squares)
        # Columns that follow from each other put rows in line too, but those of both classes.
        if lined >= _SURE and lined > 2 * _on_lines(strangers, *_fellows(strangers, case[others])):
            found = f"many of the {name} lie on a straight line between two others, as after SMOTE"
        elif not forward and _in_clumps(squares, _squares(probes, strangers)) >= _MOST:
            found = f"most of the {name} are near copies of each other, as when noise is added"
        else:
            continue
        raise InputError(f"{found}. {_WAY_ON}")


def _some(rows: np.ndarray, most: int) -> np.ndarray:
    return rows if len(rows) <= most else np.random.default_rng(0).choice(rows, most, replace=False)


def _scaled(columns: list[np.ndarray], rows: np.ndarray, others: np.ndarray) -> list[np.ndarray]:
    """Those with many values, in units of their usual spread among `rows`; 0 where missing."""
    few, both, kept = _some(rows, 500), np.concatenate([rows, others]), list[np.ndarray]()
    for values in columns:
        seen = np.unique(values[few])
        if len(seen := seen[np.isfinite(seen)]) >= _MANY_VALUES and len(kept) < _MOST_COLUMNS:
            low, middle, high = seen[np.array([1, 5, 9]) * len(seen) // 10].astype(np.float64)
            kept.append((values[both] - middle) / (high - low))
    x = np.reshape(kept, (len(kept), len(both))).T
    return np.split(np.where(np.abs(x) < 1e4, x, 0), [len(rows)])


def _squares(probes: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The squared distance from each probe to each row."""
    squares = (-2 * probes) @ x.T
    squares += np.einsum("ij,ij->i", x, x)
    squares += np.einsum("ij,ij->i", probes, probes)[:, None]
    return squares


def _fellows(x: np.ndarray, case: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A few rows and their `_squares`: infinite to exact copies, and within a case."""
    at = _some(np.arange(len(x)), _PROBES)
    squares = _squares(x[at], x)
    squares[(squares < 1e-12) | (case[at, None] == case)] = np.inf
    return x[at], squares


def _on_lines(x: np.ndarray, probes: np.ndarray, squares: np.ndarray) -> float:
    """By how many standard errors more probes lie between two rows than just miss doing so."""
    nearest = np.argpartition(squares, min(_NEIGHBOURS, len(x) - 1))[:, :_NEIGHBOURS]
    steps = x[nearest] - probes[:, None]
    steps *= (np.count_nonzero(steps, axis=2) >= _FEWEST_COLUMNS)[..., None]
    steps /= np.linalg.norm(steps, axis=2, keepdims=True) + 1e-30
    best = -(steps @ steps.transpose(0, 2, 1)).min(axis=2)
    lines = steps[np.arange(len(steps)), best.argmax(axis=1)][best.max(axis=1) > _STRAIGHT]
    # A line that several probes share is a rule of the table, such as that an account is emptied.
    hits = ((np.abs(lines @ lines.T) > _STRAIGHT).sum(axis=1) <= 2).sum()
    misses = ((best > _NEARLY) & (best <= _STRAIGHT)).any(axis=1).sum()
    return float((hits - misses) / np.sqrt(hits + misses + 1))


def _in_clumps(to_fellows: np.ndarray, to_strangers: np.ndarray) -> float:
    """The share of probes that lie among the other class, in a small clump of their own.

    Its `k` rows are far nearer than any stranger, and than the last of `k` more fellows.
    """
    near = np.sort(to_fellows)[:, : int(_LARGEST_CLUMP * to_fellows.shape[1])]
    stranger, further = to_strangers.min(axis=1, keepdims=True), near[:, 1::2]
    apart = _APART**2 * near[:, : further.shape[1]] < np.minimum(further, stranger)
    return float((apart.any(axis=1) & (stranger[:, 0] < near[:, -1])).mean())
