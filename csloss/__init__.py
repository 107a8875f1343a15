"""Classification where each mistake has its own price."""

from typing import TYPE_CHECKING

from csloss._lazy import lazy_exports

if TYPE_CHECKING:
    from csloss.costs.boosting import CostObjective as CostObjective
    from csloss.costs.scores import savings_score as savings_score
    from csloss.costs.scores import total_cost as total_cost
    from csloss.datasets.cards import simulate_cards as simulate_cards
    from csloss.datasets.log import simulate_log as simulate_log
    from csloss.errors import InputError as InputError
    from csloss.errors import InputWarning as InputWarning
    from csloss.estimators.c45 import C45Classifier as C45Classifier
    from csloss.estimators.metacost import MetaCostClassifier as MetaCostClassifier
    from csloss.estimators.minimum_cost import MinimumCostClassifier as MinimumCostClassifier
    from csloss.estimators.mlp import CostSensitiveMLPClassifier as CostSensitiveMLPClassifier
    from csloss.estimators.scorer import make_cost_scorer as make_cost_scorer
    from csloss.estimators.weighted import CostWeightedClassifier as CostWeightedClassifier
    from csloss.nn.dataset import CostDataset as CostDataset
    from csloss.nn.decision import ExpectedCostDecision as ExpectedCostDecision
    from csloss.nn.loss import CostMatrixLoss as CostMatrixLoss
    from csloss.nn.loss import CostSensitiveLoss as CostSensitiveLoss
    from csloss.nn.loss import cost_matrix_loss as cost_matrix_loss
    from csloss.nn.loss import cost_sensitive_loss as cost_sensitive_loss
    from csloss.policy.policy import Policy as Policy
    from csloss.policy.policy import load as load
    from csloss.tables import ReadOptions as ReadOptions
    from csloss.tables import read_table as read_table
    from csloss.training.datamodule import CostDataModule as CostDataModule
    from csloss.training.metrics import Savings as Savings
    from csloss.training.metrics import TotalCost as TotalCost
    from csloss.training.mlp import CostSensitiveMLP as CostSensitiveMLP
    from csloss.training.module import CostSensitiveModule as CostSensitiveModule
    from csloss.workflows.compare import compare as compare
    from csloss.workflows.history_features import history_features as history_features
    from csloss.workflows.monitor import monitor as monitor
    from csloss.workflows.train import train as train
    from csloss.workflows.what_if import what_if as what_if

__version__ = "0.2.0"

_HOMES = {
    "CostObjective": ".costs.boosting",
    "savings_score": ".costs.scores",
    "total_cost": ".costs.scores",
    "simulate_cards": ".datasets.cards",
    "simulate_log": ".datasets.log",
    "InputError": ".errors",
    "InputWarning": ".errors",
    "C45Classifier": ".estimators",
    "CostSensitiveMLPClassifier": ".estimators",
    "CostWeightedClassifier": ".estimators",
    "MetaCostClassifier": ".estimators",
    "MinimumCostClassifier": ".estimators",
    "make_cost_scorer": ".estimators",
    "CostDataset": ".nn.dataset",
    "ExpectedCostDecision": ".nn.decision",
    "CostMatrixLoss": ".nn.loss",
    "CostSensitiveLoss": ".nn.loss",
    "cost_matrix_loss": ".nn.loss",
    "cost_sensitive_loss": ".nn.loss",
    "Policy": ".policy.policy",
    "load": ".policy.policy",
    "ReadOptions": ".tables",
    "read_table": ".tables",
    "CostDataModule": ".training.datamodule",
    "Savings": ".training.metrics",
    "TotalCost": ".training.metrics",
    "CostSensitiveMLP": ".training.mlp",
    "CostSensitiveModule": ".training.module",
    "compare": ".workflows.compare",
    "history_features": ".workflows.history_features",
    "monitor": ".workflows.monitor",
    "train": ".workflows.train",
    "what_if": ".workflows.what_if",
}
__all__ = list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
