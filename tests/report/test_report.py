import os
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from matplotlib.figure import Figure

import csloss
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
    return csloss.train(renamed, "fraud", cost_fn=HOSTILE, cost_fp=3, model="linear", title="<b>")


def test_the_page_stands_alone_and_leads_with_the_verdict(saved_policy, policy):
    page = Page((saved_policy / "report.html").read_text(encoding="utf-8"))
    assert len(page.links) == 5 and all(link.startswith("data:image/") for link in page.links)
    saved = f"{policy.evidence['saved']['value']:,.0f}"
    assert (
        page.text.index("This policy pays.") < page.text.index(saved) < page.text.index("Outcomes")
    )


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_in_a_browser_a_columns_name_stays_text(hostile, tmp_path):
    report = hostile.save(tmp_path / "model") / "report.html"
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update", "--dump-dom"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    shown = subprocess.run([CHROMIUM, *flags, report.as_uri()], capture_output=True, timeout=120)
    page = Page(shown.stdout.decode())
    assert "script" not in page.tags and page.tags.count("img") == 5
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


def test_a_cost_trained_policy_has_no_calibration(cost_policy):
    with pytest.raises(csloss.InputError, match="needs probabilities"):
        plots.calibration(cost_policy, Figure().add_subplot())
