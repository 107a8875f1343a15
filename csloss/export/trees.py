"""scikit-learn's boosted trees as one ONNX TreeEnsemble."""

import numpy as np
from onnx import numpy_helper

from csloss.export.graph import Graph
from csloss.models.trees import FittedTrees

_LESS_OR_EQUAL, _SUM = 0, 1


def trees_logit(graph: Graph, fitted: FittedTrees) -> str:
    # scikit-learn has no public view of these trees; every export is checked against them.
    trees = [_with_a_branch(predictor.nodes) for [predictor] in fitted.model._predictors]
    offset = float(fitted.model._baseline_prediction.item()) + fitted.shift
    nodes = np.concatenate(trees)
    sizes = [len(tree) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    is_leaf = nodes["is_leaf"].astype(bool)
    # ONNX numbers the branches and the leaves apart.
    number = np.where(is_leaf, is_leaf.cumsum(), (~is_leaf).cumsum()) - 1
    branches = nodes[~is_leaf]
    left, right = ((nodes[side] + roots.repeat(sizes))[~is_leaf] for side in ("left", "right"))
    total = graph(
        "TreeEnsemble",
        "x",
        domain="ai.onnx.ml",
        n_targets=1,
        aggregate_function=_SUM,
        tree_roots=number[roots].tolist(),
        nodes_featureids=fitted.columns[branches["feature_idx"]].tolist(),
        nodes_splits=numpy_helper.from_array(_rounded_down(branches["num_threshold"])),
        nodes_modes=numpy_helper.from_array(np.full(len(branches), _LESS_OR_EQUAL, np.uint8)),
        nodes_missing_value_tracks_true=branches["missing_go_to_left"].tolist(),
        nodes_truenodeids=number[left].tolist(),
        nodes_trueleafs=is_leaf[left].astype(int).tolist(),
        nodes_falsenodeids=number[right].tolist(),
        nodes_falseleafs=is_leaf[right].astype(int).tolist(),
        leaf_targetids=[0] * int(is_leaf.sum()),
        leaf_weights=numpy_helper.from_array(nodes["value"][is_leaf].astype(np.float32)),
    )
    return graph("Add", total, offset)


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
