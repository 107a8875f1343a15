"""scikit-learn estimators that decide by cost, and a scorer for them."""

from csloss._lazy import lazy_exports

_HOMES = {
    "C45Classifier": ".c45",
    "CostSensitiveMLPClassifier": ".mlp",
    "CostWeightedClassifier": ".weighted",
    "MetaCostClassifier": ".metacost",
    "MinimumCostClassifier": ".minimum_cost",
    "make_cost_scorer": ".scorer",
}
__all__ = list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)
