"""Boosted trees, grown until validation stops improving."""

from dataclasses import dataclass

import numpy as np
from onnx import numpy_helper
from scipy.stats import entropy
from sklearn.ensemble import HistGradientBoostingClassifier

from csloss.errors import InputError
from csloss.models.contract import Family, Settings
from csloss.models.graph import Graph
from csloss.models.threads import one_native_thread
from csloss.preparation.examples import Examples
from csloss.preparation.selection import ALWAYS_KEPT, evidence_alone, worth_keeping

MAX_TREES = 1_000
_PATIENCE = 15
_REAL_IMPROVEMENT = 1e-3  # As a share of the loss of the base rate alone.
_RARE_ROWS_A_COLUMN = 20
_CELLS_WORTH_THREADS = 500_000
_LESS_OR_EQUAL, _SUM = 0, 1
# Before 1.24, ONNX Runtime takes a tree for a leaf if its root's two children, a leaf and a branch,
# have one number. With these in front, every leaf's number is above its sibling branch's.
_UNUSED_LEAVES = 2


@dataclass(frozen=True)
class FittedTrees:
    """`shift` undoes the thinning of a class. `columns` are the encoded ones that it reads."""

    model: HistGradientBoostingClassifier
    columns: np.ndarray
    shift: float

    @property
    def length(self) -> int:
        return self.model.n_iter_

    def logits(self, x: np.ndarray, costs: np.ndarray) -> np.ndarray:
        return self.model.decision_function(x[:, self.columns]) + self.shift

    def onnx(self, graph: Graph) -> str:
        # scikit-learn has no public view of these trees; every export is checked against them.
        trees = [_with_a_branch(predictor.nodes) for [predictor] in self.model._predictors]
        nodes = np.concatenate(trees)
        sizes = [len(tree) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        nodes["value"][roots[-1] :] += self.model._baseline_prediction.item() + self.shift
        is_leaf = nodes["is_leaf"].astype(bool)
        # ONNX numbers the branches and the leaves apart.
        number = np.where(is_leaf, is_leaf.cumsum() + _UNUSED_LEAVES, (~is_leaf).cumsum()) - 1
        branches, leaves = nodes[~is_leaf], np.pad(nodes["value"][is_leaf], (_UNUSED_LEAVES, 0))
        left, right = ((nodes[side] + roots.repeat(sizes))[~is_leaf] for side in ("left", "right"))
        return graph(
            "TreeEnsemble",
            "x",
            domain="ai.onnx.ml",
            n_targets=1,
            aggregate_function=_SUM,
            tree_roots=number[roots].tolist(),
            nodes_featureids=self.columns[branches["feature_idx"]].tolist(),
            nodes_splits=numpy_helper.from_array(_rounded_down(branches["num_threshold"])),
            nodes_modes=numpy_helper.from_array(np.full(len(branches), _LESS_OR_EQUAL, np.uint8)),
            nodes_missing_value_tracks_true=branches["missing_go_to_left"].tolist(),
            nodes_truenodeids=number[left].tolist(),
            nodes_trueleafs=is_leaf[left].astype(int).tolist(),
            nodes_falsenodeids=number[right].tolist(),
            nodes_falseleafs=is_leaf[right].astype(int).tolist(),
            leaf_targetids=[0] * len(leaves),
            leaf_weights=numpy_helper.from_array(leaves.astype(np.float32)),
        )


def _fit(
    train: Examples, validation: Examples | None, settings: Settings, length: int | None
) -> FittedTrees:
    weight, shift = train.levelled()
    columns, repeats = _columns_to_read(train), train.rows_a_case()
    model = HistGradientBoostingClassifier(
        learning_rate=0.1,
        max_iter=length or MAX_TREES,
        max_leaf_nodes=16,
        min_samples_leaf=round(10 * repeats),
        l2_regularization=3.0 * repeats,
        max_features=0.25,
        max_bins=63,
        monotonic_cst=None if settings.directions is None else settings.directions[columns],
        early_stopping=validation is not None,
        n_iter_no_change=_PATIENCE,
        tol=_REAL_IMPROVEMENT * entropy(np.bincount(train.y)),
        random_state=settings.seed,
    )
    checks = {}
    if validation is not None:
        checks = {
            "X_val": validation.x[:, columns],
            "y_val": validation.y,
            "sample_weight_val": validation.weight * np.exp(-shift * validation.y),
        }
    with one_native_thread("openmp", train.x.size < _CELLS_WORTH_THREADS):
        model.fit(train.x[:, columns], train.y, sample_weight=weight, **checks)
    return FittedTrees(model, columns, shift)


def _columns_to_read(train: Examples) -> np.ndarray:
    # scikit-learn cannot bin a column that has no value at all.
    columns = np.flatnonzero(~np.isnan(train.x).all(axis=0))
    if not columns.size:
        raise InputError("every column is empty in the rows that one fold learns from")
    # With enough rows, trees withstand noise and can use columns that tell only together.
    least = max(ALWAYS_KEPT, np.bincount(train.y).min() // _RARE_ROWS_A_COLUMN)
    if len(columns) <= least:
        return columns
    return columns[worth_keeping(evidence_alone(train.x[:, columns], train.y), least)]


def _with_a_branch(nodes: np.ndarray) -> np.ndarray:
    """A tree that is one leaf becomes a branch to two copies of it."""
    if len(nodes) > 1:
        return nodes
    nodes = nodes.repeat(3)
    nodes["is_leaf"][0], nodes["left"][0], nodes["right"][0] = 0, 1, 2
    return nodes


def _rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """The float32 thresholds that part float32 values exactly as these do."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, -np.inf), nearest)


FAMILY = Family("trees", "boosted trees", _fit, monotone=True)
