import pytest

import csloss
from csloss.report import plots


@pytest.fixture(scope="module")
def compared(cards, article_costs):
    return csloss.compare(
        cards[:3_000], "fraud", **article_costs, methods=["all"], time="none", folds=2
    )


def test_every_method_is_priced_on_the_same_rows(compared, cards):
    found, rows = compared.evidence, cards[:3_000]
    assert len(found["methods"]) == 11
    assert found["baseline"] == min((rows["amount"] * rows["fraud"]).sum(), 3 * len(rows))
    best = min(method["cost"] for method in found["methods"].values())
    for method in found["methods"].values():
        assert sum(method["folds"]["cost"]) == pytest.approx(method["cost"])
        assert method["versus_best"]["gain"]["value"] == pytest.approx(best - method["cost"])


@pytest.mark.parametrize(
    ("aware", "blind"),
    [
        ("logistic + rule", "logistic"),
        ("network + rule", "network"),
        ("network, cost loss", "network"),
        ("cost-weighted C4.5", "C4.5"),
        ("MetaCost on C4.5", "C4.5"),
    ],
)
def test_knowing_the_costs_saves_more(compared, aware, blind):
    methods, no_model = compared.evidence["methods"], compared.evidence["baseline"]
    assert methods[aware]["cost"] < min(methods[blind]["cost"], 0.85 * no_model)


def test_a_method_can_be_left_out(cards, article_costs):
    networks = ["network,cost", "network-rule"]
    found = csloss.compare(
        cards, "fraud", **article_costs, methods=["trees"], without=networks, folds=2
    )
    assert list(found.evidence["methods"]) == [
        "logistic",
        "logistic + rule",
        "boosted trees + rule",
    ]
    assert found.evidence["validation"].startswith("Forward in time by `time`")
    with pytest.raises(csloss.InputError, match="no method to compare"):
        csloss.compare(cards, "fraud", **article_costs, without="all")


def test_the_plot_has_a_panel_for_each_score(compared):
    titles = [ax.get_title() for ax in plots.comparison(compared).axes]
    assert titles == list(compared.evidence["methods"])[:7]


def test_an_unknown_method_is_named(cards, article_costs):
    with pytest.raises(csloss.InputError, match="did you mean `metacost`"):
        csloss.compare(cards, "fraud", **article_costs, methods=["metacosts"])
