import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import expit
from sklearn.metrics import roc_auc_score, roc_curve

import csloss
from csloss.evaluation.ledger import Ledger
from csloss.evaluation.review import ranking
from csloss.preparation.periods import days_spanned
from csloss.report import plots

HOSTILE = "<script>document.title='ran'</script>"
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def hostile(cards):
    renamed = cards.rename(columns={"amount": HOSTILE, "device_score": r"$\bad$ 金额"})
    renamed = renamed.assign(
        channel=HOSTILE + cards["channel"], merchant=HOSTILE + cards["merchant"]
    )
    words = {
        "title": "<b>",
        "currency": HOSTILE,
        "actions": ["pass", HOSTILE],
        "protected": "merchant",
    }
    return csloss.train(renamed, "fraud", cost_fn=HOSTILE, cost_fp=3, model="linear", **words)


@pytest.fixture(scope="module")
def lender():
    """A year of loans. The rate moves a cost too, so the rows' own lines are ragged."""
    rng = np.random.default_rng(0)
    loans = pd.DataFrame(
        {
            "issued": pd.date_range("2025-01-01", "2025-12-31").repeat(10),
            "loan": rng.uniform(1_000, 9_000, 3_650).round(),
            "rate": rng.uniform(0.05, 0.4, 3_650),
            "debt": rng.normal(size=3_650),
        }
    )
    late = rng.random(3_650) < expit(2 * loans["debt"] - 2)
    loans["status"] = np.where(late, "Written off", "Repaid")
    options = {"cost_fn": "0.8 * loan", "cost_fp": "rate * loan", "actions": ["approve", "decline"]}
    options |= {"positive": "written off", "baseline": "approve", "currency": "£"}
    return loans, csloss.train(loans, "status", model="linear", increasing="debt", **options)


def test_the_page_opens_with_dates_and_money_in_the_users_words(lender, tmp_path):
    found = lender[1].evidence
    page = Page((lender[1].save(tmp_path / "model") / "report.html").read_text(encoding="utf-8"))
    assert len(page.links) == 3 and all(link.startswith("data:image/") for link in page.links)
    text = page.text[page.text.index("This policy pays.") :]
    opening, saved = text[: text.index("Period by period")], f"£{found['saved']['value']:,.0f}"
    monthly, share = found["over_time"]["saved_a_month"], found["savings"]["value"]
    for said in ("approve or decline", "to 31 Dec 2025", f"£{monthly:,.0f}", f"{share:.1%}", saved):
        assert said in opening
    assert "Risk never falls as debt rises." in opening and text.count(saved) == 1
    for_managers = text[: text.index("For the model's reviewer")]
    assert "written off" in for_managers
    assert not re.search("alert|flag|positive|negative", for_managers)


def test_periods_add_up_and_a_month_is_a_twelfth_of_a_year(lender):
    loans, found = lender[0], lender[1].evidence
    periods = pd.DataFrame(found["over_time"]["periods"])
    assert periods["saved"].sum() == pytest.approx(found["saved"]["value"])
    assert (periods["rows"] - periods["passed"]).sum() == found["alerts"]
    december = loans[loans["issued"] >= "2025-12-01"]
    last = ["2025-12-01", 310, (december["status"] == "Written off").sum()]
    assert periods.iloc[-1][["first", "rows", "positives"]].tolist() == last
    months = found["tested_rows"] / 10 / (365.2425 / 12)
    assert found["over_time"]["saved_a_month"] == pytest.approx(found["saved"]["value"] / months)


@pytest.mark.parametrize("spacing", ["B", "MS", "QS"])
def test_days_without_rows_count_towards_a_month(spacing):
    days = pd.date_range("2024-01-01", "2025-12-31", freq=spacing).to_numpy("M8[D]").astype(int)
    assert days_spanned(days, np.arange(len(days) // 2)) == pytest.approx(365, rel=0.01)


def test_the_reviewers_figures_recover_the_simulated_truth(lender):
    found = lender[1].evidence
    effect, close = found["effects"]["debt"], found["close_calls"]
    np.testing.assert_allclose(effect["risk"], expit(2 * np.array(effect["at"]) - 2), atol=0.06)
    # The lines lie between 6% and 33%, so close calls are between 3% and 50%.
    assert min(close["predicted"]) > 0.03 and max(close["predicted"]) < 0.5
    assert 0.15 < sum(close["rows"]) / found["tested_rows"] < 0.35


def test_ranking_agrees_with_scikit_learn_on_weighted_and_tied_scores():
    rng = np.random.default_rng(0)
    y, weight = rng.random(500) < 0.3, rng.integers(0, 5, 500).astype(float)
    score = (y + rng.normal(size=500)).round(1)
    found = ranking(Ledger(y, np.zeros((500, 2, 2)), weight), score)
    false, true, _ = roc_curve(y, score, sample_weight=weight)
    auc = roc_auc_score(y, score, sample_weight=weight)
    assert (found.auc, found.gini, found.ks) == pytest.approx((auc, 2 * auc - 1, max(true - false)))


def test_the_decision_line_never_zigzags(lender):
    [line] = lender[1].evidence["boundary"]["starts"]
    assert len(line) > 20 and (min(np.diff(line)) >= 0 or max(np.diff(line)) <= 0)
    assert np.median(line) == pytest.approx(0.225 / 1.025, abs=0.02)


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_in_a_browser_a_columns_name_stays_text(hostile, tmp_path):
    report = hostile.save(tmp_path / "model") / "report.html"
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update", "--dump-dom"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    shown = subprocess.run([CHROMIUM, *flags, report.as_uri()], capture_output=True, timeout=120)
    page = Page(shown.stdout.decode())
    assert "script" not in page.tags and page.tags.count("img") == 3
    assert HOSTILE in page.text and "Decision policy: <b>" in page.text


def test_a_notebook_shows_the_summary_as_text(hostile):
    page = Page(hostile._repr_html_())
    assert "script" not in page.tags and HOSTILE in page.text and "money saved" in page.text


def test_the_boundary_is_the_cost_rule(policy):
    amount, risk = plots.decisions(policy, Figure().add_subplot()).lines[-1].get_data()
    drawn = np.array(amount) > 4
    np.testing.assert_allclose(risk[drawn], 3 / np.array(amount)[drawn], rtol=0.05)


def test_three_actions_have_two_boundaries(review_policy):
    labels = plots.decisions(review_policy, Figure().add_subplot()).get_legend_handles_labels()[1]
    assert labels[-2:] == ["review from", "block from"]


@pytest.mark.parametrize("plot", [plots.sensitivity, plots.importance])
def test_a_bar_plot_has_a_bar_for_each_figure(plot, policy):
    bars = plot(policy, Figure().add_subplot()).patches
    assert len(bars) == len(policy.evidence[plot.__name__]) > 0


def test_a_cost_trained_policy_has_no_calibration(cost_policy):
    with pytest.raises(csloss.InputError, match="needs probabilities"):
        plots.calibration(cost_policy, Figure().add_subplot())
