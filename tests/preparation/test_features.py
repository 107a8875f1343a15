import numpy as np
import pandas as pd
import pytest

from csloss import ReadOptions
from csloss.costs.table import CostTable
from csloss.preparation.categories import MAX_LEVELS
from csloss.preparation.encoder_fitting import fit_encoder
from csloss.preparation.encoding import Calendar
from csloss.preparation.examples import Examples
from csloss.preparation.features import IDENTIFIER, Features, choose_features
from csloss.preparation.roles import Roles
from csloss.preparation.sampling import SampleSize
from csloss.preparation.scaling import Scaler
from csloss.preparation.splits import forward_folds, random_folds
from csloss.preparation.table_sample import read_sample
from csloss.tables import typed_frame
from csloss.tables.user_table import UserTable

N = 1_000
Y = np.arange(N) % 10 == 0


def fitted(frame, y, calendar):
    examples = Examples(frame, y, np.zeros((len(y), 2, 2)), np.ones(len(y)))
    return fit_encoder(examples, Features(list(frame), {}, calendar))


def test_encoding_by_hand():
    frame = typed_frame(
        pd.DataFrame(
            {
                "shop": ["Web", " web", "NA"],
                "size": [1.5, None, 3],
                "at": pd.to_datetime(["1970-01-05 06:00"] * 3),
                "opened": pd.to_datetime(["1970-01-02 00:00"] * 3),
            }
        )
    )
    encoder = fitted(
        frame,
        np.array([True, False, False]),
        Calendar({"at": ["hour", "weekday", "season"], "opened": ["age"]}, "at"),
    )
    expected = [
        [size, 6, 0, 4.25, 3.25, web, 1 - web] for size, web in [(1.5, 1), (np.nan, 1), (3, 0)]
    ]
    np.testing.assert_array_equal(encoder(frame), expected)
    assert encoder.count_unseen(frame.assign(shop=["WEB", "new", "new"])) == {"shop": 2}


def test_many_levels_give_few_columns():
    frame = typed_frame(pd.DataFrame({"code": [f"c{n}" for n in range(50_000)]}))
    assert fitted(frame, np.arange(50_000) % 2 == 0, Calendar()).width == MAX_LEVELS + 2


def test_identifiers_are_left_out_and_measurements_kept():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "n": np.arange(N),
            "account": rng.integers(10**9, 10**10, N),
            "customer_id": rng.integers(0, 3_000, N),
            "token": [f"t{n}" for n in rng.permutation(N)],
            "income": rng.lognormal(10, 1, N).round(),
            "score": rng.random(N),
            "same": 1,
        }
    )
    features = choose_features(typed_frame(frame), Calendar())
    assert features.names == ["income", "score"]
    assert [name for name, use in features.uses.items() if use == IDENTIFIER] == list(frame)[:4]


def test_scaling_has_no_unit_and_tames_outliers():
    x = np.random.default_rng(0).lognormal(0, 3, (N, 1)).astype(np.float32)
    x[::7] = np.nan
    scaled = Scaler.fit(x)(x)
    np.testing.assert_allclose(Scaler.fit(x * 1e4)(x * 1e4), scaled, atol=1e-4)
    assert np.abs(scaled).max() < 10
    assert np.array_equal(scaled[:, 1], np.isnan(x[:, 0]))


def test_random_folds_test_each_row_once_and_keep_groups_apart():
    groups = np.random.default_rng(0).integers(0, 200, N)
    folds = random_folds(Y, 5, np.random.default_rng(0), groups)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(N))
    assert not any(set(groups[fold.train]) & set(groups[fold.test]) for fold in folds)


def test_forward_folds_learn_only_from_before_the_gap():
    time = np.random.default_rng(0).integers(0, 100, N)
    gaps = [time[f.test].min() - time[f.train].max() for f in forward_folds(time, 5, gap=7)]
    assert gaps == [8] * 5


def test_a_bounded_sample_keeps_the_rare_class_and_the_totals(monkeypatch):
    frame = pd.DataFrame({"row": np.arange(N), "y": Y, "fee": 3 + (np.arange(N) == 501)})
    costs = CostTable.stated(frame, {"cost_fn": 9, "cost_fp": "fee"})

    def sampled(size):
        monkeypatch.setattr("csloss.tables.user_table._BATCH_ROWS", size)
        source = UserTable(frame, ReadOptions())
        return read_sample(source, Roles(target="y"), costs, 0, SampleSize(200, 1, 200))

    sample = sampled(64)
    assert np.bincount(sample.classes).tolist() == [200, 100]
    assert np.bincount(sample.classes, sample.stands_for) == pytest.approx([900, 100])
    assert (
        sample.frame.equals(sampled(N).frame) and (sample.numbers == sample.frame["row"] + 1).all()
    )
    assert 4 not in set(sample.frame["fee"]) and sample.fixed.values == [[0, None], [9, 0]]
