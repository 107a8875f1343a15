"""A single value is read as the column reader reads it, and mostly without starting that."""

import datetime
import decimal
import random

import numpy as np
import pandas as pd
import pytest

from csloss import InputError, ReadOptions
from csloss.tables import frames, typed_frame, typed_value

DATES = [
    *("%d/%m/%Y", "%m/%d/%y %I:%M %p", "%d.%m.%Y %H:%M:%S", "%Y/%m/%d %H:%M:%S.%f123", "%b %Y"),
    *("%d %b %Y", "%A, %B %dth, %Y %H:%M", "%a, %d %b %Y %H:%M:%S -0530", "%d%b%Y", " %Y%m%d"),
    *("%Y-%m-%d %H:%M:%S UTC", "%Y-%m-%dT%H:%M+01", "%Y-%m", "%d-%m-%Y %S:%M"),
]
NUMBERS = [
    *(
        "$#,###.##",
        "#.###,## €",
        "(##.#)",
        "##,#%",
        "#'###-",
        "+#.#e-#",
        "#,#E#",
        "0#,###",
        "USD ##",
    ),
    *("#.###,-", "#,##,###", "##:##", "-#:##:##.#", "# days 0#:1#:2#", "#:3# pm", "#.#.#", "0,0##"),
    *("#," + "#" * 17, "$ -", "n/a", "true", "#e###"),
]
OBJECTS = [pd.NA, pd.NaT, np.True_, np.uint8(3), decimal.Decimal("1.10"), 2**70, 12.0, "", "-"]
OBJECTS += [np.datetime64("2026-01-31T09:30"), datetime.time(9, 30), decimal.Decimal("Inf")]


def examples(kind, spelling, count):
    rng = random.Random(spelling)
    if kind == "number":
        return [
            "".join(rng.choice("0123456789") if c == "#" else c for c in spelling)
            for _ in range(count)
        ]
    start = datetime.datetime(1975, 1, 1)
    return [
        (start + datetime.timedelta(rng.random() * 25_000)).strftime(spelling) for _ in range(count)
    ]


def outcome(read, *args):
    try:
        return None if pd.isna(value := read(*args)) else value
    except InputError:
        return "refused"


def in_a_column(value, kind, name, options):
    frame = pd.DataFrame({name: pd.Series([value], dtype=object)})
    return typed_frame(frame, options, kinds={name: kind}, totals=False)[name].iloc[0]


@pytest.mark.parametrize(
    "options", [ReadOptions(), ReadOptions(decimal=",", date_order="mdy", missing="-")]
)
def test_one_value_agrees_with_a_column(options):
    cases = [(value, kind) for value in OBJECTS for kind in ("number", "text", "date")]
    for kind, spellings in (("date", DATES), ("number", NUMBERS)):
        cases += [(text, kind) for one in spellings for text in examples(kind, one, 8)]
    for case in cases:
        args = (*case, "x", options)
        assert outcome(typed_value, *args) == outcome(in_a_column, *args), case


def test_the_column_reader_is_not_started_for_each_value(monkeypatch):
    monkeypatch.setattr(frames, "typed_chunks", None)
    for spelling in DATES[:1] + DATES[2:-1]:
        for text in examples("date", spelling, 20):
            assert typed_value(text, "date", "x", ReadOptions(date_order="dmy")).year >= 1975
    assert typed_value("(1.234,50 €)", "number", "x", ReadOptions(decimal=",")) == -1234.5
    assert typed_value("13.99%", "number", "x") == 0.1399
    assert typed_value("1 days 00:01:02", "number", "x") == 86_462
