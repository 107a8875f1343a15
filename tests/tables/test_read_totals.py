"""A totals row is never a transaction, and a transaction is never taken for one."""

import numpy as np
import pandas as pd
import pytest

from csloss import InputError, InputWarning
from csloss.tables import read_table, typed_frame

ROWS = "shop,amount,rate,Class\nA,10.5,0.1,0\nB,20,0.2,1\nC,21,0.3,0\n"


@pytest.mark.parametrize(
    "last",
    [
        "Total,51.5,0.6,1",
        "TOTAL:,51.5,,",
        "Summe,51.5,0.2,",
        ",51.5,,",
        "March total,51.5,,",
        "Total 2026,51.5,0.6,1",
    ],
)
@pytest.mark.parametrize("columns", [None, ["amount"], ["Class"]])
def test_a_totals_row_is_left_out(read, last, columns):
    with pytest.warns(InputWarning, match="row 5 holds the totals"):
        table = read(ROWS + last, columns=columns)
    assert {len(cells) for cells in table.values()} == {3}


@pytest.mark.parametrize(
    "ending",
    [
        "Total,99,,",
        "Total,51.5,,\nSource: the bank,,,",
        "Subtotal,51.5,,\nD,5,0.1,0",
        "March total,51.5,,\nD,5,0.1,0\nApril total,5,,",
    ],
)
def test_a_total_that_cannot_be_dropped_safely_is_refused(read, ending):
    with pytest.raises(InputError, match="row 5 looks like a totals row"):
        read(ROWS + ending)


@pytest.mark.parametrize(
    "text",
    [
        "shop,city,amount,Class\nA,Rome,10,1\nB,Oslo,20,0\nTotal,Paris,7,1\n",
        "shop,amount\nTotal,10\nA,20\nTotal,7\n",
        "shop,amount\nA,10\nB,20\nTotal Fitness,70\n",
        "shop,amount\nA,10\nB,20\nTotal Fitness,30\n",
        "shop,amount\nA,10\nB,20\nStation Total,70\n",
        "shop,amount\nA,10\nB,20\nC,30\n",
        "a,b\n1,1\n2,2\n3,3\n6,6\n",
        "shop,amount,fee\nA,10,1\nB,20,1\nTotal,7,\n",
        "a,b,c\n1,5,7\n1,6,8\n0,7,9\n2,,3\n",
    ],
)
def test_a_real_last_row_stays(read, text):
    assert {len(cells) for cells in read(text).values()} == {text.count("\n") - 1}


def test_a_totals_row_in_parquet_shows_in_an_unused_column(tmp_path):
    frame = pd.DataFrame({"shop": ["A", "B", "Total"], "amount": [1.5, 2.0, 3.5]})
    frame.to_parquet(tmp_path / "t.parquet")
    with pytest.warns(InputWarning, match="row 3 holds the totals"):
        assert len(read_table(tmp_path / "t.parquet", columns=["amount"])) == 2


def test_a_frame_loses_only_a_row_that_is_called_a_total():
    frame = pd.DataFrame({"a": np.arange(20.0), "b": np.arange(20.0) ** 2})
    with pytest.warns(InputWarning, match="row Total holds the totals"):
        assert len(typed_frame(pd.concat([frame, frame.sum().to_frame("Total").T]))) == 20
    with pytest.raises(InputError, match="row 20 is the sum of the rows above it"):
        typed_frame(pd.concat([frame, frame.sum().to_frame(20).T]))


def test_frames_of_small_counts_keep_every_row():
    """Their last row often equals a column's sum by chance."""
    rng = np.random.default_rng(0)
    for _ in range(200):
        rows = rng.integers(1, 15)
        frame = pd.DataFrame(rng.poisson(0.4, (rows, 6)).astype(float))
        frame["amount"] = rng.lognormal(3, 1, rows)
        frame["city"], frame["shop"] = "Rome", "Shell"
        frame.iloc[-1, 0] = rng.choice([np.nan, 1])
        frame.iloc[-1, -1] = rng.choice(["Total", "Total Fitness", "Esso"])
        assert typed_frame(frame).index.equals(frame.index)
