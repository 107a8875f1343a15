import pickle

import numpy as np
import pytest

from csloss import InputError
from csloss.costs.formula import MAX_CHARACTERS, MAX_DEPTH, Formula

COLUMNS = {
    "Amount": np.array([100.0, -4.0]),
    "loan rate": np.array([0.5, 0.25]),
    "fee": np.array([1.0, 9.0]),
    "Amount-fee": np.array([7.0, 8.0]),
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (2.5, 2.5),
        ("1 + 2 * 3 ** 2 / -4", -3.5),
        (" amount ", [100, -4]),
        ("loan rate", [0.5, 0.25]),
        ("Amount * (1 + `loan rate`)", [150, -5]),
        ("Amount-fee", [7, 8]),  # A column's exact name wins.
        ("Amount - fee", [99, -13]),
        ("max(0, Amount, 2 * fee)", [100, 18]),
        ("min(Amount, 50)", [50, -4]),
        ("sqrt(abs(Amount)) + log(exp(fee))", [11, 11]),
    ],
)
def test_arithmetic(text, expected):
    assert Formula(text, COLUMNS)(COLUMNS) == pytest.approx(expected)


def test_it_lists_what_it_reads_and_survives_pickling():
    formula = Formula("fee + share * amount + FEE", COLUMNS, {"share": 0.5})
    assert (formula.columns, formula.parameters) == (["fee", "Amount"], ["share"])
    assert pickle.loads(pickle.dumps(formula))(COLUMNS).tolist() == [52, 16]


@pytest.mark.parametrize(
    "text",
    [
        "__import__('math')",
        "Amount.real",
        "Amount[0]",
        "Amount > 5",
        "Amount if fee else 0",
        "(lambda: 1)()",
        "[fee for fee in Amount]",
        "(fee := 1)",
        "round(Amount)",
        "max(Amount)",
        "max(*Amount, 1)",
        "max(Amount, 1, key=abs)",
        "'text'",
        "True",
        "2j",
        "12,50",
        "Amount ^ 2",
    ],
)
def test_more_than_arithmetic_is_refused(text):
    with pytest.raises(InputError, match="is more than arithmetic"):
        Formula(text, COLUMNS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "neither a column nor arithmetic"),
        ("29%", "neither a column nor arithmetic"),
        ("2 * loan rate", "backticks"),
        ("2 * Amout", "did you mean `Amount`"),
        ("1" * (MAX_CHARACTERS + 1), "characters"),
        ("1" + "+1" * (MAX_DEPTH + 1), "operations"),
        ("(" * 900 + "1" + ")" * 900, "neither a column nor arithmetic"),
    ],
    ids=["empty", "percent", "spaces", "misspelt", "long", "chained", "nested"],
)
def test_mistakes_and_limits_are_explained(text, message):
    with pytest.raises(InputError, match=message):
        Formula(text, COLUMNS)


@pytest.mark.parametrize("text", ["1 / 0", "9 ** 9 ** 9 ** 9", "9" * 400])
def test_what_is_too_large_is_infinite(text):
    assert Formula(text, [])({}) == np.inf


def test_a_name_cannot_be_both_a_parameter_and_a_column():
    with pytest.raises(InputError, match="`fee` is both"):
        Formula("2 * fee", COLUMNS, {"fee": 1})
