"""Times of one row in each spelling, and of a file with bad rows."""

import tempfile
import time
from pathlib import Path

import numpy as np

import csloss
from benchmarks.timing import duration, markdown

SPELLINGS = ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M:%S", "%b %d, %Y %I:%M %p", "%Y/%m/%d %H:%M"]


def least_seconds(job, *args, **options):
    times = []
    for _ in range(2):
        start = time.perf_counter()
        job(*args, **options)
        times.append(time.perf_counter() - start)
    return min(times)


def one_row(policy, cards):
    read = csloss.ReadOptions(date_order="dmy")
    tables = {
        "plain values": cards,
        "$1,234.50": cards.assign(amount=cards["amount"].map("${:,.2f}".format)),
    }
    tables |= {one: cards.assign(time=cards["time"].dt.strftime(one)) for one in SPELLINGS}
    for name, table in tables.items():
        rows, start = table.to_dict("records"), time.perf_counter()
        for row in rows:
            policy.decide_one(row, read=read)
        yield f"`decide_one`, {name}", (time.perf_counter() - start) / len(rows)


def bad_rows(policy, cards, folder):
    clean, dirty, bad = (folder / f"{name}.csv" for name in ("clean", "dirty", "bad"))
    cards.to_csv(clean, index=False)
    lines, rng = clean.read_text().splitlines(), np.random.default_rng(0)
    faults = [("amount", "abc"), ("amount", ""), ("time", "never"), ("distance_km", "1,2")]
    for at in rng.choice(len(cards), len(cards) // 10, replace=False) + 1:
        cells, (name, cell) = lines[at].split(","), faults[at % len(faults)]
        cells[cards.columns.get_loc(name)] = cell
        lines[at] = ",".join(cells)
    dirty.write_text("\n".join(lines))
    for name, file, aside in (
        ("usual", clean, None),
        ("none bad", clean, bad),
        ("a tenth bad", dirty, bad),
    ):
        seconds = least_seconds(policy.decide, file, bad_rows=aside)
        yield f"`decide`, {len(cards):,} rows, {name}", seconds


def odd_input():
    costs = {"cost_fn": "amount", "cost_fp": 3, "cost_tp": 3}
    policy = csloss.train(csloss.simulate_cards(20_000, fraud_odds=5), "fraud", **costs, folds=2)
    times = [*one_row(policy, csloss.simulate_cards(5_000, seed=1))]
    with tempfile.TemporaryDirectory() as folder:
        times += bad_rows(policy, csloss.simulate_cards(500_000, seed=2), Path(folder))
    return markdown(["job", "time"], [[job, duration(seconds)] for job, seconds in times])
