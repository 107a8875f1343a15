"""What the encoder makes of categories and numbers, against hand calculations."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from csloss.plain import from_plain, to_plain
from csloss.preparation.dates import calendar_of
from csloss.preparation.encoder_fitting import fit_encoder, out_of_fold
from csloss.preparation.encoding import Encoder
from csloss.preparation.examples import Examples
from csloss.preparation.features import Features
from csloss.preparation.new_rows import Preparer
from csloss.preparation.odd_numbers import are_codes, marks_and_offset
from csloss.preparation.scaling import Scaler
from csloss.tables import typed_frame

N = 4_000


def fitted(columns, y, gap=0.0, **by_row):
    frame = typed_frame(pd.DataFrame(columns))
    examples = Examples(frame, y, np.zeros((len(y), 2, 2)), np.ones(len(y)), **by_row)
    calendar = calendar_of(frame, "at")
    return fit_encoder(examples, Features(list(frame), {}, calendar, gap=gap)), examples


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def shops(rng):
    return np.char.add("shop", rng.integers(0, 200, N).astype(str))


def test_a_levels_share_and_risk_by_hand():
    shop = np.repeat([f"s{n}" for n in range(20)], 10)
    encoder, examples = fitted({"shop": shop}, np.arange(200) < 50)
    risk, share = encoder(typed_frame(pd.DataFrame({"shop": ["s0", "s9", "new"]})))[:, -2:].T
    rate = 50.5 / 201  # The levels differ all they can, so each gets the least: two average rows.
    odds = np.array(
        [(10 + 2 * rate) / (2 - 2 * rate), 2 * rate / (12 - 2 * rate), rate / (1 - rate)]
    )
    np.testing.assert_allclose(risk, np.log(odds * (1 - rate) / rate), atol=1e-3)
    np.testing.assert_allclose(share, [0.05, 0.05, 0])
    assert encoder.count_unseen(examples.x) == {}


@pytest.mark.parametrize("dated", [False, True])
def test_no_label_of_a_case_reaches_its_own_rows(dated, rng, shops):
    case, time = rng.integers(0, 500, N), rng.random(N) if dated else None
    encoder, examples = fitted({"shop": shops}, rng.random(N) < 0.3, case=case, time=time)
    flipped = replace(examples, y=examples.y ^ (case == 7))
    moved = (out_of_fold(encoder, examples) != out_of_fold(encoder, flipped)).any(axis=1)
    assert not moved[case == 7].any() and moved.mean() > 0.2


def test_a_label_counts_only_once_it_has_arrived(rng, shops):
    time = rng.uniform(0, 100, N)
    encoder, examples = fitted({"shop": shops}, rng.random(N) < 0.3, gap=15, time=time)
    flipped = replace(examples, y=examples.y ^ (time > 50))
    moved = (out_of_fold(encoder, examples) != out_of_fold(encoder, flipped)).any(axis=1)
    assert not moved[time <= 65].any() and moved[time > 80].mean() > 0.8


def test_codes_are_told_from_counts(rng):
    values = rng.integers(0, 40, N).astype(float)

    def drawn(logits):
        return rng.random(N) < expit(logits - 1.5)

    assert are_codes(values, drawn(rng.normal(size=40)[values.astype(int)]))
    for smooth in (0 * values, values / 8 - 2, 3.0 * (values == 0), np.abs(values - 20) / 5 - 2):
        assert not are_codes(values, drawn(smooth))


def test_a_mark_is_common_and_far_from_every_other_value(rng):
    counts, amounts = rng.integers(0, 6, N).astype(float), rng.lognormal(3, 2, N).round(2)
    some = rng.random(N) < 0.2
    assert marks_and_offset(np.where(some, 999, counts)) == ([999], 0)
    assert marks_and_offset(np.where(some, -99_999, amounts)) == ([-99_999], 0)
    assert marks_and_offset(np.where(some, 0, amounts)) == ([], 0)


def test_formulas_are_found_where_they_tell_and_nowhere_else(rng):
    a, b, c = rng.lognormal(0, 1.5, (3, N))
    at = pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(0, 10, N), "D")
    ordered = at - pd.to_timedelta(rng.integers(20, 400, N), "D")
    days = rng.integers(0, 15, N)
    columns = {"a": a, "b": b, "c": c, "at": at, "ordered": ordered}
    columns["sent"] = ordered + pd.to_timedelta(days, "D")

    def found(logits):
        encoder, _ = fitted(columns, rng.random(N) < expit(logits))
        made = encoder.sources[encoder.width - len(encoder.formulas) :]
        return [
            (f.operation, *sorted(names)) for f, names in zip(encoder.formulas, made, strict=True)
        ]

    assert found(1 - 3 * np.abs(np.log(a / b)))[0] == ("ratio", "a", "b")
    assert found(3.0 * (days < 3) - 2)[0] == ("difference", "ordered", "sent")
    assert found(np.log(c) - 1) == found(np.zeros(N)) == []


def test_one_row_a_batch_and_a_saved_encoder_agree_on_every_kind_of_column(rng, shops):
    usual = pd.Series(shops).map(dict(zip(np.unique(shops), rng.normal(3, 2, 200), strict=True)))
    away, code = rng.normal(0, 0.3, N), rng.integers(0, 30, N)
    columns = {
        "shop": shops,
        "price": np.where(rng.random(N) < 0.05, np.nan, np.exp(usual + away)),
        "code": np.where(rng.random(N) < 0.05, np.nan, code),
        "meter": np.where(rng.random(N) < 0.2, 0, 1.7e9 + rng.normal(0, 20, N)),
    }
    encoder, examples = fitted(columns, rng.random(N) < expit(8 * away + 3 * (code % 2) - 3))
    assert encoder.offsets and encoder.marks and "code" in encoder.categories
    assert ("price", "shop") in encoder.sources
    rows = examples.x[:300].assign(shop=[*shops[:298], "new", None])
    saved = json.dumps(to_plain(encoder), allow_nan=False)
    preparer = Preparer(from_plain(Encoder, json.loads(saved)))
    alone = np.vstack([preparer.one(row).x for row in rows.to_dict("records")])
    np.testing.assert_array_equal(alone, encoder(typed_frame(rows)))
    assert sum(f'"{shop}"' in saved for shop in np.unique(shops)) == 16


def test_noise_is_dropped_and_many_weak_columns_are_not(rng):
    x = rng.normal(size=(N, 100)).astype(np.float32)
    few = Scaler.selective(x, rng.random(N) < expit(np.abs(2 * x[:, 70]) + x[:, 90] - 3))
    assert len(few.kept) == 32 and {70, 90} <= set(few.kept[few.ramped])
    y = rng.random(N) < 0.5
    assert Scaler.selective(x + np.float32(0.3) * y[:, None], y).kept is None
