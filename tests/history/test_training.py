import lightning
import numpy as np
import pandas as pd
import pytest
import torch

import csloss
from csloss.costs.table import CostTable
from csloss.preparation import table_sample
from csloss.preparation.history.columns import named_columns
from csloss.preparation.problem import Problem
from csloss.preparation.roles import Roles
from csloss.tables import user_table
from csloss.tables.user_table import UserTable


def lost(rows, decisions):
    return np.where(decisions["action"] == "flag", 3, rows["amount"] * rows["fraud"]).sum()


def problem_of(log, **roles):
    costs = CostTable.stated(list(log), {"cost_fn": "amount", "cost_fp": 3})
    return Problem.read(UserTable.of(log), Roles(target="fraud", **roles), costs, 0)


def test_history_saves_money_and_the_report_says_how_much(policy, past, new, options, tmp_path):
    plain = csloss.train(past, **options | {"entity": ()}, model="trees", folds=2)
    assert "add --entity card,terminal" in " ".join(plain.evidence["notices"])
    assert lost(new, policy.decide(new, history=past)) < 0.75 * lost(new, plain.decide(new))
    added = policy.evidence["history"]["added"]
    assert added["cost"] == pytest.approx(plain.evidence["cost"], rel=0.15)
    assert added["cost"] - added["gain"]["value"] == pytest.approx(
        policy.evidence["cost"], rel=0.15
    )
    assert added["gain"]["low"] > 0
    page = (policy.save(tmp_path / "model") / "report.html").read_text()
    assert all(
        f"History added {added['gain']['value']:,.0f}" in text for text in (page, repr(policy))
    )
    assert csloss.what_if(plain, policy, new, history=past)["verdict"] == "better"
    with pytest.raises(csloss.InputError, match="takes no history"):
        plain.decide(new, history=past)


def test_a_sample_gets_the_history_of_the_whole_log(log, monkeypatch):
    monkeypatch.setattr(table_sample, "MAX_CELLS_PER_CLASS", 120_000)
    monkeypatch.setattr(user_table, "_BATCH_ROWS", 7_000)
    log = log.sample(frac=1, random_state=0).assign(fraud=log["fraud"].mask(log["id"] % 5 == 0))
    problem = problem_of(log, entity="card,terminal", gap="5d")
    whole = csloss.history_features(
        log, time="time", entity=["card", "terminal"], amount="amount", target="fraud", gap="5d"
    )
    assert len(problem.frame) < 5_000
    pd.testing.assert_frame_equal(problem.frame[list(whole)], whole.loc[problem.frame.index])


def test_an_entity_is_no_group_and_its_history_no_leak(past):
    bad_cards = past.assign(fraud=past["card"].str.endswith("3"))
    problem = problem_of(bad_cards, entity="card", gap="1d")
    assert problem.separation.cases is None and "card" not in problem.features.names
    assert "card.positive_share_30d" in problem.features.names


def test_the_cost_loss_with_no_gap_and_a_time_in_plain_numbers(past, new, options):
    past, new = (
        t.assign(time=(t["time"] - past["time"].min()) / pd.Timedelta("1h")) for t in (past, new)
    )
    policy = csloss.train(past, **options | {"gap": None}, time="time", loss="cost", folds=2)
    assert "uses no labels" in " ".join(policy.evidence["notices"])
    decided = policy.decide(new, history=past)
    assert lost(new, decided) < min((new["amount"] * new["fraud"]).sum(), 3 * len(new))
    unlabelled = [table.drop(columns="fraud") for table in (new, past)]
    assert decided.equals(policy.decide(unlabelled[0], history=unlabelled[1]))
    first = policy.live(past).decide_one(new.iloc[0].to_dict())
    assert first["score"] == pytest.approx(decided["score"].iloc[0], abs=1e-4)


def test_compare_takes_entities(past, options):
    only = {"without": ["logistic", "network", "cost", "network-rule"], "folds": 2}
    [with_it], [without] = (
        csloss.compare(past, **options | {"entity": entity}, **only).evidence["methods"].values()
        for entity in (options["entity"], ())
    )
    assert with_it["cost"] < 0.9 * without["cost"]


@pytest.mark.filterwarnings("ignore:`amount` is outside")
def test_a_stated_direction_holds_through_the_history_columns(past, new, options):
    policy = csloss.train(past, **options, increasing=["amount"], model="trees", folds=2)
    rows = new.drop_duplicates("card").drop_duplicates("terminal")
    rows = rows[rows["time"] < new["time"].min() + pd.Timedelta("1D")]
    risks = [policy.decide(rows.assign(amount=a), history=past).proba for a in (-9, 1, 30, 900)]
    assert np.diff(risks, axis=0).min() >= 0 < np.diff(risks, axis=0).max()


def test_entities_need_a_time(past, options):
    with pytest.raises(csloss.InputError, match="--entity needs --time"):
        csloss.train(past.drop(columns="time"), **options | {"gap": None})


def test_a_count_is_told_beside_the_usual_pace(policy):
    count = named_columns(policy.history)["card.count_1h"]
    said = count.said({"card.count_1h": 7, "card.count_30d": 38})
    assert said == "7 payments on this `card` in the last hour; usually 1 a day"


@pytest.mark.filterwarnings("ignore")
def test_the_data_module_learns_tests_and_predicts_with_history(log, past, new, options, tmp_path):
    for name, rows in {"past": past, "new": new, "stale": past[:20_000]}.items():
        rows.to_parquet(tmp_path / f"{name}.parquet")
    data = csloss.CostDataModule(tmp_path / "past.parquet", **options)
    model = csloss.CostSensitiveMLP()
    trainer = lightning.Trainer(logger=False, enable_checkpointing=False, max_epochs=3)
    trainer.fit(model, datamodule=data)
    assert trainer.test(model, datamodule=data)[0]["test_savings"] > 0.3
    trainer.save_checkpoint(tmp_path / "model.ckpt")

    later = {"predict_path": tmp_path / "new.parquet"}
    again = csloss.CostDataModule.load_from_checkpoint(tmp_path / "model.ckpt", **later)
    columns = csloss.history_features(
        log, time="time", entity=["card", "terminal"], amount="amount", target="fraud", gap="5d"
    )
    fitted = again.preparation
    expected = fitted.scalers["fast"](fitted.encoder(pd.concat([log, columns], axis=1)[32_000:]))
    for x in (again.encode(new), torch.cat([batch.x for batch in again.predict_dataloader()])):
        np.testing.assert_allclose(x, expected, atol=1e-6)
    stale = csloss.CostDataModule.load_from_checkpoint(
        tmp_path / "model.ckpt", **later, history_path=tmp_path / "stale.parquet"
    )
    with pytest.raises(csloss.InputError, match="history stops"):
        stale.predict_dataloader()
