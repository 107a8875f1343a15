import numpy as np
import pandas as pd
import pytest

import csloss
from csloss import InputError, ReadOptions


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    rate, amount = rng.uniform(0.05, 0.3, 4_000), rng.lognormal(8, 1, 4_000)
    table = pd.DataFrame({"rate": rate, "term": 100 * rng.permutation(rate), "amount": amount})
    return table.assign(default=rng.random(4_000) < rate)


def test_a_number_in_another_unit_is_named_and_a_large_one_is_not(loans):
    known = loans[:2_000]
    costs = {"cost_fn": "amount", "cost_fp": "amount / 5"}
    policy = csloss.train(known, "default", **costs, exclude=["amount"], model="linear", folds=2)

    def outside(**changes):
        return policy.decide_one({"rate": 0.1399, "term": 13.99, "amount": 900} | changes).get(
            "outside"
        )

    assert outside(rate=13.99) == outside(rate="13.99") == ["rate"]
    assert outside(term=0.1399, amount=1e9) == ["term", "amount"]
    assert outside(amount=2 * known["amount"].max(), rate=None) is outside(amount=0.01) is None
    assert not any("outside" in policy.decide_one(row) for row in loans[2_000:].to_dict("records"))


def test_read_options_apply_to_one_row(policy, new_cards):
    row = dict(new_cards.iloc[1]) | {"amount": 91234.5, "time": "2026-04-03", "distance_km": None}
    spelled = row | {"amount": "91.234,50", "time": "03/04/2026", "distance_km": "-"}
    read = ReadOptions(decimal=",", date_order="dmy", missing="-")
    found = policy.decide_one(spelled, reason=True, read=read)
    assert found == policy.decide_one(row, reason=True) and found["reason"]
    with pytest.raises(InputError, match="day or the month first"):
        policy.decide_one(row | {"time": "03/04/2026"})
