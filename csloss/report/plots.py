"""The report's plots. Each takes a policy (or its `evidence`) and a matplotlib axis."""

import math
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, NullLocator

from csloss.costs.intervals import share_interval
from csloss.errors import InputError
from csloss.names import find_name
from csloss.plain import from_plain
from csloss.report.results import Boundary, Compared, Evidence, Preview, Scatter
from csloss.report.words import acted, outcome

T = TypeVar("T")

_BLUE, _GREY, _INK, _ORANGE = "#1f6fb2", "#a9b1ba", "#1d2733", "#e08a1e"
_ACTION_COLOURS = (_GREY, _ORANGE, "#b5364b", "#2a9d8f", "#7a5bb5")
_SCORE_TICKS = (1e-5, 1e-4, 1e-3, 0.01, 0.1, 0.5, 0.9, 0.99)
_LOWEST, _HIGHEST = 1e-6, 0.998
_SHOWN_COLUMNS = 12
_PERCENT = FuncFormatter(lambda value, _: f"{100 * value:.3g}%")


def decisions(policy: Any, ax: Axes, method: str | None = None) -> Axes:
    """Score against amount, with the decision boundary. For a comparison, name the `method`."""
    if method is None:
        found = _result(Evidence, policy)
        return _decisions(ax, found, found.scatter, found.boundary)
    compared = _result(Compared, policy)
    plotted = {
        name: (one.scatter, one.uses_rule) for name, one in compared.methods.items() if one.scatter
    }
    scatter, uses_rule = plotted[find_name(method, plotted, "method with a score")]
    return _decisions(ax, compared, scatter, compared.boundary if uses_rule else None)


def _decisions(ax: Axes, evidence: Preview, scatter: Scatter, boundary: Boundary | None) -> Axes:
    points: Any = SimpleNamespace(**{key: np.array(part) for key, part in vars(scatter).items()})
    score, actions = points.score.clip(_LOWEST, _HIGHEST), list(evidence.costs.actions)
    for at, action in enumerate(actions):
        rows = (points.action == at) & (points.positive == 0)
        colour = _ACTION_COLOURS[at % len(_ACTION_COLOURS)]
        label = f"{_literal(outcome(evidence, False), 14)}, {_literal(action, 14)}"
        ax.plot(points.amount[rows], score[rows], ".", ms=4, color=colour, mew=0, label=label)
    rows, positive = points.positive == 1, _literal(outcome(evidence), 28)
    ax.plot(points.amount[rows], score[rows], "x", ms=3.5, mew=0.7, c=_BLUE, label=positive)
    # Before any level line, which would fix the limits on the linear scale.
    _amount_axis(ax, points.amount, evidence.amount)
    if boundary:
        _boundaries(ax, boundary, actions[1:])
    else:
        ax.axhline(0.5, color=_INK, lw=1.3, label=f"{_literal(actions[1])} from")
    ax.set_yscale("logit")
    ax.set_ylim(score.min() / 2, 1 - (1 - score.max()) / 2)
    ax.set_yticks([tick for tick in _SCORE_TICKS if score.min() / 2 <= tick <= score.max()])
    ax.yaxis.set(major_formatter=_PERCENT, minor_locator=NullLocator())
    ax.set_ylabel("predicted risk" if boundary else "score")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, markerscale=1.8)
    return _tidied(ax)


def capacity(policy: Any, ax: Axes) -> Axes:
    """Money saved against the number of rows that may have an action other than the first."""
    evidence = _result(Evidence, policy)
    for key, colour, label in (("by_risk", _GREY, "risk"), ("by_gain", _BLUE, "expected gain")):
        curve = _of_probabilities(evidence.capacity_curve)[key]
        ax.plot(curve.alerts, curve.saved, color=colour, label=f"ranked by {label}")
    ax.plot(evidence.alerts, evidence.saved.value, "o", color=_INK, label="this policy")
    taken = acted(list(evidence.costs.actions)).replace("`", "")
    ax.set(xlabel=f"rows allowed to get {_literal(taken, 60)}", ylabel=_money_saved(evidence))
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.yaxis.set_major_formatter(EngFormatter(sep=""))
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return _tidied(ax)


def calibration(policy: Any, ax: Axes) -> Axes:
    """The observed share of positives against the predicted one, with 95% intervals."""
    evidence = _result(Evidence, policy)
    every = _of_probabilities(evidence.calibration)
    shares = np.array([*every.predicted, *every.observed, 0.02])
    ends = [np.nanmin(every.predicted) / 2, min(1.3 * np.nanmax(shares), 1)]
    ax.plot(ends, ends, color=_GREY, lw=1)
    parts = [(every, _BLUE, "all rows"), (evidence.close_calls, _ORANGE, "close calls")]
    for found, colour, label in parts:
        if found:
            pairs = zip(found.observed, found.rows, strict=True)
            _, low, high = zip(
                *(share_interval(n * share, n, n) for share, n in pairs), strict=True
            )
            ax.vlines(found.predicted, low, high, color=colour, lw=1)
            ax.plot(found.predicted, found.observed, "o", ms=4, color=colour, label=label)
    scale, positive = "log" if ends[0] < 0.01 else "linear", _literal(outcome(evidence), 24)
    ax.set(xscale=scale, yscale=scale, xlabel="predicted risk", ylabel=f"share that was {positive}")
    ax.legend(frameon=False, loc="lower right")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set(major_formatter=_PERCENT, minor_locator=NullLocator())
    return _tidied(ax)


def sensitivity(policy: Any, ax: Axes) -> Axes:
    """Money saved by the same decisions if each cost is really half or twice as large."""
    evidence = _result(Evidence, policy)
    varied = _of_probabilities(evidence.sensitivity)
    names = list(dict.fromkeys(found.cost for found in varied))
    for factor, colour, label, shift in ((0.5, _GREY, "half", -0.17), (2, _BLUE, "twice", 0.17)):
        found = [one for one in varied if one.factor == factor]
        places = [names.index(one.cost) + shift for one in found]
        ax.barh(places, [one.saved_as_is for one in found], 0.34, color=colour, label=label)
    ax.axvline(evidence.saved.value, color=_INK, lw=1, label="as stated")
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.legend(frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 0.97))
    return _bars(ax, names, _money_saved(evidence))


def importance(policy: Any, ax: Axes) -> Axes:
    """How far each column moves the score, against its typical value."""
    found = list(_result(Evidence, policy).importance.items())[:_SHOWN_COLUMNS]
    names, moves = zip(*found, strict=True)
    ax.barh(range(len(names)), moves, color=_BLUE)
    return _bars(ax, list(names), "mean change in log-odds")


def comparison(compared: Any, figure: Figure | None = None) -> Figure:
    """`decisions` for each method of a comparison that has a score."""
    compared = _result(Compared, compared)
    methods = [name for name, method in compared.methods.items() if method.scatter]
    n_rows = math.ceil(len(methods) / 3)
    figure = figure or Figure((13, 3.8 * n_rows), layout="constrained")
    for place, name in enumerate(methods, 1):
        ax = decisions(compared, figure.add_subplot(n_rows, 3, place), name)
        ax.set_title(name)
        ax.legend().remove()
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _result(kind: type[T], holder: Any) -> T:
    """From a policy, a comparison, or the `evidence` of either."""
    evidence = getattr(holder, "evidence", holder)
    return evidence if isinstance(evidence, kind) else from_plain(kind, evidence)


def _of_probabilities(part: T | None) -> T:
    if part is None:
        raise InputError("this plot needs probabilities; train without --loss, or with --loss bce")
    return part


def _money_saved(evidence: Evidence) -> str:
    return f"money saved, {_literal(evidence.currency)}" if evidence.currency else "money saved"


def _boundaries(ax: Axes, boundary: Boundary, actions: list[str]) -> None:
    for at, (action, starts) in enumerate(zip(actions, boundary.starts, strict=True)):
        risk = np.array(starts, dtype=float).clip(_LOWEST, _HIGHEST)
        style, label = ("-", "--", ":", "-.")[at % 4], f"{_literal(action)} from"
        if len(risk) == 1:
            ax.axhline(risk[0], ls=style, color=_INK, lw=1.3, label=label)
        else:
            ax.plot(boundary.amount, risk, style, color=_INK, lw=1.3, label=label)


def _amount_axis(ax: Axes, amounts: np.ndarray, name: str) -> None:
    sizes = np.abs(amounts[amounts != 0])
    if sizes.size and sizes.max() > 30 * (small := np.quantile(sizes, 0.05)):
        ax.set_xscale("symlog", linthresh=10 ** math.floor(math.log10(small)), linscale=0.4)
        ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    ax.set_xlabel(_literal(name))


def _bars(ax: Axes, names: list[str], measure: str) -> Axes:
    ax.set_yticks(range(len(names)), [_literal(name, 18) for name in names])
    ax.invert_yaxis()
    ax.set_xlabel(measure)
    return _tidied(ax)


def _tidied(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _literal(text: str, most: int = 40) -> str:
    """Users' text, which matplotlib would otherwise read as maths between dollar signs."""
    return (text if len(text) <= most else f"{text[: most - 1]}…").replace("$", r"\$")
