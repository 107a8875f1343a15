"""A finished tree as flat arrays, which all rows go down together."""

import numpy as np

from csloss.estimators.c45.growing import Node, breadth_first
from csloss.estimators.c45.splits import Test


class Tree:
    """Nodes are numbered breadth first, so that each one's children are consecutive."""

    def __init__(self, root: Node) -> None:
        nodes = breadth_first(root)
        tests = [node.test or Test(0, np.nan, 0) for node in nodes]
        self.column, self.threshold, self.n_children = map(np.array, zip(*tests, strict=True))
        self.first_child = 1 + np.cumsum(self.n_children) - self.n_children
        parent = np.repeat(np.arange(-1, len(nodes)), [1, *self.n_children]).clip(0)
        counts = np.array([node.counts for node in nodes])
        sizes = counts.sum(axis=1)
        self.share = sizes / sizes[parent]
        # A level that no training row brought to a node gets that node's probabilities.
        counts = np.where(sizes[:, None] > 0, counts, counts[parent])
        self.proba = counts / counts.sum(axis=1, keepdims=True)

    def predict_proba(self, values: np.ndarray) -> np.ndarray:
        """`(N, K)` for `values` `(F, N)`."""
        n_rows = values.shape[1]
        proba = np.zeros((self.proba.shape[1], n_rows))
        rows, nodes, weights = np.arange(n_rows), np.zeros(n_rows, np.intp), np.ones(n_rows)
        while rows.size:
            done = self.n_children[nodes] == 0
            for total, of_node in zip(proba, self.proba.T, strict=True):
                np.add.at(total, rows[done], weights[done] * of_node[nodes[done]])
            rows, nodes, weights = self._step(values, rows[~done], nodes[~done], weights[~done])
        return proba.T

    def _step(
        self, values: np.ndarray, rows: np.ndarray, nodes: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        value, threshold = values[self.column[nodes], rows], self.threshold[nodes]
        missing = np.isnan(value)
        branch = np.where(np.isnan(threshold) & ~missing, value, value > threshold)
        children = self.first_child[nodes] + branch.astype(np.intp)
        if not missing.any():
            return rows, children, weights
        # A row with a missing value goes to every child, in the share that training rows did.
        copies = np.where(missing, self.n_children[nodes], 1)
        source = np.repeat(np.arange(len(rows)), copies)
        children = children[source] + np.arange(len(source)) - (copies.cumsum() - copies)[source]
        return (
            rows[source],
            children,
            weights[source] * np.where(missing[source], self.share[children], 1),
        )
