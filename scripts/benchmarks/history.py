"""Learning from a log: money lost, the speed of training and of a live decision, and growth."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import csloss
from benchmarks import peers, scale
from benchmarks.timing import duration, markdown, race

_ALERT, _GAP_DAYS = 3, 7
_ENTITIES = ["card", "terminal"]
_PLAIN = {"target": "fraud", "cost_fn": "amount", "cost_fp": _ALERT, "cost_tp": _ALERT}
_PLAIN |= {"time": "time", "gap": f"{_GAP_DAYS}d"}
_LIVE_ROWS = 2_000


def history_money(data):
    log, past, new = _split(data)
    flagged = {
        "pass everything": np.zeros(len(new), bool),
        "Polars windows, LightGBM + rule": _peer_decides(log, len(past)),
        "csloss without `--entity`": csloss.train(past, **_PLAIN).decide(new).action == "flag",
    }
    for name, loss in {"csloss": None, "csloss, `--loss cost`": "cost"}.items():
        policy = csloss.train(past, **_PLAIN, entity=_ENTITIES, loss=loss)
        flagged[name] = policy.decide(new, history=log[: len(past)]).action == "flag"
    missed = new.amount * new.fraud.astype(float)
    rows = [[name, f"{np.where(f, _ALERT, missed).sum():,.0f}"] for name, f in flagged.items()]
    return markdown(["method", "money lost in the last month"], rows)


def history_speed(data):
    log, past, new = _split(data)
    plain, policies = csloss.train(past, **_PLAIN), []
    runners = {
        "csloss": lambda: policies.append(csloss.train(past, **_PLAIN, entity=_ENTITIES)),
        "Polars windows and five forward LightGBM folds": lambda: _peer_trains(past),
    }
    training = race("`train --entity`", "log", runners, 5)
    live = policies[0].live(log[: len(past)])
    rows = new.drop(columns="fraud")[: 5 * _LIVE_ROWS].to_dict("records")
    once, again = iter(rows), itertools.cycle(rows)
    runners = {
        "csloss": lambda: live.decide_one(next(once)),
        "`decide_one` with no history": lambda: plain.decide_one(next(again)),
    }
    deciding = race("`live.decide_one`", "log", runners, 5, calls=_LIVE_ROWS)
    rows = [
        [r.job, duration(r.ours.seconds), r.rival.name, duration(r.rival.seconds), f"{r.ratio:.2f}"]
        for r in (training, deciding)
    ]
    return markdown(["job", "csloss", "beside", "its time", "ratio"], rows)


def history_scale(_):
    options = [f"--{name.replace('_', '-')}={value}" for name, value in _PLAIN.items()]
    commands = {
        "train --entity": [
            *("train", "--data=log.parquet", "--out=model", "--overwrite"),
            *(*options, f"--entity={','.join(_ENTITIES)}"),
        ],
        "decide --history": [
            *("decide", "model", "new.parquet", "--history=past.parquet", "--out=out.parquet")
        ],
    }
    measured = []
    with tempfile.TemporaryDirectory() as name:
        for n_rows in scale.SIZES:
            _write_year(Path(name), n_rows)
            measured.append([scale.measured_run(name, args) for args in commands.values()])
    return scale.growth_table(commands, measured)


def _write_year(folder, n_rows):
    """Its first sixth is the history of the rest."""
    log = csloss.simulate_log(n_rows, days=365)
    for name, rows in {"log": log, "past": log[: n_rows // 6], "new": log[n_rows // 6 :]}.items():
        rows.to_parquet(folder / f"{name}.parquet", index=False)


def _split(data):
    """The log, its first two months with the last week's labels empty, and its third month."""
    if data:
        log = pd.read_parquet(data / "handbook_log.parquet")
        log.columns = ["id", "time", *_ENTITIES, "amount", "fraud"]
    else:
        log = csloss.simulate_log(900_000, days=91)
    cut = log.time.min().normalize() + pd.Timedelta(days=61)
    past, settled = log[log.time < cut], cut - pd.Timedelta(days=_GAP_DAYS)
    return log, past.assign(fraud=past.fraud.where(past.time < settled)), log[log.time >= cut]


def _peer_columns(log):
    """For each entity and window: count and mean amount, and count and share of known frauds."""
    import polars as pl

    def in_last(days, entity, column):
        return pl.col(column).rolling_sum_by("time", f"{days}d").over(entity)

    columns = {"amount": pl.col("amount"), "hour": pl.col("time").dt.hour()}
    for entity, days in itertools.product(_ENTITIES, (1, 7, 30)):
        count = in_last(days, entity, "one")
        frauds, known = (
            in_last(days + _GAP_DAYS, entity, name) - in_last(_GAP_DAYS, entity, name)
            for name in ("fraud", "one")
        )
        values = [count, in_last(days, entity, "amount") / count, frauds, frauds / known]
        columns |= {f"{entity}_{days}_{at}": value for at, value in enumerate(values)}
    table = pl.from_pandas(log).lazy().with_columns(pl.col("fraud").fill_null(0).cast(int), one=1)
    return table.select(**columns).collect().to_numpy()


def _peer_flags(x, log, train, test):
    model = peers.lightgbm().fit(x[train], log.fraud[train].to_numpy(int))
    return model.predict_proba(x[test])[:, 1] * log.amount[test].to_numpy() > _ALERT


def _peer_decides(log, n_past):
    start = log.time.iloc[n_past]
    train = log.time < start - pd.Timedelta(days=_GAP_DAYS)
    return _peer_flags(_peer_columns(log), log, train, log.time >= start)


def _peer_trains(past):
    """The same periods as csloss tests, and no final model."""
    x, time, known = _peer_columns(past), past.time, past.fraud.notna()
    edges = time[known].quantile(np.linspace(0.5, 1, 6))
    for start, stop in itertools.pairwise(edges):
        train = time < start - pd.Timedelta(days=_GAP_DAYS)
        _peer_flags(x, past, train, time.between(start, stop))
