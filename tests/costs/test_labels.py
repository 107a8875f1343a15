import pytest

from csloss import InputError
from csloss.costs.labels import are_positive


@pytest.mark.parametrize(
    "labels", [[0, 1], [0.0, 1.0], ["0", "1.0"], [-1, 1], [False, True], ["No", " YES"], ["f", "T"]]
)
def test_plain_labels_need_no_naming(labels):
    assert are_positive(labels, None, "pos_label").tolist() == [False, True]
    assert are_positive(labels[::-1], None, "pos_label").tolist() == [True, False]


@pytest.mark.parametrize(
    ("labels", "positive", "expected"),
    [
        (["fraud", "legit"], "fraud", [True, False]),
        (["Fraud ", "legit", "FRAUD"], "fraud", [True, False, True]),
        ([1, 2], "2", [False, True]),
        ([0, 1], 0, [True, False]),
        (["legit"], "fraud", [False]),  # A fold with no positive.
    ],
)
def test_a_named_class_is_the_positive_one(labels, positive, expected):
    assert are_positive(labels, positive, "pos_label").tolist() == expected


@pytest.mark.parametrize(
    ("labels", "positive", "message"),
    [
        (["fraud", "legit"], None, "Name it with --positive"),
        ([1, 2], None, "Name it with --positive"),
        ([-1, 0], None, "Name it with --positive"),
        (["fraud", "legit"], "scam", "--positive is `scam`, but the labels are `fraud`, `legit`"),
        ([-1, 0, 1], None, "two classes"),
        (["fraud", "legit", "unknown"], "fraud", "two classes"),
    ],
)
def test_the_positive_class_is_never_guessed(labels, positive, message):
    with pytest.raises(InputError, match=message):
        are_positive(labels, positive, "--positive")
