"""How decisions fall on the groups of protected columns, and which features stand in for them."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from csloss.costs.intervals import ratio_interval, share_interval
from csloss.policy.groups import REST, Groups
from csloss.preparation.problem import Problem
from csloss.preparation.values import as_numbers
from csloss.report.results import Fairness, GroupRates
from csloss.tables import kind_of

_SENSITIVE = re.compile(
    r"(?<![a-z])(sex|sexual|gender|male|female|race|racial|ethnic\w*|religio\w*|caste|nationality"
    r"|marital|married|pregnan\w*|disabilit\w*)(?![a-z])"
)
_FEWEST_TO_COMPARE_WITH = 30
_STAND_IN_ROWS, _STAND_IN_BINS = 20_000, 20
_STANDS_IN, _MOST_STAND_INS = 0.2, 5
_STANDARD_ERRORS = 4


def named_like_protected(names: list[str]) -> list[str]:
    spaced = (re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower() for name in names)
    return [name for name, words in zip(names, spaced, strict=True) if _SENSITIVE.search(words)]


def protected_groups(problem: Problem) -> dict[str, Groups]:
    found, rows = {}, slice(None, None, len(problem.frame) // _STAND_IN_ROWS + 1)
    for name in problem.roles.protected:
        groups, frame = Groups.of(problem.frame[name]), problem.frame.iloc[rows]
        codes = groups.codes(frame[name])
        told = {feature: _correlation(frame[feature], codes) for feature in problem.features.names}
        leading = sorted(told, key=lambda feature: -told[feature])[:_MOST_STAND_INS]
        stand_ins = {feature: told[feature] for feature in leading if told[feature] >= _STANDS_IN}
        found[name] = replace(groups, stand_ins=stand_ins)
    return found


def _correlation(feature: pd.Series, group: np.ndarray) -> float:
    """The largest correlation ratio of the feature's bins with being in a group, less chance's."""
    values = as_numbers(feature)
    if kind_of(feature) != "text" and len(pd.unique(values)) > _STAND_IN_BINS:
        edges = np.nanquantile(values, np.arange(1, _STAND_IN_BINS) / _STAND_IN_BINS)
        values = np.where(np.isnan(values), -1, np.searchsorted(edges, values))
    bins = pd.factorize(values, use_na_sentinel=False)[0]
    n_rows, n_bins, n_groups = len(bins), bins.max() + 1, group.max() + 1
    counts = np.bincount(bins * n_groups + group, minlength=n_bins * n_groups).reshape(n_bins, -1)
    sizes = counts.sum(axis=0)
    spread = sizes * (1 - sizes / n_rows)
    between = (counts**2 / counts.sum(axis=1, keepdims=True)).sum(axis=0) - sizes**2 / n_rows
    explained = (between / np.where(spread > 0, spread, np.inf)).max()
    chance = (n_bins - 1) / n_rows
    if explained <= chance + _STANDARD_ERRORS * np.sqrt(2 * chance / n_rows):
        return 0.0
    return float(np.sqrt((explained - chance) / (1 - chance)))


class GroupTally:
    """Sums by group, class and action, batch by batch. Rows with no label count as negative."""

    def __init__(self, protected: Mapping[str, Groups], n_actions: int) -> None:
        self.protected = protected
        # Of weights, of their squares, and of weighted risks.
        self.sums = {n: np.zeros((3, len(g.names), 2, n_actions)) for n, g in protected.items()}

    def add(
        self,
        frame: pd.DataFrame,
        proba: np.ndarray,
        action: np.ndarray,
        weight: np.ndarray,
        y: np.ndarray | int = 0,
        case: np.ndarray | None = None,
    ) -> None:
        """Rows of one `case` are as much evidence as one row."""
        squares = weight * (weight if case is None else np.bincount(case, weight)[case])
        for name, sums in self.sums.items():
            cell = (self.protected[name].codes(frame[name]) * 2 + y) * sums.shape[-1] + action
            for total, values in zip(sums, (weight, squares, weight * proba), strict=True):
                total += np.bincount(cell, values, total.size).reshape(total.shape)

    def fairness(self, labelled: "GroupTally | None", has_probability: bool) -> dict[str, Fairness]:
        """Shares of actions from these rows, and error rates from the `labelled` ones."""
        found = {}
        for name, groups in self.protected.items():
            sums, known = self.sums[name], labelled.sums[name] if labelled else 0 * self.sums[name]
            rates = {
                group: _rates(sums[:, at], known[:, at], has_probability)
                for at, group in enumerate(groups.names)
                if sums[0, at].any()
            }
            favoured = max(rates, key=lambda group: _favour(group, rates[group]))
            for group, own in rates.items():
                ratios = map(ratio_interval, own.actions, rates[favoured].actions)
                rates[group] = own if group == favoured else replace(own, ratios=list(ratios))
            found[name] = Fairness(groups=rates, favoured=favoured, stand_ins=groups.stand_ins)
        return found


def _favour(group: str, rates: GroupRates) -> tuple[bool, float]:
    """A handful of rows, or a mixed rest, is nothing to measure others by."""
    return rates.rows >= _FEWEST_TO_COMPARE_WITH and group not in REST, rates.actions[0].value


def _rates(every: np.ndarray, known: np.ndarray, has_probability: bool) -> GroupRates:
    """From one group's sums, `(3, 2, A)` each."""
    (weight, squares, _), (by_class, class_squares, risk) = every, known
    total, labelled = weight.sum(), by_class.sum()
    negatives, positives = zip(by_class.sum(axis=1), class_squares.sum(axis=1), strict=True)
    return GroupRates(
        rows=round(total),
        actions=[share_interval(part, total, squares.sum()) for part in weight.sum(axis=0)],
        missed=share_interval(by_class[1, 0], *positives),
        false_alarms=share_interval(by_class[0, 1:].sum(), *negatives),
        predicted=risk.sum() / labelled if labelled and has_probability else np.nan,
        observed=share_interval(by_class[1].sum(), labelled, class_squares.sum()),
    )
