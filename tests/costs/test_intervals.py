import numpy as np
import pytest

from csloss.costs.intervals import Moments, caution, savings_interval, sum_interval


def test_light_tails_give_the_textbook_interval():
    amounts = np.random.default_rng(0).normal(1, 2, 100_000)
    found, half = sum_interval(amounts), 1.96 * amounts.std() * len(amounts) ** 0.5
    assert (found.value - found.low, found.high - found.value) == pytest.approx((half, half), 0.02)


@pytest.mark.parametrize("spread", [1.0, 1.5])
def test_coverage_with_100_heavy_tailed_positives(spread):
    rng, mean, hits = np.random.default_rng(0), np.exp(spread**2 / 2), np.zeros(2)
    for _ in range(400):
        at_stake = rng.lognormal(0, spread, 2_000) * (rng.random(2_000) < 0.05)
        missed = at_stake * (rng.random(2_000) < 0.3)
        found = (sum_interval(at_stake - missed), savings_interval(missed, at_stake))
        hits += [
            one.low <= truth <= one.high for one, truth in zip(found, (70 * mean, 0.7), strict=True)
        ]
    assert (hits / 400 >= 0.9).all()


def test_batches_add_up_to_the_whole():
    amounts = np.random.default_rng(1).lognormal(0, 2, 1_000)
    parts = Moments() + Moments.of(amounts[:300]) + Moments.of(amounts[300:])
    assert parts.interval() == pytest.approx(sum_interval(amounts))


def test_copies_within_a_group_add_no_certainty():
    amounts = np.random.default_rng(2).normal(size=200)
    grouped = sum_interval(np.repeat(amounts, 5), np.repeat(np.arange(200), 5))
    assert grouped == pytest.approx(sum_interval(5 * amounts))


def test_verdicts():
    assert sum_interval(np.ones(50)).verdict == "better"
    assert sum_interval(-np.ones(50)).verdict == "worse"
    assert "no evidence" in sum_interval(np.zeros(50)).verdict
    assert "no evidence" in sum_interval(np.array([1e6, *np.zeros(999)])).verdict


def test_few_positives_get_a_caution():
    assert caution(100) is None
    assert "Only 40" in caution(40)


def test_savings_may_be_zero_wherever_the_money_may():
    rng = np.random.default_rng(0)
    baseline, case = rng.lognormal(0, 2, 60), np.arange(60) // 10
    cost = baseline * rng.uniform(0.3, 0.6, 60)
    assert sum_interval(baseline - cost, case).low < 0
    assert savings_interval(cost, baseline, case).low < 0


def test_a_gain_that_cannot_turn_into_a_large_loss_is_not_doubted_as_if_it_could():
    # Six frauds of about 500 caught, for 40 needless calls of 5; the rest pass either way.
    gain = np.array([300, 400, 450, 500, 600, 900, *[-5] * 40, *[0] * 400], float)
    otherwise = np.array([*[-5] * 6, *[500] * 40, *[0] * 400], float)
    assert sum_interval(gain).low < 0 < sum_interval(gain, None, otherwise).low


def lower_limits_of_no_gain(spread):
    """Passing saves a call, and loses the amount of a rare fraud: nothing on average."""
    rng, call = np.random.default_rng(0), 0.005 * np.exp(spread**2 / 2)
    for _ in range(400):
        amount, y = rng.lognormal(0, spread, 2_000), rng.random(2_000) < 0.005
        gain, otherwise = (call - amount * outcome for outcome in (y, ~y))
        yield sum_interval(gain).low, sum_interval(gain, None, otherwise).low


def test_knowing_the_other_outcome_keeps_false_gains_rare():
    assert np.mean([low > 0 for _, low in lower_limits_of_no_gain(0.5)]) <= 0.035


def test_heavy_tails_keep_the_whole_allowance_wherever_it_decides():
    assert all((plain > 0) == (known > 0) for plain, known in lower_limits_of_no_gain(1.5))
